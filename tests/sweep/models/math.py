"""The math functions. Section 7.5 of OpenCL C 3.0 and annex F of C99 give the special cases."""

import math
from fractions import Fraction
from functools import partial

import mpmath as mp

from clreduce.syntax.language import builtin
from tests.sweep.check import ANY, Check, Near, Usual
from tests.sweep.numbers import (
    FLOATS,
    FORMATS,
    INF,
    NAN,
    WIDTHS,
    exponent,
    rounded,
    ulp,
    unsigned,
    whole,
)

mp.mp.prec = 120
PI = +mp.pi
SAME = "the zero that was given"


def _erfc(x):
    return mp.erfc(max(min(x, 40), -40))


def _gamma(x):
    return NAN if x < 0 and mp.isint(x) else mp.gamma(min(x, 200))


def _lgamma(x):
    return INF if x < 0 and mp.isint(x) else 0.0 if x in (1, 2) else mp.loggamma(x).real


def _sinpi(x):
    return math.copysign(0, x) if mp.isint(x) else mp.sinpi(x)


def _tanpi(x):
    sign = -1 if int(mp.floor(x)) % 2 else 1
    if mp.isint(2 * x):
        return math.copysign(0, sign * x) if mp.isint(x) else sign * INF
    return mp.sinpi(x) / mp.cospi(x)


def _bounded(function):
    """Beyond this, every result has overflowed, underflowed or settled."""
    return lambda x: function(max(min(x, 2000), -2000))


# The function, then its values at 0 and -0, and at the two infinities. Floats are exact results.
_UNARY = {
    "acos": (mp.acos, PI / 2, NAN, NAN),
    "acosh": (mp.acosh, NAN, INF, NAN),
    "acospi": (lambda x: mp.acos(x) / PI, mp.mpf(0.5), NAN, NAN),
    "asin": (mp.asin, SAME, NAN, NAN),
    "asinh": (mp.asinh, SAME, INF, -INF),
    "asinpi": (lambda x: mp.asin(x) / PI, SAME, NAN, NAN),
    "atan": (mp.atan, SAME, PI / 2, -PI / 2),
    "atanh": (mp.atanh, SAME, NAN, NAN),
    "atanpi": (lambda x: mp.atan(x) / PI, SAME, 0.5, -0.5),
    "cbrt": (lambda x: mp.sign(x) * mp.cbrt(abs(x)), SAME, INF, -INF),
    "cos": (mp.cos, 1.0, NAN, NAN),
    "cosh": (_bounded(mp.cosh), 1.0, INF, INF),
    "cospi": (mp.cospi, 1.0, NAN, NAN),
    "degrees": (lambda x: x * 180 / PI, SAME, INF, -INF),
    "erf": (_bounded(mp.erf), SAME, 1.0, -1.0),
    "erfc": (_erfc, 1.0, 0.0, 2.0),
    "exp": (_bounded(mp.exp), 1.0, INF, 0.0),
    "exp2": (_bounded(lambda x: 2**x), 1.0, INF, 0.0),
    "exp10": (_bounded(lambda x: 10**x), 1.0, INF, 0.0),
    "expm1": (_bounded(mp.expm1), SAME, INF, -1.0),
    "lgamma": (_lgamma, INF, INF, INF),
    "log": (mp.log, -INF, INF, NAN),
    "log2": (lambda x: mp.log(x, 2), -INF, INF, NAN),
    "log10": (mp.log10, -INF, INF, NAN),
    "log1p": (mp.log1p, SAME, INF, NAN),
    "radians": (lambda x: x * PI / 180, SAME, INF, -INF),
    "recip": (lambda x: 1 / x, (INF, -INF), 0.0, -0.0),
    "rsqrt": (lambda x: 1 / mp.sqrt(x), (INF, -INF), 0.0, NAN),
    "sin": (mp.sin, SAME, NAN, NAN),
    "sinh": (_bounded(mp.sinh), SAME, INF, -INF),
    "sinpi": (_sinpi, SAME, NAN, NAN),
    "sqrt": (mp.sqrt, SAME, INF, NAN),
    "tan": (mp.tan, SAME, NAN, NAN),
    "tanh": (_bounded(mp.tanh), SAME, 1.0, -1.0),
    "tanpi": (_tanpi, SAME, NAN, NAN),
    "tgamma": (_gamma, (INF, -INF), INF, NAN),
}


def negative(x):
    return math.copysign(1, x) < 0


def _unary(name, x):
    function, zero, high, low = _UNARY[name]
    if x == 0:
        return x if zero is SAME else zero[negative(x)] if isinstance(zero, tuple) else zero
    return function(mp.mpf(x)) if math.isfinite(x) else {INF: high, -INF: low}.get(x, NAN)


def _atan2(y, x, unit=1):
    if math.isnan(x) or math.isnan(y):
        return NAN
    if math.isinf(x) or math.isinf(y):
        x, y = (math.copysign(math.isinf(each), each) for each in (x, y))
    angle = PI * negative(x) if y == 0 else mp.atan2(abs(y), x)
    return (-angle if negative(y) else angle) / unit if angle else math.copysign(0, y)


