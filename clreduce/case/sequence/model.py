"""The model of memory: what each transfer must leave, worked out without any driver."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from clreduce.case import steps
from clreduce.case.memory import Image
from clreduce.case.sequence.accesses import Access, Objects, accesses, whole_of
from clreduce.case.sequence.pixels import pixel_for

Bytes = NDArray[np.uint8]


def view(access: Access, objects: Objects, arrays: Mapping[str, Bytes]) -> Bytes:
    """The bytes of an access, by slice and row. `arrays` has those of each whole object."""
    whole, offset = whole_of(objects[access.memory])
    stretch = arrays[whole][offset + access.start : offset + access.end]
    if len(stretch) != access.end - access.start:
        raise IndexError(f"{access} leaves its memory")
    shape = access.slices, access.rows, access.width
    return as_strided(stretch, shape, (access.slice_pitch, access.row_pitch, 1))


def perform(step: steps.Transfer, objects: Objects, arrays: Mapping[str, Bytes]) -> None:
    *sources, target = (view(each, objects, arrays) for each in accesses(step, objects))
    if isinstance(step, steps.Write | steps.Store):
        pattern = step.data.raw
    elif isinstance(step, steps.Fill):
        pattern = step.pattern.raw
    elif isinstance(step, steps.FillImage):
        image = objects[step.memory]
        assert isinstance(image, Image)
        pattern = pixel_for(step.color.raw, image)
    else:
        target[...] = sources[0]
        return
    target[...] = np.tile(np.frombuffer(pattern, np.uint8), target.shape[-1] // len(pattern))
