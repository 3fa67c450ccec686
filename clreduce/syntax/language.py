"""What OpenCL C has built in, read once from the tables in `grammars/`."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from clreduce.syntax.options import language_version, split_options
from clreduce.syntax.types import Handle, Pointer, Scalar, Type, Vector, Void
from clreduce.tables import FOLDER
from clreduce.tables import table as table


@dataclass(frozen=True)
class Builtin:
    """A built-in function. `grammars/functions.toml` explains each field."""

    name: str
    group: str
    returns: str
    pure: bool
    ulps: float | None
    """0 where the result is exact, and None where any accuracy is allowed."""
    since: int
    half_ulps: float | None
    """Like `ulps`, on `half` and in its units."""


def _functions() -> Iterator[Builtin]:
    groups = table("functions")
    parts = groups.pop("parts")
    on_half = {n: float(ulps) for ulps, names in groups.pop("half_ulps").items() for n in names}
    for group, entries in groups.items():
        for entry in entries:
            ulps = entry.get("ulps", 0)
            facts = (
                entry.get("pure", True),
                None if ulps == "any" else ulps,
                entry.get("since", 100),
            )
            for pattern in entry["names"]:
                used = re.findall(r"{(\w+)}", pattern)
                for choice in itertools.product(*(parts[part] for part in used)):
                    chosen = dict(zip(used, choice, strict=True))
                    returns = entry["returns"].format(**chosen)
                    name = pattern.format(**chosen)
                    yield Builtin(name, group, returns, *facts, on_half.get(name, facts[1]))


_keywords, _types, _constants, _macros = map(table, ("keywords", "types", "constants", "macros"))

KEYWORD_SINCE: dict[str, int] = _keywords.pop("since")
KEYWORD_ROLES: dict[str, str] = {word: role for role in _keywords for word in _keywords[role]}
KEYWORDS = frozenset(KEYWORD_ROLES)

WIDTHS: tuple[int, ...] = tuple(_types["widths"])
SCALAR_SIZES: dict[str, int] = _types["scalars"]
ATOMIC_VALUES: dict[str, str] = _types["atomics"]
TYPES: dict[str, Type] = {
    "void": Void(),
    **{name: Scalar(name) for name in SCALAR_SIZES},
    **{f"{s}{n}": Vector(Scalar(s), n) for s in SCALAR_SIZES if s != "bool" for n in WIDTHS},
    **{alias: Scalar(name) for alias, name in _types["aliases"].items()},
    **{name: Handle(name) for name in (*_types["handles"], *ATOMIC_VALUES)},
}
"""Each type that one built-in word names."""

CONSTANT_TYPES: dict[str, Type] = {
    name: Pointer(TYPES[kind[:-1]]) if kind.endswith("*") else TYPES[kind]
    for part in _constants.values()
    for kind, names in part.items()
    for name in names
}
_VALUES: dict[str, int | float] = {
    name: value % 2**64 if kind == "ulong" else value
    for kind, values in _constants["values"].items()
    for name, value in values.items()
}
_FUNCTIONS = {function.name: function for function in _functions()}
_NAMES = frozenset({*KEYWORDS, *TYPES, *CONSTANT_TYPES, *_FUNCTIONS})

STANDARD_MACROS: dict[str, str] = _macros["standard"]


def is_builtin(name: str) -> bool:
    """Whether the name is a keyword, or a type, function or constant that needs no declaration."""
    return name in _NAMES or name.startswith("__builtin_")


def builtin(name: str) -> Builtin | None:
    """The built-in function of this name."""
    return _FUNCTIONS.get(name)


def is_verified(operation: str, *types: str) -> bool:
    """Whether a sweep found the reference right in this, on operands of these scalar types.

    An operation is a built-in function, an operator such as `+`, or a cast such as `(float)`.
    """
    exceptions = _verified().get(operation)
    return exceptions is not None and exceptions.isdisjoint(types)


@cache
def _verified() -> dict[str, frozenset[str]]:
    records = [table(f"verified/{path.stem}") for path in sorted(FOLDER.glob("verified/*.toml"))]
    return {
        operation.replace("{n}", str(n)): frozenset(record["except"].get(operation, ()))
        for record in records
        for operation in record["verified"]
        for n in WIDTHS
    }


def builtins() -> list[Builtin]:
    return list(_FUNCTIONS.values())


def constant_value(name: str) -> int | float | None:
    """The value of a built-in constant, where the specification fixes one."""
    return _VALUES.get(name)


def default_macros(options: str) -> dict[str, str]:
    """The macros that a typical driver defines under these build options."""
    version = language_version(options)
    features = [n for since, ns in _macros["features"].items() if int(since) <= version for n in ns]
    features += [n for option, n in _macros["options"].items() if option in split_options(options)]
    return {
        "__OPENCL_VERSION__": str(max(version, 120)),
        "__OPENCL_C_VERSION__": str(version),
        **dict.fromkeys(features, "1"),
    }
