"""The integer functions."""

from tests.sweep.check import ANY
from tests.sweep.models.math import calls
from tests.sweep.numbers import INTEGERS, SIGNED, bits, saturated, unsigned, wrapped


def _functions(type):
    size, plain = bits(type), unsigned(type)

    def rotate(x, n):
        x, n = wrapped(x, plain), n % size
        return wrapped(x << n | x >> size - n, type)

    def narrow(x, y, z=0):
        fits = all(wrapped(each << 8, type) >> 8 == each for each in (x, y))
        return wrapped(x * y + z, type) if fits else ANY

    yield "abs", "T", plain, abs
    yield "abs_diff", "T T", plain, lambda x, y: abs(x - y)
    yield "add_sat", "T T", "T", lambda x, y: saturated(x + y, type)
    yield "sub_sat", "T T", "T", lambda x, y: saturated(x - y, type)
    yield "mad_sat", "T T T", "T", lambda x, y, z: saturated(x * y + z, type)
    yield "hadd", "T T", "T", lambda x, y: x + y >> 1
    yield "rhadd", "T T", "T", lambda x, y: x + y + 1 >> 1
    yield "mul_hi", "T T", "T", lambda x, y: x * y >> size
    yield "mad_hi", "T T T", "T", lambda x, y, z: wrapped((x * y >> size) + z, type)
    yield "clz", "T", "T", lambda x: size - wrapped(x, plain).bit_length()
    yield "ctz", "T", "T", lambda x: (x & -x).bit_length() - 1 if x else size
    yield "popcount", "T", "T", lambda x: wrapped(x, plain).bit_count()
    yield "rotate", "T T", "T", rotate
    for operands in ("T T", "T T1"):
        yield "max", operands, "T", max
        yield "min", operands, "T", min
    for operands in ("T T T", "T T1 T1"):
        yield "clamp", operands, "T", lambda x, a, b: min(max(x, a), b) if a <= b else ANY
    if size == 32:
        yield "mul24", "T T", "T", narrow
        yield "mad24", "T T T", "T", narrow
    if size < 64:
        wider = ("" if type in SIGNED else "u") + SIGNED[size.bit_length() - 3]
        yield "upsample", f"T {plain}", wider, lambda high, low: high << size | low


def checks():
    for type in INTEGERS:
        for function in _functions(type):
            yield from calls(*function, type)
