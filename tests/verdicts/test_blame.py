"""What is not the driver's fault gets a diagnosis, and no report that accuses it."""

import resource
import subprocess
import sys

import pytest

from clreduce import Options, reduce, resume, run
from clreduce.driver.devices import select
from clreduce.oracle.runners import Runners, Setup
from clreduce.passes.table import PASSES
from tests.reduction.scenarios import clreduce
from tests.reduction.stops import stored_result
from tests.verdicts.diagnosing import diagnosed

ONE_ITEM = {"global_size": [1], "args": ["int[2]=ones"]}
QUICK = {"device": "portable", "jobs": 1, "skip_passes": [entry.name for entry in PASSES]}
PLAIN = "kernel void k(global int *o) { o[0] = 12345; }"
UNLINKED = "int f(int); kernel void k(global int *o) { *o = f(1); }"
RECURSIVE = (
    "int f(int n) {\n  return n ? f(n - 1) : 12345;\n}\n"
    "kernel void k(global int *o) { *o = f(*o); }"
)


@pytest.fixture
def source(tmp_path):
    def write(text):
        (tmp_path / "k.cl").write_text(text)
        return tmp_path / "k.cl"

    return write


@pytest.fixture(scope="module")
def pocl(oclgrind):
    with Runners(Setup(select("portable")), 1, oclgrind) as runners:
        yield runners


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (UNLINKED, {}, "'f', which is declared but defined nowhere"),
        (UNLINKED, {"predicates": ["wrong-output"], **ONE_ITEM}, "defined nowhere"),
        ("kernel void k(global int *o) { *o = sub_group_reduce_add(1); }", {}, "subgroups"),
        (PLAIN, {"global_size": [8192], "local_size": [8192], "args": ["int[1]"]}, "8,192"),
        ("kernel void k() { undeclared = 1; }", {}, "Oclgrind refuses it too"),
    ],
)
def test_the_cause_is_named(source, pocl, text, options, cause):
    found = diagnosed(source(text), pocl, Options(allow_undefined=True, **options))
    assert found.kind is None and "not the driver's fault" in found.summary
    assert cause in found.summary


def test_a_crash_by_an_unspecified_index_is_the_kernels(source, pocl):
    path = source("kernel void k(global int *o) { o[(long)(7 / (*o - 1)) << 40] = 1; }")
    found = diagnosed(path, pocl, Options(**ONE_ITEM))
    assert found.kind is None and "division by zero" in found.summary
    assert diagnosed(path, pocl, Options(allow_undefined=True, **ONE_ITEM)).kind == "crash"


def test_each_device_gets_its_verdict_and_there_is_no_report(source, tmp_path):
    result = reduce(source(UNLINKED), Options(out=tmp_path / "out", jobs=1, repeat=1))
    assert (result.status, result.exit_code) == ("not-reproduced", 1)
    assert "Portable" in result.message and "Oclgrind (" in result.message
    assert not (result.out / "REPORT.md").exists()


def test_a_failure_that_is_asked_for_is_reduced_and_the_report_says_whose_it_is(source, tmp_path):
    result = reduce(source(UNLINKED), Options(predicates=["error"], out=tmp_path / "out", **QUICK))
    assert result.status == "reduced" and "not the driver's fault" in result.message
    assert "**This is not the driver's fault:**" in (result.out / "REPORT.md").read_text()


def test_a_limit_on_the_size_of_files_is_the_machines_fault(source, tmp_path):
    done = subprocess.run(
        [sys.executable, "-B", "-m", "clreduce", source(PLAIN), "--device", "portable"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 16, 1 << 16)),
    )
    assert done.returncode in (1, 2) and "ulimit -f" in done.stderr, done.stderr
    assert not list(tmp_path.rglob("REPORT.md"))


def test_a_driver_that_crashes_on_every_kernel_is_suspect(source, fault):
    fault("crash", patterns="kernel")
    found = run(source(PLAIN), Options(device="portable"))
    assert found.kind is None and "suspect the machine" in found.summary


def test_a_crash_on_recursion_is_one_on_invalid_code(source, fault, tmp_path):
    fault("crash", patterns="12345")
    found = run(source(RECURSIVE), Options(device="portable"))
    assert found.kind == "undefined-behaviour" and found.summary.startswith("k.cl:2: recursion")
    out = reduce(
        source(RECURSIVE), Options(allow_undefined=True, out=tmp_path / "out", **QUICK)
    ).out
    report = (out / "REPORT.md").read_text()
    assert "The kernel is not valid OpenCL C" in report and "The kernel is valid" not in report


