"""An exact model of each built-in that the lowering writes, from the specification's words.

A probe is some code and what it must store. It runs in one work-group, on seeded operands `x` and
`y` of its type. Only the work-items in `active` call functions that allow that.
"""

import math
import operator
import random
import re
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from clreduce.case.memory import Buffer, Data
from clreduce.case.model import Case, Program
from clreduce.case.steps import Build, Launch, MemoryArgument
from clreduce.syntax import language
from clreduce.syntax.source import Source

ITEMS, LARGEST = 24, 16
INTEGERS = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2"}
INTEGERS |= {"int": "i4", "uint": "u4", "long": "i8", "ulong": "u8"}
DTYPES = INTEGERS | {"float": "f4", "double": "f8"}
WIDE = ["int", "uint", "long", "ulong", "float", "double"]
OPERATORS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "min": min, "max": max}
OPERATORS |= {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
ANY_ITEMS = re.compile("non_uniform|clustered|shuffle|rotate|ballot|elect|first")
NAMES = sorted(
    name
    for name, function in language._FUNCTIONS.items()
    if function.group in ("collective", "address")
    or (function.group in ("sync", "work-item") and "sub_group" in name)
    or (function.group in ("atomic", "fence", "sync", "work-item") and function.since >= 200)
)


def types_of(name):
    if name.startswith("atomic_") and not re.search("flag|fence", name):
        return WIDE[:4] if re.search("_(and|or|xor)", name) else WIDE
    if "logical" in name or not re.search("reduce|scan_|broadcast|shuffle|rotate|equal", name):
        return ["int"]
    types = WIDE if name.startswith("work") else list(DTYPES)
    return [each for each in types if each in INTEGERS or not re.search("_(and|or|xor)$", name)]


def wrapped(value, type):
    if type not in INTEGERS:
        return float(value)
    limits = np.iinfo(DTYPES[type])
    return (value - limits.min) % (1 << limits.bits) + limits.min


def identity(operation, type):
    if operation in ("min", "max") and type not in INTEGERS:
        return math.inf if operation == "min" else -math.inf
    if operation in ("min", "max"):
        return getattr(np.iinfo(DTYPES[type]), "max" if operation == "min" else "min")
    return {"mul": 1, "and": -1}.get(operation, 0)


@dataclass(frozen=True)
class Probe:
    name: str
    type: str
    code: str
    """It stores through `r`, a pointer to `stored`."""
    stored: str
    operands: list
    expected: list
    """For each work-item the values at `r`, or None where they are not defined."""


class Model:
    def __init__(self, name, type, lanes, seed):
        self.name, self.type, self.lanes = name, type, lanes
        self.random = random.Random(f"{seed} {name} {type}")
        self.x, self.y = ([self.operand() for _ in range(ITEMS)] for _ in "xy")
        some = ANY_ITEMS.search(name)
        self.active = [i for i in range(ITEMS) if not some or self.random.random() < 0.7]

    def operand(self):
        choose = self.random.choice
        if re.search("logical|_all$|_any$|ballot$", self.name):
            return choose([0, 0, 0, 0, 0, 0, 0, 6] if "any" in self.name else [0, 1, 1, 6, -8, 3])
        if self.type not in INTEGERS:  # Sums and products of these are exact in any order.
            return choose([0.5, 1, 2, -1]) if "mul" in self.name else choose(range(-999, 999)) / 4
        limits = np.iinfo(DTYPES[self.type])
        edge = choose([limits.min, limits.max, 1, wrapped(-1, self.type)])
        number = choose([edge, *(self.random.randint(limits.min, limits.max) for _ in range(3))])
        return number | 1 if "mul" in self.name else number

    def team(self, i):
        """The active work-items that share a call with this one, by their id in the team."""
        if "sub_group" not in self.name:
            return dict(enumerate(range(ITEMS)))
        mine = (j for j in self.active if self.lanes[j].sub_group == self.lanes[i].sub_group)
        return dict(sorted((self.lanes[j].id, j) for j in mine))

    def id(self, i):
        return self.lanes[i].id if "sub_group" in self.name else i

    def size(self, i):
        return sum(lane.sub_group == self.lanes[i].sub_group for lane in self.lanes)

    def gives(self, code, value, stored=None):
        """`code` is a statement, or the arguments of a call whose result is stored."""
        stored = stored or self.type
        code = code if code.endswith((";", "}")) else f"*r = {self.name}({code});"
        values = [value(i) if i in self.active else None for i in range(ITEMS)]
        rows = [each if each is None or isinstance(each, list) else [each] for each in values]
        expected = [row and [wrapped(number, stored) for number in row] for row in rows]
        if len(self.active) < ITEMS:
            code = f"if ({sum(1 << i for i in self.active)} >> i & 1) {{ {code} }}"
        operands = list(zip(self.x, self.y, strict=True))
        return Probe(self.name, self.type, code, stored, operands, expected)

    def truth(self, arguments, value):
        def truth(i):
            return None if value(i) is None else int(bool(value(i)))

        return self.gives(f"*r = !!{self.name}({arguments});", truth, "int")

    def bits(self, arguments, chosen):
        def words(i):
            mask = sum(1 << lane for lane in chosen(i))
            return [mask >> 32 * n for n in range(4)]

        return self.gives(f"vstore4({self.name}({arguments}), 0, r);", words, "uint")

    def probe(self):
        name = re.sub(r"^(get_|intel_)?(work|sub)_group_(non_uniform_)?", "", self.name)
        if name.lower().startswith("atomic") and "fence" not in name:
            return self.atomic(name.removeprefix("atomic_").removesuffix("_explicit"))
        if fold := re.fullmatch(r"(clustered_)?(reduce|scan_..clusive)_(logical_)?(\w+)", name):
            return self.fold(*fold.groups())
        if re.search("broadcast|shuffle|rotate", name):
            return self.exchange(name)
        if name.startswith("block"):
            return self.block(name)
        return self.ballot(name) if re.search("ballot|mask", name) else self.other(name)

    def fold(self, clustered, kind, logical, operation):
        cluster = self.random.choice([1, 2, 4, 8, 16]) if clustered else ITEMS
        counts = {"reduce": lambda *_: True, "scan_inclusive": operator.le}.get(kind, operator.lt)

        def value(i):
            own = self.id(i)
            team = self.team(i).items()
            terms = [
                self.x[j] for n, j in team if n // cluster == own // cluster and counts(n, own)
            ]
            terms = [int(bool(term)) for term in terms] if logical else terms
            return reduce(OPERATORS[operation], terms, identity(operation, self.type))

        return (self.truth if logical else self.gives)(f"x, {cluster}" if clustered else "x", value)

    def exchange(self, name):
        n, intel = self.random.randrange(1, 8), "intel" in self.name
        own = self.id
        arguments, source = {
            "broadcast": (f"x, {n}", lambda i: n),
            "broadcast_first": ("x", lambda i: min(self.team(i))),
            "shuffle": (f"x, i * {n} % 11", lambda i: i * n % 11),
            "shuffle_xor": (f"x, {n}", lambda i: own(i) ^ n),
            "shuffle_up": (f"{'y, ' if intel else ''}x, {n}", lambda i: own(i) - n),
            "shuffle_down": (f"x, {'y, ' if intel else ''}{n}", lambda i: own(i) + n),
            "rotate": (f"x, {n - 4}", lambda i: (own(i) + n - 4) % LARGEST),
            "clustered_rotate": (f"x, {n - 4}, 4", lambda i: own(i) // 4 * 4 + (own(i) + n) % 4),
        }[name]

        def value(i):
            id, values = source(i), self.x
            if intel and not 0 <= id < LARGEST:
                id, values = id % LARGEST, self.y
            return values[self.team(i)[id]] if id in self.team(i) else None

        if name == "shuffle" and intel and self.type in ("int", "uint", "float"):
            call = f"{self.name}(({self.type}3)(x, 5, x), {arguments[3:]})"
            return self.gives(
                f"vstore3({call}, 0, r);", lambda i: value(i) and [value(i), 5, value(i)]
            )
        return self.gives(arguments, value)

    def ballot(self, name):
        mask, own = self.random.getrandbits(32) | 1 << 5, self.id
        given, marked = f"(uint4)({mask}u, 1, 2, 3)", [n for n in range(LARGEST) if mask >> n & 1]
        if name.endswith("mask"):
            holds = getattr(operator, name[:2])
            return self.bits("", lambda i: [n for n in range(LARGEST) if holds(n, own(i))])
        if name == "ballot":
            return self.bits("x", lambda i: [n for n, j in self.team(i).items() if self.x[j]])
        if name == "inverse_ballot":
            return self.truth(given, lambda i: own(i) in marked)
        if name == "ballot_bit_extract":
            return self.truth(f"{given}, i % 8", lambda i: i % 8 in marked)
        return self.gives(given, {
            "ballot_bit_count": lambda i: len(marked),
            "ballot_inclusive_scan": lambda i: sum(n <= own(i) for n in marked),
            "ballot_exclusive_scan": lambda i: sum(n < own(i) for n in marked),
            "ballot_find_lsb": lambda i: min(marked),
            "ballot_find_msb": lambda i: max(marked),
        }[name])  # fmt: skip

    def block(self, name):
        """The first sub-group, which is full, moves a block in which element n is 3n + 1."""
        way, letter, width = re.fullmatch(r"block_(read|write)(?:_u(.))?(\d*)", name).groups()
        type = {"c": "uchar", "s": "ushort", "l": "ulong"}.get(letter, "uint")
        count, block = int(width or 1), f"(global {type} *)spare"
        each = f"for (int n = 0; n < {count}; n++)"
        place, own = f"get_sub_group_local_id() + n * {LARGEST}", f"(({type} *)&v)[n]"
        if way == "read":
            code = f"{each} ({block})[{place}] = 3 * ({place}) + 1;"
            code += f"sub_group_barrier(CLK_GLOBAL_MEM_FENCE); v = {self.name}({block});"
        else:
            code = f"{each} {own} = 3 * ({place}) + 1; {self.name}({block}, v);"
            code += f"sub_group_barrier(CLK_GLOBAL_MEM_FENCE); {each} {own} = ({block})[{place}];"
        code = f"{type}{width} v; {code} *r = 0; {each} *r += (n + 1) * (ulong){own};"
        code += "sub_group_barrier(CLK_GLOBAL_MEM_FENCE);"

        def value(i):
            terms = (wrapped(3 * (self.id(i) + n * LARGEST) + 1, type) for n in range(count))
            total = sum(n * term for n, term in enumerate(terms, 1))
            return None if self.lanes[i].sub_group else total

        return self.gives(f"if (!get_sub_group_id()) {{ {code} }}", value, "ulong")

    def atomic(self, name):
        """Each work-item has an object of its own, which starts as `x`. It stores the result, and
        then what the object holds."""
        x, y = self.x, self.y
        if name == "ATOMIC_VAR_INIT":
            return self.gives("*r = atomic_load(&seven);", lambda i: 7)
        if "flag" in name:
            x[:] = [i % 2 for i in range(ITEMS)]
        if "compare" in name:
            y[::2] = x[::2]
        arguments, result, left = {
            "init": (", y", None, y.__getitem__),
            "store": (", y", None, y.__getitem__),
            "load": ("", x.__getitem__, x.__getitem__),
            "exchange": (", y", x.__getitem__, y.__getitem__),
            "flag_clear": ("", None, lambda i: 0),
            "flag_test_and_set": ("", x.__getitem__, lambda i: 1),
        }.get(name) or (", y", x.__getitem__, lambda i: OPERATORS[name[6:]](x[i], y[i]))
        modes = self.random.choice(["", ", memory_scope_work_group", ", memory_scope_device"])
        modes = ", memory_order_relaxed" * (1 + ("compare" in name)) + modes
        modes = modes if self.name.endswith("explicit") else ""
        call = f"{'*r = ' if result else '*r = 0; '}{self.name}(p{arguments}{modes});"
        if "compare" in name:
            call = f"{self.type} e = y; while (!{self.name}(p, &e, 9{modes}) && e == y); *r = e;"
            left = lambda i: 9 if x[i] == y[i] else x[i]  # noqa: E731
        space, place = self.random.choice([("global", "spare"), ("local", "shared")])
        held = "atomic_flag" if "flag" in name else f"atomic_{self.type}"
        code = f"{space} {self.type} *a = ({space} {self.type} *)({place} + i); *a = x;"
        code += f"{self.random.choice([space, ''])} {held} *p = ({space} {held} *)a;"
        code += f"{call} r[1] = *a; barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);"
        return self.gives(code, lambda i: [result(i) if result else 0, left(i)])

    def other(self, name):
        def values(i):
            return [self.x[j] for j in self.team(i).values()]

        if name == "all_equal":
            self.x = [
                self.x[0] if lane.sub_group else self.x[i] for i, lane in enumerate(self.lanes)
            ]
        if name == "all":
            self.x = [3 if lane.sub_group else self.x[i] for i, lane in enumerate(self.lanes)]
        truths = {
            "all": ("x", lambda i: all(values(i))),
            "any": ("x", lambda i: any(values(i))),
            "all_equal": ("x", lambda i: len(set(values(i))) == 1),
            "elect": ("", lambda i: self.id(i) == min(self.team(i))),
        }
        if name in truths:
            return self.truth(*truths[name])
        if name.startswith("to_") or name == "get_fence":
            code = "ulong own, *p = i % 3 == 0 ? &own : i % 3 == 1 ? (ulong *)shared : spare;"
            if name == "get_fence":
                code += "uint flag = i % 3 == 1 ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;"
                code += "*r = (get_fence(p) & flag) == flag;"
                return self.gives(code, lambda i: 1 if i % 3 else None)
            position = ["to_private", "to_local", "to_global"].index(name)
            code += f"*r = {name}(p) ? {name}(p) == p : -1;"
            return self.gives(code, lambda i: 1 if i % 3 == position else -1)
        if name in ("barrier", "atomic_work_item_fence"):
            modes = ", memory_order_acq_rel, memory_scope_work_group" if "fence" in name else ""
            last = "0" if modes else "get_sub_group_id()" if "sub" in self.name else "0"
            code = f"local atomic_int *n = (local atomic_int *)shared + {last};"
            code += (
                "barrier(CLK_LOCAL_MEM_FENCE); atomic_store(n, 0); barrier(CLK_LOCAL_MEM_FENCE);"
            )
            code += f"atomic_fetch_add(n, 1); {self.name}(CLK_LOCAL_MEM_FENCE{modes});"
            code += f"*r = atomic_load(n){' > 0' if modes else ''}; barrier(CLK_LOCAL_MEM_FENCE);"
            return self.gives(code, lambda i: 1 if modes else len(self.team(i)))
        return self.gives("0" if name.endswith("local_size") else "", {
            "size": self.size,
            "id": lambda i: self.lanes[i].sub_group,
            "local_id": self.id,
            "get_max_sub_group_size": lambda i: LARGEST,
            "get_num_sub_groups": lambda i: 2,
            "get_enqueued_num_sub_groups": lambda i: 2,
            "get_enqueued_local_size": lambda i: ITEMS,
            "get_local_linear_id": lambda i: i,
            "get_global_linear_id": lambda i: i,
        }[name])  # fmt: skip


LAUNCH = Launch("p", "k", (ITEMS,), (ITEMS,), tuple(map(MemoryArgument, ("in", "out", "spare"))))
_ROW = 16
"""The bytes that each work-item has for each probe's operands, and for its results."""


def case_of(probes):
    lines = [
        "atomic_int seven = ATOMIC_VAR_INIT(7);" if any("seven" in p.code for p in probes) else "",
        f"__attribute__((intel_reqd_sub_group_size({LARGEST})))",
        "kernel void k(global ulong *in, global ulong *out, global ulong *spare) {",
        f"int i = get_local_id(0); local ulong shared[{ITEMS}];",
    ]
    raw = b""
    for n, probe in enumerate(probes):
        row, type = f"2 * ({n * ITEMS} + i)", probe.type
        lines.append(
            f"{{ global {type} *s = (global {type} *)(in + {row}); {type} x = s[0], y = s[1];"
            f"global {probe.stored} *r = (global {probe.stored} *)(out + {row}); {probe.code} }}"
        )
        pairs = (np.array(pair, DTYPES[type]).tobytes() for pair in probe.operands)
        raw += b"".join(pair.ljust(_ROW, b"\0") for pair in pairs)
    given = Buffer("in", "ulong", len(raw) // 8, Data(raw))
    memory = given, replace(given, name="out", contents="zeros"), Buffer("spare", "ulong", 256)
    program = Program("p", (Source("k.cl", "\n".join(lines) + "}\n"),))
    return Case((program,), (Build("p", "-cl-std=CL3.0"), LAUNCH), memory)


def mistakes(probes, out):
    """For each probe that is wrong, the first work-item, what it stored and what it should have."""
    found = {}
    for n, probe in enumerate(probes):
        for i, expected in enumerate(probe.expected):
            start, count = _ROW * (n * ITEMS + i), len(expected or ())
            stored = np.frombuffer(out, DTYPES[probe.stored], count, start).tolist()
            if expected and stored != expected:
                found.setdefault((probe.name, probe.type), (i, stored, expected))
    return found
