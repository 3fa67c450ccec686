"""Seeded random kernels that mix generic pointers, atomics and collectives, and are defined."""

import random
from math import prod

from clreduce.case.memory import Buffer
from clreduce.case.model import Case, Program
from clreduce.case.steps import Build, Launch, MemoryArgument
from clreduce.syntax.source import Source

GROUP, SUB_GROUP, ANY = range(3)
"""Which work-items are sure to run some code together."""
_SIZES = [
    ((48,), (24,)),
    ((40,), (16,)),
    ((12, 4), (6, 4)),
    ((10, 5), (4, 3)),
    ((4, 3, 4), (4, 3, 2)),
]
_ATOMICS = ["add", "sub", "or", "xor", "min", "max"]
_FOLDS = ["reduce", "scan_inclusive", "scan_exclusive"]
_TEMPLATE = """\
{variables}
typedef struct {{ uint *to[2]; uint by; }} Link;
uint *either(uint *p, uint *q, uint first) {{ return first & 1 ? p : q; }}
void follow(Link *link, uint n) {{ *link->to[n & 1] += link->by; }}
uint helper(uint *p, uint a, uint b, uint c) {{ {helper} return a ^ b ^ c; }}
{attribute} kernel void k(global uint *o, global atomic_uint *totals) {{
  uint i = get_global_linear_id(), l = get_local_linear_id();
  uint n = get_local_size(0) * get_local_size(1) * get_local_size(2);
  local uint shared[24], ring[24];
  local atomic_uint count;
  uint a = o[i] * 2654435761u, b = l, c = get_sub_group_local_id(), own = 1, *p = &own;
  shared[l] = i;
  if (!l) atomic_init(&count, 0);
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
{body}
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
  o[i] += a + 3 * b + 5 * c + 7 * own + 11 * shared[l] + atomic_load(&count){kept};
}}
"""


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.places = ["&own", "shared + l", "o + i", *self.pick([[], [], ["kept + i"]])]

    def case(self):
        sizes, has_kept = self.pick(_SIZES), "kept + i" in self.places
        size = self.pick([0, 4, 8, 16])
        text = _TEMPLATE.format(
            variables="uint kept[64] = {9, 8, 7};" if has_kept else "",
            kept=" + kept[i]" if has_kept else "",
            attribute=f"__attribute__((intel_reqd_sub_group_size({size})))" if size else "",
            helper=" ".join(f"{self.pick('abc')} += {self.value(ANY, False)};" for _ in range(3)),
            body="\n".join(self.statement(GROUP, 2) for _ in range(8)),
        )
        offset = tuple(self.pick([0, 5]) for _ in sizes[0])
        launch = Launch("p", "k", *sizes, (MemoryArgument("o"), MemoryArgument("totals")), offset)
        memory = (
            Buffer("o", "uint", prod(sizes[0]), "range"),
            Buffer("totals", "uint", len(_ATOMICS)),
        )
        build = Build("p", self.pick(["-cl-std=CL2.0", "-cl-std=CL3.0"]))
        return Case((Program("p", (Source("k.cl", text),)),), (build, launch), memory)

    def plain(self):
        a, b = self.pick(["a", "b", "c", "*p"]), self.pick(["a", "b", "c", "77u", "(a >> 9)"])
        return f"({a} {self.pick('+-*^')} {b})"

    def value(self, together, may_call=True):
        x, fold, pick = self.plain(), self.pick(_FOLDS), self.pick
        usual, any_operation = (
            pick(["add", "min", "max"]),
            pick(["add", "mul", "min", "and", "xor"]),
        )
        choices = [
            x,
            f"sub_group_non_uniform_{fold}_{any_operation}({x})",
            f"sub_group_clustered_reduce_{any_operation}({x}, {pick([1, 2, 4])})",
            f"sub_group_ballot({x} & 4).x",
            f"sub_group_ballot_{pick(['inclusive_scan', 'bit_count'])}(sub_group_ballot({x} & 2))",
            f"sub_group_broadcast_first({x})",
            pick(["!sub_group_elect()", f"!sub_group_non_uniform_any({x} % 5 == 0)"]),
            pick(["get_sub_group_id()", "get_sub_group_size()", "get_num_sub_groups()"]),
            *([f"helper(p, {x}, b, c)"] if may_call else []),
        ]
        if together <= SUB_GROUP:
            choices += 2 * [
                f"sub_group_{fold}_{usual}({x})",
                f"{pick(['', 'intel_'])}sub_group_shuffle({x}, b % get_sub_group_size())",
                f"sub_group_broadcast({x}, get_sub_group_size() - 1)",
                f"sub_group_all({x} & 7)",
            ]
        if together == GROUP:
            choices += 2 * [
                f"work_group_{fold}_{usual}({x})",
                f"(uint)work_group_{fold}_max((ulong){x} << 3)",
                f"work_group_any({x} % 23 == 0)",
            ]
        return pick(choices)

    def block(self, together, depth):
        count = self.random.randint(1, 3)
        return " ".join(self.statement(together, depth - 1) for _ in range(count))

    def statement(self, together, depth):
        pick, value = self.pick, self.value(together)
        operation = pick(_ATOMICS)
        order = pick(["relaxed", "acq_rel", "seq_cst"])
        simple = [
            *3 * [f"{{ uint v = {value}; {pick(['a', 'b', 'c', '*p'])} += v; }}"],
            f"p = either({pick(self.places)}, {pick(self.places)}, {self.plain()});",
            f"{{ Link link = {{{{p, {pick(self.places)}}}, {value}}}; follow(&link, a); }}",
            # Intel's CPU runtime refuses no cast, so only those that must succeed are made.
            f"*to_{pick(['private(&own)', 'local(shared + l)', 'global(o + i)'])} ^= c;",
            f"atomic_fetch_{operation}_explicit(totals + {_ATOMICS.index(operation)}, {value},"
            f" memory_order_{order}, memory_scope_device);",
            f"atomic_fetch_add(&count, {self.plain()});",
        ]
        if together == GROUP:
            fence = "work_group_barrier(CLK_LOCAL_MEM_FENCE);"
            simple.append(f"ring[l] = a; {fence} b += ring[(l + 5) % n]; {fence}")
        if not depth or self.random.random() < 0.55:
            return pick(simple)
        narrower = pick(range(together, ANY + 1))
        test = ["get_group_id(0)", "get_sub_group_id()", f"({self.plain()} >> 3)"][narrower]
        if self.random.random() < 0.5:
            then, otherwise = self.block(narrower, depth), self.block(narrower, depth)
            return f"if ({test} & 1) {{ {then} }} else {{ {otherwise} }}"
        turn, leave = f"t{depth}", pick(["break", "continue"])
        start, end = self.block(narrower, depth), self.block(narrower, depth)
        return (
            f"for (uint {turn} = 0; {turn} < 3; {turn}++) "
            f"{{ {start} if (({test} + {turn}) % 3 == 0) {leave}; {end} }}"
        )
