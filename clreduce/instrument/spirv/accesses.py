"""Variables, pointers, loads and stores. A variable is an array of bytes."""

from clreduce.instrument.guards.hazards import Hazard
from clreduce.instrument.spirv.writer import Untranslatable, Value, Writer, is_unset, leaves, signed
from clreduce.spirv.effects import origin_of
from clreduce.spirv.instructions import Instruction
from clreduce.spirv.memory import shape_of, stated_alignment
from clreduce.spirv.signatures import space_of
from clreduce.spirv.types import CASTS, CHAINS, member_at, number_of, pointee_of, stored_type

_LONGEST_COPY = 256
_OUTPUTS = ("global", "generic")


def space_at(writer: Writer, pointer: int) -> str:
    return writer.type_of(pointer).split()[0]


def target_of(writer: Writer, pointer: int) -> int:
    return pointee_of(writer.parts.declared, writer.definition(pointer).type)


def alignment_at(writer: Writer, variable: int) -> int:
    stated = (number for (number,) in writer.parts.decorations(variable, "Alignment"))
    return max([shape_of(writer.parts, target_of(writer, variable)).alignment, *stated])


def storage(writer: Writer, variable: int, name: str) -> str:
    """The declarator of its bytes."""
    size = writer.context.shape(target_of(writer, variable)).size
    return f"uchar {name}[{size}] __attribute__((aligned({alignment_at(writer, variable)})))"


def access(writer: Writer, each: Instruction) -> Value | None:
    """None if it is no such instruction, and an empty list where there is no result."""
    words = each.operands
    match each.op:
        case "Variable":
            return _variable(writer, each)
        case "Load" | "Store" if _holds_event(writer, words[0]):
            event = event_at(writer, words[0])
            if each.op == "Load":
                return writer.variable("event_t", event)
            writer.assign(event, writer.value(words[1]))
        case "Load" | "Store" if _holds_handle(writer, words[0]):
            return _handle(writer, each)
        case "Load":
            alignment = _check_alignment(writer, each, each.type)
            return load(
                writer, each.type, writer.scalar(words[0]), space_at(writer, words[0]), alignment
            )
        case "Store":
            _store(writer, each)
        case "CopyMemory" | "CopyMemorySized":
            _copy(writer, each)
        case "LifetimeStart" | "LifetimeStop":
            _forget(writer, origin_of(words[0], writer.function.definitions))
        case "PtrCastToGeneric" | "GenericCastToPtr" | "ConvertUToPtr":
            name = writer.type_of(each.id)
            number = "(ulong)" if each.op == "ConvertUToPtr" else ""
            return writer.variable(name, f"({name}){number}{writer.scalar(words[0])}")
        case "GenericCastToPtrExplicit":
            name = writer.type_of(each.id)
            return writer.variable(name, f"({name})to_{name.split()[0]}({writer.scalar(words[0])})")
        case op if op in CHAINS:
            return _chain(writer, each)
        case _:
            return None
    return []


def _variable(writer: Writer, each: Instruction) -> Value:
    if _holds_handle(writer, each.id):
        return []
    name = f"m{each.id:d}"
    if _holds_event(writer, each.id):
        writer.variables.append(f"event_t {name}{' = 0' if each.operands[1:] else ''};")
        return f"((private uchar *)&{name})"
    writer.variables.append(f"{storage(writer, each.id, name)};")
    for initial in each.operands[1:]:
        if writer.definition(initial).op == "ConstantNull":
            writer.emit(f"__builtin_memset({name}, 0, sizeof {name});")
        else:
            store(writer, target_of(writer, each.id), name, "private", writer.value(initial))
    return name


def _holds_event(writer: Writer, pointer: int) -> bool:
    return writer.context.kind(target_of(writer, pointer)).op == "TypeEvent"


def event_at(writer: Writer, pointer: int) -> str:
    variable = writer.definition(origin_of(pointer, writer.function.definitions))
    if variable.op != "Variable" or not _holds_event(writer, variable.id):
        raise Untranslatable("an event that is not in a variable of its own")
    return f"m{variable.id:d}"


def _holds_handle(writer: Writer, pointer: int) -> bool:
    return writer.context.kind(target_of(writer, pointer)).op in ("TypeImage", "TypeSampler")


def _handle(writer: Writer, each: Instruction) -> Value:
    """OpenCL C cannot assign an image. Without optimisation each is put once into a variable."""
    pointer = each.operands[0]
    stores = [
        i for i in writer.function.instructions if i.op == "Store" and i.operands[0] == pointer
    ]
    if len(stores) != 1 or writer.definition(pointer).op != "Variable":
        raise Untranslatable("a pointer to an image or a sampler")
    return writer.value(stores[0].operands[1]) if each.op == "Load" else []


def _check_alignment(writer: Writer, each: Instruction, kind: int) -> int:
    pointer = each.operands[0]
    alignment = stated_alignment(each) or writer.context.shape(kind).alignment
    origin = writer.definition(origin_of(pointer, writer.function.definitions))
    # On Oclgrind each variable is aligned for any type, and it checks only the scalar's alignment.
    if origin.op == "Variable" and alignment > alignment_at(writer, origin.id):
        writer.forbid("1", Hazard.UNALIGNED_ACCESS)
    elif origin.id != pointer or origin.op != "Variable":
        lane = writer.context.leaf_types(kind)
        if alignment > 1 and (len(lane) > 1 or alignment != writer.context.shape(kind).alignment):
            writer.forbid(f"(ulong){writer.scalar(pointer)} % {alignment}", Hazard.UNALIGNED_ACCESS)
    return alignment


