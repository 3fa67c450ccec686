"""What is found in an input, before any search."""

import json

import pytest

from clreduce import InputError, Options, reduce, run
from tests import faults
from tests.reduction.scenarios import KERNELS, clreduce

ONE_ITEM = {"global_size": (1,), "local_size": (1,), "args": ["int[2]=ones"]}
OVERFLOW = "kernel void k(global int *o) {\n  o[1] = 12345;\n  o[0] += INT_MAX;\n}\n"
PLAIN = "kernel void k(global int *o) { o[0] = 12345; }"


@pytest.fixture
def source(tmp_path):
    def write(text):
        (tmp_path / "k.cl").write_text(text)
        return tmp_path / "k.cl"

    return write


@pytest.fixture
def fault(monkeypatch):
    def inject(name, **settings):
        for variable, value in faults.environment(name, **settings).items():
            monkeypatch.setenv(variable, value)

    return inject


def on(device, **options):
    return Options(**{"device": device, "jobs": 1} | options)


def test_undefined_behaviour_comes_first_although_the_outputs_agree(source, tmp_path):
    launch = ["--global", 1, "--arg", "int[2]=ones", "--device", "portable"]
    finished = clreduce(source(OVERFLOW), *launch, "--out", tmp_path / "out")
    assert finished.returncode == 1
    assert (finished.stderr + finished.stdout).startswith("k.cl:3: signed overflow")
    result = json.loads((tmp_path / "out/result.json").read_text())
    assert result["status"] == "undefined-behaviour"


def test_undefined_behaviour_can_be_allowed(source, fault):
    fault("miscompile", old="12345", new="54321")
    found = run(source(OVERFLOW), on("portable", allow_undefined=True, **ONE_ITEM))
    assert found.kind == "wrong-output"


def test_a_compilers_crash_counts_in_spite_of_undefined_behaviour(source, fault):
    fault("crash", patterns="12345")
    assert run(source(OVERFLOW), on("portable", **ONE_ITEM)).kind == "crash"


def test_a_fault_under_guessed_launches_is_told_but_not_blamed_on_the_user(source):
    found = run(source("kernel void k(global int *o) {\n  o[1 << 28] = 1;\n}"), on("oclgrind"))
    assert found.kind is None
    assert found.summary.startswith("k.cl:2: invalid access")


def test_floats_that_differ_within_the_spec_are_not_reproduced(source, fault, tmp_path):
    # A device may fuse a product with a sum, and the cancellation magnifies what that changes.
    fault("miscompile", old=r"p - o\[1\]", new="fma(o[0], o[0], -o[1])")
    text = "kernel void k(global float *o) { float p = o[0] * o[0]; o[0] = p - o[1]; }"
    launch = ONE_ITEM | {"args": ["float[]=1.0001,1.0002"]}
    result = reduce(source(text), on("portable", out=tmp_path / "out", repeat=2, **launch))
    assert (result.status, result.exit_code) == ("not-reproduced", 1)
    assert "the spec allows that difference, which comes from rounding errors" in result.message


@pytest.mark.parametrize(("ulps", "kind"), [(None, "wrong-output"), (100, None)])
def test_the_tolerance_is_the_users(source, fault, ulps, kind):
    fault("miscompile", old=r"1\.0f", new="1.00001f")
    launch = ONE_ITEM | {"args": ["float[1]=zeros"]}
    path = source("kernel void k(global float *o) { o[0] = 1.0f; }")
    assert run(path, on("portable", ulps=ulps, **launch)).kind == kind


def test_a_kernel_that_oclgrind_cannot_run_is_compared_with_its_unoptimised_self(source, fault):
    path = source('kernel void k(global int *o) { __asm__("nop"); o[0] = 12345; }')
    alike = run(path, on("portable", **ONE_ITEM))
    assert alike.kind is None and "Whether it is right was not checked: Oclgrind" in alike.summary
    fault("miscompile", old="12345", new="54321")
    found = run(path, on("portable", **ONE_ITEM))
    assert found.kind == "unconfirmed" and "o[0] is 54321, expected 12345" in found.summary
    assert found.summary.startswith("Unconfirmed. Undefined behaviour was not checked: Oclgrind")
    named = on("portable", reference_options="-cl-opt-disable", allow_undefined=True, **ONE_ITEM)
    assert "o[0] is 54321, expected 12345" in run(path, named).summary


