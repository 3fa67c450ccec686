"""Translates one function: its parameters, blocks, phis and calls."""

from collections.abc import Iterator

from clreduce.instrument.guards.hazards import Hazard
from clreduce.instrument.spirv.accesses import access, storage
from clreduce.instrument.spirv.arithmetic import arithmetic
from clreduce.instrument.spirv.built_ins import built_in
from clreduce.instrument.spirv.composites import composite
from clreduce.instrument.spirv.declarations import declared_value
from clreduce.instrument.spirv.groups import imported_atomic, together
from clreduce.instrument.spirv.images import image
from clreduce.instrument.spirv.writer import Context, Untranslatable, Value, Writer, leaves
from clreduce.spirv.effects import built_in_name, debug_sets
from clreduce.spirv.flow import Dominance, in_flow_order, reversed_edges
from clreduce.spirv.instructions import LINES, MERGES, Block, Function, Id, Instruction
from clreduce.spirv.signatures import has_attribute, is_restrict, space_of

_SILENT = frozenset({*LINES, *MERGES, "Nop", "Label", "Phi"})

Line = tuple[str, Instruction]
"""Text, and the instruction that it stems from."""


def local_variables(context: Context, function: Function) -> list[int]:
    """OpenCL C has them only in kernels, so each function that reaches one is passed it."""
    needs = {word for each in context.parts.reached_from([function.id]) for word in each.needs}
    variables = (each for each in map(context.kind, sorted(needs)) if each.op == "Variable")
    return [each.id for each in variables if space_of(context.kind(each.type)) == "local"]


def _outer_value(writer: Writer, id_: int) -> Value:
    each = writer.context.kind(id_)
    if id_ in writer.function.definitions or not each.op:
        raise Untranslatable(f"%{id_:d}, which is used before it is defined")
    value = declared_value(writer, each)
    return _computed(writer, each, "0U") if value is None else value


def _computed(writer: Writer, each: Instruction, path: str) -> Value:
    if name := "dot" if each.op == "Dot" else built_in_name(each, writer.parts.imports):
        return built_in(writer, each, name, each.ids[each.op == "ExtInst" :])
    for translate in (arithmetic, composite, access, image):
        if (value := translate(writer, each)) is not None:
            return value
    if (value := together(writer, each, path)) is None:
        raise Untranslatable(f"Op{each.op}" if not each.op.isdigit() else f"the opcode {each.op}")
    return value


def new_writer(context: Context, function: Function) -> Writer:
    return Writer(context, function, _outer_value)


