"""The freedoms of the specification, read once from `grammars/freedoms.toml`."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from clreduce.syntax.language import table
from clreduce.syntax.types import Scalar

Excuses = Literal["nearby", "scalars", "buffers"]
Modes = frozenset[str]


def cited(what: str, section: str) -> str:
    return f"{what} ({section if section.startswith(('API', 'C99')) else f'OpenCL C {section}'})"


@dataclass(frozen=True, kw_only=True)
class Entry:
    section: str
    at: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    under: tuple[str, ...] = ()

    def fits(self, names: Iterable[str], type: Scalar, modes: Collection[str]) -> bool:
        kinds = {type.name, "floating" if type.is_float else "integer"}
        kinds |= {"signed"} if type.is_signed else set()
        return (
            (not self.types or not kinds.isdisjoint(self.types))
            and all(mode in modes for mode in self.under)
            and any(re.fullmatch(pattern, name) for pattern in self.at for name in names)
        )


@dataclass(frozen=True, kw_only=True)
class OpenValue(Entry):
    what: str
    when: str = "1"
    values: tuple[str, ...] = ()
    any: bool = False
    argument: int | None = None
    macro: str = ""
    doubtful: bool = False


@dataclass(frozen=True, kw_only=True)
class Accuracy(Entry):
    ulps: str
    of: str = "r"


@dataclass(frozen=True)
class Choice:
    what: str
    section: str
    excuses: Excuses


def _frozen(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(v) if isinstance(v, list) else v for key, v in entry.items()}


_freedoms = table("freedoms")

OPEN_VALUES = tuple(OpenValue(**_frozen(entry)) for entry in _freedoms["value"])
ACCURACIES = tuple(Accuracy(**_frozen(entry)) for entry in _freedoms["accuracy"])
CHOICES = {name: Choice(**entry) for name, entry in _freedoms["choice"].items()}
ANY_VALUES: dict[str, list[str]] = _freedoms["any"]
LIMITS: dict[str, float] = _freedoms["limits"]


def modes_of_options(options: Iterable[str]) -> Modes:
    return frozenset(mode for option in options for mode in _freedoms["options"].get(option, ()))


def modes_of_embedded_device(single_fp_config: int) -> Modes:
    embedded = _freedoms["embedded"]
    lacking = (mode for bit, mode in embedded["without"].items() if not single_fp_config & int(bit))
    return frozenset([*embedded["modes"], *lacking])
