"""Each pass over source code offers exactly what examples.toml shows, and all of it compiles."""

import tomllib
from pathlib import Path

import pytest

from clreduce.case.arguments.specs import describe
from clreduce.oracle.checkers.validator import compile_on_oclgrind
from clreduce.oracle.validity import own_problems
from tests.passes.offers import ENTRIES, case_of, offers, source_of, tokens

EXAMPLES = tomllib.loads((Path(__file__).parent / "examples.toml").read_text())
BLIND = {"remove-chunks", "remove-brackets", "remove-lines", "remove-tokens", "remove-comments"}
BLIND |= {name for name in ENTRIES if "-unread-" in name}


def program(text):
    return f"kernel void k(global int *o, int n) {{ {text[1:]} }}" if text[:1] == "@" else text


def arguments_of(case):
    return " ".join(describe(a, case) for launch in case.launches for a in launch.arguments)


@pytest.mark.parametrize("name", EXAMPLES)
def test_offers(name, oclgrind):
    example = EXAMPLES[name]
    case = case_of(
        program(example["before"]),
        *example.get("arguments", ()),
        options=example.get("options", ""),
        sizes=tuple(map(tuple, example.get("sizes", [[4], [2]]))),
    )
    offered = offers(name, case, oclgrind)
    expected = [after.partition(" <- ") for after in example["after"]]
    assert offered
    assert [(source_of(each), arguments_of(each)) for each in offered] == [
        (tokens(program(text)), arguments or arguments_of(case)) for text, _, arguments in expected
    ]
    for each in offered if name not in BLIND else ():
        compilation = compile_on_oclgrind(oclgrind, each)
        assert (compilation.checked, compilation.errors, own_problems(each)) == (True, (), [])


def test_every_pass_over_one_file_has_an_example():
    wanted = {name for name, entry in ENTRIES.items() if entry.reads != "experiment"}
    assert wanted - set(EXAMPLES) == {"inline-headers"}
