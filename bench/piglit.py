"""Runs piglit's program tests through clreduce, and piglit's own tester on those that fail."""

import argparse
import json
import os
import random
import subprocess
from collections import Counter
from pathlib import Path

from clreduce.case.importers import import_case
from clreduce.case.importers.program import building
from clreduce.driver.devices import select
from clreduce.driver.environment import driver_environment
from clreduce.driver.pool import Driver
from clreduce.errors import InputError
from clreduce.oracle.compare.comparison import unmet
from clreduce.syntax.preprocess.includes import read_source
from clreduce.system import scratch_folder

_FOLDERS = "tests/cl/program", "generated_tests/cl"
_CALL_SECONDS = 10
_TESTER_CPU_SECONDS = 30
"""Some tests make PoCL's compiler take gigabytes and never end."""


def through_clreduce(test: Path, driver: Driver) -> str:
    """`pass`, or what went wrong."""
    try:
        # A test without a configuration is a plain kernel that has to build.
        case = import_case(test) or building(read_source(test), test.parent)
    except InputError as problem:
        return "pass" if _must_not_build(test) else f"not loaded: {problem}"
    observation = driver.run(case, timeout=_CALL_SECONDS, outputs=True)
    if _must_not_build(test):
        return "pass" if observation.outcome == "error" else "built"
    if observation.outcome != "ok":
        return f"{observation.outcome} in {observation.call}"
    wrong = unmet(case, observation)
    return f"wrong: {wrong[0]}" if wrong else "pass"


def _must_not_build(test: Path) -> bool:
    return test.parent.name == "fail"


def through_piglit(test: Path, piglit: Path, driver: Driver) -> str:
    """piglit's word for the result: `pass`, `fail`, `skip` or `warn`. Else `killed`."""
    with scratch_folder() as scratch:
        settings = driver_environment(driver.platform.icd, scratch)
        environment = os.environ | settings | {"LD_LIBRARY_PATH": str(piglit / "lib")}
        limited = "prlimit", f"--cpu={_TESTER_CPU_SECONDS}", f"--data={3 << 30}"
        command = [*limited, piglit / "bin/cl-program-tester", test]
        finished = subprocess.run(command, cwd=piglit, env=environment, capture_output=True)
    printed = finished.stdout.decode(errors="replace")
    _, found, verdict = printed.rpartition('PIGLIT: {"result": "')
    return verdict.partition('"')[0] if found else "killed"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.piglit", description=__doc__)
    parser.add_argument("piglit", type=Path, help="the folder that holds bin/ and tests/")
    parser.add_argument("--device", default="portable", metavar="SEL")
    parser.add_argument("--tester-on-all", action="store_true", help="doubles the time")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results/piglit.json")
    options = parser.parse_args()

    piglit = options.piglit.resolve()
    files = (file for folder in _FOLDERS for file in sorted((piglit / folder).rglob("*")))
    tests = [file for file in files if file.suffix in (".cl", ".program_test")]
    # A run that is stopped early is then a fair sample, and the next run goes on from there.
    random.Random(0).shuffle(tests)
    results = json.loads(options.out.read_text()) if options.out.exists() else {}
    with Driver(select(options.device), 1) as driver:
        for test in tests:
            name = str(test.relative_to(piglit))
            ours = results.get(name, [None])[0] or through_clreduce(test, driver)
            theirs = results.get(name, [None, None])[1]
            if not theirs and (ours != "pass" or options.tester_on_all):
                theirs = through_piglit(test, piglit, driver)
            results[name] = [ours.replace(f"{piglit}/", ""), theirs]
            rows = (f"{json.dumps(key)}: {json.dumps(results[key])}" for key in sorted(results))
            options.out.write_text("{\n" + ",\n".join(rows) + "\n}\n")

    counts = Counter((ours == "pass", theirs) for ours, theirs in results.values())
    passed, missed = counts[True, None] + counts[True, "pass"], counts[False, "pass"]
    print(f"{len(results)} tests. {passed} pass through clreduce, and {missed} only in piglit.")
    print(f"That is {passed / (passed + missed):.1%}. By (passes here, piglit): {dict(counts)}")


if __name__ == "__main__":
    main()
