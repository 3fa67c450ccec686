"""Barriers, atomics and the operations of work-groups and sub-groups."""

import re

from clreduce.instrument.spirv.accesses import event_at, space_at, target_of
from clreduce.instrument.spirv.arithmetic import lanewise
from clreduce.instrument.spirv.writer import Untranslatable, Value, Writer, signed
from clreduce.spirv.grammar import code_of, name_of
from clreduce.spirv.instructions import Function, Instruction
from clreduce.spirv.module import Parts

_FENCES = {"WorkgroupMemory": "LOCAL", "CrossWorkgroupMemory": "GLOBAL", "ImageMemory": "IMAGE"}
_ORDERS = {"Acquire": "acquire", "Release": "release", "AcquireRelease": "acq_rel"} | {
    "SequentiallyConsistent": "seq_cst"
}
_SCOPES = {"CrossDevice": "all_svm_devices", "Device": "device", "Workgroup": "work_group"} | {
    "Subgroup": "sub_group",
    "Invocation": "work_item",
}
_ATOMIC = re.compile(r"Atomic([ISUF]?)(Add|Sub|Min|Max|And|Or|Xor|Increment|Decrement)(EXT)?")
_IMPORTED = re.compile(
    r"_Z\d+(atom(?:ic)?_(?:add|sub|inc|dec|min|max|and|or|xor|xchg|cmpxchg))PU3AS[13]V([ijlmf])"
)
_MANGLED = {"i": "int", "j": "uint", "l": "long", "m": "ulong", "f": "float"}
_COLLECTIVE = re.compile(r"Group(NonUniform)?([ISUF]|Bitwise|Logical)(Add|Mul|Min|Max|And|Or|Xor)")
_OPERATIONS = {
    "Reduce": "reduce",
    "InclusiveScan": "scan_inclusive",
    "ExclusiveScan": "scan_exclusive",
}
_EXCHANGES = {
    "GroupAll": "{group}_all",
    "GroupAny": "{group}_any",
    "GroupBroadcast": "{group}_broadcast",
    "GroupNonUniformAll": "sub_group_non_uniform_all",
    "GroupNonUniformAny": "sub_group_non_uniform_any",
    "GroupNonUniformBroadcast": "sub_group_non_uniform_broadcast",
    "GroupNonUniformBroadcastFirst": "sub_group_broadcast_first",
    "GroupNonUniformShuffle": "sub_group_shuffle",
    "GroupNonUniformShuffleXor": "sub_group_shuffle_xor",
    "GroupNonUniformShuffleUp": "sub_group_shuffle_up",
    "GroupNonUniformShuffleDown": "sub_group_shuffle_down",
    "SubgroupShuffleINTEL": "intel_sub_group_shuffle",
    "SubgroupShuffleXorINTEL": "intel_sub_group_shuffle_xor",
}


def _scope(writer: Writer, id_: int) -> str:
    return _SCOPES[name_of("Scope", writer.number(id_))]


def _order(writer: Writer, id_: int) -> str:
    mask = writer.number(id_)
    return next(
        (c for bit, c in _ORDERS.items() if mask & code_of("MemorySemantics", bit)), "relaxed"
    )


def _fences(writer: Writer, id_: int) -> str:
    mask = writer.number(id_)
    names = (
        f"CLK_{c}_MEM_FENCE" for bit, c in _FENCES.items() if mask & code_of("MemorySemantics", bit)
    )
    return " | ".join(names) or "0"


def together(writer: Writer, each: Instruction, path: str) -> Value | None:
    """None if it is no such instruction. `path` tells one turn of a loop from another."""
    words = each.operands
    if each.op == "ControlBarrier":
        fences = _fences(writer, words[2])
        if _scope(writer, words[0]) == "sub_group":
            writer.context.is_modern = True
            writer.emit(f"sub_group_barrier({fences});")
        else:
            # Oclgrind compares the flags of the work-items that meet.
            writer.emit(f"barrier({fences} | {path} << 8);")
        return []
    if each.op == "MemoryBarrier":
        writer.context.is_modern = True
        order, scope = _order(writer, words[1]), _scope(writer, words[0])
        arguments = f"{_fences(writer, words[1])}, memory_order_{order}, memory_scope_{scope}"
        writer.emit(f"atomic_work_item_fence({arguments});")
        return []
    if each.op == "GroupAsyncCopy":
        return _async_copy(writer, *words[1:])
    if each.op == "GroupWaitEvents":
        writer.emit(f"wait_group_events({writer.scalar(words[1])}, &{event_at(writer, words[2])});")
        return []
    if each.op.startswith("Atomic"):
        return _atomic(writer, each)
    return (
        _collective(writer, each)
        if each.op in _EXCHANGES or _COLLECTIVE.fullmatch(each.op)
        else None
    )


