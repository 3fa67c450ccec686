"""Each pass over modules offers what passes.toml shows, and `spirv-val` accepts all of it."""

import random
import tomllib
from collections import Counter
from pathlib import Path

import pytest

from bench.spirv.corpus import bare, walk
from clreduce.case.edit import apply
from clreduce.passes.listing import edits_of
from clreduce.spirv.reading import read_module
from clreduce.spirv.tools import validate
from tests.spirv.assembly import ENTRIES, case_of, without_unused

EXAMPLES = tomllib.loads(Path(__file__).with_name("passes.toml").read_text())
BIG = Path(__file__).parents[2] / "kernels/spirv-mul-extended/big.spv"


def change(before, after):
    old, new = (Counter(case.modules[0].parts.instructions) for case in (before, after))
    lost, added = (Counter(each.op for each in some.elements()) for some in (old - new, new - old))
    kinds = ("-", lost - added), ("+", added - lost), ("~", lost & added)
    words = [sign + op for sign, ops in kinds for op in sorted(ops.elements())]
    facts = {
        "version": lambda case: hex(case.modules[0].parts.header.version),
        "arguments": lambda case: sum(len(launch.arguments) for launch in case.launches),
        "constants": lambda case: len(case.programs[0].constants),
    }
    words += (
        f"{name}={fact(after)}" for name, fact in facts.items() if fact(after) != fact(before)
    )
    return " ".join(words)


def offers(name):
    parts = {key: value for key, value in EXAMPLES[name].items() if key != "offers"}
    constants = ((parts.pop("constant"), bytes([9, 0, 0, 0])),) if "constant" in parts else ()
    keeps_unused = parts.pop("keeps_unused", False)
    case = case_of(constants=constants, **parts)
    case = case if keeps_unused else without_unused(case)
    assert validate(case.modules[0]).is_valid
    return case, [apply(case, [edit]) for edit in edits_of(ENTRIES[name], case)]


@pytest.mark.parametrize("name", ENTRIES)
def test_offers(name):
    case, offered = offers(name)
    assert [change(case, each) for each in offered[:4]] == EXAMPLES[name]["offers"]
    assert [validate(each.modules[0]).error for each in offered] == [""] * len(offered)


@pytest.mark.parametrize("name", ["remove-instructions", "use-operands"])
def test_a_constant_that_takes_the_place_of_a_divisor_or_a_shift_is_harmless(name):
    parts = offers(name)[1][-1].modules[0].parts
    (user,) = (each for each in parts.instructions if each.op in ("UDiv", "ShiftLeftLogical"))
    assert parts.declared[user.operands[1]].operands == (1,)


def test_a_frozen_constant_has_the_value_that_the_host_gave_it():
    parts = offers("freeze-constants")[1][0].modules[0].parts
    (store,) = (each for each in parts.instructions if each.op == "Store")
    assert parts.declared[store.operands[1]].operands == (9,)


def test_batches_of_edits_to_a_real_module_are_valid_and_bring_in_no_undefined_value():
    def undefined(case):
        return sum(each.op == "Undef" for each in case.modules[0].parts.instructions)

    case = bare(read_module(BIG))
    walked = list(walk(case, random.Random(0), 60))
    assert len(walked) > 25
    assert [(name, error) for name, _, error in walked if error] == []
    assert max(undefined(each) for _, each, _ in walked) <= undefined(case)
