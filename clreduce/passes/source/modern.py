"""Passes that turn the built-ins of OpenCL C 2.0 and of sub-groups into plainer ones."""

import re
from collections.abc import Callable, Iterator

from clreduce.instrument.modern.features import is_c11_atomic
from clreduce.passes.source.builtins import target_of
from clreduce.passes.support.code import Code
from clreduce.passes.support.places import ASSIGNMENT, PREFIX, fitted, is_discarded
from clreduce.passes.support.plan import Part, Plan, replace, reshape, together
from clreduce.syntax.language import ATOMIC_VALUES, builtin
from clreduce.syntax.operands import called_builtin
from clreduce.syntax.tree import Call, Expression
from clreduce.syntax.typecheck.results import pointee

_OPERATORS = {"add": "+=", "sub": "-=", "and": "&=", "or": "|=", "xor": "^="}
# A function, a plainer one, and how many of the arguments that takes.
_PLAINER = (
    (r"(atomic_(?:load|flag_\w+))_explicit", r"\1", 1),
    (r"(atomic_(?:store|exchange|fetch_\w+))_explicit", r"\1", 2),
    (r"(atomic_compare_exchange_\w+)_explicit", r"\1", 3),
    (r"(work|sub)_group_barrier", "barrier", 1),
    (r"atomic_work_item_fence", "mem_fence", 1),
    (r"sub_group_clustered_(reduce_\w+)", r"sub_group_non_uniform_\1", 1),
    (r"sub_group_clustered_rotate", "sub_group_rotate", 2),
    (r"sub_group_non_uniform_(\w+)", r"sub_group_\1", 2),
    (r"intel_(sub_group_(?:shuffle|shuffle_xor|broadcast|reduce_\w+|scan_\w+))", r"\1", 2),
    (r"sub_group_(shuffle_\w+|rotate)", "sub_group_shuffle", 2),
    (r"(\w+_group_\w*)scan_..clusive_(\w+)", r"\1reduce_\2", 1),
    (r"get_enqueued_local_size", "get_local_size", 1),
)


def simplify_modern_builtins(code: Code) -> Iterator[Plan]:
    """Drops an atomic's order and scope, and gives a collective function its simplest kin."""
    for call in code.find(Call):
        function = called_builtin(call)
        for pattern, plainer, count in _PLAINER if function else ():
            match = re.fullmatch(pattern, code.texts[call.first])
            if match and builtin(name := match.expand(plainer)) and call.arguments:
                yield _called(call, name, call.arguments[:count])


def _called(call: Call, name: str, arguments: list[Expression]) -> Plan:
    listed: list[Part] = [part for each in arguments for part in (",", each)]
    return reshape(call, f"{name} (", *listed[1:], ")")


def remove_atomic_types(code: Code) -> Iterator[Plan]:
    """All C11 atomics become those of OpenCL C 1.2, or else plain reads and writes."""
    types = [replace(i, ATOMIC_VALUES[t]) for i, t in enumerate(code.texts) if t in ATOMIC_VALUES]
    calls = [c for c in code.find(Call) if (f := called_builtin(c)) and is_c11_atomic(f)]
    forms: tuple[Callable[[Call, str], Plan | None], ...] = (_plain, _as_in_version_1)
    offered = []
    for form in forms if types else ():
        names = (code.texts[call.first].removesuffix("_explicit") for call in calls)
        plans = [form(call, name) for call, name in zip(calls, names, strict=True)]
        if None not in plans and plans not in offered:
            offered.append(plans)
            yield together([*types, *filter(None, plans)])


def _plain(call: Call, name: str) -> Plan | None:
    if not call.arguments:
        return None
    target = target_of(call.arguments[0])
    operator = _OPERATORS.get(name.removeprefix("atomic_fetch_"), "=")
    if name.startswith("atomic_compare"):
        return None
    if name == "atomic_load" or not is_discarded(call):
        return reshape(call, *fitted(call, PREFIX, *target))
    is_flag = "flag" in name or len(call.arguments) < 2
    value: Part = str(int("set" in name)) if is_flag else call.arguments[1]
    return reshape(call, *fitted(call, ASSIGNMENT, *target, operator, value))


def _as_in_version_1(call: Call, name: str) -> Plan | None:
    old = name.replace("fetch_", "").replace("exchange", "xchg")
    if old == name or not builtin(old) or len(call.arguments) < 2:
        return _plain(call, name)
    held = pointee(call.arguments[0].type)
    is_named = held is not None and held.space in ("global", "local")
    return _called(call, old, call.arguments[:2]) if is_named else None