def test_another_device_can_be_the_reference(source, fault):
    fault("miscompile", old="12345", new="54321")
    found = run(source(PLAIN), on("oclgrind", reference="portable", **ONE_ITEM))
    assert "o[0] is 12345, expected 54321" in found.summary


def test_expected_values_check_the_reference(source):
    found = run(source(PLAIN), on("oclgrind", expect=["o=7,1"], **ONE_ITEM))
    assert found.kind == "unexpected-output"
    assert "the reference contradicts the expected values: o[0] is 12345" in found.summary
    with pytest.raises(InputError, match="more values than 'o' holds"):
        run(source(PLAIN), on("oclgrind", expect=["o=1,2,3"], **ONE_ITEM))


@pytest.mark.parametrize("name", ["full-switch-before-barrier", "return-after-optional-barrier"])
def test_wrong_output_is_found_under_an_inferred_launch(name):
    found = run(KERNELS / name / "big.cl", on("portable"))
    assert found.kind == "wrong-output"
    assert "Launch: --kernel" in found.details


def test_the_source_is_read_with_the_drivers_own_macros(source):
    text = "#ifdef POCL_DEVICE_ADDRESS_BITS\nkernel void here(global int *o) { *o = 1; }\n#else\n"
    text += "kernel void elsewhere() {}\n#endif\n"
    found = run(source(text), on("portable", global_size=(1,), predicates=["segfault"]))
    assert "--kernel here" in found.details


def test_all_predicates_must_hold(source, tmp_path):
    (tmp_path / "check.py").write_text("def seven(run):\n    return run.outputs['o'][0] == 7\n")
    path = source('#warning odd\nkernel void k(global int *o) { printf("%d\\n", *o = 7); }')
    all_three = ["log:odd", "output:^7$", f"{tmp_path}/check.py:seven"]
    assert run(path, on("oclgrind", predicates=all_three, **ONE_ITEM)).kind == "log"
    missed = run(path, on("oclgrind", predicates=["log:odd", "output:8"], **ONE_ITEM))
    assert missed.kind is None
    assert "the output does not match" in missed.summary


def test_memory_is_a_failure_past_its_limit(source, fault):
    fault("crash", patterns="12345", how="memory")
    found = run(source(PLAIN), on("portable", predicates=["memory"], memory_limit=400))
    assert (found.kind, found.observation.call) == ("memory", "clBuildProgram")


def test_a_vector_is_passed_by_value_if_its_type_fits(tmp_path):
    (path := tmp_path / "k.cl").write_text("kernel void k(global float2 *o, float2 v) { *o = v; }")

    def launched(value):
        return run(path, Options(device="oclgrind", global_size=[1], args=["float2[1]=0", value]))

    assert "o = [1. 2.]" in launched("float2=1,2").details
    with pytest.raises(InputError, match="needs a value of type float2"):
        launched("int2=1,2")


def test_without_oclgrind_wrong_output_asks_for_a_reference(source, monkeypatch):
    monkeypatch.setattr("clreduce.oracle.checkers.oclgrind.runner.platforms", tuple)
    summary = run(source(PLAIN), on("portable", predicates=["wrong-output"], **ONE_ITEM)).summary
    assert "nothing was run, as" in summary and "--reference" in summary


def test_a_large_struct_is_previewed_in_a_short_line(source):
    path = source("struct S { int a[500]; };\nkernel void k(global struct S *o) { o->a[0] = 7; }")
    found = run(path, on("oclgrind", global_size=(1,), args=["struct S[9]=range"]))
    assert "o = " in found.details and max(map(len, found.details.splitlines())) < 250