def test_a_fault_that_needs_no_launch_is_not_put_down_to_a_guess(source, pocl):
    found = diagnosed(source('kernel void k() {\n  printf("%d", 1.0f);\n}'), pocl, Options())
    assert found.kind == "undefined-behaviour" and found.summary.startswith("k.cl:2: bad printf")
    assert "guessed" not in found.summary


def test_a_string_macro_arrives_as_it_was_meant(source):
    path = source("kernel void k() { printf(MSG); }")
    done = clreduce("run", path, "-D", 'MSG="a b"', "--device", "portable", "--global", 1)
    assert done.returncode == 0 and "It printed:\n    a b" in done.stdout


@pytest.mark.parametrize(
    ("body", "ran"),
    [
        ("for (int i = 0; i < n; i++) v[i + 1] += v[i];", "In k, 2 of 2 statements ran."),
        ("v[get_group_id(0)] = 7;", "In k, 1 of 1 statement ran."),
        ("\nif (n == 987 * v[0] + 55)\n  v[1] = 1;", "1 of 2 statements ran, but not k.cl:3."),
    ],
)
def test_an_all_clear_says_how_much_ran(source, pocl, body, ran):
    path = source(f"kernel void k(global int *v, int n) {{ {body} }}")
    found = diagnosed(path, pocl, Options(predicates=["wrong-output"]))
    assert found.kind is None and "only for inferred arguments" in found.summary
    assert ran in found.summary and "int=0" not in found.details


def test_a_result_that_stays_unconfirmed_asks_and_has_no_archive(source, fault, tmp_path):
    fault("miscompile", old="12345", new="54321")
    path, out = source(PLAIN.replace("{", '{ __asm__("nop");')), tmp_path / "out"
    result = reduce(path, Options(out=out, **ONE_ITEM, **QUICK))
    assert (result.status, result.exit_code) == ("unconfirmed", 3)
    assert result.message.startswith("Unconfirmed. Undefined behaviour was not checked")
    assert (out / "REPORT.md").read_text().startswith("# Is this a bug?")
    assert (out / "repro.c").exists() and not (out / "report.zip").exists()
    assert stored_result(out)["status"] == resume(out).status == "unconfirmed"
    assert clreduce("run", out).returncode == 3


def test_a_result_is_confirmed_once_the_construct_in_doubt_is_gone(source, fault, tmp_path):
    fault("miscompile", old="12345", new="54321")
    others = [entry.name for entry in PASSES if entry.name != "remove-statements"]
    options = Options(out=tmp_path / "out", **ONE_ITEM, **QUICK | {"skip_passes": others})
    result = reduce(source(PLAIN.replace("{", '{ __asm__("nop");')), options)
    assert result.status == "reduced" and "asm" not in result.kernel
    evidence = "\n".join(stored_result(result.out)["evidence"])
    assert "finds no data race" in evidence and "tested against an exact model" in evidence
    assert "with `-cl-opt-disable` gives the expected values too" in evidence


@pytest.mark.parametrize(
    ("settings", "kind"),
    [
        ({}, "wrong-output"),
        ({"options": "-cl-opt-disable"}, "unconfirmed"),
        ({"options": "-cl-opt-disable", "expect": ["o=12345"]}, "wrong-output"),
    ],
)
def test_an_untested_built_in_needs_a_witness(source, pocl, fault, settings, kind):
    """In the second case the device is wrong without its optimiser too: a real PoCL miscompile."""
    text = """kernel void k(global int *o, int m) {
      int l = get_local_id(0);
      if (m) { barrier(CLK_LOCAL_MEM_FENCE); if (l != 1) return; }
      o[0] = __builtin_expect(12345, 1);
    }"""
    launch = {"global_size": [4], "local_size": [4], "args": ["int[1]=zeros", "int=1"]}
    if not settings:
        fault("miscompile", old="12345", new="54321")
        launch = {**launch, "global_size": [1], "local_size": [1], "args": ["int[1]", "int=0"]}
    with Runners(pocl.setup, 1, pocl.oclgrind) as runners:
        found = diagnosed(source(text), runners, Options(**launch, **settings))
    assert found.kind == kind, found.summary
