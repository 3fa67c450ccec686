"""What needs a launch of its own: work-item functions, barriers and printf."""

import math
from itertools import product

import numpy as np

from clreduce.case.memory import Buffer
from clreduce.case.steps import Launch, MemoryArgument
from tests.sweep.check import Scenario
from tests.sweep.numbers import rounded, wrapped
from tests.sweep.running import HEAD, case_of


def complaint(found, expected):
    return None if found == expected else f"gives {found!r}, not {expected!r}"


def _work_items(size, group, offset):
    names = ["global_id", "global_size", "global_offset", "local_id", "local_size", "group_id"]
    names += ["num_groups"]
    calls = [f"get_{name}({d})" for name in names for d in range(5)] + ["get_work_dim()"]
    place = " + ".join(
        f"(get_global_id({d}) - {offset[d]}) * {math.prod(size[:d])}" for d in range(len(size))
    )
    stores = "".join(f"*o++ = {call}; " for call in calls)
    text = f"kernel void k(global ulong *o) {{ o += ({place}) * {len(calls)}; {stores}}}"
    launch = Launch("p", "k", size, group, (MemoryArgument("o"),), offset)
    memory = [Buffer("o", "ulong", math.prod(size) * len(calls))]

    def verify(seen):
        rows = np.frombuffer(seen.outputs["o"], "u8").reshape(-1, len(calls)).tolist()
        for row, item in zip(rows, product(*map(range, size[::-1])), strict=True):
            spare = [(0, 1, 1, 0)] * (5 - len(size))
            for d, (i, n, m, o) in enumerate(
                [*zip(item[::-1], size, group, offset, strict=True), *spare]
            ):
                right = [i + o, n, o, i % m, m, i // m, n // m]
                for k, name in enumerate(names):
                    yield f"get_{name}", "uint", complaint(row[5 * k + d], right[k])
            yield "get_work_dim", "uint", complaint(row[-1], len(size))

    return Scenario(case_of(text, memory, launches=[launch]), verify)


def _synchronisation():
    fences = ("mem_fence", "read_mem_fence", "write_mem_fence")
    text = f"""kernel void k(global int *o) {{
        local int l[4], m[4];
        int i = get_local_id(0);
        l[i] = o[i] + 10;
        {"".join(f"{name}(CLK_LOCAL_MEM_FENCE); " for name in fences)}
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        o[i] = l[3 - i];
        barrier(CLK_GLOBAL_MEM_FENCE);
        event_t e = async_work_group_copy(m, o, 4, 0);
        wait_group_events(1, &e);
        o[4 + i] = m[i ^ 1];
    }}"""
    launch = Launch("p", "k", (4,), (4,), (MemoryArgument("o"),))

    def verify(seen):
        found = np.frombuffer(seen.outputs["o"], "i4").tolist()
        for name in (*fences, "barrier", "wait_group_events"):
            yield name, "int", complaint(found, [13, 12, 11, 10, 12, 13, 10, 11])

    return Scenario(case_of(text, [Buffer("o", "int", 8, "range")], launches=[launch]), verify)


def _integer_formats():
    """Each as the type, the conversion, the argument, and what C99 prints."""
    for (length, type), kind in product(
        {"hh": "char", "h": "short", "": "int", "l": "long"}.items(), "diouxX"
    ):
        shown = type if kind in "di" else f"u{type}"
        for start, value in zip(
            ("", "-7", "+", "012", ".5", ""), (-3, 200, 70000, -(2**31), 9, 0), strict=True
        ):
            start = start.strip("+") if kind not in "di" else start
            text = f"%{start}{kind}" % wrapped(value, shown)
            passed = shown if type == "long" else "int"
            yield type, f"%{start}{length}{kind}", f"({passed})({value}L + zero)", text
            yield type, f"%{start}{length}{kind}", f"({shown})({value}L + zero)", text
        for n in (2, 3, 4, 8, 16):
            values = [wrapped(-(3**i) * 41, shown) for i in range(n)]
            argument = f"({shown}{n})({', '.join(f'({shown}){wrapped(v, type)}L' for v in values)})"
            yield (
                type,
                f"%4v{n}{length or 'hl'}{kind}",
                argument,
                ",".join(f"%4{kind}" % v for v in values),
            )
    yield "int", "%#x", "255 + zero", "0xff"
    yield "int", "%#o", "8 + zero", "010"
    yield "int", "% d", "8 + zero", " 8"
    yield "int", "%3c", "321 + zero", "  A"
    yield "char", "%%%-5s", '"ab"', "%ab   "
    yield "char", "%.2s", '"abc"', "ab"


def _float_formats():
    for (length, type), kind in product(
        {"h": "half", "hl": "float", "l": "double"}.items(), "fFeEgG"
    ):
        values = [rounded(x, type) for x in (0.1, -1234.56, 2.5, -0.0, 3e-5, 60000)]
        spelt = [f"({type})({x.hex()} * one)" for x in values]
        for start, value, argument in zip(
            ("", "14.3", ".0", "+", "#", "012.1"), values, spelt, strict=True
        ):
            yield type, f"%{start}{kind}", argument, f"%{start}{kind}" % value
        for n in (2, 3, 4):
            text = ",".join(f"%.2{kind}" % value for value in values[:n])
            yield type, f"%.2v{n}{length}{kind}", f"({type}{n})({', '.join(spelt[:n])})", text
        yield type, "%.2a", f"({type})(3 * one)", "0x1.80p+1"


def _printing(formats):
    lines = "".join(f'o[0] |= printf("[{each[1]}]\\n", {each[2]});\n' for each in formats)
    text = f"{HEAD}kernel void k(global int *o) {{ int zero = o[1], one = zero + 1;\n{lines}}}"

    def verify(seen):
        yield "printf", "char", complaint(seen.outputs["o"], bytes(8))
        for (type, conversion, _, right), line in zip(
            formats, seen.printed.splitlines(), strict=True
        ):
            wrong = complaint(line, f"[{right}]")
            yield "printf", type, wrong and f"{conversion} {wrong}"

    return Scenario(case_of(text, [Buffer("o", "int", 2)]), verify)


def scenarios():
    yield _work_items((6,), (2,), (5,))
    yield _work_items((4, 6), (2, 3), (0, 7))
    yield _work_items((2, 6, 4), (1, 3, 2), (3, 0, 9))
    yield _synchronisation()
    yield _printing(list(_integer_formats()))
    yield _printing(list(_float_formats()))
