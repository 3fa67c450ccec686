"""The host programs, compiled strictly and run on real drivers."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from clreduce.case.contents import initial_bytes, storage_type
from clreduce.case.layout import SCALARS
from clreduce.case.memory import Data
from clreduce.case.model import Context, Expectation
from clreduce.driver.devices import select
from clreduce.report.hosts.confirm import backtrace, run_host
from clreduce.report.hosts.programs import host_files
from tests.faults import environment
from tests.report.examples import HOSTILE, failure, real_bug, typed

WRONG = failure("wrong-output")
EMPTY = "kernel void k() {}"


@pytest.fixture(autouse=True)
def strict_compiler(monkeypatch):
    monkeypatch.setenv("CC", "cc -std=c99 -Wall -Wextra -Werror")


@pytest.fixture(params=["repro.c", "repro.py"])
def run(request, tmp_path):
    def run(case, failure, selector=None):
        result = run_host(case, failure, selector, request.param)
        assert result.program == request.param, result.why_python
        assert "Warning" not in result.output
        return result

    return run


def simulate(monkeypatch, *fault, **settings):
    for name, value in environment(*fault, **settings).items():
        monkeypatch.setenv(name, value)


def assert_passes(result):
    assert (result.returncode, result.failed) == (0, False), result.output
    assert result.output.endswith("PASS\n")


def test_a_real_crash_at_launch(run, tmp_path):
    case = real_bug(tmp_path, "switch-local-pointers")
    assert run(case, failure("crash", "clEnqueueNDRangeKernel", "SIGSEGV")).failed


def test_a_real_crash_at_build_has_a_backtrace(tmp_path):
    case, crash = real_bug(tmp_path, "swizzle-hi-of-vec3"), failure("crash", "", "SIGSEGV")
    assert run_host(case, crash, "oclgrind").failed
    assert not run_host(case, failure("crash", "", "SIGABRT"), "oclgrind").failed
    trace = backtrace(replace(case, context=select("oclgrind")), crash)
    if shutil.which("gdb"):
        assert trace.startswith("#0 ")
        assert "clBuildProgram" in trace
        assert " /" not in trace
    else:
        assert trace is None


def test_a_real_hang_meets_the_watchdog(run, tmp_path):
    case = real_bug(tmp_path, "optional-barriers-blowup")
    result = run(case, failure("hang", "clEnqueueNDRangeKernel", seconds=1))
    assert (result.failed, result.returncode) == (True, 1)


def test_a_real_miscompile_fails_on_pocl_and_passes_on_oclgrind(run, tmp_path):
    expect = '[[expect]]\nmemory = "arg0"\nvalues = "int[]=1,-1,3,4"'
    case = real_bug(tmp_path, "full-switch-before-barrier", expect)
    result = run(case, WRONG)
    assert (result.failed, result.returncode) == (True, 1)
    assert "arg0[1]: expected -1, actual 0\n" in result.output
    assert result.output.endswith("FAIL\n")
    assert_passes(run(case, WRONG, "oclgrind"))


def test_memory_starts_with_the_bytes_that_the_driver_gets(run, tmp_path):
    (tmp_path / "typed").mkdir()
    np.save(tmp_path / "typed/large.npy", np.linspace(-1, 1, 999))
    specs = [f"{t}[300]={p}" for t in SCALARS for p in ("ones", "range", "random")]
    specs += ["float3[5]=range", "{char,double}[3]=random", "{char,int}[99]=range", "@large.npy"]
    specs += ["int[70000]=zeros", "short[40000]=7", "read_only float[2]=hex:0100c07f000000c0"]
    specs += ["long[]=-9223372036854775808,1", "ulong[]=0xffffffffffffffff,1", "half[]=0.1,-2"]
    specs += ["float[]=inf,-inf,nan,-0.0,1e-45,0.1,3e38", "double[]=1e-320,0.1", "int[]=0x80000000"]
    case = typed(tmp_path, EMPTY, f"memory = {specs}")
    # Comparing bytes tells a signed zero and a NaN's bits too.
    wanted = (Expectation(m.name, "uchar", Data(initial_bytes(m))) for m in case.memory)
    assert_passes(run(replace(case, expectations=tuple(wanted)), WRONG))
    assert {storage_type(memory) for memory in case.memory} > set(SCALARS)


EVERYTHING = """
memory = ["int whole[512]=range", "part=&whole[1024:1056]", "float out[8]", "int copy[2]"]
expected_text = "item 1\\nitem 0\\n"

[[programs]]
name = "first"
[[programs]]
name = "cl"
source = "second.h"

