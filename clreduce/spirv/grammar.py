"""The layouts and requirements of SPIR-V's instructions, from `grammars/spirv.toml`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from clreduce.tables import table

NEVER = 0xFFFFFF
"""The version since which the core has what only an extension gives."""


@dataclass(frozen=True)
class Item:
    """An instruction, or a value of an enumeration. The table explains each field."""

    name: str
    code: int
    group: str
    operands: tuple[str, ...]
    needs: tuple[str, ...]
    extensions: tuple[str, ...]
    since: int
    """As in a module's header."""


@dataclass(frozen=True)
class Items:
    by_code: Mapping[int, Item]
    by_name: Mapping[str, Item]


@dataclass(frozen=True)
class Grammar:
    instructions: Items
    enumerations: Mapping[str, Items]
    masks: Mapping[str, Items]
    sets: Mapping[str, Items]


def version_word(version: str) -> int:
    major, minor = version.split(".")
    return int(major) << 16 | int(minor) << 8


def version_name(word: int) -> str:
    return f"{word >> 16 & 255}.{word >> 8 & 255}"


def _items(entries: Mapping[str, Any]) -> Items:
    items = [
        Item(
            name,
            entry["code"],
            entry.get("group", ""),
            tuple(entry.get("operands", "").split()),
            tuple(entry.get("needs", "").split()),
            tuple(entry.get("extensions", "").split()),
            NEVER if (since := entry.get("since", "1.0")) == "none" else version_word(since),
        )
        for name, entry in entries.items()
    ]
    return Items({item.code: item for item in items}, {item.name: item for item in items})


@cache
def grammar() -> Grammar:
    entries = table("spirv")

    def section(name: str) -> dict[str, Items]:
        return {kind: _items(values) for kind, values in entries[name].items()}

    return Grammar(
        _items(entries["instructions"]), section("enumerations"), section("masks"), section("sets")
    )


def code_of(kind: str, name: str) -> int:
    """`code_of("StorageClass", "Function")` is 7."""
    return (grammar().enumerations.get(kind) or grammar().masks[kind]).by_name[name].code


def name_of(kind: str, code: int) -> str:
    """Empty for a value that the table lacks."""
    item = grammar().enumerations[kind].by_code.get(code)
    return item.name if item else ""


def group_of(op: str) -> str:
    item = grammar().instructions.by_name.get(op)
    return item.group if item else ""