def _place(kind: str, pointer: str, space: str, offset: int) -> str:
    return (
        f"*({kind} {space} *)({pointer} + {offset})" if offset else f"*({kind} {space} *){pointer}"
    )


def load(writer: Writer, kind: int, pointer: str, space: str, alignment: int = 8) -> Value:
    def leaf(member: int, offset: int) -> str:
        name, size = writer.context.leaf_type(member), writer.context.shape(member).size
        if alignment % size == 0 == offset % size:
            return writer.variable(name, _place(name, pointer, space, offset))
        result = writer.variable(name)
        _copy_bytes(writer, f"(private uchar *)&{result}", f"{pointer} + {offset}", str(size))
        return result

    return writer.context.tree(kind, leaf)


def store(
    writer: Writer, kind: int, pointer: str, space: str, value: Value, alignment: int = 8
) -> None:
    values = iter(leaves(value))

    def leaf(member: int, offset: int) -> str:
        name, size, found = (
            writer.context.leaf_type(member),
            writer.context.shape(member).size,
            next(values),
        )
        if found and alignment % size == 0 == offset % size:
            writer.emit(f"{_place(name, pointer, space, offset)} = {found};")
        elif found:
            source = f"(private uchar *)&{writer.variable(name, found)}"
            _copy_bytes(writer, f"{pointer} + {offset}", source, str(size))
        return ""

    writer.context.tree(kind, leaf)


def _store(writer: Writer, each: Instruction) -> None:
    pointer, value = each.operands[:2]
    kind, lanes, space = (
        stored_type(value, writer.definition),
        writer.lanes(value),
        space_at(writer, pointer),
    )
    alignment = _check_alignment(writer, each, kind)
    if space in _OUTPUTS:
        writer.context.note_output(kind)
        # An optimiser computes a vector of three as one of four.
        if writer.context.kind(kind).op == "TypeVector" and len(lanes) == 4 and is_unset(lanes[3]):
            writer.context.padded.add(f"{writer.context.leaf_type(kind)}3")
            lanes[3] = ""
    store(writer, kind, writer.scalar(pointer), space, [*lanes], alignment)


def _copy_bytes(writer: Writer, target: str, source: str, size: str) -> None:
    count = writer.variable("ulong", "0")
    writer.emit(f"for (; {count} < {size}; {count}++) ({target})[{count}] = ({source})[{count}];")


def _copy(writer: Writer, each: Instruction) -> None:
    target, source = each.operands[:2]
    is_sized = each.op == "CopyMemorySized"
    size = (
        writer.scalar(each.operands[2])
        if is_sized
        else str(writer.context.shape(target_of(writer, target)).size)
    )
    pointers = writer.scalar(target), writer.scalar(source)
    if space_at(writer, target) == "global" and space_at(writer, source) in ("private", "local"):
        # Oclgrind cannot tell unset bytes from a struct's padding, unless it sees each member.
        kind = target_of(writer, origin_of(source, writer.function.definitions, CASTS))
        count = number_of(writer.parts.declared, each.operands[2]) if is_sized else int(size)
        if count == shape_of(writer.parts, kind).size <= _LONGEST_COPY:
            writer.context.note_output(kind)
            value = load(writer, kind, pointers[1], space_at(writer, source), alignment=1)
            store(writer, kind, pointers[0], "global", value, alignment=1)
            return
        writer.context.gaps.append(("unset values in an output", f"Op{each.op} copies there"))
    if "generic" in (space_at(writer, target), space_at(writer, source)):
        _copy_bytes(writer, *pointers, size)
    else:
        writer.emit(f"__builtin_memcpy({', '.join(pointers)}, {size});")


def _forget(writer: Writer, variable: int) -> None:
    is_variable = (
        variable in writer.function.definitions and writer.definition(variable).op == "Variable"
    )
    if is_variable and shape_of(writer.parts, target_of(writer, variable)).size:
        spare = f"unset{variable:d}"
        if (declaration := f"{storage(writer, variable, spare)};") not in writer.variables:
            writer.variables.append(declaration)
        writer.emit(f"__builtin_memcpy({writer.scalar(variable)}, {spare}, sizeof {spare});")


def _chain(writer: Writer, each: Instruction) -> Value:
    context, kind = writer.context, target_of(writer, each.operands[0])
    terms, offset = [], 0
    for position, word in enumerate(each.operands[1:], 1):
        is_struct = position >= CHAINS[each.op] and context.kind(kind).op == "TypeStruct"
        if is_struct:
            offset += context.shape(kind).offsets[writer.number(word)]
        if position >= CHAINS[each.op]:
            kind = member_at(writer.parts.declared, kind, writer.number(word) if is_struct else 0)
        if not is_struct and writer.definition(word).op != "ConstantNull":
            index = f"(ulong)({signed(writer.type_of(word))}){writer.scalar(word)}"
            terms.append(f"{index} * {context.shape(kind).size}")
    steps = " + ".join([*terms, str(offset)] if offset or not terms else terms)
    space = space_of(context.kind(each.type))
    return writer.variable(
        f"{space} uchar *", f"{writer.scalar(each.operands[0])} + (long)({steps})"
    )
