"""Guards on the use of images and samplers."""

from clreduce.instrument.guards.arguments import Around
from clreduce.instrument.guards.hazards import Hazard, demand, forbid
from clreduce.instrument.rewrite import Rewrite, at
from clreduce.instrument.roles import element
from clreduce.syntax.language import Builtin
from clreduce.syntax.tree import Call
from clreduce.syntax.types import Handle, Vector

_EXTENTS = {
    "image1d_t": ["width"],
    "image1d_buffer_t": ["width"],
    "image1d_array_t": ["width", "array_size"],
    "image2d_t": ["width", "height"],
    "image2d_depth_t": ["width", "height"],
    "image2d_array_t": ["width", "height", "array_size"],
    "image2d_array_depth_t": ["width", "height", "array_size"],
    "image3d_t": ["width", "height", "depth"],
}
_UNSET_LANES = (Hazard.UNSET_X, Hazard.UNSET_Y, Hazard.UNSET_Z, Hazard.UNSET_W)
# Oclgrind reads past the end of its record of an image, so that now and then it takes what an
# image function returns for unset.
_RESULT_IS_SET = "__DEEM_SET(__r);"


def guard_image(rewrite: Rewrite, call: Call, function: Builtin) -> Around:
    if function.group != "image" or not call.arguments:
        return Around()
    verb, _, suffix = function.name.partition("_image")
    type = call.arguments[0].type
    extents = _EXTENTS.get(type.name) if isinstance(type, Handle) else None
    if verb == "get" or not extents or len(call.arguments) < 2:
        return Around(after="" if verb == "write" else _RESULT_IS_SET)
    image, token = rewrite[call.arguments[0]], call.first
    is_sampled = verb == "read" and len(call.arguments) > 2
    place = "__2" if is_sampled else "__1"
    lanes = [place] if len(extents) == 1 else [f"{place}.{lane}" for lane in "xyz"]
    sizes = {
        lane: f"__AS_SET(get_image_{extent}({image}))"
        for lane, extent in zip(lanes, extents, strict=False)
    }
    before = "".join(demand(lane, Hazard.UNSET_READ, token) for lane in sizes)
    before += f"__DEEM_SET({place});"
    channel = f"__kind_of(__AS_SET(get_image_channel_data_type({image})))"
    before += forbid(f"{channel} != '{suffix[0].replace('h', 'f')}'", Hazard.FORMAT, token)
    if is_sampled:
        # The layer of an array is always clamped.
        sizes = {lane: size for lane, size in sizes.items() if "array_size" not in size}
        sampling = _sampling(rewrite, call, sizes, suffix in ("i", "ui"))
        return Around(before + sampling.before, _RESULT_IS_SET + sampling.after)
    outside = " || ".join(f"(ulong){lane} >= {size}" for lane, size in sizes.items())
    before += forbid(outside, Hazard.PIXEL, token)
    if verb == "write":
        return Around(before + _colour(call, image))
    return Around(before, _RESULT_IS_SET)


def _sampling(rewrite: Rewrite, call: Call, sizes: dict[str, str], integers: bool) -> Around:
    image, sampler, place = call.arguments[:3]
    scalar = element(place.type)
    is_whole = int(not (scalar and scalar.is_float))
    checks = [
        f"__sampler_hazard(as_ulong({rewrite[image]}), __mode, {int(integers)}, {is_whole})",
        *(f"__place_hazard(__mode, {lane}, {size})" for lane, size in sizes.items()),
    ]
    before = f"int __mode = __mode_of({rewrite[sampler]}), __found = 0;"
    before += "".join(f"if (!__found) __found = {check};" for check in checks)
    before += f"{at(call.first)} if (__found) __FAIL(__found);"
    endless = "__mode & CLK_FILTER_LINEAR && __ANY(!isfinite(__r))"
    return Around(before, "" if integers else forbid(endless, Hazard.ENDLESS_PIXEL, call.first))


def _colour(call: Call, image: str) -> str:
    """A lane may be unset if the image has no channel for it."""
    colour = f"__{len(call.arguments) - 1}"
    if not isinstance(call.arguments[-1].type, Vector):
        return demand(colour, Hazard.UNSET_X, call.first)
    text = f"int __lanes = __lanes_of(__AS_SET(get_image_channel_order({image})));"
    for lane, hazard in enumerate(_UNSET_LANES):
        text += f"if (__lanes >> {lane} & 1) {demand(f'{colour}.s{lane}', hazard, call.first)}"
    return f"{text} __DEEM_SET({colour});"
