"""The reductions of docs/getting-started.md, from end to end."""

import re
import signal
import tomllib

from tests import faults
from tests.reduction.scenarios import clreduce, reduced

TWO_MODELS = {"POCL_DEVICES": "basic basic pthread"}


def test_a_context_of_mixed_models_ends_on_two_devices_and_three_parameters(tmp_path):
    faulty = TWO_MODELS | faults.environment("A")
    words = ["--device", "portable:0,1,2", "--predicate", "error:CL_INVALID_KERNEL_DEFINITION"]
    out = reduced("simulated-mixed-context", tmp_path / "out", *words, environment=faulty)

    parameters = re.fullmatch(r"kernel void k\((.*)\) \{\}", out.kernel)[1].split(",")
    assert [bool(re.search("constant|local", each)) for each in parameters] == [True] * 3
    assert tomllib.loads(out["case.toml"])["context"]["devices"] in ([0, 2], [1, 2])
    assert out.result["signature"] == "error CL_INVALID_KERNEL_DEFINITION in clCreateKernel"
    failed = out.repro(environment=faulty)
    assert failed.returncode == 1
    assert "FAIL: clCreateKernel returned -47" in failed.stdout + failed.stderr
    assert out.repro(environment=TWO_MODELS).returncode == 0
    spent = out.result["time"]
    assert {"start-up", "calibration", "own Python", "driver", "confirming", "report"} < set(spent)
    assert abs(sum(each["wall"] for each in spent.values()) / out.result["seconds"] - 1) < 0.05
    assert spent["driver"]["cpu"] > 0 and 0 < out.result["busy"] <= 1


def test_a_crash_that_comes_and_goes_ends_on_an_empty_kernel(tmp_path):
    faulty = faults.environment("B", rate=0.5)
    out = reduced("simulated-read-only-image", tmp_path / "out", environment=faulty)

    assert out.kernel == "kernel void k(read_only image2d_t a) {}"
    report = out["REPORT.md"]
    assert "that full program fails the same way" in report
    assert re.search(r"The full program failed in \d+ of \d+ runs", report)
    assert re.search(r"This case failed in \d+ of \d+ runs", report)
    assert re.search(r"remove `read_only` in line 1 \| yes", report)
    assert out.repro(environment=faulty).returncode == -signal.SIGSEGV
    assert out.repro(environment=faults.environment("B", rate=0)).returncode == 0


def test_an_error_in_a_host_call_is_found_by_its_code_and_needs_no_source(tmp_path):
    devices = {"POCL_DEVICES": "basic basic"}
    faulty = devices | faults.environment("C")
    words = ["--device", "portable:0,1", "--build-for", "0", "--predicate", "error:-59"]
    out = reduced("simulated-partial-build", tmp_path / "out", *words, environment=faulty)

    assert out.kernel == "kernel void k() {}"
    steps = tomllib.loads(out["case.toml"])["steps"]
    assert steps == [{"do": "build", "devices": [0]}, {"do": "fetch-binaries"}]
    assert "The source does not matter" in out["REPORT.md"]
    failed = out.repro(environment=faulty)
    assert failed.returncode == 1
    assert "FAIL: clGetProgramInfo returned -59" in failed.stdout + failed.stderr
    assert out.repro(environment=devices).returncode == 0


def test_a_crash_on_an_endless_loop_is_reduced_and_verified(tmp_path):
    faulty = faults.environment("D")
    out = reduced("simulated-endless-loop", tmp_path / "out", environment=faulty)

    assert re.fullmatch(r"kernel void k\(\) \{ for \(;; \d >> \d\) .*\}", out.kernel)
    assert "return;" in out.kernel
    assert "barrier(" in out.kernel
    assert "A kernel of the original never ends" in out["REPORT.md"]
    assert "'variance'" in out.said and "big.cl:15: expression result unused" in out.said
    assert "variance" not in out["REPORT.md"]
    assert out.repro(environment=faulty).returncode == -signal.SIGSEGV
    assert out.repro().returncode == 0

    assert clreduce("verify", out.folder, environment=faulty).returncode == 0
    assert re.search(r"\| Portable .*\| \**affected", out["REPORT.md"])
    assert re.search(r"\| Oclgrind .*\| unaffected", out["REPORT.md"])
    assert clreduce("verify", out.folder).returncode == 1
    assert not re.search(r"\| \**affected", out["REPORT.md"])


def test_a_miscompile_seen_only_through_printf_is_reduced(tmp_path):
    launch = ["--global", 896, "--local", 32]
    launch += ["--arg", "float4[896]=@data.bin", "--arg", "float=12", "--arg", "int=1"]
    out = reduced("printed-energies", tmp_path / "out", "--device", "portable", *launch)

    assert out.result["predicate"] == "wrong-output"
    assert out.result["tokens_after"] < 60
    assert "printf" in out.kernel
    assert not list(out.folder.glob("*.h")) + list(out.folder.glob("data/*"))
    assert "finds no data race" in out["REPORT.md"]
    assert "The device under test with `-cl-opt-disable`" in out["REPORT.md"]
    assert out.repro().returncode == 1
    assert out.repro("oclgrind").returncode == 0
