"""Each simulated fault strikes on its trigger alone."""

import subprocess
from dataclasses import replace

from clreduce.case.model import Case
from clreduce.case.steps import Build, CreateKernel, FetchBinaries
from clreduce.driver.devices import platform_of, select
from clreduce.driver.pool import Driver
from clreduce.system import run_command
from tests.driver.examples import built, launched, numbers, program, quick_driver
from tests.faults import environment

TWO_MODELS = {"POCL_DEVICES": "basic pthread"}
EMPTY = "kernel void k() {}"
IMAGE = "kernel void k(__read_only image2d_t i) {}"


def outcomes(fault, *texts, device="portable", **settings):
    with quick_driver(device, environment(fault, **settings)) as driver:
        return [driver.run(built(text), timeout=30).outcome for text in texts]


def test_a_needs_two_models_and_three_parameters():
    both = replace(select("portable"), devices=(0, 1))
    three = "kernel void k(constant int *a, __local int *b, local int *c) {}"
    failing = built(three, CreateKernel("p", "k"))
    two = built(three.replace("constant", "global"), CreateKernel("p", "k"))
    with Driver(both, 1, environment("A") | TWO_MODELS) as driver:
        seen = driver.run(failing, timeout=30)
        assert (seen.error, seen.call, seen.step) == (-47, "clCreateKernel", 1)
        assert driver.run(two, timeout=30).outcome == "ok"
        assert driver.run(replace(failing, context=select("portable")), timeout=30).outcome == "ok"


def test_b_needs_the_qualifier():
    texts = IMAGE, IMAGE.replace("__read_only", "/* read_only image2d_t */")
    assert outcomes("B", *texts) == ["crash", "ok"]


def test_oclgrind_is_spared():
    assert outcomes("B", IMAGE, device="oclgrind") == ["ok"]


def test_a_rate_makes_a_fault_come_and_go_in_the_same_way_each_time():
    first, second = (outcomes("B", *[IMAGE] * 10, rate=0.5) for _ in range(2))
    assert first == second and set(first) == {"crash", "ok"}


def test_c_needs_a_build_for_part_of_the_context():
    def fetching(devices):
        return Case((program(EMPTY),), (Build("p", devices=devices), FetchBinaries("p")))

    both = replace(select("portable"), devices=(0, 1))
    with Driver(both, 1, environment("C") | TWO_MODELS) as driver:
        seen = driver.run(fetching((0,)), timeout=30)
        assert (seen.error, seen.call) == (-59, "clGetProgramInfo")
        assert driver.run(fetching(()), timeout=30).outcome == "ok"


def test_d_needs_the_typo_and_a_return_and_a_barrier_in_the_loop():
    loops = (
        "for (; s; s >> 1) { if (s) { return; } barrier(1); }",
        "for (; s; s >> 1) if (s) return; else barrier(1);",
        "for (; s; s >>= 1) { if (s) return; barrier(1); }",
        "for (; s; s >> 1) { if (s) return; } barrier(1);",
    )
    texts = [f"kernel void k(int s) {{ {loop} }}" for loop in loops]
    assert outcomes("D", *texts) == ["crash", "crash", "ok", "ok"]


def test_a_crash_needs_all_patterns():
    texts = "kernel void k(int a, long b) {}", "kernel void k(int a) {} // long"
    assert outcomes("crash", *texts, patterns=[r"\bint\b", "long"]) == ["crash", "ok"]


def test_a_miscompile_needs_the_optimiser():
    case = launched("o[0] = 5 + 2;", 1)
    unoptimised = replace(case, steps=(Build("p", "-cl-opt-disable"), *case.steps[1:]))
    fault = environment("miscompile", old=r"(\w) \+ (\w)", new=r"\1 - \2")
    with quick_driver("portable", fault) as driver:
        assert numbers(driver.run(case, timeout=30, outputs=True)) == [3]
        assert numbers(driver.run(unoptimised, timeout=30, outputs=True)) == [7]


def test_the_layer_lies_under_c_hosts_too(tmp_path):
    (tmp_path / "host.c").write_text(f"""
        #define CL_TARGET_OPENCL_VERSION 120
        #include <CL/cl.h>
        int main(void) {{
          const char *source = "{IMAGE}";
          cl_platform_id platform;
          cl_device_id device;
          clGetPlatformIDs(1, &platform, 0);
          clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, 0);
          cl_context context = clCreateContext(0, 1, &device, 0, 0, 0);
          cl_program program = clCreateProgramWithSource(context, 1, &source, 0, 0);
          return clBuildProgram(program, 0, 0, 0, 0, 0);
        }}""")
    subprocess.run(["cc", "host.c", "-lOpenCL"], cwd=tmp_path, check=True)
    driver = {"OCL_ICD_VENDORS": platform_of(select("portable")).icd, "POCL_CACHE_DIR": "cache"}
    finished = run_command([tmp_path / "a.out"], tmp_path, 30, environment("B") | driver)
    assert finished.returncode == -11
