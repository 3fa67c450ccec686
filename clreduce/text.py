"""Reads the text that users write, however their editor saved it."""

from pathlib import Path

from clreduce.errors import InputError


def decoded(raw: bytes) -> str:
    """The text without a byte order mark, and with LF at the end of its lines.

    Bytes that are not UTF-8, as in a Latin-1 comment, are kept for `encoded` to give back.
    """
    # Some tools add a byte order mark to a file that has one.
    text = raw.decode(errors="surrogateescape").lstrip("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def read_text(path: Path, most_bytes: int = -1) -> str:
    """The file as `decoded` gives it, or only its first `most_bytes`."""
    try:
        with path.open("rb") as file:
            raw = file.read(most_bytes)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if b"\0" in raw:
        raise InputError(f"{path} is binary or UTF-16, not plain text. Save it as UTF-8.")
    return decoded(raw)


def printable(text: str) -> str:
    """Without the characters by which a stranger's text could steer a terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else "?" for c in text)