def _pow(x, y):
    if x == 1 or y == 0 or (x == -1 and math.isinf(y)):
        return 1.0
    if math.isnan(x) or math.isnan(y):
        return NAN
    if math.isinf(y):
        return INF if (abs(x) > 1) == (y > 0) else 0.0
    sign = -1 if negative(x) and y % 2 == 1 else 1
    if x == 0 or math.isinf(x):
        return sign * (INF if (x == 0) == (y < 0) else 0.0)
    return NAN if x < 0 and y % 1 else sign * _bounded(mp.exp)(y * mp.log(abs(x)))


def _powr(x, y):
    open_ended = (y == 0 and x in (0, INF)) or (x == 1 and math.isinf(y))
    return NAN if x < 0 or math.isnan(x) or math.isnan(y) or open_ended else _pow(abs(x), y)


def _rootn(x, n):
    if n == 0 or math.isnan(x) or (x < 0 and n % 2 == 0):
        return NAN
    size = _pow(abs(x), n) if x == 0 or math.isinf(x) else mp.exp(mp.log(abs(x)) / n)
    return -size if negative(x) and n % 2 else size


def _hypot(x, y):
    if math.isinf(x) or math.isinf(y):
        return INF
    return NAN if math.isnan(x) or math.isnan(y) else mp.hypot(x, y)


def divide(x, y):
    sign = -1.0 if negative(x) != negative(y) else 1.0
    if math.isnan(x) or math.isnan(y) or x == y == 0 or (math.isinf(x) and math.isinf(y)):
        return NAN
    if x == 0 or math.isinf(y):
        return sign * 0.0
    return sign * INF if y == 0 or math.isinf(x) else Fraction(x) / Fraction(y)


def fused(x, y, z):
    """x * y + z. Python's floats follow IEEE 754 in all that is not finite or is zero."""
    if not all(map(math.isfinite, (x, y))):
        return x * y + z
    if not math.isfinite(z):
        return z
    return Fraction(x) * Fraction(y) + Fraction(z) or (0.0 if z else x * y + z)


def near(value, ulps, scale=0):
    """Floats are prescribed results, as is a result of zero."""
    if isinstance(value, float | mp.mpc):
        return value if isinstance(value, float) else NAN
    if isinstance(value, mp.mpf):
        if mp.isinf(value):
            return float(value)
        size = min(max(abs(value), mp.ldexp(1, -1200)), mp.ldexp(1, 1200))
        value = int(mp.sign(value)) * Fraction(size.man) * Fraction(2) ** size.exp
    return Near(value, ulps, Fraction(scale)) if value or scale else 0.0


def ulps_of(name, type):
    return builtin(name).half_ulps if type == "half" else builtin(name).ulps


def _integral(function):
    return lambda x: math.copysign(function(Fraction(x)), x) if math.isfinite(x) else x


def _remainder(mode, x, y):
    if math.isnan(y) or y == 0 or not math.isfinite(x):
        return NAN
    if math.isinf(y):
        return x
    return Fraction(x) - whole(Fraction(x) / Fraction(y), mode) * Fraction(y) or math.copysign(0, x)


def _quotient(x, y):
    """Only the sign and the low seven bits are prescribed."""
    if math.isnan(y) or y == 0 or not math.isfinite(x) or math.isinf(y):
        return 0
    quotient = round(Fraction(x) / Fraction(y))
    return abs(quotient) % 128 * (-1 if quotient < 0 else 1)


def extreme(choose, x, y):
    if math.isnan(x) or math.isnan(y):
        return y if math.isnan(x) else x
    return {0.0} if x == y == 0 and negative(x) != negative(y) else choose(x, y)


def _by_size(choose, x, y):
    if abs(x) < abs(y) or abs(y) < abs(x):
        return choose(x, y, key=abs)
    return extreme(choose, x, y)


def _nextafter(type, x, y):
    if math.isnan(x) or math.isnan(y) or x == y:
        return y if x == y else NAN
    start = 2**2000 * Fraction(math.copysign(1, x)) if math.isinf(x) else Fraction(x)
    nudge = ulp(0, type) / 2
    return rounded(start + nudge, type, "rtp") if x < y else rounded(start - nudge, type, "rtn")


def _fract(type, x):
    if x == 0 or not math.isfinite(x):
        return (math.copysign(0, x) if math.isinf(x) else x), x
    return min(Fraction(x) % 1, 1 - Fraction(1, 2 ** FORMATS[type][0])), float(math.floor(x))


def _modf(x):
    part = _integral(math.trunc)(x)
    return math.copysign(0 if math.isinf(x) else x - part, x), part


def _frexp(x):
    if x == 0 or not math.isfinite(x):
        return x, 0
    power = exponent(Fraction(x)) + 1
    return Fraction(x) / Fraction(2) ** power, power


def _ldexp(x, n):
    return Fraction(x) * Fraction(2) ** max(min(n, 2200), -2200) if x and math.isfinite(x) else x


