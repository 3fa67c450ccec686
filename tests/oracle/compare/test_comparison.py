"""The cheap comparison of buffers, images and printed text."""

from dataclasses import replace

import numpy as np
import pytest

from clreduce.case.memory import Buffer, Data, Image
from clreduce.case.model import Expectation
from clreduce.driver.observation import Observation
from clreduce.oracle.compare.comparison import differences, expecting, unmet
from clreduce.oracle.compare.tolerance import Tolerance
from tests.oracle.examples import case_of, kernel


def holding(values, dtype):
    return Observation("ok", outputs={"o": np.array(values, dtype).tobytes()})


def compared(type, dtype, right, found, tolerance=None):
    case = kernel("", type=type)
    return differences(case, holding(right, dtype), holding(found, dtype), tolerance or Tolerance())


def test_integers_are_exact():
    (found,) = compared("long", "i8", [0, 2**62, -(2**63)], [0, 2**62 + 1, 2**63 - 1])
    assert (found.memory, found.index, found.count) == ("o", 1, 2)
    assert str(found) == f"o[1] is {2**62 + 1}, expected {2**62} (2 elements differ)"


@pytest.mark.parametrize(
    ("right", "found", "tolerance", "alike"),
    [
        (np.nan, -np.nan, None, True),
        (0.0, -0.0, None, True),
        (1e-40, 0, None, True),
        (1, 1 + 4 * 2**-23, None, True),
        (1, 1 + 5 * 2**-23, None, False),
        (1, 1 + 2**-23, Tolerance(ulps=0), False),
        (1, 1.5, Tolerance(absolute=0.5), True),
        (np.nan, 0, Tolerance(absolute=1e30), False),
        (np.inf, 3.4e38, None, False),
        (3.4028235e38, 0, None, False),
        (np.inf, -np.inf, None, False),
    ],
)
def test_floats_have_a_tolerance(right, found, tolerance, alike):
    assert (compared("float", "f4", [right], [found], tolerance) == ()) == alike


def test_padding_and_the_fourth_lane_do_not_count():
    assert compared("int3", "i4", [1, 2, 3, 4], [1, 2, 3, 9]) == ()
    assert compared("{char,short}", "u1", [1, 0, 2, 0], [1, 9, 2, 0]) == ()
    assert compared("int3", "i4", [0] * 8, [0] * 6 + [1, 0])[0].index == 1


@pytest.mark.parametrize(
    ("fields", "counted"),
    [
        ("char c; float f;", [0, 7]),
        ("bool b; short s[3];", [0, 2, 3, 4, 5, 6, 7]),
        ("union { char c; int i; } u; int j;", [0, 4, 5, 6, 7]),
    ],
)
def test_raw_bytes_have_the_kernel_s_types(fields, counted):
    case = case_of(f"struct S {{ {fields} }}; kernel void k(global struct S *o) {{}}", "uchar")
    zeros = holding([0] * 8, "u1")
    changed = [holding(np.eye(8)[byte], "u1") for byte in range(8)]
    assert [b for b in range(8) if differences(case, zeros, changed[b], Tolerance())] == counted


def test_a_normalised_channel_may_round_either_way():
    image = Image("o", "image2d_t", (2, 1), "RG", "UNORM_INT8")
    case, right = replace(kernel(""), memory=(image,)), holding([9, 9, 9, 9], "u1")
    assert differences(case, right, holding([10, 8, 9, 9], "u1"), Tolerance()) == ()
    assert differences(case, right, holding([9, 9, 9, 11], "u1"), Tolerance())[0].index == 1


def test_a_large_buffer_gives_few_expectations():
    right = np.arange(3_000_000, dtype="f4")
    found = right.copy()
    found[2_000_000:] = 0
    case = replace(kernel(""), memory=(Buffer("o", "float2", 1_500_000),))
    expected, actual = holding(right, "f4"), holding(found, "f4")
    (difference,) = differences(case, expected, actual, Tolerance())
    assert (difference.index, difference.count) == (1_000_000, 500_000)
    case = expecting(case, expected, [difference], Tolerance())
    values = Data(right[2_000_000:2_000_016].tobytes())
    assert case.expectations == (Expectation("o", "float", values, 8_000_000, 4),)
    assert unmet(case, expected) == ()
    assert unmet(case, actual)[0].index == 1_000_000


@pytest.mark.parametrize(
    ("right", "found", "alike"),
    [
        ("a 1\nb 2\n", "b 2\r\na 1", True),
        ("x=0.333333\n", "x=0.333334\n", True),
        ("x=0.333333\n", "x=0.333336\n", False),
        ("1.0e+10 nan -0.00 inf\n", "1.0e+010 -NaN(ind)  0.00 INFINITY\n", True),
        ("0x1p+0\n", "0x1.000000p+0\n", True),
        ("1.00000 5\n1.00001 4\n", "1.00000 4\n1.00001 5\n", True),
        ("100000000\n", "100000001\n", False),
        ("crc 1e500001\n", "crc 1e500002\n", False),
        ("1.5\n", "nan\n", False),
        ("a\na\n", "a\n", False),
        ("", "a\n", False),
    ],
)
def test_printed_lines_come_in_any_order_and_hold_numbers(right, found, alike):
    expected, actual = Observation("ok", printed=right), Observation("ok", printed=found)
    assert (differences(kernel(""), expected, actual, Tolerance()) == ()) == alike


def test_a_wrong_line_is_shown_beside_the_right_one():
    expected = Observation("ok", printed="a 1.5\nb 2.5\nc 3.5\n")
    actual = Observation("ok", printed="c 0.5\nb 0.5\na 1.5\n")
    (found,) = differences(kernel(""), expected, actual, Tolerance())
    assert str(found) == "printed 'b 0.5', expected 'b 2.5' (2 lines differ)"
    case = expecting(kernel(""), expected, [found], Tolerance())
    assert (unmet(case, expected), unmet(case, actual)) == ((), (found,))
