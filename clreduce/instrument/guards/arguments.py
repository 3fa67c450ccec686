"""Guards on the arguments of built-in functions."""

from typing import NamedTuple

from clreduce.instrument.guards.hazards import Hazard, forbid, forbid_if_set
from clreduce.instrument.rewrite import Rewrite
from clreduce.instrument.roles import element
from clreduce.syntax.language import Builtin
from clreduce.syntax.operands import called_builtin
from clreduce.syntax.tree import Call, Node
from clreduce.syntax.types import Handle, Vector

_FORBIDDEN = {
    "clamp": (Hazard.CLAMP, "{1} > {2}"),
    "mul24": (Hazard.MUL24, "__EXCEEDS_24_BITS({0}) | __EXCEEDS_24_BITS({1})"),
    "mad24": (Hazard.MUL24, "__EXCEEDS_24_BITS({0}) | __EXCEEDS_24_BITS({1})"),
    "smoothstep": (Hazard.SMOOTHSTEP, "!({0} < {1}) | ({2} != {2})"),
    "mix": (Hazard.MIX, "!(({2} >= 0) & ({2} <= 1))"),
    "min": (Hazard.EXTREME, "({0} != {0}) | ({1} != {1})"),
    "max": (Hazard.EXTREME, "({0} != {0}) | ({1} != {1})"),
}
"""What must not hold of any one lane of the arguments. None branches, as a lane may be unset."""


class Around(NamedTuple):
    """Statements for before and after a call. Its arguments are `__0`, `__1`, its result `__r`."""

    before: str = ""
    after: str = ""


def with_named_arguments(rewrite: Rewrite, call: Call) -> tuple[str, str]:
    """Declarations of `__0`, `__1` and so on, and the call with those for its arguments."""
    names: dict[Node, str] = {
        argument: f"__{number}"
        for number, argument in enumerate(call.arguments)
        if not _is_handle(call, number)
    }
    declarations = " ".join(f"__auto_type {names[each]} = ({rewrite[each]});" for each in names)
    return declarations, rewrite.joined(call, names)


def _is_handle(call: Call, number: int) -> bool:
    """No variable can hold an image. A sampler or an event may be written as a constant number."""
    function, count = called_builtin(call), len(call.arguments)
    name = function.name if function else ""
    return (
        isinstance(call.arguments[number].type, Handle)
        or (name.startswith("read_image") and number == 1 and count > 2)
        or (name.startswith("async_work_group") and number == count - 1)
    )


def guard_arguments(call: Call, function: Builtin) -> Around:
    if function.name == "async_work_group_strided_copy":
        return Around(forbid("__3 == 0", Hazard.STRIDE, call.first))
    if function.name not in _FORBIDDEN:
        return Around()
    (hazard, condition), scalar = _FORBIDDEN[function.name], element(call.type)
    if hazard is Hazard.EXTREME and not (scalar and scalar.is_float):
        return Around()
    types = enumerate(argument.type for argument in call.arguments)
    widths = {number: type.width for number, type in types if isinstance(type, Vector)}
    lanes = [f"__{n}[__n]" if n in widths else f"__{n}" for n in range(3)]
    if not widths:
        return Around(forbid(condition.format(*lanes), hazard, call.first))
    check = forbid_if_set(condition.format(*lanes), hazard, call.first)
    return Around(f"for (int __n = 0; __n < {max(widths.values())}; __n++) {{ {check} }}")
