"""Random defined kernels that hold every construct for which there is a rewrite."""

from random import Random

from clreduce.case.memory import Buffer
from clreduce.case.model import Case, Program
from clreduce.case.steps import Build, Launch, MemoryArgument, Value
from clreduce.syntax.source import Source

HEADER = """\
#define MIX(a, b) ((a) * 31u + (b))
#define TWICE(a) ((a) ^ (a) >> 3)
#define LOW(v) v.wzyx.lo
#define JOIN(a, b) a##b
#define WHEN(c, what) \\
  if (c) {            \\
    what;             \\
  }
#define SWAP(a, b) { Pair kept = a; a = b; b = kept; }
typedef union { uint word; struct { uchar low; uint high; } parts; } Cell;
typedef struct { uint n; uint list[2]; Cell cell; } Pair;
inline uint fold(const Pair *p) { return p->n + p->list[0] * 3u + p->list[1] + p->cell.word; }
"""
MAIN = """\
#include "parts.h"
uint bump(uint *counter) {
  for (uint i = 0; i < 3; i++)
    if ((*counter >> i & 3u) == 1u) return i;
  if (*counter & 8u) {
    return 9u;
  }
  return ++*counter;
}
void publish(local uint *row, uint value) {
  row[get_local_id(0)] += value;
  barrier(CLK_LOCAL_MEM_FENCE);
}
uint neighbour(local uint *row) {
  uint seen = row[(get_local_id(0) + 1) %% 4];
  barrier(CLK_LOCAL_MEM_FENCE);
  return seen;
}
void work(global uint *out, uint x, uint y, uint mode) {
  uint z;
  z = 1;
  uint4 v = (uint4)(x, y, x + y, 7u);
  Pair p = {x, {y}, {%(number)du}}, q = p;
  const uint table[] = {x, 2u, y + 1u};
  uint *r = &q.n;
%(private)s
  *out += x + y * 3u + z + v.y + fold(&p) + fold(&q) + table[2];
}
kernel void k(global uint *out, global const uint *in, uint mode) {
  local uint row[4];
  const uint at = get_local_id(0);
  uint x = in[get_global_id(0)], y = mode;
  row[at] = x;
  barrier(CLK_LOCAL_MEM_FENCE);
%(shared)s
  work(out + get_global_id(0), x, x >> 7, mode);
  work(out + get_global_id(0), y, at, mode);
}
"""


class Generator:
    def __init__(self, seed):
        self.random, self.names = Random(seed), 0

    def fill(self, template, depth=0, inside=""):
        """`$e` is a value, `$c` a condition, `$s` a statement, `$l` one in a loop, `$n` a name."""
        self.names += 1
        first, *rest = template.replace("$n", f"n{self.names}").split("$")
        makers = {
            "e": lambda: self.pick(VALUES, LEAVES, depth + 1),
            "c": lambda: self.fill(self.random.choice(CONDITIONS), 2),
            "s": lambda: self.statement(depth + 1, inside),
            "l": lambda: self.statement(depth + 1, "loop"),
        }
        return first + "".join(makers[part[0]]() + part[1:] for part in rest)

    def pick(self, inner, leaves, depth, inside=""):
        is_leaf = self.random.random() < depth / 3
        return self.fill(self.random.choice(leaves if is_leaf else inner), depth, inside)

    def statement(self, depth, inside):
        jumps = ("{ if ($c) break; }", "{ if ($c) continue; }") if inside else ()
        return self.pick(COMPOUND, (*SIMPLE, *jumps), depth + 1, inside)

    def some(self, templates, count):
        return "\n".join(f"  {self.fill(t)}" for t in self.random.sample(templates, count))


