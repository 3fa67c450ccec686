"""Programs whose inexact float operations err as far as the spec and the build options allow."""

from collections.abc import Iterator

from clreduce.instrument.guards.arguments import with_named_arguments
from clreduce.instrument.rewrite import Rewrite, preceded, prelude
from clreduce.instrument.roles import element, is_lvalue, is_value
from clreduce.syntax.language import Builtin
from clreduce.syntax.operands import bare, called_builtin
from clreduce.syntax.source import Source
from clreduce.syntax.spelling import name_of
from clreduce.syntax.tree import Assignment, Binary, Call, Expression, Literal, Node
from clreduce.syntax.typecheck.conversions import common
from clreduce.syntax.types import Scalar, Type, Vector
from clreduce.syntax.unit import Unit

_OPERATIONS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide"}

_HALF_PRECISION = 8192
_ANY_ACCURACY = 1 << 22, "1 + fabs(__r)"
_ERRORS = {
    "mad": (2, "fabs(__0 * __1) + fabs(__r)"),
    "dot": (7, "dot(fabs(__0), fabs(__1))"),
    "cross": (3, "length(__0) * length(__1)"),
    "mix": (_HALF_PRECISION, "1 + fabs(__0) + fabs(__1)"),
    "smoothstep": (128, "1"),
}
"""So many ULPs of what, for the functions whose error is not relative to their result."""
_PERIODIC = ("sin", "cos", "tan", "sincos", "sinpi", "cospi", "tanpi")

# Each gives the sign of the nth error. Errors that would cancel under one add up under another.
_SIGNS = ("0", "n", "n >> 1", "n >> 2", "n * 0x9E3779B1 >> 19", "n * n * 0x85EBCA6B >> 23")


class Rounding:
    """Takes the build options, and whether images may be read with interpolation."""

    def __init__(self, unit: Unit, options: set[str], filters: bool) -> None:
        relaxed = "-cl-fast-relaxed-math" in options
        self._unsafe = relaxed or "-cl-unsafe-math-optimizations" in options
        self._filters = filters
        self._settings = {
            "UNSAFE": self._unsafe,
            "FINITE_ONLY": relaxed or "-cl-finite-math-only" in options,
            "NO_SIGNED_ZEROS": self._unsafe or "-cl-no-signed-zeros" in options,
            "NO_DOUBLE_DENORMALS": "-cl-denorms-are-zero" in options,
            "EXACT_DIVISION": "-cl-fp32-correctly-rounded-divide-sqrt" in options,
        }
        self._types: set[Scalar | Vector] = set()
        self.rounds = False
        """Whether any operation may give a result other than the correctly rounded one."""
        self._source = Rewrite(unit).source([self._operator, self._call, self._operand])

    def _name(self, type: Type | None) -> str | None:
        scalar = element(type)
        if not (
            scalar and scalar.name in ("float", "double") and isinstance(type, Scalar | Vector)
        ):
            return None
        self._types.add(type)
        return name_of(type)

    def _operator(self, rewrite: Rewrite, node: Node, text: str) -> str:
        if isinstance(node, Binary):
            operator, left, right = node.operator, node.left, node.right
        elif isinstance(node, Assignment):
            operator, left, right = node.operator[:-1], node.target, node.value
        else:
            return text
        type = self._name(common(left.type, right.type)) if operator in _OPERATIONS else None
        if type is None:
            return text
        self.rounds |= self._unsafe or operator in "*/"
        function = f"__{_OPERATIONS[operator]}_{type}"
        if isinstance(node, Binary):
            return f"{function}(({rewrite[left]}), ({rewrite[right]}))"
        place = rewrite.place(left)
        if place is None:
            return text
        value = f"__auto_type __b = ({rewrite[right]});"
        return f"({{ {value} {place[0]} {place[1]} = {function}({place[1]}, __b); }})"

    def _call(self, rewrite: Rewrite, node: Node, text: str) -> str:
        function = called_builtin(node)
        type = self._name(node.type) if function and isinstance(node, Call) else None
        if not (function and type and isinstance(node, Call)):
            return text
        if function.ulps == 0:
            return f"__settle_{type}({text})"
        self.rounds = True
        ulps, scale = self._error(function)
        declarations, call = with_named_arguments(rewrite, node)
        cosine = f"*__1 = __move_{type}(*__1, 1, {ulps});" if function.name == "sincos" else ""
        moved = f"__move_{type}(__r, {scale}, {ulps})"
        return f"({{ {declarations} {type} __r = {call}; {cosine} {moved}; }})"

    def _error(self, function: Builtin) -> tuple[float, str]:
        if function.group == "image":
            # Texture units interpolate with weights of eight bits.
            return (1 << 16, "1 + fabs(__r)") if self._filters else (3, "__r")
        if function.name in _ERRORS or function.ulps is None:
            return _ERRORS.get(function.name, _ANY_ACCURACY)
        if not self._unsafe:
            return function.ulps, "__r"
        if function.name in _PERIODIC:
            return _HALF_PRECISION, "1 + fabs(__r) + fabs(__0)"
        absolute = function.name.startswith("log") or function.name in ("expm1", "tanh", "sinh")
        return max(function.ulps, _HALF_PRECISION), "1 + fabs(__r)" if absolute else "__r"

    def _operand(self, _: Rewrite, node: Node, text: str) -> str:
        if not (isinstance(node, Expression) and node is bare(node)):
            return text
        tiny = isinstance(node, Literal) and isinstance(node.value, float) and node.value < 2**-126
        type = self._name(node.type) if tiny or is_lvalue(node) else None
        return f"__settle_{type}({text})" if type and is_value(node) else text

    @property
    def matters(self) -> bool:
        return bool(self._types)

    def sources(self, rounds: bool) -> Iterator[Source]:
        """First without denormals and with other NaNs. If it `rounds`, with errors of each sign."""
        yield self._variant("0", flush=True)
        for signs in _SIGNS if rounds else ():
            yield self._variant(f"(({signs}) & 1 ? -1 : 1)", flush=False)
            yield self._variant(f"(({signs}) & 1 ? 1 : -1)", flush=False)

    def _variant(self, sign: str, flush: bool) -> Source:
        settings = self._settings | {"FLUSH": flush}
        text = "".join(f"#define __{name} {int(value)}\n" for name, value in settings.items())
        text += f"#define __SIGN(n) {sign}\n" + prelude("state", "rounding")
        for name in sorted(map(name_of, self._types)):
            text += f"__{name.rstrip('0123456789').upper()}_OPERATIONS({name})\n"
        return preceded(self._source, text)
