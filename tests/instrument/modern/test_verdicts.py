"""Each fault of a modern kernel is found at its line, and its harmless twin is clean."""

import re
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from clreduce.case.arguments.specs import parse_argument
from clreduce.case.model import Program
from clreduce.case.steps import Compile, Link
from clreduce.driver.observation import Observation
from clreduce.oracle.checkers.oclgrind import lowering
from clreduce.oracle.checkers.undefined import simulate
from clreduce.oracle.checkers.validator import compile_on_oclgrind
from clreduce.syntax.source import Source
from tests.instrument.modern.examples import HEAD, checked, modern, numbers
from tests.oracle.examples import SECONDS, case_of

VERDICTS = tomllib.loads(Path(__file__).with_name("verdicts.toml").read_text())


@pytest.mark.parametrize("name", VERDICTS)
def test_twins(oclgrind, name):
    entry = VERDICTS[name]
    text = f"{entry.get('before', '')}\n{HEAD} {entry['body']}\n}}\n".lstrip()
    bad, good = (modern(re.sub(r"<<(.*?)\|(.*?)>>", side, text)) for side in (r"\1", r"\2"))
    assert compile_on_oclgrind(oclgrind, good).errors == ()
    clean = checked(oclgrind, good)
    assert (clean.unchecked, clean.faults, clean.gaps, clean.ended) == (None, (), (), True)
    gives = entry.get("gives", [])
    assert numbers(clean)[: len(gives)] == gives
    assert clean.observation.printed == ""
    line = entry.get("line", text.count("\n", 0, text.rindex("<<")) + 1)
    fault = checked(oclgrind, bad).faults[0]
    assert (fault.kind, fault.line) == (entry["fault"], line)


@pytest.mark.parametrize(
    "before, body, reason",
    [
        (
            "kernel void j(read_only pipe int p) { int x; read_pipe(p, &x); }",
            "",
            "a pipe at k.cl:1",
        ),
        (
            "",
            "enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ *o = 1; });",
            "enqueue_kernel",
        ),
        ("int x[2]; struct { global int *p; } s = {x};", "*o = *s.p;", "an address as the initial"),
        ("int x, *p = &x;", "*o = *p;", "an address as the initial"),
        ("int f(int n) { return n ? f(n - 1) : sub_group_all(1); }", "*o = f(2);", "recursion"),
    ],
)
def test_what_has_no_reference_is_unchecked(oclgrind, before, body, reason):
    found = simulate(oclgrind, modern(f"{before}\n{HEAD} {body} }}"), SECONDS)
    assert found.unchecked.startswith(f"there is no reference for {reason}")


def test_sub_groups_are_a_gap_until_the_device_is_asked(oclgrind):
    case = case_of(f"{HEAD} o[i] = intel_sub_group_shuffle(l, 1); }}", items=8)
    assert compile_on_oclgrind(oclgrind, case).errors == ()
    found = simulate(oclgrind, case, SECONDS)
    assert (found.clean, [gap.what for gap in found.gaps]) == (
        True,
        ["the device's own sub-groups"],
    )


def test_smaller_last_groups_and_printing(oclgrind):
    body = (
        'o[i] = work_group_reduce_add(1) + 10 * sub_group_reduce_add(1); if (!l) printf("%d;", i);'
    )
    found = checked(oclgrind, modern(f"{HEAD} {body} }}", items=11, group=6))
    assert found.clean_in_full
    assert numbers(found) == [46, 46, 46, 46, 26, 26, 45, 45, 45, 45, 15]
    assert found.observation.printed == "0;6;"


def test_launches_share_variables_and_do_not_race(oclgrind):
    case = modern(f"int seen[16]; {HEAD} o[i] = seen[i] += work_group_reduce_max(l); }}")
    found = checked(oclgrind, replace(case, steps=(*case.steps, *case.launches)))
    assert (found.clean_in_full, numbers(found)) == (True, [14] * 16)


def test_generic_pointers_pass_between_linked_programs(oclgrind):
    case = modern(f"void set(int *p); {HEAD} local int a[8]; set(a + l); o[i] = a[l]; }}")
    library = Program("q", (Source("q.cl", "void set(int *p) { *p = 3; }"),))
    builds = Compile("p", "-cl-std=CL2.0"), Compile("q", "-cl-std=CL2.0"), Link("all", ("p", "q"))
    steps = *builds, replace(case.launches[0], program="all")
    found = checked(oclgrind, replace(case, programs=(*case.programs, library), steps=steps))
    assert (found.clean, numbers(found)) == (True, [3] * 16)


@pytest.mark.parametrize("where, faults", [("l", ["data race"]), ("i", [])])
def test_writes_to_an_image_race(oclgrind, where, faults):
    body = f"write_imagei(o, (int2)({where}, 0), (int4)work_group_all(1));"
    case = modern(f"{HEAD} {body} }}".replace("global int *", "write_only image2d_t "))
    image = parse_argument("image2d_t[16,1]:R:SIGNED_INT32=zeros", "o", Path())[1]
    found = simulate(oclgrind, replace(case, memory=(image,)), SECONDS)
    assert (found.unchecked, [fault.kind for fault in found.faults]) == (None, faults)


def test_a_log_that_was_cut_short_is_a_gap():
    lowered = lowering.lower(modern(f"{HEAD} o[i] = work_group_all(1); }}"), races=True)
    ((what, _),) = lowered.read(Observation("ok", printed="\n[...]\n")).gaps
    assert "races" in what
