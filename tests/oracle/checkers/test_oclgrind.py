"""Oclgrind as a second compiler and as the reference, on any case and on the real ones."""

import json
from dataclasses import replace

import numpy as np
import pytest

from clreduce.case.model import Context, Program
from clreduce.case.steps import Build, Compile, FetchBinaries, Link, ReloadBinaries
from clreduce.driver.devices import select
from clreduce.driver.pool import Driver
from clreduce.oracle.checkers.compiler import compile_on
from clreduce.oracle.checkers.oclgrind import runner
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.checkers.tracer import trace_of
from clreduce.oracle.checkers.undefined import run_guards, simulate
from clreduce.oracle.checkers.validator import compile_on_oclgrind
from clreduce.oracle.compare.assessment import assess_differences
from clreduce.oracle.compare.tolerance import Tolerance
from clreduce.syntax.source import Source
from tests.oracle.examples import KERNELS, SECONDS, case_of, example, kernel


def first_output(simulation, dtype="i4"):
    assert simulation.clean, simulation
    return np.frombuffer(next(iter(simulation.observation.outputs.values())), dtype)[0]


@pytest.mark.parametrize(
    "body",
    [
        "undeclared = 1;",
        "const x = 1;",
        "f(1);",
        "int *p = 1;",
        "float f; int *p = &f;",
        "const int c = 1; int *p = &c;",
        "uint u; int *p = &u;",
        "int a[1] = {1, 2};",
        "int a[0];",
        "o[0] = o == 1;",
        "int;",
    ],
)
def test_what_c_forbids_is_an_error_at_its_line(oclgrind, body):
    (error,) = compile_on_oclgrind(
        oclgrind, kernel(f"\n{body}", options="-cl-nv-verbose -w")
    ).errors
    assert error.startswith("k.cl:2: ")


def test_messages_carry_the_user_s_lines_on_any_driver(oclgrind):
    text = '#include "h.h"\nkernel void k(global int *o) {\n o[0] >> 1; }'
    case = case_of(text, header="\nvoid f(void) { int *p = 1; }")
    with Driver(select("portable"), 1) as pocl:
        for found in (compile_on_oclgrind(oclgrind, case), compile_on(pocl, case)):
            assert found.checked
            assert [m.split(": ")[0] for m in found.errors + found.warnings] == ["h.h:2", "k.cl:3"]


def test_the_compiler_survives_a_crash_in_code_generation(oclgrind):
    case = example("swizzle-hi-of-vec3")
    found = compile_on_oclgrind(oclgrind, case)
    assert (found.checked, found.errors) == (True, ())
    assert "dies" in simulate(oclgrind, case, SECONDS).unchecked


@pytest.mark.parametrize(
    "name",
    [
        "full-switch-before-barrier",
        "nvidia-2379",
        "nvidia-2457",
        "optional-barriers-blowup",
        "return-after-optional-barrier",
    ],
)
def test_the_real_cases_are_clean(oclgrind, name):
    case, about = example(name), json.loads((KERNELS / name / "about.json").read_text())
    assert compile_on_oclgrind(oclgrind, case).errors == ()
    plain, guarded = simulate(oclgrind, case, SECONDS), run_guards(oclgrind, case, SECONDS)
    assert (plain.clean, guarded.clean, guarded.gaps) == (True, True, ())
    assert plain.observation.outputs == guarded.observation.outputs
    assert trace_of(oclgrind, case, "p", SECONDS).values
    if "expected" in about:
        assert first_output(plain, "u8") == int(about["expected"], 16)
        wrong = np.array([int(about["actual"], 16)], "u8").tobytes()
        actual = replace(plain.observation, outputs=dict.fromkeys(plain.observation.outputs, wrong))
        assert assess_differences(
            oclgrind, case, plain.observation, actual, Tolerance(), SECONDS
        ).forbidden


@pytest.mark.parametrize("name", ["full-switch-before-barrier", "return-after-optional-barrier"])
def test_the_miscompiles_of_pocl_are_forbidden(oclgrind, name):
    case = example(name)
    with Driver(select("portable"), 1) as pocl:
        actual = pocl.run(case, timeout=SECONDS, outputs=True)
    expected = simulate(oclgrind, case, SECONDS).observation
    assert assess_differences(oclgrind, case, expected, actual, Tolerance(), SECONDS).forbidden


def test_a_case_for_other_devices_is_mapped(oclgrind):
    case = kernel("o[0] = N + __LINE__;")
    build = Build("p", '-D "N=(1 + 2)" -cl-intel-no-spill -Werror', devices=(2,))
    steps = (build, FetchBinaries("p"), ReloadBinaries("p"), replace(case.steps[1], device=2))
    case = replace(case, steps=steps, context=Context("Elsewhere", "1", (0, 4, 7)))
    assert first_output(simulate(oclgrind, case, SECONDS)) == 4


def test_linked_programs_are_told_apart(oclgrind):
    case = kernel("o[0] = f(o);", "int f(global int *o);\n")

    def linked(result):
        library = Program(
            "q", (Source("q.cl", f"\n\nint f(global int *o) {{ return {result}; }}"),)
        )
        launch = replace(case.steps[1], program="all")
        steps = (Compile("p"), Compile("q"), Link("all", ("p", "q")), launch)
        return replace(case, programs=(*case.programs, library), steps=steps)

    assert str(simulate(oclgrind, linked("o[9]"), SECONDS).faults[0]).startswith("q.cl:3:")
    assert str(run_guards(oclgrind, linked("o[1] + INT_MAX + 1"), SECONDS).faults[0]).startswith(
        "q.cl:3:"
    )
    assert trace_of(oclgrind, linked("o[1]"), "q", SECONDS).values


