"""The reference and the guards read the program that the device reads. The device is PoCL."""

from dataclasses import replace

import numpy as np
import pytest

from clreduce.case.moves import on_one_device, with_options
from clreduce.case.steps import Build
from clreduce.oracle.checkers.oclgrind.reading import as_the_device_reads_it, reading_gaps
from clreduce.oracle.checkers.undefined import examine, simulate
from clreduce.reproduce.macros import with_driver_macros
from tests.driver.examples import quick_driver
from tests.oracle.examples import SECONDS, case_of, kernel

DEPENDS_ON_THE_DEVICE = """\
#define VALUE 5
#ifndef __has_builtin
#define __has_builtin(x) 0
#endif
#define HAS(x) __has_attribute(x)
kernel void k(global int *o) {
#line 100 "abc.cl"
  o[0] = __LINE__ + sizeof __FILE__;
#include "h.h"
  o[2] = __has_builtin(__builtin_expect) + 2 * __has_builtin(nothing) + __COUNTER__ + __COUNTER__;
#if HAS(aligned) && __has_extension(c_static_assert) && !__has_include(<none.h>)
#if HAS(overloadable) && defined VALUE
  o[3] = __clang_major__ + VALUE;
#endif
#endif
  o[4] = POCL_DEVICE_ADDRESS_BITS;
#ifdef __SPIR__
  o[5] = 1;
#endif
#ifdef __FAST_RELAXED_MATH__
  o[6] = 1;
#endif
}
"""


@pytest.fixture(scope="module")
def pocl():
    with quick_driver() as driver:
        yield driver


def numbers(observation):
    return np.frombuffer(observation.outputs["o"], np.int32).tolist()


def test_the_reference_computes_what_the_device_does_even_with_an_option_gone(pocl, oclgrind):
    case = case_of(
        DEPENDS_ON_THE_DEVICE, header="#line 7\no[1] = __LINE__;", options="-cl-fast-relaxed-math"
    )
    asked = with_driver_macros(on_one_device(case, pocl.context), pocl, SECONDS)
    plain = asked.with_each(Build, lambda step: replace(step, options=""))
    for each, is_relaxed in (asked, 1), (plain, 0):
        found = numbers(pocl.run(each, timeout=SECONDS, outputs=True))
        assert (found[:2], found[4:7]) == ([107, 7], [64, 0, is_relaxed])
        assert found[3] > 5
        assert numbers(oclgrind.outputs(each, SECONDS, None)) == found
        assert reading_gaps(each) == ()
    ((_, why),) = reading_gaps(with_options(asked, "-cl-opt-disable"))
    assert "under -cl-opt-disable" in why


@pytest.mark.parametrize("fault", ["o[0] += 0x7fffffff;", "o[9] = 1;"])
def test_a_fault_in_the_devices_branch_is_found_at_its_line_in_the_file(pocl, oclgrind, fault):
    body = f"\n#line 70\n#if __has_builtin(__builtin_expect) && !defined __SPIR__\n{fault}\n#endif"
    case = with_driver_macros(kernel(body, start="ones"), pocl, SECONDS)
    (found,) = examine(oclgrind, case, simulate(oclgrind, case, SECONDS), SECONDS).faults
    assert (found.file, found.line) == ("k.cl", 4)


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("\n#if __has_builtin(x)\n#endif", "no answer about __has_builtin, __has_builtin(x)"),
        ("\n#if __has_include(<a.h>)\n#endif", "__has_include(<a.h>)"),
        ("o[0] = VENDOR_WIDTH;", "no answer about VENDOR_WIDTH"),
        ("o[0] = sizeof __FILE__;", "own value for __FILE__"),
        ('\n#include_next "a.h"', "k.cl:2: #include_next"),
        ("\n??=define A", "trigraphs"),
    ],
)
def test_what_the_device_has_not_answered_is_not_checked(body, why):
    assert any(why in reason for _, reason in reading_gaps(kernel(body)))


def test_a_program_that_every_compiler_reads_alike_is_left_alone(pocl):
    case = kernel("o[0] = __LINE__;", "#ifndef GUARD\n#define GUARD\n#endif\n/*\n#1 is */\n")
    asked = with_driver_macros(case, pocl, SECONDS)
    assert as_the_device_reads_it(asked) is asked
    assert reading_gaps(asked) == ()