def _async_copy(writer: Writer, target: int, source: int, *others: int) -> Value:
    lanes = writer.context.leaf_types(target_of(writer, target))
    kind = f"{lanes[0]}{len(lanes) if lanes[1:] else ''}"
    pointers = (f"({space_at(writer, p)} {kind} *){writer.scalar(p)}" for p in (target, source))
    arguments = ", ".join([*pointers, *map(writer.scalar, others)])
    return writer.variable("event_t", f"async_work_group_strided_copy({arguments})")


def _atomic(writer: Writer, each: Instruction) -> Value | None:
    pointer, scope, semantics, *rest = each.operands
    match, name = _ATOMIC.fullmatch(each.op), each.op.removeprefix("Atomic")
    kind, space = writer.context.leaf_type(target_of(writer, pointer)), space_at(writer, pointer)
    kind = signed(kind) if match and match[1] == "S" else kind
    values = [f"({kind}){writer.scalar(word)}" for word in rest[name.startswith("Compare") :]]
    if match:
        name = {"Increment": "Add", "Decrement": "Sub"}.get(match[2], match[2])
        values = values or [f"({kind})1"]
    elif name not in ("Load", "Store", "Exchange", "CompareExchange", "CompareExchangeWeak"):
        return None
    order = _order(writer, semantics)
    # This is how the atomics of OpenCL C 1.2 arrive, whose scope is always the device.
    is_old = (
        space in ("global", "local") and order in ("relaxed", "seq_cst") and "EXT" not in each.op
    )
    if is_old and name not in ("Load", "Store"):
        verb = (
            "cmpxchg"
            if name.startswith("Compare")
            else {"Exchange": "xchg"}.get(name, name.lower())
        )
        arguments = ", ".join(
            [f"(volatile {space} {kind} *){writer.scalar(pointer)}", *values[::-1]]
        )
        return writer.variable(
            writer.type_of(each.id), f"{'atom' if 'long' in kind else 'atomic'}_{verb}({arguments})"
        )
    writer.context.is_modern = True
    place = f"(volatile {space} atomic_{kind} *){writer.scalar(pointer)}"
    orders, within = f"memory_order_{order}", f"memory_scope_{_scope(writer, scope)}"
    if name.startswith("Compare"):
        found, failure = writer.variable(kind, values[1]), f"memory_order_{_order(writer, rest[0])}"
        arguments = f"{place}, &{found}, {values[0]}, {orders}, {failure}, {within}"
        writer.emit(f"atomic_compare_exchange_strong_explicit({arguments});")
        return found
    verb = f"fetch_{name.lower()}" if match else name.lower()
    call = f"atomic_{verb}_explicit({', '.join([place, *values, orders, within])})"
    if name != "Store":
        return writer.variable(writer.type_of(each.id), call)
    writer.emit(f"{call};")
    return []


def is_imported_atomic(parts: Parts, function: Function) -> bool:
    return not function.blocks and bool(_IMPORTED.match(parts.linkage_name(function.id)))


def imported_atomic(writer: Writer, call: Instruction) -> Value | None:
    """Clang leaves some atomics of OpenCL C 1.2 as calls by their mangled names."""
    callee, pointer, *others = call.operands
    match = _IMPORTED.match(writer.parts.linkage_name(callee))
    if not match or writer.parts.function[callee].blocks:
        return None
    kind = _MANGLED[match[2]]
    place = f"(volatile {space_at(writer, pointer)} {kind} *){writer.scalar(pointer)}"
    arguments = [place, *(f"({kind}){writer.scalar(word)}" for word in others)]
    return writer.variable(writer.type_of(call.id), f"{match[1]}({', '.join(arguments)})")


def _collective(writer: Writer, each: Instruction) -> Value:
    writer.context.is_modern = True
    words = [0, *each.operands] if each.op.endswith("INTEL") else [*each.operands]
    group = _scope(writer, words[0]) if words[0] else "sub_group"
    kind = writer.type_of(each.id)
    if match := _COLLECTIVE.fullmatch(each.op):
        operation = _OPERATIONS.get(name_of("GroupOperation", words[1]))
        if not operation:
            raise Untranslatable(f"Op{each.op} in clusters")
        pieces = [
            group,
            "non_uniform" if match[1] else "",
            operation,
            "logical" if match[2] == "Logical" else "",
        ]
        name, value, others = "_".join([*filter(None, pieces), match[3].lower()]), words[2], []
        kind = signed(kind) if match[2] == "S" else kind
    else:
        name, value = _EXCHANGES[each.op].format(group=group), words[1]
        others = [x for word in words[2:] for x in writer.lanes(word)]
    is_truth = writer.context.kind(each.type).op == "TypeBool"

    def lane(x: str) -> str:
        call = f"{name}({', '.join([f'(int){x}' if is_truth else f'({kind}){x}', *others])})"
        return writer.variable(writer.type_of(each.id), f"{call} != 0" if is_truth else call)

    return lanewise(writer, each, [value], lane)
