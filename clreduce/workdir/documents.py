"""Reads and writes versioned JSON files. Those that we read may come from a stranger."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from clreduce.errors import InputError
from clreduce.workdir.migrations import STEPS
from clreduce.workdir.schema import Stored

T = TypeVar("T")


def fields_of(value: object, layout: type[Stored]) -> dict[str, Any]:
    """Those of the value's attributes that the layout names, as JSON's types."""
    stored = msgspec.convert(value, layout, from_attributes=True)
    return dict(msgspec.to_builtins(stored))


def encode_document(value: object, layout: type[Stored]) -> bytes:
    # Unlike msgspec's, this encoder can keep the bytes of a path that are not UTF-8.
    text = json.dumps({"version": len(STEPS[layout]) + 1, **fields_of(value, layout)})
    return f"{text}\n".encode()


def read_document(path: Path, layout: type[Stored], kind: type[T], advice: str) -> T:
    """`advice` says what to do about a damaged file."""
    try:
        document = dict(json.loads(path.read_bytes()))
        version = msgspec.convert(document.pop("version"), int)
        if version > len(STEPS[layout]) + 1:
            raise InputError(f"{path} was made by a newer clreduce (format {version}). Upgrade.")
        for step in STEPS[layout][max(version, 1) - 1 :]:
            document = step(document)
        return msgspec.convert(msgspec.convert(document, layout), kind, from_attributes=True)
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as problem:
        raise InputError(f"{path} is damaged ({problem!r:.200}). {advice}") from None
