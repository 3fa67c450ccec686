"""Damaged folders: cases, other tools' files, and stopped reductions."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from bench.fuzz.damage import Files, folders
from clreduce.case.contents import size_of
from clreduce.case.importers import import_case
from clreduce.case.model import Case
from clreduce.case.order import key, rank
from clreduce.case.storage.store import read_case, write_case
from clreduce.explain.findings import failure_of
from clreduce.oracle.failure import Failure
from clreduce.oracle.signature import Signature, same_bug
from clreduce.report.hosts.programs import host_files
from clreduce.workdir.folder import Workdir
from clreduce.workdir.state import result_of
from tests.case.importers.examples import PIGLIT, SIM, SUM, replay_folder, written

TESTS = Path(__file__).resolve().parents[2] / "tests"
_SHORT_CASE = """source = "src/k.cl"
options = "-I inc -DN=4"
kernel = "k"
global = "4,2"
local = [2, 1]
args = ["@in.npy", "float4[]=@in.npy", "int=3"]
"""
_CLSMITH = "// --atomics 5 ---atomic_reductions ---fake_divergence ---emi -g 4,3,1 -l 2,1,1\n"
_IMAGE_TEST = """[config]
clc_version_min: 20
[test]
kernel_name: k
arg_out: 0 image uchar4 repeat 1 2 3 4 image_type 2d image_width 2 image_height 1 \\
    image_channel_order RGBA image_channel_data_type UNSIGNED_INT8 tolerance 1
arg_in: 1 sampler normalized_coords 1 addressing_mode REPEAT filter_mode LINEAR
arg_in: 2 half2 1 0xdeadp1
[program source]
kernel void k(write_only image2d_t i, sampler_t s, half2 h) {}
"""


def _files_of(folder: Path, first: str) -> Files:
    found = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {first: b""} | {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def cases(seed: int) -> Iterator[Files]:
    np.save(array := io.BytesIO(), np.arange(8, dtype=np.float32))
    short = {
        "case.toml": _SHORT_CASE,
        "src/k.cl": '#include "h.h"\nkernel void k(global float *a, global float4 *b, int c) {}',
        "inc/h.h": "int h;",
        "in.npy": array.getvalue(),
    }
    return folders(
        [*(_files_of(TESTS / f"case/version{n}", "case.toml") for n in (1, 2)), short], seed
    )


def clsmith(seed: int) -> Iterator[Files]:
    flags = ("---inter_thread_comm", "---disable_opts", "--groups", "--locals")
    return folders([{"CLProg.c": _CLSMITH + "kernel void entry() {}"}], seed, flags)


def piglit(seed: int) -> Iterator[Files]:
    words = ("program_source_file", "expect_test_fail", "random", "double16", "long")
    return folders([{"test.cl": PIGLIT}, {"image.program_test": _IMAGE_TEST}], seed, words)


def simulations(seed: int) -> Iterator[Files]:
    words = ("noinit", "wo", "half", "char", "ulong", "double")
    return folders([{"sum.sim": SIM, "sum.cl": SUM}], seed, words)


def replays(seed: int) -> Iterator[Files]:
    return folders([{"worksizes.txt": ""} | replay_folder()], seed)


def reductions(seed: int) -> Iterator[Files]:
    files = _files_of(TESTS / "workdir/version1", ".resume/state.json")
    state = files[".resume/state.json"].replace(b'"frames": []', b'"frames": ["a.so+0x10"]')
    return folders([files | {".resume/state.json": state}], seed, ("hang", "slow", "clean"))


@contextmanager
def _laid_out(files: Files) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        written(Path(folder), files)
        yield Path(folder)


def _check_usable(case: Case, folder: Path) -> None:
    """What is accepted can be measured, saved, read again, and put into the host programs."""
    if sum(map(size_of, case.memory)) < 1 << 20:
        rank(case), key(case)
        write_case(case, folder / "saved")
        assert read_case(folder / "saved") == case, "saving changed the case"
        hosts = host_files(case, Failure(Signature("wrong-output")))
        compile(hosts["repro.py"].raw, "repro.py", "exec")


def check_case(files: Files) -> None:
    with _laid_out(files) as folder:
        _check_usable(read_case(folder), folder)


def check_foreign(files: Files) -> None:
    with _laid_out(files) as folder:
        if case := import_case(folder if "worksizes.txt" in files else folder / next(iter(files))):
            _check_usable(case, folder)


def check_reduction(files: Files) -> None:
    """Makes each use of the state that needs no driver."""
    with _laid_out(files) as folder:
        workdir = Workdir(folder)
        state, best = workdir.read_state(), workdir.read_cases().best
        workdir.save_result(result_of(folder, state, best))
        workdir.save_state(state)
        workdir.read_verdicts()
        criteria = state.job.criteria
        assert len(criteria.signatures) == len(state.job.predicates), "a predicate has no signature"
        assert all(same_bug(each, each) for each in criteria.signatures), "a bug is not itself"
        assert criteria.repeats.fails(lambda: True), "a case that always fails is refused"
        host_files(best, failure_of(state.job))
