"""What a run of the translation cannot check, as far as the module's text shows."""

from collections.abc import Iterator, Sequence

from clreduce.spirv.effects import origin_of
from clreduce.spirv.instructions import Function
from clreduce.spirv.module import Parts
from clreduce.spirv.signatures import has_attribute
from clreduce.spirv.types import NOTHING
from clreduce.spirv.usage import usage_of

_PRODUCTS = ("FMul", "VectorTimesScalar")


def gaps_in(parts: Parts, kernel: int) -> Iterator[tuple[str, str]]:
    """Each as what is not checked, and why."""
    functions = parts.reached_from([kernel])
    if not all(function.is_reducible for function in functions):
        yield "that the device takes the module", "a loop has two ways in"
    if any(_may_break_promise(parts, function) for function in functions):
        yield "the promise of NoWrite", "such a parameter may be written through"
    may_contract = not parts.decorations(kernel, "ContractionOff", "ExecutionMode")
    if may_contract and _has_hidden_product(functions):
        yield "the contraction of sums", "a product may reach one through a variable or a call"


def _may_break_promise(parts: Parts, function: Function) -> bool:
    promised = {
        position
        for position, each in enumerate(function.parameters)
        if any(has_attribute(parts, each.id, name) for name in ("NoWrite", "NoReadWrite"))
    }
    return bool(promised and promised & usage_of(parts, function).written)


def _has_hidden_product(functions: Sequence[Function]) -> bool:
    """The translation follows a product only into a sum in the same function."""
    if not any(each.op in ("FAdd", "FSub") for f in functions for each in f.instructions):
        return False
    for function in functions:
        defined = function.definitions
        for each in function.instructions:
            target = origin_of(each.operands[0], defined) if each.op == "Store" else 0
            is_kept = defined.get(target, NOTHING).op == "Variable"
            is_passed = is_kept or each.op in ("FunctionCall", "ReturnValue")
            if is_passed and any(defined.get(word, NOTHING).op in _PRODUCTS for word in each.ids):
                return True
    return False
