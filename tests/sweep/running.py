"""Packs checks into kernels, runs them, and compares each lane with the model."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clreduce.case.memory import Buffer, Data
from clreduce.case.model import Case, Program
from clreduce.case.steps import Build, Launch, MemoryArgument
from clreduce.syntax.source import Source
from tests.sweep.check import Near, is_right
from tests.sweep.numbers import DTYPES, rounded, samples, split

HEAD = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
_CHECKS_A_KERNEL = 100
_FEW_LANES = 48


class Result(NamedTuple):
    operation: str
    subject: str
    complaint: str | None


@dataclass(frozen=True)
class Sweep:
    run: Callable
    """From a case to its observation, and a complaint for each line. Line 0 is the whole."""
    bound: Callable
    seed: int = 0
    quick: bool = False

    def checks(self, checks):
        # Only kernels with half need parsing, and only those with ctz need version 2.0.
        for kind in sorted({_kind(check) for check in checks}):
            alike = [check for check in checks if _kind(check) == kind]
            for start in range(0, len(alike), _CHECKS_A_KERNEL):
                yield from self._kernel(alike[start : start + _CHECKS_A_KERNEL])

    def scenario(self, scenario):
        seen, complaints = self.run(scenario.case)
        if 0 in complaints:
            raise RuntimeError(complaints[0])
        for operation, subject, complaint in scenario.verify(seen):
            yield Result(operation, subject, complaint or next(iter(complaints.values()), None))

    def _kernel(self, checks):
        rows = [self._rows(check) for check in checks]
        case, places = _packed(checks, rows)
        seen, complaints = self.run(case)
        if 0 in complaints and len(checks) > 1:
            yield from self._kernel(checks[: len(checks) // 2])
            yield from self._kernel(checks[len(checks) // 2 :])
            return
        for line, (check, operands, offsets) in enumerate(
            zip(checks, rows, places, strict=True), 3
        ):
            complaint = complaints.get(0) or complaints.get(line)
            complaint = complaint or self._compare(check, operands, seen.outputs["out"], offsets)
            yield Result(check.operation, check.subject, complaint and f"{check}: {complaint}")

    def _rows(self, check):
        """For each turn of the loop, the lanes of each operand."""
        if not check.operands:
            return [()]
        scalars, widths = zip(*map(split, check.operands), strict=True)
        tried, width = samples(scalars, self.seed), max(widths)
        source = random.Random(f"{self.seed} {check}")
        # Scalars and vectors of four get every sample, and the other widths a choice of them.
        if self.quick or width not in (1, 4):
            tried = source.sample(tried, _FEW_LANES)
        elif check.whole and width > 1:
            tried = tried + source.sample(tried, len(tried))
        groups = (tried[i : i + width] for i in range(0, len(tried), width))
        full = ((group * width)[:width] for group in groups)
        return [tuple([lane[n] for lane in g][:w] for n, w in enumerate(widths)) for g in full]

    def _compare(self, check, rows, raw, offsets):
        types = [split(type) for type in check.results]
        found = [
            np.frombuffer(raw, DTYPES[scalar], len(rows) * _stored(width), offset)
            .reshape(len(rows), -1)[:, :width]
            .tolist()
            for (scalar, width), offset in zip(types, offsets, strict=True)
        ]
        for index, operands in enumerate(rows):
            expected = _expected(check, operands, types[0][1])
            for (scalar, _), lanes, right in zip(types, found, expected, strict=True):
                for lane, (a, b) in enumerate(zip(lanes[index], right, strict=True)):
                    if not is_right(a, b, scalar, self.bound):
                        shown = rounded(b.value, "double") if isinstance(b, Near) else b
                        return f"{list(operands)} gives {a} in lane {lane}, not {shown}"
        return None


def _kind(check):
    return "half" in f"{check} {check.results}", check.operation == "ctz"


def _expected(check, operands, width):
    if check.whole:
        results = check.model(*operands)
        return results if isinstance(results, tuple) else (results,)
    lanes = [[lanes[i % len(lanes)] for lanes in operands] for i in range(width)]
    results = [_modelled(check.model, repr(lane), *lane) for lane in lanes]
    return list(
        zip(*(each if isinstance(each, tuple) else (each,) for each in results), strict=True)
    )


_known = {}


def _modelled(model, key, *lane):
    """The key tells 0 from -0, which are equal."""
    if (model, key) not in _known:
        _known[model, key] = model(*lane)
    return _known[model, key]


def _stored(width):
    return 4 if width == 3 else width


def _packed(checks, rows):
    """A case with a line for each check, and where in `out` the results of each begin."""
    data, size, lines, places = bytearray(128), 0, [], []
    for check, operands in zip(checks, rows, strict=True):
        body, offsets = "", []
        for index, (name, type) in enumerate(zip("abc", check.operands, strict=False)):
            scalar, width = split(type)
            body += f"{type} {name} = ((global {type} *)(in + {len(data)}))[i]; "
            lanes = [(row[index] + [0])[: _stored(width)] for row in operands]
            data += np.array(lanes, DTYPES[scalar]).tobytes()
            data += bytes(-len(data) % 128)
        body += "".join(f"{type} s; " for type in check.results[1:])
        body += f"{check.results[0]} r = {check.expression}; "
        for name, type in zip("rs", check.results, strict=False):
            scalar, width = split(type)
            body += f"((global {type} *)(out + {size}))[i] = {name}; "
            offsets.append(size)
            size += len(operands) * _stored(width) * DTYPES[scalar].itemsize
            size += -size % 128
        lines.append(f"for (int i = 0; i < {len(operands)}; i++) {{ {body}}}\n")
        places.append(offsets)
    has_half, is_modern = _kind(checks[0])
    text = (HEAD if has_half else "\n") + _SIGNATURE + "".join(lines) + "}\n"
    memory = (
        Buffer("in", "uchar", len(data), Data(bytes(data))),
        Buffer("out", "uchar", size),
        Buffer("g", "ulong", 64),
    )
    return case_of(text, memory, "-cl-std=CL2.0" if is_modern else ""), places


# `g` and `l` are for expressions that need memory of their own.
_SIGNATURE = (
    "kernel void k(global char *in, global char *out, global ulong *g) { local ulong16 l[4];\n"
)


def case_of(text, memory, options="", launches=None):
    """By default, one work-item of `k` gets all the memory."""
    arguments = tuple(MemoryArgument(each.name) for each in memory)
    steps = (Build("p", options), *(launches or [Launch("p", "k", (1,), (1,), arguments)]))
    return Case((Program("p", (Source("k.cl", text),)),), steps, tuple(memory))