LEAVES = (
    "x",
    "y",
    "z",
    "5u",
    "p.n",
    "*r",
    "v.wzyx.hi.x",
    "LOW(v).y",
    "table[y % 3u]",
    "JOIN(mo, de)",
)
VALUES = (
    *("MIX($e, $e)", "TWICE($e)", "($e + $e)", "($c ? $e : $e)", "min((uint)$e, (uint)$e)"),
    *("(y % 4u ? x / (y % 4u) : 1u)", "(y % 4u < 3u && table[y % 4u] > 1u)", "(v + x).s2"),
)
CONDITIONS = ("x & 1u", "$e & 2u", "mode > 1u", "mode == 1u", "y % 3u == 0")
SIMPLE = (
    *("x = $e;", "y += $e;", "z = bump(r) + x;", "v.yx = (uint2)($e, z);", "p.list[x & 1u] = $e;"),
    *("q = p;", "SWAP(p, q)", "p.cell = q.cell;", "{ if ($c) return; }", "x = (y++, y + 1u);"),
)
COMPOUND = (
    "if ($c) $s else $s",
    "if ($c) { $s\n  $s }",
    "{ WHEN($c, y ^= $e) }",
    "for (uint $n = 0; $n < 3; $n++) { $l\n  if (mode > 1u) $l else y++; }",
    "{\n#pragma unroll 2\n  for (uint $n = 0; $n < 2; $n++)\n    if (mode == 1u) { $l }\n}",
    "switch ($e & 3u) {\n  case 0:\n  case 2: x++; $s\n    break; // even\n  default: $s }",
    "switch ((int)(x % 3u) - 1) { default: $s break; case -1: y++; return; case 1: $s break; }",
    "switch (x & 1u) { case 0: $s case 1: y = $e; }",
    "{ uint $n = 0;\n  again$n: $n++; $s\n  if ($n < 3) goto again$n; }",
    "{ if ($c) goto past$n;\n  $s\n  past$n: y++; }",
    "{ const Pair $n = {.list = {[1] = $e}, .n = 2}; "
    "uint $nb[9][4] = {{x}}; y += fold(&$n) + $nb[x % 9u][0]; }",
    "switch (y % 5u) { case 1: $s default: x++; case 3: y++; break; case 4: $s }",
    "{ const Pair $n = q; uint $nb[3] = {$e}; x += fold(&$n) + $nb[0] + $nb[2]; }",
)
SHARED = (
    "if (mode > 1u) { barrier(CLK_LOCAL_MEM_FENCE); y++; }",
    "if (mode) { row[at] += x; barrier(CLK_LOCAL_MEM_FENCE); }\n  y += neighbour(row);",
    "if (mode != 2u) { row[at]++; barrier(CLK_LOCAL_MEM_FENCE); x += neighbour(row); }",
    "WHEN(mode & 1u, publish(row, x))\n  WHEN(mode & 2u, publish(row, y))\n  x += neighbour(row);",
    "for (uint i = 0; i < mode; i++)\n    if (i & 1u) barrier(CLK_LOCAL_MEM_FENCE);",
    # Only some work-items come to these, so no barrier may be added or moved there.
    "if (at & 1u) { if (mode > 9u) barrier(CLK_LOCAL_MEM_FENCE); }",
    "for (uint i = 0; i < at; i++) if (mode > 9u) { x++; barrier(CLK_LOCAL_MEM_FENCE); }",
    "for (uint i = 0; i < 2; i++) { if (x & 4u) break; if (mode > 9u) publish(row, 1u); }",
)
LAST = "\n  if (x & 8u) return;\n  if (mode > 9u) barrier(CLK_LOCAL_MEM_FENCE);"


def random_case(seed):
    generator = Generator(seed)
    # A label keeps `return` from becoming a flag, so every other kernel has none.
    private = "goto"
    while (seed % 2 and "goto" in private) or private == "goto":
        private = generator.some((*COMPOUND, *SIMPLE[5:9]), 7)
    shared = generator.some(SHARED, 5) + LAST
    text = MAIN % {"number": 70_000 * seed + 300, "private": private, "shared": shared}
    mode = Value("uint", (seed % 4).to_bytes(4, "little"))
    return Case(
        (Program("main", (Source("random.cl", text), Source("parts.h", HEADER))),),
        (
            Build("main"),
            Launch("main", "k", (16,), (4,), (MemoryArgument("out"), MemoryArgument("in"), mode)),
        ),
        (Buffer("out", "uint", 16), Buffer("in", "uint", 16, "random")),
    )
