"""Layouts and patterns."""

import numpy as np
import pytest

from clreduce.case.contents import dtype_of, initial_bytes, size_of
from clreduce.case.layout import scalars_in
from clreduce.case.memory import Buffer, Image
from clreduce.errors import InputError


@pytest.mark.parametrize(
    ("type", "size", "offsets"),
    [
        ("half", 2, [0]),
        ("float3", 16, [0, 4, 8]),
        ("{char,long}", 16, [0, 8]),
        ("{int,float2,char[3]}", 24, [0, 8, 12, 16, 17, 18]),
        ("{char,{short,char}[2],uchar3}", 16, [0, 2, 4, 6, 8, 12, 13, 14]),
        ("{char[2][2]}", 4, [0, 1, 2, 3]),
    ],
)
def test_types_have_opencls_layout(type, size, offsets):
    assert dtype_of(type).itemsize == size
    assert [offset for offset, _ in scalars_in(dtype_of(type))] == offsets


@pytest.mark.parametrize(
    "type",
    ["", "int5", "bool", "{}", "{int", "int[2]", "{int[0]}", "{int[9999999999]}", "{" * 5000],
)
def test_a_bad_type_is_refused(type):
    with pytest.raises(InputError, match="Cannot read the type"):
        dtype_of(type)


def test_a_range_counts_scalars_and_leaves_padding_zero():
    raw = initial_bytes(Buffer("a", "{char,short[2]}", 2, "range"))
    assert raw == bytes([0, 0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0])
    floats = np.frombuffer(initial_bytes(Buffer("a", "float2", 600_000, "range")), np.float32)
    assert np.array_equal(floats, np.arange(1_200_000))


def test_random_values_never_change_as_saved_cases_rely_on_them():
    ints, floats = (initial_bytes(Buffer("a", type, 2, "random")) for type in ("int", "float"))
    assert np.frombuffer(ints, np.int32).tolist() == [-1821814988, 1550994225]
    assert np.frombuffer(floats, np.float32).tolist() == [589 / 1024, 369 / 1024]


@pytest.mark.parametrize("type", ["uchar", "half", "double3", "{int,float4}"])
def test_a_shorter_buffer_keeps_its_first_values(type):
    long, short = (initial_bytes(Buffer("a", type, count, "random")) for count in (99, 7))
    assert long.startswith(short)


def test_an_image_has_a_scalar_for_each_channel_unless_they_are_packed():
    assert size_of(Image("a", "image3d_t", (2, 3, 4), "RG", "HALF_FLOAT")) == 24 * 2 * 2
    assert size_of(Image("a", "image2d_t", (2, 3), "RGB", "UNORM_SHORT_565")) == 6 * 2
