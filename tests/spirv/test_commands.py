"""Modules through the commands, on Intel's CPU runtime."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from clreduce.case.units import unit_of
from clreduce.options import Options
from clreduce.reproduce.guessing import launches_of
from clreduce.spirv.reading import read_module
from clreduce.spirv.summary import code_in
from tests.drivers import intel
from tests.spirv import faults
from tests.spirv.assembly import ID, case_of, text_of

BIG = Path(__file__).parents[2] / "kernels/spirv-mul-extended/big.spv"
LAUNCH = ("--global", "1", "--arg", "int[1]=zeros", "--arg", "int=-9")
REMAINDER = "%a = OpUMod %uint %n %c7; %b = OpIAdd %uint %a %c2; OpStore %o %b"


@pytest.fixture
def clreduce(tmp_path):
    def run(*arguments, command=(sys.executable, "-m", "clreduce"), cwd=tmp_path, **variables):
        environment = os.environ | {"OCL_ICD_VENDORS": str(intel())} | variables
        words = [*command, *map(str, arguments)]
        done = subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True)
        return done.returncode, done.stderr + done.stdout

    return run


def test_a_real_bug_is_reduced_to_its_instruction(clreduce, tmp_path):
    status, said = clreduce(BIG, "--out", "out", "--jobs", "1")
    result, out = json.loads((tmp_path / "out/result.json").read_text()), tmp_path / "out"
    assert (status, result["bytes_before"]) == (0, 25540), said
    assert result["bytes_after"] == (out / "kernel.spv").stat().st_size <= 300
    assert "__spirv_UMulExtended" in result["signature"] and "running repro.c" in str(result)
    assert read_module(out / "kernel.spvasm") == (module := read_module(out / "kernel.spv"))
    assert code_in(module) == ["OpUMulExtended"]
    assert "= OpUMulExtended" in (out / "REPORT.md").read_text()
    assert b"planMoves" not in module.raw


def test_a_simulated_miscompile_is_confirmed_and_reduced(clreduce, tmp_path):
    (tmp_path / "k.spvasm").write_text(text_of(REMAINDER))
    layer = faults.environment(old="UMod", new="UDiv")
    status, said = clreduce("k.spvasm", *LAUNCH, "--out", "out", "--jobs", "1", **layer)
    assert status == 0 and "wrong-output" in said, said
    assert code_in(read_module(tmp_path / "out/kernel.spv")) == ["OpUMod", "OpStore"]
    assert "by running repro.c" in (tmp_path / "out/REPORT.md").read_text()


def test_a_difference_that_cannot_be_checked_is_unconfirmed(clreduce, tmp_path):
    body = f"{REMAINDER}; %f = OpConvertUToF %float %n; %g = OpFMod %float %f %f"
    (tmp_path / "k.spvasm").write_text(text_of(body))
    layer = faults.environment(old="UMod", new="UDiv")
    status, said = clreduce("run", "k.spvasm", *LAUNCH, **layer)
    assert status == 3 and "there is no reference for OpFMod" in said, said


def test_an_invalid_module_is_its_producers_fault(clreduce, tmp_path):
    text = text_of("%a = OpIAdd %ulong %n %n")
    line = next(n for n, each in enumerate(text.splitlines(), 1) if "OpIAdd" in each)
    (tmp_path / "k.spvasm").write_text(text)
    status, said = clreduce("k.spvasm", **faults.environment("IAdd", crash="clBuildProgram"))
    assert status == 1 and said.startswith(f"k.spvasm:{line}: invalid SPIR-V"), said
    assert "its producer is at fault, not the driver" in said.splitlines()[0]


def test_a_version_that_the_device_does_not_claim_is_no_bug(clreduce, tmp_path):
    (tmp_path / "k.spvasm").write_text(text_of(REMAINDER, version="1.6"))
    _, said = clreduce("run", "k.spvasm", **faults.environment("UMod", crash="clBuildProgram"))
    assert "not the driver's fault: the module is SPIR-V 1.6" in said


def test_drivers_without_spirv_are_named(clreduce):
    status, said = clreduce(BIG, "--device", "portable")
    assert status == 2 and "No SPIR-V is taken by Portable" in said


def test_a_compiler_gets_the_module(clreduce, tmp_path):
    (tmp_path / "k.spvasm").write_text(text_of(REMAINDER))
    (tmp_path / "cc").write_text(
        '#!/bin/sh\nif spirv-dis "$1" | grep -q UMod; then kill -SEGV $$; fi\n'
    )
    (tmp_path / "cc").chmod(0o755)
    status, said = clreduce("k.spvasm", "--compiler", "./cc {}", "--out", "out", "--jobs", "1")
    assert status == 0, said
    assert code_in(read_module(tmp_path / "out/kernel.spv")) == ["OpUMod"]
    assert clreduce("repro.sh", command=["sh"], cwd=tmp_path / "out")[0] == 1


def test_a_launch_is_inferred_from_types_and_uses():
    """The pointer has lost its type, and `n` bounds the second id."""
    body = """%ids = OpLoad %ulong3 %id; %y = OpCompositeExtract %ulong %ids 1
        %wide = OpUConvert %ulong %n; %in = OpULessThan %bool %y %wide
        %p = OpBitcast %floats %o; %f = OpLoad %float %p"""
    text = ID["declarations"] + "; %floats = OpTypePointer CrossWorkgroup %float"
    case = case_of(body, **ID | {"declarations": text}, has_bytes=True)
    unit = unit_of(case, "main")
    launched = next(launches_of(case, "main", unit, unit.kernels[0], Options()))
    (launch,), (buffer,) = launched.launches, launched.memory
    assert (launch.kernel, launch.global_size) == ("k", (1, 8))
    assert (buffer.type, buffer.contents) == ("float", "range")
    assert launch.arguments[1].raw == (8).to_bytes(4, "little")
