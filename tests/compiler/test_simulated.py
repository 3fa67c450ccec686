"""Compilers that are not in the table, with simulated faults, and predicate scripts."""

import subprocess
import sys
import zipfile
from types import SimpleNamespace

import pytest

from clreduce import Options, reduce, run
from clreduce.oracle.checkers.nonsense import nonsense_in
from clreduce.report.document.vendors import vendor_of, vendor_of_compiler
from clreduce.syntax.source import Source
from clreduce.syntax.unit import parse
from tests.reduction.stops import Listener, script

KERNEL = """kernel void k(global atomic_int *a, memory_order order) {
  int unused = 1;
  atomic_store_explicit(a, 4711, order);
}
"""
GUARDED = r"""#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
sigjmp_buf back;
void caught(int number) { siglongjmp(back, 1); }
void one(void) { *(volatile int *)0 = 1; }
int main(void) {
  struct sigaction guard = {.sa_handler = caught};
  sigaction(SIGSEGV, &guard, 0);
  if (sigsetjmp(back, 1)) abort();
  one();
}
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    (tmp_path / "big.cl").write_text(KERNEL)
    monkeypatch.chdir(tmp_path)


def compiler(tmp_path, fault):
    return script(tmp_path, f'for last; do :; done\ngrep -q 4711 "$last" || exit 0\n{fault}')


@pytest.mark.parametrize(
    ("fault", "settings", "kind"),
    [
        ("sleep 60", {"timeout": 0.1}, "hang"),
        (
            f"{sys.executable} -c 'a = b\"x\" * (80 << 20); input()' </dev/zero",
            {"memory_limit": 50},
            "memory",
        ),
        ("echo 'error: no register left'; exit 3", {}, "internal-error"),
        ("echo 'note: spilled'", {"predicates": ["log:spil+ed"]}, "log"),
        ("echo '\"kernel.cl\", line 3: error: bad'; exit 1", {}, None),
    ],
)
def test_each_kind_of_failure(tmp_path, fault, settings, kind):
    command = compiler(tmp_path, fault) + " -cl-std=CL2.0"
    assert run("big.cl", Options(compiler=command, **settings)).kind == kind


@pytest.mark.skipif(sys.platform != "linux", reason="LD_PRELOAD")
def test_the_stack_is_that_of_the_fault_which_the_compiler_catches(tmp_path):
    subprocess.run(["cc", "-xc", "-", "-o", "guarded"], input=GUARDED, text=True, check=True)
    found = run("big.cl", Options(compiler="./guarded"))
    assert "crash SIGABRT in guarded at one < main" in found.details


def test_a_flag_that_the_bug_needs_stays(tmp_path):
    fault = 'case "$*" in *-fbad*-O[23]*) echo "LLVM ERROR: out of lanes"; exit 1; esac'
    command = compiler(tmp_path, fault) + " -fgood 1 -fbad -O3 -cl-std=CL2.0"
    result = reduce("big.cl", Options(compiler=command, jobs=1))
    report = (result.out / "REPORT.md").read_text()
    assert "test.sh -fbad -O2 " in report and "-fgood" not in report
    assert "At `-O0` and `-O1` the kernel compiles" in report


def test_a_scripts_report_can_be_followed(tmp_path):
    check = "grep 'store_explicit(.*, [a-z]*)' big.cl"
    result = reduce("big.cl", Options(predicates=[script(tmp_path, check)], jobs=1))
    # Only the script knows that this is OpenCL C 2.0.
    assert "the front end of Oclgrind accepts it" in result.evidence[0]
    assert not list(nonsense_in(parse([Source("k.cl", result.kernel)], "-cl-std=CL2.0")))
    report = (result.out / "REPORT.md").read_text()
    assert check in report and "prints:\n\n```text\n  atomic_store" in report
    assert "sh repro.sh" in report and "cc repro.c" not in report
    zipfile.ZipFile(result.out / "report.zip").extractall("sent")
    assert subprocess.run(["sh", "sent/repro/repro.sh"]).returncode == 1
    (tmp_path / "sent/repro/kernel.cl").write_text("")
    assert subprocess.run(["sh", "sent/repro/repro.sh"]).returncode == 0


def test_it_is_said_when_validity_goes_unchecked(tmp_path):
    (tmp_path / "big.cl").write_text("kernel void k(global real *a) { *a = 4711; }")
    options = Options(predicates=[script(tmp_path)], jobs=1, max_time=1e-6)
    reduce("big.cl", options, listener := Listener())
    assert "No compiler here accepts the original" in listener.said


@pytest.mark.parametrize(
    ("body", "found"),
    [
        ("int a; *o = a;", ["an unset variable is read"]),
        ("int a; a = a + 1;", ["an unset variable is read"]),
        ("int a[2]; *o = a[1];", ["an unset variable is read"]),
        ("global int *p; *p = 1;", ["an unset variable is read"]),
        ("*(global int *)0 = 1;", ["a null pointer is used"]),
        ("*o /= 1; *o = *o % 0;", ["a division by zero"]),
        ("int a; a = 1; int4 v; v.x = a; *o = sizeof(v);", []),
        ("float a, b[4]; fract(1.f, &a); vstore4(a, 0, b); *o = a / 0.f;", []),
    ],
)
def test_code_that_could_never_run(body, found):
    unit = parse([Source("k.cl", f"kernel void k(global int *o) {{ {body} }}")])
    assert list(nonsense_in(unit)) == found


@pytest.mark.parametrize(
    ("platform", "kind", "tracker"),
    [
        ("Intel(R) OpenCL", "CPU", "intel/llvm"),
        ("Intel(R) OpenCL Graphics", "GPU", "intel/compute-runtime"),
        ("AMD Accelerated Parallel Processing", "GPU", "ROCm/TheRock"),
    ],
)
def test_a_drivers_tracker(platform, kind, tracker):
    assert tracker in vendor_of(platform, [SimpleNamespace(type=kind)]).tracker


@pytest.mark.parametrize(
    ("program", "version", "tracker"),
    [
        ("ocloc", "22.43", "intel-graphics-compiler"),
        ("/opt/rocm/llvm/bin/clang", "AMD clang version 19.0.0", "ROCm/TheRock"),
        ("wrapper.sh", "Debian clang version 14.0.6", "llvm/llvm-project"),
    ],
)
def test_a_compilers_tracker(program, version, tracker):
    assert tracker in vendor_of_compiler([program], version).tracker
