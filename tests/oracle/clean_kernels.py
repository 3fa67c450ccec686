"""Random kernels that are defined by their making, with every form of control flow."""

from itertools import count
from random import Random

HEAD = """typedef struct { int a, b[3]; float spare; } S;
typedef union { uint u; float f; } U;
int pick(int x) { if (x & 1) return x / 2; else return x % 7; }
void add(int *restrict to, const int *restrict from) { *to = (*to + from[0]) & 255; }
int meet(int x) { barrier(CLK_LOCAL_MEM_FENCE); return x + 1; }
S copy(S s) { s.a ^= 1; return s; }
kernel void k(global int *restrict o, int same) {
  local int t[4];
  int id = get_local_id(0), own = id, *p = &own;
  S s; s.a = 1; s.b[0] = s.b[1] = s.b[2] = id;
  int4 v; v.xyz = (int3)(id, 2, 3);
"""
STATEMENTS = [
    "own = ({0} + {1}) & 255;",
    "*p = {0} & 255;",
    "o[get_global_id(0)] ^= {0};",
    "s = copy(s); add(&s.a, s.b + ({0} & 1));",
    "{{ int x, y[2]; x = {0}; y[1] = x; int *restrict q = y; add(p, q + 1); }}",
    "{{ U u; u.f = {0}; uint *bits = &u.u; *bits = u.u >> 20; own = *bits & 255; }}",
    "{{ int x = {0} & 7; v = (min(v * x, 99) + 1) & 63; }}",
    "{{ float f = {0}; own = ((uchar *)&f)[2]; }}",
    "same = (same * 5 + 3) & 255;",
]
EXCHANGE = "t[id] = own; same = meet(same) & 255; own = t[3 - id]; barrier(CLK_LOCAL_MEM_FENCE);"
VALUES = ["own", "*p", "s.a", "s.b[id % 3]", "v.x", "v[id % 3]", "same"]
OPERATIONS = [
    "({0} + {1})",
    "({0} && {1})",
    "({0} || {1})",
    "({0} & 1 ? {1} : 3)",
    "pick({0})",
    "({0}, {1})",
    "({{ int x = 0; for (int i = 0; i < 2; i++) if (i) x = {0}; else continue; x; }})",
]
# {c} is a condition, {n} a number of its own, and {0} and {1} are blocks.
FORMS = [
    "if ({c}) {0} else {1}",
    "for (int i{n} = 0; i{n} < 2; i{n}++) {{ {0} if ({c}) continue; {1} }}",
    "{{ int i{n} = 0; do {{ {0} if ({c}) break; {1} }} while (++i{n} < 2); }}",
    "switch ({c}) {{ case 0: {0} default: {1} break; case 9: ; }}",
    "if ({c}) goto past{n}; {0} past{n}: {1}",
    "{{ int i{n} = 0; again{n}: {0} if (!i{n}++) goto again{n}; }}",
    "{{ int i{n} = 0; if ({c}) goto in{n}; while (i{n} < 2) {{ {0} in{n}: i{n}++; {1} }} }}",
    "{{ int i{n} = 0; switch ({c}) {{ case 0: do {{ {0} case 1: {1} }} while (++i{n} < 2); }} }}",
    "for (;;) {{ {0} if ({c}) goto out{n}; {1} break; }} out{n}: ;",
    "({{ {0} {c}; }}) && ({{ {1} 1; }});",
]


def clean_kernel(seed):
    """For groups of four, with `o` holding an int for each work-item."""
    random, numbers = Random(seed), count()

    def value(depth=2):
        if depth == 0:
            return random.choice(VALUES)
        return random.choice(OPERATIONS).format(value(depth - 1), value(random.randrange(depth)))

    def block(depth, together):
        """`together` says that all work-items of the group get here alike."""
        if depth == 0:
            choices = [*STATEMENTS, *[EXCHANGE] * 5] if together else STATEMENTS[:-1]
            return f"{{ {random.choice(choices).format(value(), value())} }}"
        together &= random.random() < 0.7
        condition = f"same >> {random.randrange(3)} & 1" if together else f"{value(1)} & 1"
        blocks = (block(depth - 1, together) for _ in range(2))
        return f"{{ {random.choice(FORMS).format(*blocks, c=condition, n=next(numbers))} }}\n"

    body = "".join(block(2, together=True) for _ in range(4))
    return f"{HEAD}{body} if (own & 1) return; o[get_global_id(0)] += own + s.a + v.y; }}\n"
