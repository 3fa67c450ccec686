"""A module in a few words, for titles and for telling bugs apart."""

from itertools import chain, islice

from clreduce.spirv.effects import built_in_name
from clreduce.spirv.instructions import LINES
from clreduce.spirv.module import Module
from clreduce.spirv.types import CHAINS

_FRAME = frozenset({"Function", "FunctionParameter", "FunctionEnd", "Label", "Return", *LINES})
_COMMON = frozenset(
    {"Load", "Store", "Bitcast", "UConvert", "SConvert", "CompositeExtract", "Variable", *CHAINS}
    | {"Branch", "ReturnValue", "IEqual", "INotEqual"}
)


def code_in(module: Module) -> list[str]:
    """The names of the instructions that do something, or of the built-in functions."""
    parts = module.parts
    code = (each for f in parts.functions for each in f.instructions if each.op not in _FRAME)
    return [built_in_name(each, parts.imports) or f"Op{each.op}" for each in code]


def telling_code_in(module: Module) -> list[str]:
    """Each once, and without those that almost every kernel has."""
    return [name for name in dict.fromkeys(code_in(module)) if name[2:] not in _COMMON]


def beginning_of(module: Module, lines: int = 80) -> str:
    """The first lines of its code. Unlike a listing, this takes no process."""
    code = chain.from_iterable(function.instructions for function in module.parts.functions)
    return "\n".join(map(str, islice(code, lines)))
