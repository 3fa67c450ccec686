"""When two failures are the same. The stacks are those of real crashes of the embedded PoCL."""

from dataclasses import replace

import pytest

from clreduce.oracle.signature import (
    Miscompile,
    Signature,
    last_words,
    masked,
    same_bug,
    same_bug_of_two_inputs,
    steadiest,
)


def crash(*offsets, call="clEnqueueNDRangeKernel", signal="SIGSEGV", message=""):
    frames = tuple(f"libpocl-21062cec.so+{offset:#x}" for offset in offsets)
    return Signature("crash", call, signal, frames, message)


SWITCH = crash(0x40065C0, 0x4006718, 0x4006789)
SWITCH_NEARBY = crash(0x400670F, 0x4006718, 0x4006789)
SWITCH_ELSEWHERE = crash(0x41E2BDD, 0x400618C, 0x33417CC)
SWIZZLE = crash(0x400DD38, 0x401335C, 0x91A33A, call="clBuildProgram")


def test_the_top_frame_may_move_within_its_function_and_no_other_may():
    assert same_bug(SWITCH, SWITCH_NEARBY)
    assert not same_bug(SWITCH, SWITCH_ELSEWHERE)
    assert not same_bug(SWITCH, replace(SWIZZLE, call=SWITCH.call))
    assert not same_bug(SWITCH, replace(SWITCH, call=SWIZZLE.call))
    assert not same_bug(SWITCH, crash())


def test_a_recursion_that_overflows_the_stack_may_hide_the_last_caller():
    assert same_bug(SWITCH, replace(SWITCH, frames=SWITCH.frames[:2]))
    assert not same_bug(SWITCH, replace(SWITCH, frames=SWITCH.frames[:1]))
    assert not same_bug(SWITCH, replace(SWITCH, frames=(*SWITCH.frames[:2], SWIZZLE.frames[0])))


def test_a_stored_message_may_lack_the_name_of_a_built_in():
    def lacking(symbol):
        return crash(message=masked(f"Cannot find symbol {symbol} in kernel library"))

    assert same_bug(crash(message="Cannot find symbol N in kernel library"), lacking("_Z3clzi"))
    assert not same_bug(lacking("_Z3absi"), lacking("_Z3clzi"))


def test_the_usual_stack_is_pinned():
    assert steadiest([SWITCH_ELSEWHERE, SWITCH, SWITCH_NEARBY, SWITCH]) == SWITCH


def test_an_abort_is_known_by_its_assertion_whatever_its_stack():
    def abort(offset, line, condition):
        said = (
            f"1 warning generated.\npython: /src/Value.cpp:{line}: Assertion `{condition}' failed."
        )
        return crash(offset, signal="SIGABRT", message=last_words(said))

    pinned = steadiest([abort(0x4219DB6, 12, "isa<X>(Val)")])
    assert same_bug(pinned, abort(0x2ADA283, 14, "isa<X>(Val)"))
    assert not same_bug(pinned, abort(0x4219DB6, 12, "use_empty()"))


@pytest.mark.parametrize(
    ("said", "words"),
    [
        ("Final linking of kernel k failed.\n", "Final linking of kernel k failed."),
        ("free(): double free detected in tcache 2\n", ""),
        ("corrupted size vs. prev_size\n2 warnings generated.\n", ""),
    ],
)
def test_an_aborts_message_is_its_last_line_unless_that_is_noise(said, words):
    assert last_words(said) == words


def test_frames_are_shown_by_symbol_and_titles_have_no_offsets():
    named = replace(SWIZZLE, symbols=("llvm::ConstantVector::getImpl", "", ""))
    assert "at llvm::ConstantVector::getImpl < libpocl-21062cec.so+0x401335c" in str(named)
    assert named.title == "crash SIGSEGV in clBuildProgram at llvm::ConstantVector::getImpl"
    assert same_bug(named, SWIZZLE) and "0x" not in SWIZZLE.title


def test_miscompiles_of_two_inputs_differ_if_only_one_needs_the_optimiser():
    def wrong(output, needs_optimiser):
        return Signature("wrong-output", miscompile=Miscompile(output, needs_optimiser))

    assert same_bug_of_two_inputs(wrong("a", True), wrong("b", True))
    assert same_bug_of_two_inputs(wrong("a", True), wrong("a", None))
    assert not same_bug_of_two_inputs(wrong("a", True), wrong("a", False))
