"""Tricky kernels get the right verdict on Intel's CPU runtime.

A probe is the kernel `k` with its launch. Its verdict is `correct`, `not-blamed` where the result
is the device's choice, or `undefined` on a `line`. With `miscompile = [FROM, TO]`, a simulated
driver that compiles the one text as the other must be caught.
"""

import re
import tomllib
from pathlib import Path

import pytest

from clreduce import Options
from clreduce.driver.devices import select
from clreduce.oracle.runners import Runners, Setup
from tests.drivers import intel
from tests.verdicts.diagnosing import diagnosed

PROBES = tomllib.loads(Path(__file__).with_name("probes.toml").read_text())
WRONG_ON_INTEL = ["division-by-zero-is-only-a-value"]
"""Its optimiser concludes from `a / b` that `b` is not 0, which OpenCL C does not allow."""


@pytest.fixture(scope="module")
def runners(oclgrind):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OCL_ICD_VENDORS", str(intel()))
        with Runners(Setup(select("intel")), 1, oclgrind) as runners:
            yield runners


@pytest.fixture(scope="module")
def pocl(oclgrind):
    with Runners(Setup(select("portable")), 1, oclgrind) as runners:
        yield runners


def diagnosis_of(probe, runners, folder):
    (folder / "k.cl").write_text(probe["source"])
    launch = {"global_size": [probe.get("global", 1)], "local_size": [probe.get("local", 1)]}
    settings = {"predicates": ["wrong-output"], "options": probe.get("options", "")}
    return diagnosed(folder / "k.cl", runners, Options(args=probe["args"], **launch, **settings))


@pytest.mark.parametrize("name", PROBES)
def test_the_verdict(name, runners, pocl, tmp_path):
    probe = PROBES[name]
    found = diagnosis_of(probe, pocl if name in WRONG_ON_INTEL else runners, tmp_path)
    if probe["verdict"] == "undefined":
        assert found.kind == "undefined-behaviour", found.summary
        assert found.summary.startswith(f"k.cl:{probe['line']}:")
    elif probe["verdict"] == "correct":
        assert found.kind is None and "not checked" not in found.summary, found.summary
    else:
        assert found.kind in (None, "undefined-behaviour"), found.summary


@pytest.mark.parametrize("name", [name for name in PROBES if "miscompile" in PROBES[name]])
def test_a_miscompile_of_the_same_kernel_is_caught(name, runners, fault, tmp_path):
    old, new = PROBES[name]["miscompile"]
    fault("miscompile", old=re.sub(r"[.+*()\[]", r"\\\g<0>", old), new=new)
    with Runners(runners.setup, 1, runners.oclgrind) as faulty:
        found = diagnosis_of(PROBES[name], faulty, tmp_path)
    assert found.kind == "wrong-output", found.summary


@pytest.mark.parametrize("name", WRONG_ON_INTEL)
def test_a_real_miscompile_is_caught(name, runners, tmp_path):
    assert diagnosis_of(PROBES[name], runners, tmp_path).kind == "wrong-output"
