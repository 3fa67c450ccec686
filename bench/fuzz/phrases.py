"""Damaged text: the values of options, and what drivers and kernels print."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bench.fuzz.damage import texts
from clreduce.capture.application import parse_size
from clreduce.case.arguments.specs import parse_argument, parse_sizes
from clreduce.case.arguments.spelling import spell_argument, spell_memory
from clreduce.errors import InputError
from clreduce.oracle import predicates
from clreduce.oracle.checkers.compiler import diagnostics
from clreduce.oracle.checkers.oclgrind.faults import fatal_error, reports
from clreduce.oracle.compare.printed import compare_lines, pieces
from clreduce.oracle.compare.tolerance import Tolerance
from clreduce.oracle.signature import complaint
from clreduce.report.hosts.patterns import posix_pattern
from clreduce.syntax.source import Source
from clreduce.syntax.unit import parse

_VALUES = (
    *("int=3", "float4=1,2.5f,0x1p-3,nan", "{int,{half,char[3]}[2],double3}=1", "uint=0xffu"),
    *("read_only long out[8]=range", "int2[4]=1,2", "short[]=1,2,3", "float=hex:0100c07f"),
    *("float[2]=@in.bin", "@in.npy", "part=&out[128:256]", "local:float[64]", "null"),
    *("image3d_t[4,2,2]:RG:UNORM_INT8=1", "sampler:normalized,repeat,linear", "64x8,2", "1.5 GiB"),
    *("error:CL_INVALID_VALUE@clCreateKernel", "error:-59", "slow:10x", "wrong-output"),
    *(r"log:(?i)err[^\d]+\.(?:a|b){2,}?$", r"output:\w+ = \S*", "check.py:holds"),
    """-D A=1 -DF(x)="x + 1" -I 'a b' -UA -cl-std=CL2.0 -include h.h""",
)
_PRINTED = (
    "x = -1.25e-03, n = 17, h = 0x1.8p+3, inf -nan(ind)\nitem 2: 0.500000 1e+10\n",
    "error: /a/b.cl:3:14 <Spelling=/a/c.h:1:2>: use of undeclared identifier 'x'\n"
    "input.cl:12:3: warning: unsequenced modification\nAssertion `i < 3' failed.\n",
    "\nWrite-write data race at global memory address 0x1000000000000\n\tKernel: k\n\t\n"
    "\tAt line 2 (column 8) of input.cl:\n\t  *o = 1;\n\nOCLGRIND FATAL ERROR (a.cpp:1)\nNo.\n",
)


def values(seed: int) -> Iterator[str]:
    return texts(_VALUES, seed)


def printed(seed: int) -> Iterator[str]:
    return texts(_PRINTED, seed)


def check_value(text: str) -> None:
    for read in (_check_argument, _check_predicate, _check_options, parse_sizes, parse_size):
        with suppress(InputError):
            read(text)


def _check_argument(text: str) -> None:
    nowhere = Path(tempfile.gettempdir(), "no such folder")
    argument, memory = parse_argument(text, "a", nowhere)
    spelt = spell_memory(memory) if memory else spell_argument(argument, lambda _: "kept")
    if "@" not in spelt and "&" not in spelt:
        try:
            again = parse_argument(spelt, "a", nowhere)
        except InputError as problem:
            raise AssertionError("its own spelling is refused") from problem
        assert again == (argument, memory), "its own spelling means something else"


def _check_predicate(text: str) -> None:
    for predicate in predicates.parse(text):
        assert predicates.parse(predicate.spec)[0].spec == predicate.spec, "the spec has changed"
        if pattern := re.fullmatch(r"(?:log|output):(.*)", predicate.spec, re.DOTALL):
            posix_pattern(pattern[1])


def _check_options(text: str) -> None:
    parse([Source("a.cl", "int a = A + F(2);")], text)


def check_printed(text: str) -> None:
    lines = text.splitlines()
    assert compare_lines(lines, lines[::-1], Tolerance()) is None, "the order of lines matters"
    compare_lines(lines, _PRINTED[0].splitlines(), Tolerance())
    compare_lines(_PRINTED[0].splitlines(), lines, Tolerance())
    pieces(text), fatal_error(text), complaint(text, "assert|error")
    [*diagnostics(text)], [report.message for report in reports(text)]
