"""The pixel that `clEnqueueFillImage` makes of a colour."""

import re

import numpy as np

from clreduce.case.contents import scalar_type
from clreduce.case.layout import dtype_of
from clreduce.case.memory import Image
from clreduce.errors import InputError


def color_type(image: Image) -> str:
    return {"SIGNED": "int", "UNSIGNED": "uint"}.get(image.channel.partition("_")[0], "float")


def exact_color(color: bytes, image: Image) -> bytes:
    """The nearest colour that the format holds exactly. Drivers may round any other either way."""
    values, stored = np.frombuffer(color, dtype_of(color_type(image))), dtype_of(scalar_type(image))
    if stored.kind == "f":
        with np.errstate(over="ignore"):
            return np.where(np.isnan(values), 0, values).astype(stored).astype("f4").tobytes()
    least, most = np.iinfo(stored).min, np.iinfo(stored).max
    if "NORM" not in image.channel:
        return values.clip(least, most).tobytes()
    levels = np.rint(np.nan_to_num(values).clip(-1 if least else 0, 1) * most)
    return bytes((levels / most).astype("f4").tobytes())


def pixel_for(color: bytes, image: Image) -> bytes:
    order = "R" if image.order in ("INTENSITY", "LUMINANCE", "DEPTH") else image.order
    if not re.fullmatch("[RGBA]{1,2}|[RGBA]{4}", order) or re.search("5|101", image.channel):
        raise InputError(f"A fill cannot be checked for the format {image.order}:{image.channel}.")
    stored = dtype_of(scalar_type(image))
    values = np.frombuffer(exact_color(color, image), dtype_of(color_type(image)))
    if "NORM" in image.channel:
        values = np.rint(values * np.iinfo(stored).max)
    return values[["RGBA".index(letter) for letter in order]].astype(stored).tobytes()
