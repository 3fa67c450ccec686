"""Checks the reader, the passes and the reference on real kernels.

`python -m bench.spirv.corpus ROOT`, where ROOT is as for `bench.corpus`.
"""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from bench.corpus import PROJECTS, options_for
from bench.running import record
from bench.spirv.building import built
from clreduce.case.edit import apply, compatible
from clreduce.case.importers import import_case
from clreduce.case.model import Case, Program
from clreduce.case.order import rank
from clreduce.case.steps import Build
from clreduce.errors import InputError
from clreduce.instrument.spirv.translation import as_source
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.checkers.undefined import examine, simulate
from clreduce.oracle.compare.comparison import unmet
from clreduce.passes.listing import edits_of
from clreduce.passes.spirv.table import MODULE_PASSES
from clreduce.spirv.module import Module
from clreduce.spirv.reading import module_from
from clreduce.spirv.tools import validate

LEVELS = ("-O0", "-O2")


def modules(root: Path) -> Iterator[tuple[Path, str, Module]]:
    for project in ("piglit", "darktable"):
        for source in sorted((root / PROJECTS[project]).rglob("*.cl")):
            for level in LEVELS:
                if not (path := built(source, level, options=options_for(project, source))):
                    continue
                try:
                    yield source, level, module_from(path.read_bytes(), str(path)).named(path.name)
                except InputError as problem:
                    print(problem)
                    yield source, level, Module(b"")


def bare(module: Module) -> Case:
    return Case((Program("main", (), module),), (Build("main"),))


def walk(case: Case, chance: random.Random, steps: int) -> Iterator[tuple[str, Case, str]]:
    """Candidates from random batches of each pass, with what `spirv-val` has against them."""
    for entry in [*chance.sample(MODULE_PASSES, len(MODULE_PASSES)) * 3][:steps]:
        edits = list(edits_of(entry, case))
        chosen = chance.sample(edits, min(len(edits), chance.choice((1, 1, 2, 8, 40))))
        candidate = apply(case, [*compatible((), chosen)])
        if entry.grows or rank(candidate) < rank(case):
            found = validate(candidate.modules[0])
            yield entry.name, candidate, found.error or found.unchecked
            is_gentle = 10 * candidate.modules[0].words > 7 * case.modules[0].words
            case = candidate if found.is_valid and is_gentle else case


def on_reference(source: Path, module: Module, oclgrind: Oclgrind) -> str:
    """How the translation of a piglit test fares against the values that the test expects."""
    case = import_case(source)
    if not (case and case.expectations):
        return ""
    case = as_source(replace(case, programs=(Program(case.programs[0].name, (), module),)))
    run = examine(oclgrind, case, simulate(oclgrind, case, 20), 60, origins=False)
    if not run.clean:
        return (
            f"undefined: {run.faults[0]}" if run.faults else f"unchecked: {run.unchecked or 'slow'}"
        )
    return next((f"wrong: {each}" for each in unmet(case, run.observation)), "right")


def main(
    root: Path,
    every: Annotated[int, typer.Option(help="Edit and run only each nth module.")] = 1,
    first: int = 0,
) -> None:
    counts, chance = Counter[str](), random.Random(0)
    with Oclgrind(1) as oclgrind:
        for number, (source, level, module) in enumerate(modules(root)):
            counts["modules"] += 1
            if not module.raw:
                continue
            counts["same bytes"] += module.with_parts(module.parts).raw == module.raw
            if number % every != first or not validate(module).is_valid:
                continue
            for name, _, error in walk(bare(module), chance, 60):
                counts["candidates"] += 1
                counts["valid candidates"] += not error
                if error:
                    print(module.name, name, error)
            try:
                verdict = on_reference(source, module, oclgrind)
            except InputError:
                continue
            counts.update([f"reference {verdict.partition(':')[0]}"] if verdict else [])
            if verdict not in ("", "right"):
                print(module.name, level, verdict, flush=True)
    record("spirv.json", "corpus", {"every": every, **counts})


if __name__ == "__main__":
    typer.run(main)
