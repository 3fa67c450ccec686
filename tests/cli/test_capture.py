"""From a running application with a real PoCL bug to a repro.c, with no launch written by hand."""

import json
import os
import subprocess
import sys

from clreduce.case.storage.store import read_case
from clreduce.passes.table import PASSES
from tests.capture.applications import embedded_pocl, host, scene

# The passes have tests of their own, and take most of a reduction's time.
NO_PASSES = "--skip-pass", ",".join(entry.name for entry in PASSES)
BUILD_CRASH = "kernel void k(global float2 *o, float4 v) { *o = v.xyz.hi * STEP; }"
LAUNCH_CRASH = """kernel void k(global int *o, int m) {
  local int a[4], *p = a;
  switch (m) { case 0: p += 1; break; case 1: p += 3; break; case 2: p += STEP; }
  *p = 1;
}"""
WRONG_OUTPUT = """kernel void k(global int *o, int m) {
  int l = get_local_id(0);
  if (m) { barrier(CLK_LOCAL_MEM_FENCE); if (l) return; }
  o[l] = STEP;
}"""


def clreduce(*words, cwd):
    command = [sys.executable, "-m", "clreduce", *map(str, words)]
    finished = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished


def repro_on_pocl(folder):
    """Compiles and runs the one result below `folder`."""
    (result,) = (file.parent for file in folder.glob("*/result.json"))
    assert json.loads((result / "result.json").read_text())["status"] == "reduced"
    subprocess.run(["cc", "repro.c", "-lOpenCL"], cwd=result, check=True)
    settings = {"OCL_ICD_VENDORS": embedded_pocl(), "POCL_CACHE_DIR": str(folder / "cold")}
    return subprocess.run(
        ["./a.out"], cwd=result, env=os.environ | settings, capture_output=True, text=True
    )


def test_a_linked_program_whose_build_crashes(tmp_path):
    command = host(tmp_path, BUILD_CRASH)
    said = clreduce("capture", "--out", "bug", "--reduce", "--", *command, cwd=tmp_path).stderr
    assert "The case is build 1 (clBuildProgram), which never returned." in said
    assert repro_on_pocl(tmp_path).returncode == -11


def test_a_program_that_opens_the_loader_and_whose_launch_crashes(tmp_path):
    command = host(tmp_path, LAUNCH_CRASH, dlopen=True)
    said = clreduce("capture", "--out", "bug", "--", *command, cwd=tmp_path).stderr
    assert "The case is launch 1 (k), which never returned." in said
    clreduce("bug", *NO_PASSES, cwd=tmp_path)
    assert repro_on_pocl(tmp_path).returncode == -11


def test_a_pyopencl_script_with_wrong_output(tmp_path):
    (tmp_path / "k.cl").write_text(WRONG_OUTPUT)
    command = scene("two_kernels", "k.cl", platform="portable")
    said = clreduce(
        "capture", "--out", "bug", "--find-wrong-output", "--", *command, cwd=tmp_path
    ).stderr
    assert "The case is launch 2 (k)" in said
    assert read_case(tmp_path / "bug").predicates == ("wrong-output",)
    clreduce("bug", *NO_PASSES, cwd=tmp_path)
    repro = repro_on_pocl(tmp_path)
    assert repro.returncode == 1 and "FAIL" in repro.stdout
