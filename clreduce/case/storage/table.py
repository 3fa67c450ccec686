"""A table of `case.toml`, whose keys and values are checked as they are read."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from clreduce.case.arguments.specs import parse_sizes
from clreduce.errors import InputError


def suggestion(word: str, choices: Collection[str]) -> str:
    close = get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from {', '.join(choices)}."


@dataclass(frozen=True)
class Table:
    entries: Mapping[str, Any]
    place: str = ""
    """For messages, as in ` in step 2`."""

    def __contains__(self, key: str) -> bool:
        return key in self.entries

    def allow(self, keys: Collection[str]) -> None:
        for key in self.entries:
            if key not in keys:
                raise InputError(f"Unknown key '{key}'{self.place}. {suggestion(key, keys)}")

    def text(self, key: str, default: str | None = None) -> str:
        return str(self._get(key, default, (str,), "text in quotes"))

    def integer(self, key: str, default: int | None = None) -> int:
        return int(self._get(key, default, (int,), "a whole number"))

    def flag(self, key: str) -> bool:
        return bool(self._get(key, None, (bool,), "true or false"))

    def number(self, key: str, default: float) -> float:
        return float(self._get(key, default, (int, float), "a number"))

    def texts(self, key: str) -> tuple[str, ...]:
        return self._list(key, str, 'a list of texts in quotes, as in ["a", "b"]')

    def integers(self, key: str) -> tuple[int, ...]:
        return self._list(key, int, "a list of whole numbers, as in [0, 1]")

    def sizes(self, key: str) -> tuple[int, ...]:
        """Also takes the command line's spelling, in quotes."""
        spelt = self.entries.get(key)
        return parse_sizes(spelt) if isinstance(spelt, str) else self.integers(key)

    def tables(self, key: str) -> list["Table"]:
        listed = self._list(key, dict, f"tables, each headed [[{key}]]")
        return [Table(table, f" in [[{key}]] number {n}") for n, table in enumerate(listed, 1)]

    def table(self, key: str) -> "Table":
        return Table(self._get(key, None, (dict,), f"a table headed [{key}]"), f" in [{key}]")

    def require(self, key: str) -> None:
        if key not in self.entries:
            raise InputError(f"The key '{key}' is missing{self.place}.")

    def _get(self, key: str, default: Any, types: tuple[type, ...], wanted: str) -> Any:
        if default is None:
            self.require(key)
        value = self.entries.get(key, default)
        if type(value) not in types or (type(value) is int and value.bit_length() > 64):
            raise InputError(f"'{key}'{self.place} must be {wanted}.")
        return value

    def _list(self, key: str, item_type: type, wanted: str) -> tuple[Any, ...]:
        """A list of one may be written without brackets."""
        value = self.entries.get(key, [])
        items = value if isinstance(value, list) else [value]
        return tuple(
            Table({key: item}, self.place)._get(key, None, (item_type,), wanted) for item in items
        )
