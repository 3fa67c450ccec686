"""What the pass roll-into-loops gains and costs: `python -m bench.rolling`.

The kernels are model-written, and the fault is simulated: a compiler that fails once a kernel has
so many calls of one built-in, after it has inlined functions and unrolled `#pragma unroll` loops.
Where it does not unroll, the pass cannot help, and shows its cost. Candidates must compile.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from bench.running import Figures, record
from clreduce.case.model import Case
from clreduce.case.order import tokens_of
from clreduce.case.units import unit_of
from clreduce.engine.search import INTERESTING
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.checkers.validator import compile_on_oclgrind
from clreduce.oracle.validity import own_problems
from clreduce.passes.support.removal import neighbour
from clreduce.passes.support.scopes import definition_of
from clreduce.passes.table import PASSES
from clreduce.reduction.space import CaseSpace
from clreduce.syntax.tree import Call, Loop, Name, Node, Pragma
from tests.engine.lists import Log, to_the_end
from tests.passes.offers import case_of, source_of


class Input(NamedTuple):
    text: str
    built_in: str
    calls: int


def _lines(line: str, values: Iterable[object]) -> str:
    return "\n".join(line.replace("@", str(value)) for value in values)


_UNROLLED = re.compile(r"#pragmaunrollfor\((?:int)?(\w+)=0;\1<(?P<trips>\d+);(\1\+\+|\+\+\1)\)")
_PAIRS = [(i, i + step) for step in (1, 2, 4) for i in range(8 - step)]
INPUTS = {
    "hash-rounds": Input(
        "#define ROUND(w, s) a = b + rotate(a + (b ^ c) + m[w], (uint)s); c ^= a >> 3;\n"
        "#define STEP(w) do { ROUND(w % 16, w % 13 + 1) } while (0)\n"
        "kernel void k(global uint *m) { uint a = m[16], b = m[17], c = m[18];\n"
        f"{_lines('STEP(@);', range(16))}\nm[0] = a + c; }}",
        "rotate",
        12,
    ),
    "filter-taps": Input(
        "kernel void k(global float *y, global const float *x) {\n"
        "int i = get_global_id(0); float sum = 0;\n"
        f"{_lines('sum = mad(x[i + @], 0.@7f, sum);', range(16))}\ny[i] = sum; }}",
        "mad",
        12,
    ),
    "sorting-network": Input(
        "void order(int *a, int *b) { int low = min(*a, *b); *b = max(*a, *b); *a = low; }\n"
        "kernel void k(global int8 *io) { int v[8]; vstore8(*io, 0, v);\n"
        f"{_lines('order(@);', (f'v + {a}, v + {b}' for a, b in _PAIRS))}\n*io = vload8(0, v); }}",
        "min",
        12,
    ),
    "flag-counts": Input(
        "kernel void k(global uint *flags, global int *counts) {\n"
        "uint f = flags[get_global_id(0)];\n"
        f"{_lines('if (f >> @ & 1) atomic_inc(counts + @);', range(16))} }}",
        "atomic_inc",
        12,
    ),
    "tree-sum": Input(
        "kernel void k(global float *out, local float *s) { int l = get_local_id(0);\n"
        + _lines(
            "if (l < @) s[l] += s[l + @];\nbarrier(CLK_LOCAL_MEM_FENCE);",
            (512 >> n for n in range(10)),
        )
        + "\nif (!l) out[get_group_id(0)] = *s; }",
        "barrier",
        8,
    ),
    "live-values": Input(
        "kernel void k(global float *x) {\n"
        f"{_lines('float v@ = sin(x[@]);', range(12))}\n"
        f"*x = {' + '.join(f'v{n}' for n in range(12))}; }}",
        "sin",
        10,
    ),
}


def calls_in(case: Case, built_in: str, unrolls: bool) -> int:
    unit = unit_of(case, "main")

    def count(node: Node, callers: tuple[Node, ...]) -> int:
        total = sum(count(child, callers) for child in node.children)
        if isinstance(node, Call) and isinstance(node.callee, Name):
            function = definition_of(node.callee.symbol)
            if function and function not in callers:
                return total + count(function, (*callers, function))
            return total + (node.callee.name == built_in)
        if unrolls and isinstance(node, Loop) and isinstance(pragma := neighbour(node, -1), Pragma):
            loop = _UNROLLED.match("".join((unit.text(pragma) + unit.text(node)).split()))
            return total * int(loop["trips"]) if loop else total
        return total

    return max((count(kernel, (kernel,)) for kernel in unit.kernels), default=0)


def reduced(input: Input, oclgrind: Oclgrind, rolls: bool, unrolls: bool) -> Figures:
    tests = 0

    def test(case: Case, cancel: object) -> str:
        nonlocal tests
        if own_problems(case):
            return "invalid"
        tests += 1
        fails = calls_in(case, input.built_in, unrolls) >= input.calls
        return INTERESTING if fails and not compile_on_oclgrind(oclgrind, case).errors else "no"

    space = CaseSpace()
    passes = space.passes(entry for entry in PASSES if rolls or entry.name != "roll-into-loops")
    result = to_the_end(space, passes, test, case_of(input.text), Log(), jobs=1)
    return {"tokens": tokens_of(result), "tests": tests, "source": source_of(result)}


def main(oclgrind: Oclgrind) -> None:
    for name, input in INPUTS.items():
        figures = {
            "tokens_before": tokens_of(case_of(input.text)),
            "without": reduced(input, oclgrind, rolls=False, unrolls=True),
            "with": reduced(input, oclgrind, rolls=True, unrolls=True),
            "with_but_not_unrolled": reduced(input, oclgrind, rolls=True, unrolls=False),
        }
        record("rolling.json", name, figures)


if __name__ == "__main__":
    with Oclgrind(1) as compiler:
        main(compiler)
