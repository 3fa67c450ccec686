"""Two real miscompiles of the embedded PoCL, in one file."""

from dataclasses import replace
from pathlib import Path

import pytest

from clreduce import Options, Watcher
from clreduce.inputs.loading import load
from clreduce.oracle.oracle import OTHER_BUG
from clreduce.reproduce.calibration import calibrate
from clreduce.reproduce.survey import surveyed

KERNELS = Path(__file__).parents[2] / "kernels"
BUGS = {
    "counts": ("full-switch-before-barrier", "int", "1,-1,3,4"),
    "flags": ("return-after-optional-barrier", "float", "1,0,0,0"),
}
LAUNCH = """
[[steps]]
do = "launch"
kernel = "set_{name}"
global = [4]
local = [4]
args = ["{type} {name}[4]=zeros", "int=1"]
"""


def written(folder, order):
    sources = ((KERNELS / BUGS[name][0] / "minimal.cl").read_text() for name in order)
    named = (
        text.replace(" k(", f" set_{name}(") for name, text in zip(order, sources, strict=True)
    )
    (folder / "kernel.cl").write_text("".join(named))
    launches = "".join(LAUNCH.format(name=name, type=BUGS[name][1]) for name in order)
    head = 'version = 1\nsource = "kernel.cl"\n[[steps]]\ndo = "build"\n'
    (folder / "case.toml").write_text(head + launches)
    return folder


@pytest.mark.parametrize("order", [("counts", "flags"), ("flags", "counts")])
def test_the_search_keeps_the_one_that_expect_points_at(tmp_path, order):
    """It comes second, and so would not be chosen without `--expect`."""
    options = Options(device="portable", expect=[f"{order[1]}={BUGS[order[1]][2]}"], jobs=1)
    given = load(written(tmp_path, order), options)
    with surveyed(given, options, Watcher(), patient=False) as survey:
        calibration = calibrate(survey.found, given.choices, options)
        case, oracle = calibration.case, calibration.oracle
        build, other, named = case.steps
        assert oracle.accepts(replace(case, steps=(build, named)))
        assert oracle.verdict(replace(case, steps=(build, other))) == OTHER_BUG
