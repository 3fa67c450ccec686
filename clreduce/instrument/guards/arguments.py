"""Guards on the arguments of built-in functions."""

from clreduce.instrument.guards.hazards import Hazard, forbid
from clreduce.instrument.rewrite import Rewrite
from clreduce.instrument.roles import element
from clreduce.syntax.operands import called_builtin
from clreduce.syntax.tree import Call, Expression, Node
from clreduce.syntax.types import Handle

_FORBIDDEN = {
    "clamp": (Hazard.CLAMP, "__ANY(__1 > __2)"),
    "mul24": (Hazard.MUL24, "__EXCEEDS_24_BITS(__0) || __EXCEEDS_24_BITS(__1)"),
    "mad24": (Hazard.MUL24, "__EXCEEDS_24_BITS(__0) || __EXCEEDS_24_BITS(__1)"),
    "smoothstep": (Hazard.SMOOTHSTEP, "__ANY(!(__0 < __1)) || __ANY(__2 != __2)"),
    "mix": (Hazard.MIX, "__ANY(!((__2 >= 0) & (__2 <= 1)))"),
    "min": (Hazard.EXTREME, "__ANY(__0 != __0) || __ANY(__1 != __1)"),
    "max": (Hazard.EXTREME, "__ANY(__0 != __0) || __ANY(__1 != __1)"),
}
_EXTENTS = {
    "image1d_t": ["width"],
    "image1d_buffer_t": ["width"],
    "image1d_array_t": ["width", "array_size"],
    "image2d_t": ["width", "height"],
    "image2d_array_t": ["width", "height", "array_size"],
    "image3d_t": ["width", "height", "depth"],
}


def with_named_arguments(rewrite: Rewrite, call: Call) -> tuple[str, str]:
    """Declarations of `__0`, `__1` and so on, and the call with those for its arguments."""
    names: dict[Node, str] = {
        argument: f"__{number}"
        for number, argument in enumerate(call.arguments)
        # No variable can hold an image or a sampler.
        if not isinstance(argument.type, Handle)
    }
    declarations = " ".join(f"__auto_type {names[each]} = ({rewrite[each]});" for each in names)
    return declarations, rewrite.joined(call, names)


def guard_arguments(rewrite: Rewrite, node: Node, text: str) -> str:
    function = called_builtin(node)
    if not (function and isinstance(node, Call) and node.arguments):
        return text
    hazard, condition = _FORBIDDEN.get(function.name, (Hazard.PIXEL, ""))
    if function.name.startswith(("read_image", "write_image")):
        condition = _outside_image(rewrite, *node.arguments[:2])
    scalar = element(node.type)
    if not condition or (hazard is Hazard.EXTREME and not (scalar and scalar.is_float)):
        return text
    declarations, call = with_named_arguments(rewrite, node)
    return f"({{ {declarations} {forbid(condition, hazard, node.first)} {call}; }})"


def _outside_image(rewrite: Rewrite, image: Expression, second: Expression) -> str:
    """Without a sampler, nothing brings coordinates back into the image."""
    if not isinstance(image.type, Handle) or element(second.type) is None:
        return ""
    extents = _EXTENTS.get(image.type.name, [])
    lanes = [""] if len(extents) == 1 else [".x", ".y", ".z"]
    return " || ".join(
        f"(ulong)__1{lane} >= get_image_{extent}({rewrite[image]})"
        for lane, extent in zip(lanes, extents, strict=False)
    )
