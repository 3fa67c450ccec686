"""Runs the whole sweep, and records what it verified."""

import argparse
import sys
from collections import Counter

from clreduce.driver.devices import select
from clreduce.driver.pool import Driver
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from tests.sweep.devices import on_device, on_reference
from tests.sweep.record import FOLDER, record_of
from tests.sweep.suite import all_checks, all_scenarios


def _results(sweep):
    results = list(sweep.checks(all_checks()))
    for scenario in all_scenarios(sweep.seed, quick=False):
        results += sweep.scenario(scenario)
    for complaint in dict.fromkeys(result.complaint for result in results if result.complaint):
        print(complaint)
    counts = Counter(bool(result.complaint) for result in results)
    print(f"{counts[False]} right, {counts[True]} wrong", file=sys.stderr)
    return results


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.sweep", description=__doc__)
    parser.add_argument("--device", help="test the model on this device, and record nothing")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.device:
        context = select(options.device)
        with Driver(context, 1) as driver:
            _results(on_device(driver, context, options.seed))
        return
    with Oclgrind(1) as oclgrind:
        results = _results(on_reference(oclgrind, options.seed))
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / "core.toml").write_text(record_of(results, parser.prog))


main()
