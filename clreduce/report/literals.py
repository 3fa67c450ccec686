"""Text and numbers as literals of C, Python and Markdown, so that users' text stays text."""

import re
import shlex
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np

from clreduce.report.hosts.arrays import Array

_C_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"}
_PIECE_LENGTH = 160


def _bytes_as_text(text: str) -> str:
    """One character for each byte that the driver gets."""
    return text.encode(errors="surrogateescape").decode("latin-1")


def c_string(text: str) -> str:
    return _c_literal(_bytes_as_text(text))


def c_lines(text: str) -> list[str]:
    """Adjacent literals, one for each line. A long line is cut, as compilers limit a literal."""
    pieces = re.findall(
        rf"[^\n]{{0,{_PIECE_LENGTH}}}\n|[^\n]{{1,{_PIECE_LENGTH}}}", _bytes_as_text(text)
    )
    return [_c_literal(piece) for piece in pieces or [""]]


def _c_literal(characters: str) -> str:
    # Octal escapes end after three digits, where hexadecimal ones would swallow the next letter.
    escaped = re.sub(
        r'[^ -~]|["\\]', lambda m: _C_ESCAPES.get(m[0], f"\\{ord(m[0]):03o}"), characters
    )
    return '"' + re.sub(r"(?<=\?)\?", r"\\?", escaped) + '"'  # `??/` is a trigraph.


def python_string(text: str) -> str:
    literal = ascii(text)
    return literal if '"' in literal else f'"{literal[1:-1]}"'


def python_bytes(text: str) -> str:
    return "b" + python_string(_bytes_as_text(text))


def python_block(text: str) -> str:
    """A bytes literal over several lines, which looks like the text wherever it can."""
    lines = _bytes_as_text(text).split("\n")
    body = "\n".join(line.encode("unicode_escape").decode() for line in lines)
    return 'b"""\\\n' + re.sub(r'"(?=""|"?\Z)', r'\\"', body) + '"""'


def c_numbers(array: Array) -> str:
    return _wrapped(_bits(n) if array.bits_of else _c_number(n) for n in array.numbers)


def python_numbers(array: Array) -> str:
    return _wrapped(_bits(n) if array.bits_of else _python_number(n) for n in array.numbers)


def _bits(number: Any) -> str:
    return f"{number:#0{2 + 2 * number.itemsize}x}"


def _c_number(number: Any) -> str:
    text = str(number)
    if not np.isfinite(number):
        return text.replace("inf", "INFINITY").replace("nan", "NAN")
    if number.dtype == np.float32:
        return text + "f"
    if number.dtype == np.uint64 and int(number) >> 63:
        return text + "u"
    return "CL_LONG_MIN" if text == str(-(1 << 63)) else text


def _python_number(number: Any) -> str:
    return re.sub("inf|nan", r"np.\g<0>", str(number))


def _wrapped(numbers: Iterable[str]) -> str:
    lines = textwrap.wrap(", ".join(numbers), 88, break_on_hyphens=False)
    if len(lines) == 1 and len(lines[0]) < 60:
        return lines[0]
    return "".join(f"\n        {line}" for line in lines) + "\n    "


def shell_word(text: str) -> str:
    return shlex.quote(text)


def remark(text: str) -> str:
    """One line that can end no comment and no docstring."""
    return re.sub(r"[^A-Za-z0-9 _.,:;()\[\]{}<>=+#@|'-]", "_", text)[:200]


def as_utf8(markdown: str) -> bytes:
    """Trackers take only UTF-8, so a Latin-1 byte is shown by its number."""
    return markdown.encode(errors="surrogateescape").decode(errors="backslashreplace").encode()


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return f"{fence}{language}\n{text.strip(chr(10))}\n{fence}"


def code_span(text: object) -> str:
    line = " ".join(str(text).splitlines())
    ticks = "`" * (_longest_backticks(line) + 1)
    padding = " " if len(ticks) > 1 else ""
    return f"{ticks}{padding}{line}{padding}{ticks}"


def prose(text: object) -> str:
    """One line of Markdown that shows as the text itself."""
    return _escaped(" ".join(str(text).split()))


def sentence(text: str) -> str:
    """Like `prose`, but keeps code spans. Put users' text into those with `code_span`."""
    parts = re.split(r"((?<!`)(`+)(?!`).+?(?<!`)\2(?!`))", " ".join(text.splitlines()).strip())
    plain, code = map(_escaped, parts[::3]), [*parts[1::3], ""]
    return "".join(words + span for words, span in zip(plain, code, strict=True))


def _escaped(line: str) -> str:
    return re.sub(r"[\\`*\[\]<>~&]|^[#+=-]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", line)


def table_cell(markdown: str) -> str:
    return " ".join(markdown.splitlines()).replace("|", "\\|")


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
