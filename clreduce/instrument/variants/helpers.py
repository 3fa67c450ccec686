"""Writes a C function for each kind of operation, around the expressions of the table."""

import re
from dataclasses import replace

from clreduce.instrument.roles import element
from clreduce.instrument.variants.operations import Number, Operation, is_float, lane_of, width_of
from clreduce.syntax.language import SCALAR_SIZES
from clreduce.syntax.operands import called_builtin
from clreduce.syntax.spelling import name_of, spell
from clreduce.syntax.typecheck.conversions import SIGNED_OF_SIZE, truth_type
from clreduce.syntax.types import Scalar, Type, Vector

_PREFIXES = {"half": "HALF", "float": "FLT", "double": "DBL"}
_ROUNDINGS = {"_rte": "rint", "_rtp": "ceil", "_rtn": "floor"}


def lanes(type: Type | None) -> list[str]:
    """What follows a name to pick each lane."""
    return [f".s{lane:x}" for lane in range(type.width)] if isinstance(type, Vector) else [""]


def _with_lanes(type: Number, lane: Scalar) -> Number:
    return replace(type, element=lane) if isinstance(type, Vector) else lane


def _operand_types(operation: Operation) -> dict[str, Number]:
    """The types of `x`, `y` and `z`. A scalar is widened to go with the result."""
    found: dict[str, Number] = {}
    for name, (type, _) in zip("xyz", operation.operands, strict=False):
        if isinstance(type, Scalar):
            keeps_type = len(operation.operands) == 1 or (
                type.is_float and not operation.lane.is_float
            )
            found[name] = _with_lanes(operation.type, type if keeps_type else operation.lane)
        elif isinstance(type, Vector):
            found[name] = type
    return found


def words_of(operation: Operation) -> dict[str, str]:
    """The text for each `{word}` of the table."""
    type, lane, operands = operation.type, operation.lane.name, _operand_types(operation)
    x, size = operands.get("x", type), SCALAR_SIZES[lane]
    mask = truth_type(x if width_of(x) == width_of(type) else type)
    assert isinstance(mask, Number)
    if is_float(type):
        prefix = _PREFIXES[lane]
        limits = {"least": f"-{prefix}_MAX", "greatest": f"{prefix}_MAX"}
        limits |= {"tiny": f"{prefix}_MIN", "epsilon": f"{prefix}_EPSILON"}
    else:
        greatest = (1 << 8 * size - operation.lane.is_signed) - 1
        least = greatest + 1 if operation.lane.is_signed else 0
        limits = {"least": f"{least}UL", "greatest": f"{greatest}UL"}
    largest = f"({lane_of(x).name})0"
    for name in sorted(operands.keys() & {"x", "y"}):
        for each in lanes(operands[name]):
            largest = f"fmax({largest}, fabs({name}{each}))"
    function = called_builtin(operation.node) if len(operation.names) > 1 else None
    return {
        "T": name_of(type),
        "E": lane,
        "X": lane_of(x).name,
        "bits": name_of(_with_lanes(type, Scalar("u" + SIGNED_OF_SIZE[size]))),
        "mask": name_of(mask),
        "n": str(width_of(x)),
        "max": largest,
        "whole": _ROUNDINGS.get(function.name[-4:] if function else "", "trunc"),
        **{name: f"(({lane}){text})" for name, text in limits.items()},
    }


class Helpers:
    def __init__(self) -> None:
        self._names: dict[tuple[str, str], str] = {}
        self._has_half = False

    def __bool__(self) -> bool:
        return bool(self._names)

    def call(self, operation: Operation, statements: str) -> str:
        """The operation, after which the statements may change its result `r`."""
        types = [type for type, _ in operation.operands]
        self._has_half |= Scalar("half") in map(element, [operation.type, *types])
        names = [f"p{number}" for number in range(len(types))]
        parameters = ", ".join(spell(*each) or "" for each in zip(types, names, strict=True))
        result = name_of(operation.type)
        body = f"{result} r = {operation.expression.format(*names)}; "
        for name, type in _operand_types(operation).items():
            if re.search(rf"(?<![\w.]){name}\b", statements):
                body += f"{name_of(type)} {name} = p{'xyz'.index(name)}; "
        key = result, f"({parameters or 'void'}) {{ {body}{statements} return r; }}"
        function = self._names.setdefault(key, f"__operation_{len(self._names)}")
        return f"{function}({', '.join(f'({text})' for _, text in operation.operands)})"

    def definitions(self) -> str:
        pragma = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" if self._has_half else ""
        functions = (f"static {type} {name}{rest}\n" for (type, rest), name in self._names.items())
        return pragma + "".join(functions)