[[steps]]
do = "compile"
program = "first"
options = "-DBASE=100"
[[steps]]
do = "compile"
program = "cl"
[[steps]]
do = "link"
program = "linked"
inputs = ["first", "cl"]
[[steps]]
do = "fetch-binaries"
program = "linked"
[[steps]]
do = "reload-binaries"
program = "linked"
[[steps]]
do = "create-kernel"
program = "linked"
kernel = "k"
[[steps]]
do = "query-kernel"
program = "linked"
kernel = "k"
[[steps]]
do = "write"
memory = "whole"
offset = 1028
data = "int[]=-5"
[[steps]]
do = "copy"
source = "whole"
target = "copy"
source_offset = 1028
target_offset = 4
size = 4
[[steps]]
do = "launch"
program = "linked"
kernel = "k"
global = [2, 1]
local = [1, 1]
offset = [0, 7]
args = [
    "&out", "&part", "null", "local:16", "float3=1,2,3", "{char,long}=4,5",
    "sampler:repeat,normalized", "read_only image2d_t[2,2]=range",
    "write_only image2d_array_t drawn[2,1,2]:RGBA:UNSIGNED_INT8",
]

[[expect]]
memory = "out"
values = "float[]=-5,1,3,9,12,7,123,0"
[[expect]]
memory = "copy"
offset = 4
values = "int[]=-5"
[[expect]]
memory = "drawn"
offset = 8
values = "uchar[8]=6"
"""


def test_every_kind_of_step_argument_and_memory(run, tmp_path):
    source = """#include "a.h"
    typedef struct { char c; long l; } S;
    int helper(void);
    kernel void k(global float *o, global int *part, global int *none, local int *scratch,
                  float3 v, S s, sampler_t sampler, read_only image2d_t in,
                  write_only image2d_array_t drawn) {
        int i = get_global_id(0);
        printf("item %d\\n", i);
        write_imageui(drawn, (int4)(i, 0, 1, 0), (uint4)6);
        if (i) return;
        o[0] = part[1]; o[1] = !none; o[2] = v.z; o[3] = s.c + s.l;
        o[4] = read_imagef(in, sampler, (float2)1.75f).x;
        o[5] = get_global_id(1); o[6] = BASE + A + helper();
    }"""
    second = '#include "b.h"\nint helper(void) { return B; }'
    headers = {"a": "#define A 20", "b": "#define B 3", "second": second}
    assert_passes(run(typed(tmp_path, source, EVERYTHING, **headers), replace(WRONG, repeats=2)))


def test_every_kind_of_image(run, tmp_path):
    shapes = {"1d": "4", "1d_buffer": "4", "1d_array": "2,2", "2d_array": "2,1,2", "3d": "2,2,2"}
    memory = [
        f"image{kind}_t i{kind}[{shape}]:RG:SIGNED_INT16=range" for kind, shape in shapes.items()
    ]
    steps = '[[steps]]\ndo = "write"\nmemory = "i3d"\ndata = "short[16]=range"\n'
    case = typed(tmp_path, EMPTY, f"memory = {memory}\n{steps}")
    wanted = tuple(Expectation(m.name, "short", Data(initial_bytes(m))) for m in case.memory)
    blank = (*case.memory[:-1], replace(case.memory[-1], contents="zeros"))
    assert_passes(run(replace(case, memory=blank, expectations=wanted), WRONG))


def test_tolerances(run, tmp_path):
    rows = [
        ("float", "1,nan,0,1e-45", "1.0000002,nan,-0.0,-1e-45", "ulps = 2", 0),
        ("float", "1,inf,1", "1.0000004,3.4028235e38,nan", "ulps = 2", 3),
        ("double", "1,5", "1.25,5.5", "absolute = 0.3", 1),
        ("half", "1,-2,6e-8", "1.001,-2.01,0", "ulps = 1", 1),
        ("uchar", "5,0", "6,255", "absolute = 1", 1),
        ("long", "-1,9", "0,11", "absolute = 1", 1),
    ]
    # The filler makes the programs print only what is wrong.
    memory = [f"{type} m{n}[]={actual},0,0,0" for n, (type, _, actual, _, _) in enumerate(rows)]
    toml = f"memory = {memory}\n" + "".join(
        f'[[expect]]\nmemory = "m{n}"\nvalues = "{type}[]={expected},0,0,0"\n{tolerance}\n'
        for n, (type, expected, _, tolerance, _) in enumerate(rows)
    )
    result = run(typed(tmp_path, EMPTY, toml), WRONG)
    assert [result.output.count(f"m{n}[") for n in range(len(rows))] == [row[4] for row in rows]
    assert result.failed


def test_printed_lines_match_in_any_order_and_floats_nearly(run, tmp_path):
    source = 'kernel void k() { printf("a\\nb %f %e\\nc 7\\nd %.2f\\n", 0.5f, 1e9f, 0.5f); }'
    case = typed(tmp_path, source, 'kernel = "k"\nglobal = 1')
    expected = "d 0.52\nc 8\nb 0.500001 1.000001e+09\na\na\n"
    result = run(replace(case, expected_text=expected), WRONG)
    assert result.failed
    assert sorted(result.output.splitlines()[1:-1]) == [
        "actual:   c 7",
        "actual:   d 0.50",
        "expected: a",
        "expected: c 8",
        "expected: d 0.52",
    ]


def test_hostile_text_reaches_the_driver_unchanged(run, tmp_path):
    literal = HOSTILE.replace("\\", "\\\\").replace('"', '\\"').replace("?", "\\?") + " */"
    raw = (HOSTILE + " */").encode(errors="surrogateescape")
    source = f"""/* {HOSTILE} */ constant char text[] = "{literal}"; // {"x" * 70_000}
    kernel void k(global char *o) ??<
        for (int i = 0; i < {len(raw)}; i++) o[i] = text[i] + ZERO; ??> // \"\"\"\""""
    toml = f"""options = "-w -DZERO=0 -DUNUSED=*/??=\\\\n"
    kernel = "k"\nglobal = 1\nargs = ['char 1*/"%s[{len(raw)}]']"""
    case = typed(tmp_path, source, toml)
    case = replace(case, expectations=(Expectation('1*/"%s', "char", Data(raw)),))
    assert_passes(run(case, failure("wrong-output", '*/ #error """ \\')))