@pytest.mark.parametrize("version", ["CL1.1", "CL2.0", "CL3.0"])
def test_other_versions_of_the_language_run(oclgrind, version):
    before = "void set(int *p) { *p += 5; }\n"
    case = kernel("{ int x = 0; set(&x); o[0] = x; }", before, options=f"-cl-std={version}")
    assert compile_on_oclgrind(oclgrind, case).errors == ()
    assert first_output(simulate(oclgrind, case, SECONDS)) == 5
    assert first_output(run_guards(oclgrind, case, SECONDS)) == 5
    assert trace_of(oclgrind, case, "p", SECONDS).values


@pytest.mark.parametrize(
    ("body", "result"),
    [
        ("int e; o[0] = 100 * frexp(-6.0f, &e) - e;", -78),
        ("int q; o[0] = 1000 * remquo(-263.0f, 2.0f, &q) + q;", 996),
        ("o[0] = min((int4)9, 6).w + max((uint3)1, 6u).z + clamp((int8)20, 4, 10).s7;", 22),
        ("o[0] = min(max(1, 2), 3) + ldexp((float4)3, 2).w + ldexp(1.0, 1);", 16),
        ("o[0] = get_global_size(3) + get_local_size(4) + get_num_groups(5);", 3),
        ("\n#ifndef min\n#define min(a, b) 7\n#endif\no[0] = min(1, 2);", 7),
        ("int s; lgamma_r(-0.5f, &s); o[0] = s;", -1),
        ("float w; o[0] = 100 * fract(-1.25f, &w) + w;", 73),
        ("float w; o[0] = 100 * modf(-1.25f, &w) + w;", -26),
        ("float f = NAN; o[0] = convert_int_sat(f) + convert_char_sat_rte(300);", 127),
        ("int2 v = convert_int2_sat((float2)(NAN, 2.5f)); o[0] = v.x + v.y;", 2),
        ("char c = -3; o[0] = convert_uchar_sat(c) + convert_int2_sat((char2)(c, 1)).x;", -3),
    ],
)
def test_stand_ins_compute_as_the_built_ins_do(oclgrind, body, result):
    assert first_output(simulate(oclgrind, kernel(body), SECONDS)) == result


def test_a_kernel_that_never_ends(oclgrind):
    found = simulate(oclgrind, kernel("while (!o[0]);"), 1)
    assert (found.ended, found.unchecked) == (False, None)


@pytest.mark.parametrize(
    "body",
    [
        'int x; __asm__("mov.u32 %0, %%laneid;" : "=r"(x)); o[0] = x;',
        "o[0] = amd_bfe(1u, 1u, 1u);",
    ],
)
def test_what_oclgrind_cannot_run_is_unchecked(oclgrind, body):
    found = simulate(oclgrind, kernel(body), SECONDS)
    assert (found.faults, found.unchecked[:9]) == ((), "Oclgrind ")


def test_a_warm_worker_never_tires_of_reporting():
    with Oclgrind(1) as oclgrind:
        for _ in range(2):
            assert simulate(oclgrind, kernel("o[9] = 1;", items=1024), SECONDS).faults


@pytest.mark.parametrize(
    ("body", "kinds", "gaps"),
    [
        ("o[get_global_id(0)] = 1;", [], []),
        ("o[0] = get_global_id(0);", ["data race"], []),
        ("o[2999999] = get_global_id(0);", [], ["data races"]),
        ("int x; o[get_global_id(0)] = x;", ["uninitialised value"], ["data races"]),
    ],
)
def test_large_buffers_are_checked_for_races_near_their_start(oclgrind, body, kinds, gaps):
    found = simulate(oclgrind, kernel(body, items=2, count=3_000_000), SECONDS)
    assert [fault.kind for fault in found.faults] == kinds
    assert [gap.what for gap in found.gaps] == gaps


def test_a_race_in_local_memory_is_found_where_the_driver_sizes_the_groups(oclgrind):
    case = kernel("local int a; a = 1; o[get_global_id(0)] = a;", items=4, group="any")
    assert simulate(oclgrind, case, SECONDS).clean
    assert run_guards(oclgrind, case, SECONDS).faults[0].kind == "data race"


def test_without_oclgrind_all_is_unchecked(monkeypatch):
    monkeypatch.setattr("clreduce.oracle.checkers.oclgrind.runner.platforms", lambda: ())
    case = kernel("o[0] = 1;")
    with Oclgrind(1) as oclgrind:
        assert oclgrind.context is None
        assert not compile_on_oclgrind(oclgrind, case).checked
        assert simulate(oclgrind, case, SECONDS).unchecked == "Oclgrind is not installed"
        assert run_guards(oclgrind, case, SECONDS).unchecked == "Oclgrind is not installed"
        assert trace_of(oclgrind, case, "p", SECONDS) is None


def test_the_users_own_settings_for_oclgrind_hide_no_fault(tmp_path, monkeypatch):
    monkeypatch.setenv("OCLGRIND_LOG", str(tmp_path / "log"))
    monkeypatch.setenv("OCLGRIND_QUICK", "1")
    in_a_middle_group = kernel("if (get_group_id(0) == 2) o[99] = 1;", items=4, group=1)
    with Oclgrind(1) as oclgrind:
        (fault,) = simulate(oclgrind, in_a_middle_group, SECONDS).faults
    assert fault.kind == "invalid access"


def test_an_oclgrind_whose_reports_are_lost_clears_nothing(tmp_path, monkeypatch):
    monkeypatch.setitem(runner._ENVIRONMENT, "OCLGRIND_LOG", str(tmp_path / "log"))
    with Oclgrind(1) as oclgrind:
        assert "do not arrive" in simulate(oclgrind, kernel("o[99] = 1;"), SECONDS).unchecked
