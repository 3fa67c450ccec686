"""The embedded PoCL on a simulated processor whose maker LLVM does not know."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from clreduce.case.memory import Buffer
from clreduce.case.steps import Launch, MemoryArgument
from clreduce.driver import devices
from clreduce.driver.devices import platform_of, platforms, select
from clreduce.driver.pocl import retarget
from clreduce.driver.pocl.files import SUPPORT, files_of, packages_of
from clreduce.driver.pocl.retarget import retargeted, target_for
from clreduce.driver.pool import Driver
from clreduce.report.findings import Findings
from clreduce.system import loader
from clreduce.system.names import processor_flags
from tests.driver.examples import built, numbers
from tests.report.examples import blocks, failure, real_bug, write_report

POCL, OCLGRIND = loader.embedded_drivers()


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    """A PoCL whose LLVM looks for other words than GenuineIntel and AuthenticAMD."""
    packages = tmp_path_factory.mktemp("packages")
    shutil.copytree(packages_of(POCL) / SUPPORT, packages / SUPPORT)
    library = packages / Path(POCL).relative_to(packages_of(POCL))
    library.parent.mkdir(parents=True)
    with shutil.copyfile(POCL, library).open("r+b") as file:
        file.seek(retarget._FUNCTION)
        code = file.read(64)
        file.seek(retarget._FUNCTION)
        file.write(code.replace(b"Genu", b"None").replace(b"Auth", b"None"))
    assert devices._probe(str(library))[0].devices[0].version.endswith("-generic")
    yield str(library)
    shutil.rmtree(packages)


@pytest.fixture
def embed(tmp_path, monkeypatch):
    """Makes a library the embedded PoCL, with an empty cache folder."""
    cache = tmp_path / "my cache"
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))

    def embed(library):
        for module in (devices, loader):
            monkeypatch.setattr(module, "embedded_drivers", lambda: [library, OCLGRIND])

    yield embed
    shutil.rmtree(cache, ignore_errors=True)


def test_kernels_run_even_with_the_widest_built_ins(stranger, embed):
    before = Path(stranger).read_bytes()
    embed(stranger)
    text = "kernel void k(global float16 *o) { *o = tgamma(*o + 1); }"
    launch = Launch("p", "k", (1,), (1,), (MemoryArgument("o"),))
    case = built(text, launch, memory=(Buffer("o", "float", 16, "range"),))
    with Driver(select("portable"), 1) as driver:
        seen = driver.run(case, timeout=60, outputs=True)
    # Without AVX-512, clang warns that passing a float16 changes the ABI. Nothing else may show.
    complaints = [line for line in seen.log.splitlines() if "changes the ABI" not in line]
    assert (seen.outcome, complaints) == ("ok", [])
    factorials = np.cumprod([1.0, *range(1, 16)])
    assert numbers(seen, dtype=np.float32) == pytest.approx(factorials, rel=1e-5)
    assert Path(stranger).read_bytes() == before


def test_the_report_tells_of_the_copy_and_its_steps_show_a_real_crash(stranger, embed, tmp_path):
    embed(stranger)
    case = real_bug(tmp_path, "swizzle-hi-of-vec3")
    crash = failure("crash", "clBuildProgram", "SIGSEGV")
    write_report(tmp_path, Findings(case, crash, None, "big.cl", 1259))
    platform = platform_of(case.context)
    assert (tmp_path / "vendors/embedded1.icd").read_text() == platform.library + "\n"
    text = (tmp_path / "REPORT.md").read_text()
    assert f"returns `{target_for(processor_flags())}`" in text
    steps, *preparations = blocks(text, "sh")
    shutil.unpack_archive(tmp_path / "report.zip", tmp_path)
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    script = "".join([*preparations, steps])
    done = subprocess.run(
        ["bash", "-c", script + "exit $?"], cwd=tmp_path / "repro", env=os.environ | {"PATH": path}
    )
    assert done.returncode == 128 + 11
    assert (tmp_path / "repro/vendors/pocl.icd").read_text() == platform.library + "\n"


def test_a_pocl_that_knows_the_processor_is_used_as_it_is(embed):
    library = retargeted(POCL, "x86-64")
    embed(library)
    pocl = platform_of(select("portable"))
    assert pocl.devices[0].version.endswith("-x86-64")
    assert (pocl.library, pocl.target) == (library, "")


def test_a_copy_differs_in_one_function_and_gets_lost_files_back(embed):
    copy = retargeted(POCL, "core2")
    changed = np.flatnonzero(np.fromfile(POCL, np.uint8) != np.fromfile(copy, np.uint8))
    assert 0 < changed[-1] - changed[0] < 32
    files = sorted(files_of(copy))
    assert len(files) == len(files_of(POCL))
    files[0].unlink()
    assert sorted(files_of(retargeted(POCL, "core2"))) == files


def test_without_a_cache_folder_pocl_is_left_out_with_the_cause(stranger, embed, caplog):
    embed(stranger)
    Path(os.environ["XDG_CACHE_HOME"]).write_text("a file, where a folder should be")
    assert [platform.name for platform in platforms()] == ["Oclgrind"]
    assert "Not a directory" in caplog.text and "Set XDG_CACHE_HOME" in caplog.text


def test_a_damaged_copy_is_named(stranger, embed, caplog):
    embed(stranger)
    copy = retargeted(stranger, target_for(processor_flags()))
    Path(copy).write_bytes(b"")
    assert [platform.name for platform in platforms()] == ["Oclgrind"]
    assert copy in caplog.text


def test_only_the_known_build_is_changed():
    assert retarget.can_retarget(POCL) and not retarget.can_retarget(OCLGRIND)


@pytest.mark.parametrize(
    ("flags", "target"),
    [
        ("avx avx2 avx512f avx512bw avx512cd avx512dq avx512vl", "skylake-avx512"),
        ("avx avx2 abm bmi1 bmi2 f16c fma movbe avx512f", "haswell"),
        ("ssse3 sse4_1 avx avx2 f16c", "ivybridge"),
        ("sse2", "x86-64"),
    ],
)
def test_the_target_needs_nothing_that_the_processor_lacks(flags, target):
    assert target_for(set(flags.split())) == target