def test_a_log_pattern(run, tmp_path):
    case = typed(tmp_path, "kernel void k() { caf\udce9 = 12; }\n#error code 12 */")
    assert run(case, failure("log", "clBuildProgram", r"(?i)ERROR: code \d+ \*/")).failed
    other = run(case, failure("log", "clBuildProgram", "another */ text"))
    assert not other.failed
    assert "FAIL: clBuildProgram returned -11" in other.output


def test_an_output_pattern(run, tmp_path):
    toml = 'kernel = "k"\nglobal = 1\nargs = ["int[1]"]'
    case = typed(tmp_path, "kernel void k(global int *o) { o[1] = 0; }", toml)
    assert run(case, failure("output", detail=r"Invalid (read|write) of size \d")).failed
    assert_passes(run(case, failure("output", detail="Oclgrind Simulator")))


def test_a_simulated_error_on_one_of_two_devices(run, tmp_path, monkeypatch):
    monkeypatch.setenv("POCL_DEVICES", "basic pthread")
    steps = '[[steps]]\ndo = "build"\ndevices = [1]\n[[steps]]\ndo = "fetch-binaries"'
    case = typed(tmp_path, EMPTY, steps, "pocl 3.0:1,0")
    error = failure("error", "clGetProgramInfo", "CL_INVALID_OPERATION")
    assert not run(case, error, "oclgrind").tested
    simulate(monkeypatch, "C")
    result = run(case, error)
    assert (result.failed, result.returncode) == (True, 1), result.output


def test_a_simulated_leak_meets_the_watchdog(run, tmp_path, monkeypatch):
    simulate(monkeypatch, "crash", how="memory")
    case = typed(tmp_path, EMPTY, device="pocl 3.0")
    result = run(case, failure("memory", "clBuildProgram", memory=400 << 20))
    assert result.failed
    assert "more than 400 MiB" in result.output


def test_a_slow_launch_meets_the_watchdog(run, tmp_path):
    source = "kernel void k(int n) { for (volatile int i = 0; i < n; i++); }"
    case = typed(tmp_path, source, 'kernel = "k"\nglobal = 1\nargs = "int=2000000000"')
    assert run(case, failure("slow", seconds=0.2)).failed


def test_the_programs_repeat_a_flaky_case(run, tmp_path):
    case = typed(tmp_path, 'kernel void k() { printf("ran\\n"); }', 'kernel = "k"\nglobal = 1')
    result = run(case, failure("hang", seconds=600, repeats=3))
    assert_passes(result)
    assert result.output.count("ran\n") == 3


def test_python_stands_in_where_c_cannot(tmp_path, monkeypatch):
    case = typed(tmp_path, "#error this", device=None)
    look_ahead = failure("log", detail="error: (?=this)")
    result = run_host(case, look_ahead, "oclgrind")
    assert (result.program, result.failed) == ("repro.py", True)
    monkeypatch.setenv("CC", "no-such-compiler")
    case = typed(tmp_path, EMPTY)
    result = run_host(case, failure("script"))
    assert (result.why_python, result.returncode) == ("there is no C compiler", 0)


def test_a_small_case_gets_only_what_it_needs(tmp_path):
    case = replace(typed(tmp_path, EMPTY), context=Context("Any"))
    files = host_files(case, failure("crash", "clBuildProgram", "SIGSEGV"))
    for name, most_lines in ("repro.c", 115), ("repro.py", 80):
        text = files[name].raw.decode()
        assert text.count("\n") < most_lines
        assert not any(word in text for word in ("compare", "watch", "load", "numpy", "clreduce"))
