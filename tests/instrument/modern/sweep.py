"""Runs the model's probes on the reference. As a program, it sweeps all and writes the record.

python -m tests.instrument.modern.sweep
"""

import random
from dataclasses import replace
from pathlib import Path

import tomli_w

from clreduce.case.choices import Choices
from clreduce.instrument.modern.sub_groups import in_rows
from clreduce.oracle.checkers.oclgrind.runner import Checks, Oclgrind
from tests.instrument.modern import model

RECORD = Path(__file__).parents[3] / "grammars/verified/modern.toml"
_PROBES_IN_A_KERNEL = 100


def swept(oclgrind, pairs, seed):
    """The mistakes in these functions and types, with work-items dealt to sub-groups at random."""
    rows = in_rows(model.LAUNCH, (model.ITEMS, 1, 1), model.LARGEST)
    ((shape, lanes),) = rows.lanes
    lanes = tuple(random.Random(seed).sample(lanes, len(lanes)))
    choices = Choices(((model.LAUNCH, replace(rows, lanes=((shape, lanes),))),))
    found = {}
    for start in range(0, len(pairs), _PROBES_IN_A_KERNEL):
        some = pairs[start : start + _PROBES_IN_A_KERNEL]
        probes = [model.Model(name, type, lanes, seed).probe() for name, type in some]
        run = oclgrind.run(replace(model.case_of(probes), choices=choices), Checks.NONE, 300, None)
        assert run.clean_in_full, (run.unchecked, run.faults, run.gaps)
        found |= model.mistakes(probes, run.observation.outputs["out"])
    return found


def main():
    pairs = [(name, type) for name in model.NAMES for type in model.types_of(name)]
    with Oclgrind(1) as oclgrind:
        wrong = swept(oclgrind, pairs, 1) | swept(oclgrind, pairs, 2)
    print(f"{len(model.NAMES)} functions, {len(pairs)} with their types; wrong: {wrong}")
    verified = [name for name in model.NAMES if all(name != each for each, _ in wrong)]
    takes_floats = (name for name in verified if "float" in model.types_of(name))
    record = {"verified": verified, "except": {name: ["half"] for name in takes_floats}}
    heading = "# Written by `python -m tests.instrument.modern.sweep`.\n\n"
    RECORD.write_text(heading + tomli_w.dumps(record).replace('[\n    "half",\n]', '["half"]'))


if __name__ == "__main__":
    main()
