"""Small modules for tests, from the text of their functions."""

import tomllib
from dataclasses import replace
from pathlib import Path

from clreduce.case.arguments.specs import parse_argument
from clreduce.case.edit import apply
from clreduce.case.model import Case, Program
from clreduce.case.steps import Build, Launch
from clreduce.passes.listing import edits_of
from clreduce.passes.spirv.table import MODULE_PASSES
from clreduce.spirv.reading import module_from_listing

ENTRIES = {entry.name: entry for entry in MODULE_PASSES}
TEMPLATE = """\
; Version: {version}
OpCapability Addresses; OpCapability Kernel; OpCapability Int64; OpCapability Linkage
{capabilities}
%std = OpExtInstImport "OpenCL.std"
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %k "k" {interface}
{notes}
%void = OpTypeVoid; %bool = OpTypeBool; %uint = OpTypeInt 32 0; %ulong = OpTypeInt 64 0
%float = OpTypeFloat 32; %uint4 = OpTypeVector %uint 4
{element}
%global = OpTypePointer CrossWorkgroup {target}; %private = OpTypePointer Function %uint
%kernel = OpTypeFunction %void %global %uint; %unary = OpTypeFunction %uint %uint
%c0 = OpConstant %uint 0; %c1 = OpConstant %uint 1; %c2 = OpConstant %uint 2
%c7 = OpConstant %uint 7; %c40 = OpConstant %uint 40
{declarations}
{functions}
%k = OpFunction %void None %kernel
%o = OpFunctionParameter %global; %n = OpFunctionParameter %uint
%entry = OpLabel
{body}
OpReturn; OpFunctionEnd
"""
ID = {
    "interface": "%id",
    "notes": "OpDecorate %id BuiltIn GlobalInvocationId",
    "declarations": "%ulong3 = OpTypeVector %ulong 3; %input = OpTypePointer Input %ulong3\n"
    "%id = OpVariable %input Input",
}
"""The parts that give a module the variable `%id`."""


def text_of(body="", version="1.4", has_bytes=False, **parts):
    """The kernel is `k(global uint *o, uint n)`. Within a line, `;` parts instructions.

    With `has_bytes`, `o` points to bytes.
    """
    empty = dict.fromkeys(("capabilities", "interface", "notes", "declarations", "functions"), "")
    empty |= {"element": "", "target": "%uint"}
    if has_bytes:
        parts |= {
            "capabilities": "OpCapability Int8",
            "element": "%uchar = OpTypeInt 8 0",
            "target": "%uchar",
        }
    head, _, rest = TEMPLATE.format(body=body, version=version, **empty | parts).partition("\n")
    return f"{head}\n{rest.replace(';', chr(10))}"


def case_of(body="", arguments=(), items=1, constants=(), **parts):
    """With argument specs, the kernel is launched in one work-group."""
    module = module_from_listing(text_of(body, **parts), "test")
    pairs = [parse_argument(spec, f"m{n}", Path()) for n, spec in enumerate(arguments)]
    launch = Launch("main", "k", (items,), (items,), tuple(argument for argument, _ in pairs))
    steps = (Build("main"), launch) if pairs else (Build("main"),)
    program = Program("main", (), module, constants)
    return Case((program,), steps, tuple(memory for _, memory in pairs if memory))


def without_unused(case):
    return apply(case, list(edits_of(ENTRIES["remove-unused-declarations"], case)))


def with_module(case, module):
    return replace(case, programs=(replace(case.programs[0], module=module),))


def examples():
    """The listing of each module in this folder's tables."""
    tables = (
        tomllib.loads(path.read_text()) for path in sorted(Path(__file__).parent.glob("*.toml"))
    )
    rows = (row | (ID if row.get("has_id") else {}) for table in tables for row in table.values())
    return [text_of(**row) for row in rows]