def _logb(x):
    return -INF if x == 0 else float(exponent(Fraction(x))) if math.isfinite(x) else abs(x)


def _ilogb(x):
    return 2**31 - 1 if math.isinf(x) else exponent(Fraction(x)) if abs(x) > 0 else ANY


def _gamma_sign(x):
    if not math.isfinite(x):
        return ANY
    return 1 if x > 0 else 0 if x % 1 == 0 else -1 if math.floor(x) % 2 else 1


def _approximate():
    """Each as its operands, where T is the float type, and its exact value."""
    yield from ((name, "T", partial(_unary, name)) for name in _UNARY)
    yield "atan2", "T T", _atan2
    yield "atan2pi", "T T", partial(_atan2, unit=PI)
    yield "divide", "T T", divide
    yield "hypot", "T T", _hypot
    yield "pow", "T T", _pow
    yield "pown", "T int", _pow
    yield "powr", "T T", _powr
    yield "rootn", "T int", _rootn
    yield "mad", "T T T", fused


def _exact(type):
    """Each as its operands, its results, and their exact values."""
    yield "ceil", "T", "T", _integral(math.ceil)
    yield "floor", "T", "T", _integral(math.floor)
    yield "trunc", "T", "T", _integral(math.trunc)
    yield "rint", "T", "T", _integral(round)
    yield "round", "T", "T", _integral(lambda x: math.floor(abs(x) + Fraction(1, 2)))
    yield "fabs", "T", "T", abs
    yield "copysign", "T T", "T", math.copysign
    yield "fdim", "T T", "T", lambda x, y: 0.0 if x <= y else fused(1.0, x, -y)
    yield "fma", "T T T", "T", fused
    for operands in ("T T", "T T1"):
        yield "fmax", operands, "T", partial(extreme, max)
        yield "fmin", operands, "T", partial(extreme, min)
    yield "maxmag", "T T", "T", partial(_by_size, max)
    yield "minmag", "T T", "T", partial(_by_size, min)
    yield "fmod", "T T", "T", partial(_remainder, "rtz")
    yield "remainder", "T T", "T", partial(_remainder, "rte")
    yield "nextafter", "T T", "T", partial(_nextafter, type)
    yield "ldexp", "T int", "T", _ldexp
    yield "ldexp", "T int1", "T", _ldexp
    yield "logb", "T", "T", _logb
    yield "ilogb", "T", "int", _ilogb
    yield "nan", unsigned(type), "T", lambda _: NAN
    yield "fract", "T", "T T", partial(_fract, type)
    yield "modf", "T", "T T", _modf
    yield "frexp", "T", "T int", _frexp
    yield "remquo", "T T", "T int", lambda x, y: (_remainder("rte", x, y), _quotient(x, y))


def typed(names, type, width):
    """`T int T1` for float and 4 is float4, int4 and float."""
    spelt = (name.replace("T", type) for name in names.split())
    return tuple(name[:-1] if name.endswith("1") else name + width for name in spelt)


def calls(name, operands, results, model, type, widths=WIDTHS, **rest):
    """A check of the built-in at each width."""
    arguments = [*"abc"[: len(operands.split())], *["&s"][: len(results.split()) - 1]]
    expression = rest.pop("expression", f"{name}({', '.join(arguments)})")
    for width in widths:
        if width or "1" not in operands:
            both = typed(operands, type, width), typed(results, type, width)
            yield Check(name, expression, *both, model, type, **rest)


def correctly_rounded(function, type):
    def model(*operands):
        result = function(*operands)
        parts = result if isinstance(result, tuple) else (result,)
        return tuple(rounded(each, type) if isinstance(each, Fraction) else each for each in parts)

    return model


def _within(function, name, type):
    # The specification prescribes nothing for `native_` functions, and little for `mad`.
    is_open = name.startswith("native_") or name == "mad"
    is_limited = name in ("half_cos", "half_sin", "half_tan")

    def model(*operands):
        result = near(function(*operands), ulps_of(name, type))
        outside = is_limited and abs(operands[0]) > 2**16
        return Usual(result) if is_open or outside else result

    return model


def checks():
    for type in FLOATS:
        for name, operands, function in _approximate():
            for spelt in (name, f"half_{name}", f"native_{name}") if type == "float" else (name,):
                if builtin(spelt):
                    yield from calls(spelt, operands, "T", _within(function, spelt, type), type)
        for name, operands, results, function in _exact(type):
            low_bits = "({ __auto_type q = remquo(a, b, &s); s %= 128; q; })"
            rest = {"expression": low_bits} if name == "remquo" else {}
            model = correctly_rounded(function, type)
            yield from calls(name, operands, results, model, type, **rest)
        sin, cos, lgamma = (_within(partial(_unary, n), n, type) for n in ("sin", "cos", "lgamma"))
        yield from calls("sincos", "T", "T T", partial(_both, sin, cos), type)
        yield from calls("lgamma_r", "T", "T int", partial(_both, lgamma, _gamma_sign), type)


def _both(first, second, x):
    return first(x), second(x)
