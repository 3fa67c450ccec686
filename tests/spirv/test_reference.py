"""On Oclgrind, a module has SPIR-V's values and SPIR-V's undefined behaviour."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

from clreduce.instrument.spirv.translation import as_source
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.checkers.undefined import examine, simulate
from clreduce.spirv.tools import listing
from tests.spirv.assembly import ID, case_of

PROBES = tomllib.loads(Path(__file__).with_name("reference.toml").read_text())


@pytest.fixture(scope="module")
def oclgrind():
    with Oclgrind(1) as started:
        yield started


def probe(n=3, constant=None, has_id=False, **parts):
    constants = ((3, constant.to_bytes(4, "little")),) if constant else ()
    parts |= ID if has_id else {}
    return case_of(arguments=("uint[4]=zeros", f"uint={n}"), constants=constants, **parts)


def examined(case, oclgrind):
    source = as_source(case)
    return examine(oclgrind, source, simulate(oclgrind, source, 20), 60)


@pytest.mark.parametrize("name", PROBES)
def test_probe(name, oclgrind):
    wanted = PROBES[name]
    found = examined(probe(**wanted), oclgrind)
    assert found.unchecked == wanted.get("unchecked") or found.faults
    assert [fault.kind for fault in found.faults[:1]] == [*filter(None, [wanted.get("fault")])]
    assert [gap.what for gap in found.gaps] == [*filter(None, [wanted.get("gap")])]
    if values := wanted.get("gives"):
        assert found.clean
        assert [*np.frombuffer(found.observation.outputs["m0"], np.uint32)[: len(values)]] == values


def test_a_fault_is_at_its_line_of_the_listing(oclgrind):
    case = probe(**PROBES["division-by-zero"])
    (fault,) = examined(case, oclgrind).faults
    assert "OpUDiv" in listing(case.modules[0]).splitlines()[fault.line - 1]