class Translator:
    def __init__(self, context: Context, function: Function) -> None:
        if not function.blocks:
            name = context.parts.name_of(function.id)[:80]
            raise Untranslatable(f"the imported function {name!r}")
        self._context, self._function = context, function
        self._writer = new_writer(context, function)
        edges = function.edges
        self._dominance = Dominance(edges, next(iter(edges)))
        self._loops = self._loops_in(edges) if _reaches_barrier(context, function) else {}
        self._incoming: dict[int, Value] = {}
        """A phi has second variables, as all of a block's phis take their values at once."""
        self._results: list[str] = []
        self.head = self._head()

    def _loops_in(self, edges: dict[int, list[int]]) -> dict[int, set[int]]:
        """The blocks of each loop, by its head."""
        sources = reversed_edges(edges)
        latches = {h: [s for s in sources[h] if self._dominance.dominates(h, s)] for h in edges}
        return {
            h: set(in_flow_order({**sources, h: []}, ends)) for h, ends in latches.items() if ends
        }

    def _head(self) -> str:
        writer, context, function = self._writer, self._context, self._function
        parameters, writer.statements = ["uint path"], writer.prologue
        for each in function.parameters:
            kinds = context.leaf_types(each.type)
            names = [f"p{each.id:d}_{n}" for n in range(len(kinds))]
            restrict = (
                "restrict " if "*" in kinds[0] and is_restrict(context.parts, each.id) else ""
            )
            is_kernels = any(entry.function == function.id for entry in context.parts.entry_points)
            parameters += (
                f"{k} {'' if is_kernels else restrict}{n}"
                for k, n in zip(kinds, names, strict=True)
            )
            writer.values[each.id] = writer.shaped(each.type, names)
            for (alignment,) in context.parts.decorations(each.id, "Alignment"):
                writer.forbid(f"(ulong){names[0]} % {alignment}", Hazard.UNALIGNED_ACCESS)
            if has_attribute(context.parts, each.id, "ByVal"):
                writer.values[each.id] = copy = f"m{each.id:d}"
                writer.variables.append(f"{storage(writer, each.id, copy)};")
                writer.prologue.append(f"__builtin_memcpy({copy}, {names[0]}, sizeof {copy});")
                if kinds[0] != "private uchar *":
                    raise Untranslatable("a parameter that is ByVal and not private")
        for variable in local_variables(context, function):
            parameters.append(f"local uchar *g{variable:d}")
            writer.values[variable] = f"g{variable:d}"
        # Results go through pointers, as there may be several.
        for number, kind in enumerate(context.leaf_types(function.instructions[0].type)):
            parameters.append(f"{kind} private *r{number}")
            self._results.append(f"*r{number}")
        return f"static void f{function.id:d}({', '.join(parameters)})"

    def lines(self) -> list[Line]:
        writer, instructions = self._writer, self._function.instructions
        for phi in (each for each in instructions if each.op == "Phi"):
            writer.values[phi.id], self._incoming[phi.id] = (
                writer.new(phi.type),
                writer.new(phi.type),
            )
        writer.variables += (f"uint turn{head:d} = 0;" for head in self._loops)
        body: list[Line] = []
        for label in self._dominance.order:
            block = self._function.blocks[label]
            for each in instructions[block.start : block.last + 1]:
                writer.statements = []
                self._translate(each, block)
                body += [(" ".join(writer.statements), each)] if writer.statements else []
        start = " ".join([self.head, "{", *writer.variables, *writer.prologue])
        return [(start, instructions[0]), *body, ("}", instructions[0])]

    def _path(self, block: int) -> str:
        turns = (
            f" + turn{h:d} * {2 * h + 1:d}U" for h, blocks in self._loops.items() if block in blocks
        )
        return f"(path * 31U{''.join(turns)})" if self._loops else "path"

    def _translate(self, each: Instruction, block: Block) -> None:
        writer, words = self._writer, each.operands
        match each.op:
            case "Label":
                writer.emit(f"b{each.id:d}:;")
            case "Phi":
                writer.assign(writer.values[each.id], self._incoming[each.id])
            case "Branch":
                self._jump(block.label, words[0])
            case "BranchConditional":
                self._jump(block.label, words[1], writer.scalar(words[0]))
                self._jump(block.label, words[2])
            case "Switch":
                for number, target in _cases(each):
                    kind = writer.type_of(words[0])
                    self._jump(
                        block.label, target, f"{writer.scalar(words[0])} == ({kind}){number}UL"
                    )
                self._jump(block.label, words[1])
            case "Return" | "ReturnValue":
                writer.assign([*self._results], writer.value(words[0]) if words else [])
                writer.emit("return;")
            case "Unreachable":
                writer.forbid("1", Hazard.UNREACHABLE)
            case "AssumeTrueKHR":
                writer.forbid(f"!{writer.scalar(words[0])}", Hazard.ASSUMPTION)
            case "FunctionCall":
                self._call(each, block.label)
            case "ExtInst" if words[0] in debug_sets(writer.parts.imports):
                pass
            case op if op not in _SILENT:
                writer.values[each.id] = _computed(writer, each, self._path(block.label))

    def _jump(self, source: int, target: int, condition: str = "") -> None:
        writer, block = self._writer, self._function.blocks[target]
        writer.emit(f"if ({condition}) {{" if condition else "{")
        for phi in self._function.instructions[block.start : block.last]:
            if phi.op == "Phi":
                value = phi.operands[2 * phi.operands[1::2].index(source)]
                writer.assign(self._incoming[phi.id], writer.value(value))
        if target in self._loops:
            writer.emit(f"turn{target:d}{'++' if source in self._loops[target] else ' = 0'};")
        writer.emit(f"goto b{target:d}; }}")

    def _call(self, each: Instruction, block: int) -> None:
        writer, context = self._writer, self._context
        callee = context.parts.function[each.operands[0]]
        if found := imported_atomic(writer, each):
            writer.values[each.id] = found
            return
        writer.values[each.id] = result = (
            writer.new(each.type) if context.leaf_types(each.type) else []
        )
        arguments = [
            self._path(block),
            *(leaf for word in each.operands[1:] for leaf in writer.lanes(word)),
            *(f"g{variable:d}" for variable in local_variables(context, callee)),
            *(f"&{leaf}" for leaf in leaves(result)),
        ]
        writer.emit(f"f{callee.id:d}({', '.join(arguments)});")


def _reaches_barrier(context: Context, function: Function) -> bool:
    reached = context.parts.reached_from([function.id])
    return any(each.op == "ControlBarrier" for f in reached for each in f.instructions)


def _cases(switch: Instruction) -> Iterator[tuple[int, int]]:
    number = shift = 0
    for word in switch.operands[2:]:
        if type(word) is Id:
            yield number, word
            number = shift = 0
        else:
            number, shift = number | word << shift, shift + 32
