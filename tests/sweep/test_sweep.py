"""The quick part of the sweep, and that the record and the docs say what the whole one does."""

import random
import re
from pathlib import Path

import pytest

from clreduce.oracle.checkers.oclgrind import prelude
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.checkers.oclgrind.stand_ins import replaced_names
from clreduce.syntax.language import builtin, builtins, is_verified, table
from tests.sweep.devices import on_reference
from tests.sweep.models import images
from tests.sweep.numbers import split
from tests.sweep.running import HEAD, case_of
from tests.sweep.suite import all_checks, all_scenarios
from tests.sweep.typed import type_errors

CHECKS = all_checks()


@pytest.fixture(scope="module")
def oclgrind():
    with Oclgrind(1) as oclgrind:
        yield oclgrind


def family(name):
    """`convert_int4_rtn` is `convert_rtn`, and `vload8` is `vload`."""
    return re.sub(r"(?<=^convert)_[a-z]+\d*|(?<=^as)_\w+|(?<=load|tore|half)\d+", "", name)


def one_of_each(checks, key):
    shuffled = random.Random(0).sample(checks, len(checks))
    return list({key(check): check for check in shuffled}.values())


def complaints(results):
    return [each.complaint for each in results if each.complaint and is_verified(*each[:2])]


def test_a_sample_of_every_operation_is_right(oclgrind):
    def key(check):
        is_replaced = replaced_names(check.operation) and check.subject in ("long", "float")
        return family(check.operation), check.subject == "half", bool(is_replaced) and check.subject

    sweep = on_reference(oclgrind, seed=1, quick=True)
    assert complaints(sweep.checks(one_of_each(CHECKS, key))) == []


def test_work_items_printing_and_images_are_right(oclgrind):
    sweep = on_reference(oclgrind, seed=1, quick=True)
    for scenario in all_scenarios(seed=1, quick=True):
        assert complaints(sweep.scenario(scenario)) == []


@pytest.mark.parametrize("stand_ins", [False, True])
def test_the_sweep_sees_what_the_stand_ins_mend(oclgrind, monkeypatch, stand_ins):
    wrong = {("convert_int_rtn", "float"), ("convert_int_sat", "float"), ("sinpi", "float")}
    wrong |= {("mad_sat", "long"), ("add_sat", "long"), ("convert_float", "long")}
    wrong |= {("sign", "float"), ("isnormal", "float")}
    chosen = [c for c in CHECKS if (c.operation, c.subject) in wrong and c.subject in c.operands]
    if not stand_ins:
        monkeypatch.setattr(prelude, "stand_ins_for", lambda _: "")
    found = {each[:2] for each in on_reference(oclgrind).checks(chosen) if each.complaint}
    assert found == (set() if stand_ins else wrong)


def test_the_record_holds_only_what_is_swept():
    swept = {check.operation for check in CHECKS}
    recorded = {name.replace("{n}", "4") for name in table("verified/core")["verified"]}
    in_scenarios = {"work-item", "sync", "fence", "async", "image", "printf"}
    assert {name for name in swept if not is_verified(name)} == set()
    assert {builtin(name).group for name in recorded - swept} == in_scenarios


def test_the_docs_list_what_is_not_verified():
    text = (Path(__file__).parents[2] / "docs" / "reference.md").read_text()
    section = text.partition("## What is not verified")[2]
    listed = [name.replace("*", r"\w*") for name in re.findall(r"`([\w*]+)`", section)]
    names = {function.name for function in builtins() if not is_verified(function.name)}
    assert sorted(name for name in names if not re.fullmatch("|".join(listed), name)) == []


def test_a_compiler_gives_each_call_the_type_that_the_table_does(oclgrind):
    def key(check):
        scalar, width = split(check.operands[0])
        return family(check.operation), scalar in ("half", "uchar"), width > 1

    calls = [check for check in CHECKS if builtin(check.operation) and check.operation != "ctz"]
    text = HEAD
    for number, check in enumerate(one_of_each(calls, key)):
        names = [*zip(check.operands, "abc", strict=False), (check.results[-1], "s")]
        parameters = "".join(f"{type} {name}, " for type, name in names)
        text += (
            f"void f{number}({parameters}global int *g, local int *l) {{ {check.expression}; }}\n"
        )
    text += "void mixed(half h, float4 v) { fmax(v, h); native_exp(h); step(0, v); pown(h, 2); }\n"
    assert type_errors(oclgrind, case_of(text, [])) == ()
    scenarios = [*all_scenarios(0, quick=True)[:4], *map(images.querying, images.SHAPES)]
    for scenario in [*scenarios, *images.scenarios(0, quick=True)]:
        assert type_errors(oclgrind, scenario.case) == ()
