"""Reads dataclasses from the JSON files that earlier runs, or strangers, have written.

These files are a released format, so a class that is stored may gain a field only with a default.
A field that it has lost is passed over. tests/reduction/version1/ guards this.
"""

import dataclasses
import json
import types
import typing
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

from clreduce.errors import InputError
from clreduce.report.files import write_atomically

VERSION = 1
T = TypeVar("T")


def write_document(path: Path, fields: Mapping[str, Any], indent: int | None = None) -> None:
    text = json.dumps({"version": VERSION, **fields}, indent=indent)
    write_atomically(path, f"{text}\n".encode())


def read_document(path: Path, kind: type[T], advice: str) -> T:
    """`advice` says what to do about a damaged file."""
    try:
        document = json.loads(path.read_bytes())
        if (version := document["version"]) > VERSION:
            raise InputError(f"{path} was made by a newer clreduce (format {version}). Upgrade.")
        return typing.cast(T, _built(kind, document))
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as problem:
        raise InputError(f"{path} is damaged ({problem!r:.200}). {advice}") from None


def _built(kind: Any, value: Any) -> Any:
    """The value of that annotated type, from its JSON."""
    arguments, origin = typing.get_args(kind), typing.get_origin(kind)
    if origin in (types.UnionType, typing.Union):
        return None if value is None and type(None) in arguments else _built(arguments[0], value)
    if origin is Literal and value in arguments:
        return value
    if origin in (tuple, Sequence) and isinstance(value, list):
        kinds = arguments[:1] * len(value) if arguments[1:] in ((), (...,)) else arguments
        return tuple(_built(*pair) for pair in zip(kinds, value, strict=True))
    if origin in (dict, Mapping) and isinstance(value, dict):
        return {name: _built(arguments[1], item) for name, item in value.items()}
    if dataclasses.is_dataclass(kind) and isinstance(kind, type) and isinstance(value, dict):
        hints = typing.get_type_hints(kind)
        return kind(**{name: _built(hints[name], value[name]) for name in hints.keys() & value})
    is_number = type(value) is int or (kind is float and type(value) is float)
    if (is_number and abs(value) < 2**64) if kind in (int, float) else type(value) is kind:
        return value
    raise TypeError(f"{value!r:.40} is no {getattr(kind, '__name__', kind)}")
