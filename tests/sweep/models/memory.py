"""Loads, stores, copies and atomics. `g` and `l` are spare global and local memory."""

import operator
from functools import partial
from itertools import product

from tests.sweep.check import Check
from tests.sweep.models.conversions import ROUNDINGS, conversion
from tests.sweep.numbers import SCALARS, WIDTHS, bits, wrapped

_SPACES = {"global": "g", "local": "l", "private": "p"}
_ATOMICS = {
    "add": operator.add,
    "sub": operator.sub,
    "min": min,
    "max": max,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "xchg": lambda _, y: y,
    "inc": lambda x: x + 1,
    "dec": lambda x: x - 1,
    "cmpxchg": lambda x, y, z: z if x == y else x,
}


def _same(x):
    return x


def _in(space, type, statements):
    spare = "ulong16 p[2]; " if space == "private" else ""
    return f"({{ {spare}{space} {type} *m = ({space} {type} *){_SPACES[space]}; {statements}; }})"


def _lanes(n):
    return [f".s{lane:x}" for lane in range(int(n))] if n else [""]


def _loaded(name, n, step):
    """Puts each lane at its own address, and loads the second vector."""
    stores = (f"m[{step + i}] = a{lane}; " for i, lane in enumerate(_lanes(n)))
    return f"{''.join(stores)}{name}(1, m)"


def _stored(name, type, n, step):
    return (
        f"{name}(a, 1, m); ({type}{n})({', '.join(f'm[{step + i}]' for i in range(int(n or 1)))})"
    )


def _vectors(space):
    for type, n in product(SCALARS, WIDTHS[1:]):
        both = (type + n,), (type + n,), _same
        yield Check(f"vload{n}", _in(space, type, _loaded(f"vload{n}", n, int(n))), *both)
        yield Check(f"vstore{n}", _in(space, type, _stored(f"vstore{n}", type, n, int(n))), *both)
    for aligned, n in [*product([""], WIDTHS), *product("a", WIDTHS[1:])]:
        step = 4 if aligned and n == "3" else int(n or 1)
        name = f"vload{aligned}_half{n}"
        yield Check(
            name, _in(space, "half", _loaded(name, n, step)), (f"half{n}",), (f"float{n}",), _same
        )
        for type, rounding in product(("float", "double"), ROUNDINGS):
            name, model = f"vstore{aligned}_half{n}{rounding}", conversion("half", rounding)
            expression = _in(space, "half", _stored(name, "half", n, step))
            yield Check(name, expression, (type + n,), (f"half{n}",), model)


def _atomic(function, type, x, *rest):
    return x, wrapped(function(x, *rest), type)


def _atomics(space):
    for (name, function), type in product(_ATOMICS.items(), ("int", "uint", "long", "ulong")):
        count = {"inc": 1, "dec": 1, "cmpxchg": 3}.get(name, 2)
        for prefix in ("atomic", "atom") if bits(type) == 32 else ("atom",):
            call = f"{prefix}_{name}({', '.join('mbc'[:count])})"
            expression = _in(space, type, f"*m = a; {type} old = {call}; s = *m; old")
            model = partial(_atomic, function, type)
            yield Check(f"{prefix}_{name}", expression, (type,) * count, (type, type), model)
    exchange = _in(space, "float", "*m = a; float old = atomic_xchg(m, b); s = *m; old")
    yield Check("atomic_xchg", exchange, ("float",) * 2, ("float",) * 2, lambda x, y: (x, y))


def _copies(type):
    start = f"global {type} *m = (global {type} *)g; local {type} *n = (local {type} *)l; event_t e"
    fence = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)"
    for name, stride in (("async_work_group_copy", ""), ("async_work_group_strided_copy", "2, ")):
        far = 2 if stride else 1
        inward = f"m[0] = a; m[{far}] = b; {fence}; e = {name}(n, m, 2, {stride}0)"
        outward = f"n[0] = a; n[1] = b; {fence}; e = {name}(m, n, 2, {stride}0)"
        for copy, second, first in ((inward, "n[1]", "n[0]"), (outward, f"m[{far}]", "m[0]")):
            expression = (
                f"({{ {start}; {copy}; wait_group_events(1, &e); s = {second}; {first}; }})"
            )
            yield Check(name, expression, (type, type), (type, type), _pair)


def _pair(x, y):
    return x, y


def checks():
    for space in _SPACES:
        yield from _vectors(space)
    yield from _atomics("global")
    yield from _atomics("local")
    for type, n in product(SCALARS, ("", "3", "16")):
        yield from _copies(type + n)
        hint = _in("global", type + n, "*m = a; prefetch(m, 1); *m")
        yield Check("prefetch", hint, (type + n,), (type + n,), _same)
