"""Images and samplers from the numbers by which the host's API describes them."""

from collections.abc import Sequence
from typing import Any

from clreduce.case.contents import IMAGE_DIMENSIONS
from clreduce.case.memory import Image
from clreduce.case.steps import Sampler
from clreduce.errors import InputError


def _numbered(first: int, names: str) -> dict[int, Any]:
    return dict(enumerate(names.split(), first))


_KINDS = _numbered(0x10F1, "image2d image3d image2d_array image1d image1d_array image1d_buffer")
IMAGE_TYPES = {name: number for number, name in _KINDS.items()}
_ORDERS = _numbered(
    0x10B0,
    "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH DEPTH_STENCIL "
    "sRGB sRGBx sRGBA sBGRA ABGR",
)
_CHANNELS = _numbered(
    0x10D0,
    "SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555 "
    "UNORM_INT_101010 SIGNED_INT8 SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16 "
    "UNSIGNED_INT32 HALF_FLOAT FLOAT UNORM_INT24 UNORM_INT_101010_2",
)
ADDRESSING = _numbered(0x1130, "none clamp_to_edge clamp repeat mirrored_repeat")
FILTERS = _numbered(0x1140, "nearest linear")


def image_from(name: str, kind: int, region: Sequence[int], order: int, channel: int) -> Image:
    """A blank image. `region` is its extent as `clEnqueueReadImage` takes it."""
    if kind not in _KINDS or order not in _ORDERS or channel not in _CHANNELS:
        raise InputError(
            f"the image '{name}' has a type or format that a case cannot hold "
            f"({kind:#x}, {order:#x}, {channel:#x})."
        )
    spelt = _KINDS[kind] + "_depth" * (_ORDERS[order] == "DEPTH") + "_t"
    shape = tuple(region[: IMAGE_DIMENSIONS.get(spelt)])
    return Image(name, spelt, shape, _ORDERS[order], _CHANNELS[channel])


def sampler_from(normalized: int, addressing: int, filter: int) -> Sampler:
    return Sampler(
        bool(normalized), ADDRESSING.get(addressing, "clamp"), FILTERS.get(filter, "nearest")
    )
