"""Stacks of crashes and hangs, in the places where a handler can do least."""

import subprocess

import pytest

from clreduce.driver.devices import select
from clreduce.driver.pool import Driver
from clreduce.system.symbols import function_at
from tests.driver.examples import built, example, launched, quick_driver
from tests.faults import environment

TRIGGER = built("kernel void trigger() {}")


def simulated(how, **settings):
    return environment("crash", patterns="trigger", how=how, **settings)


def symbols(observation):
    return [frame.symbol for frame in observation.frames]


@pytest.mark.parametrize("thread", [False, True])
def test_a_simulated_double_free_is_a_crash_with_the_same_stack_in_each_mode(thread):
    with quick_driver(environment=simulated("double-free", thread=thread)) as driver:
        runs = [driver.run(TRIGGER, timeout=600, fresh=fresh) for fresh in (True, False, False)]
        assert driver.run(built("kernel void k() {}"), timeout=600).frames == ()
    for seen in runs:
        assert (seen.outcome, seen.signal) == ("crash", "SIGABRT")
        assert "double free" in seen.messages
        freeing = symbols(seen).index("free")
        assert symbols(seen)[freeing + 1 : freeing + 3] == ["free_twice", "simulated_failure"]
        assert seen.frames == runs[0].frames


def test_a_simulated_hang_that_holds_the_heaps_lock_has_a_stack():
    with quick_driver(environment=simulated("hang-in-heap", thread=True)) as driver:
        seen = driver.run(TRIGGER, timeout=0.3)
    assert (seen.outcome, seen.signal) == ("hang", "")
    assert "simulated_failure" in symbols(seen)


def test_a_simulated_abort_keeps_its_signal_though_its_stack_cannot_be_read():
    with quick_driver(environment=simulated("smashed-stack")) as driver:
        seen = driver.run(TRIGGER, timeout=600)
    assert (seen.outcome, seen.signal) == ("crash", "SIGABRT")


def test_threads_that_crash_together_give_one_stack():
    with Driver(select("portable"), 1, {"POCL_MAX_PTHREAD_COUNT": "8"}) as driver:
        seen = driver.run(launched("*(global int *)(*o + 8L) = 1;", 256), timeout=60)
    assert (seen.signal, seen.frames[0].in_kernel) == ("SIGSEGV", True)


def test_a_real_crash_has_the_frames_that_stored_signatures_hold(pocl):
    seen = pocl.run(example("swizzle-hi-of-vec3", "minimal"), timeout=60)
    assert [(frame.offset, frame.symbol) for frame in seen.frames[:3]] == [
        (0x400DD38, "llvm::ConstantVector::getImpl"),
        (0x401335C, "llvm::ConstantVector::get"),
        (0x91A33A, "clang::CodeGen::CodeGenFunction::EmitExtVectorElementExpr"),
    ]


def test_only_a_symbol_that_covers_the_offset_names_it(tmp_path):
    (tmp_path / "a.c").write_text("""
        int f(void) { return 1; }
        static int hidden(void) { return 2; }
        int _ZNK5space4Kind3getEPFviE(void) { return hidden(); }""")
    subprocess.run(["cc", "-shared", "-fPIC", "a.c", "-o", "a.so"], cwd=tmp_path, check=True)
    subprocess.run(["strip", "a.so", "-o", "stripped.so"], cwd=tmp_path, check=True)
    listed = subprocess.check_output(["nm", "--defined-only", "a.so"], cwd=tmp_path, text=True)
    starts = {name: int(start, 16) for start, _, name in map(str.split, listed.splitlines())}
    offsets = [starts[name] + 1 for name in ("f", "hidden", "_ZNK5space4Kind3getEPFviE")]

    def names(file):
        return [function_at(str(tmp_path / file), offset) for offset in offsets]

    assert names("a.so") == ["f", "hidden", "space::Kind::get"]
    assert names("stripped.so") == ["f", "", "space::Kind::get"]
    (tmp_path / "cut.so").write_bytes((tmp_path / "a.so").read_bytes()[:1000])
    assert names("cut.so") == names("a.c") == names("missing.so") == ["", "", ""]
