"""Counts our verdicts on those of piglit's program tests that a device passes.

The expected values are withheld from clreduce, so any blame is a false accusation. A run that is
stopped is a fair sample, and the next goes on from there.
"""

import json
import random
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import typer

from bench.running import RESULTS
from clreduce import InputError, Options
from clreduce.case.edit import without_outcome
from clreduce.case.importers import import_case
from clreduce.driver.devices import select
from clreduce.oracle.checkers.oclgrind.runner import Checks, Oclgrind
from clreduce.oracle.compare.comparison import differences, unmet
from clreduce.oracle.runners import Runners, Setup
from tests.verdicts.diagnosing import diagnosed

_SECONDS = 20
_OPEN = ExitStack()


@cache
def _runners(device: str) -> Runners:
    return _OPEN.enter_context(Runners(Setup(select(device)), 1, _OPEN.enter_context(Oclgrind(1))))


def verdict(test: Path, device: str) -> str:
    runners = _runners(device)
    try:
        case = import_case(test)
        if case is None or not case.launches:
            return "no launch"
        reference = runners.oclgrind.run(case, Checks.NONE, _SECONDS, None)
        seen = runners.driver.run(case, timeout=_SECONDS, outputs=True)
        if seen.outcome != "ok" or unmet(case, seen):
            return "the device does not pass"
        is_run = reference.observation.outcome == "ok" and not reference.unchecked
        # Equal outputs cannot be blamed, whatever the slow checks would find.
        if is_run and not differences(case, reference.observation, seen, runners.setup.tolerance):
            return "same output"
        options = Options(predicates=["wrong-output"], timeout=_SECONDS)
        found = diagnosed(without_outcome(case), runners, options)
    except InputError:
        return "not loaded"
    if found.kind is None:
        return "difference allowed" if is_run else "no reference"
    return f"{found.kind}: {' '.join(found.summary.replace(f'{test.parent}/', '').split())[:200]}"


def main(piglit: Path, device: str, name: str, jobs: int = 1, out: Path = RESULTS) -> None:
    """PIGLIT holds tests/ and generated_tests/. NAME is the device's in the results."""
    # These have ended on a CPU device, and so cannot wedge a GPU.
    known = json.loads((RESULTS / "piglit.json").read_text())
    tests = [test for test, (ours, _) in known.items() if ours == "pass"]
    random.Random(0).shuffle(tests)
    path = out / f"verdicts-{name}.json"
    results = json.loads(path.read_text()) if path.exists() else {}
    tests = [test for test in tests if test not in results]
    with ProcessPoolExecutor(jobs) as processes:
        found = processes.map(verdict, [piglit / test for test in tests], [device] * len(tests))
        for test, results[test] in zip(tests, found, strict=True):  # noqa: B007
            path.write_text(json.dumps(results, indent=0, sort_keys=True) + "\n")
    print(Counter(each.partition(":")[0] for each in results.values()))


if __name__ == "__main__":
    typer.run(main)
