"""Reads the format of a call to `printf`, in which Oclgrind ignores the length `h`."""

import re

from clreduce.syntax.operands import bare, called_builtin
from clreduce.syntax.tree import Call, Literal, Node
from clreduce.syntax.typecheck.arithmetic import characters
from clreduce.syntax.typecheck.conversions import promoted
from clreduce.syntax.types import Scalar
from clreduce.syntax.unit import Unit

_CONVERSION = re.compile(r"%%|%(?P<start>[-+ #.\d]*(?P<vector>v\d+)?)(?P<length>[hl]*)(?P<kind>.)")


def format_of(unit: Unit, call: Call) -> str | None:
    """None unless this is `printf` with a literal."""
    function = called_builtin(call)
    first = bare(call.arguments[0]) if call.arguments else None
    if not (function and function.name == "printf" and isinstance(first, Literal)):
        return None
    parts = (text for text in unit.view.texts[first.first : first.end] if text.endswith('"'))
    return "".join(chr(code) for part in parts for code in characters(part))


def narrowed_arguments(unit: Unit, call: Call) -> dict[Node, str]:
    """The type to which each `int` is converted before it is printed with `h` or `hh`."""
    found = (each for each in _CONVERSION.finditer(format_of(unit, call) or "") if each["kind"])
    return {
        argument: ("" if each["kind"] in "di" else "u") + ("short", "char")[len(each["length"]) - 1]
        for each, argument in zip(found, call.arguments[1:], strict=False)
        if each["length"] in ("h", "hh")
        and each["kind"] in "diouxX"
        and not each["vector"]
        and promoted(argument.type) in (Scalar("int"), Scalar("uint"))
    }


def with_floats_for_halves(unit: Unit, call: Call) -> str | None:
    """The format as a literal in which `%v4hf` has become `%v4hlf`."""

    def widened(each: re.Match[str]) -> str:
        is_half = each["vector"] and each["length"] == "h" and each["kind"] in "aAeEfFgG"
        return f"%{each['start']}hl{each['kind']}" if is_half else each[0]

    text = format_of(unit, call)
    codes = map(ord, _CONVERSION.sub(widened, text or ""))
    return text and '"' + "".join(f"\\{code:03o}" for code in codes) + '"'
