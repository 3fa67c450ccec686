"""Puts a prelude before a program, and finds the user's lines from a compiler's."""

import re
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate

from clreduce.case.model import Program
from clreduce.syntax.lexer import Directive, directives
from clreduce.syntax.source import Source

_LINE_DIRECTIVE = re.compile(r"(?:#|%:)[\s\\]*(?:line\b|\d|/\*)")


def with_prelude(program: Program, prelude: str) -> Program:
    """The program's own `#line` directives go, as they would hide where its text stands."""
    main, *headers = (Source(f.name, _without_line_directives(f.text)) for f in program.files)
    return replace(program, files=(Source(main.name, prelude + main.text), *headers))


def renumbers_lines(text: str) -> bool:
    return bool(_line_directives(text))


def _line_directives(text: str) -> list[Directive]:
    lines = directives(text) if _LINE_DIRECTIVE.search(text) else []
    return [line for line in lines if line.keyword == "line" or line.keyword.isdigit()]


def _without_line_directives(text: str) -> str:
    parts, position = [], 0
    for start, end, _, _ in _line_directives(text):
        parts += [text[position:start], "\n" * text.count("\n", start, end)]
        position = end
    return "".join(parts) + text[position:]


def header_of(program: Program, path: str) -> Source | None:
    """The header that a compiler calls `path`. Each has a name of its own for the main file."""
    name = re.split(r"[/\\]", path)[-1]
    return next((file for file in program.files[1:] if file.name == name), None)


def origin(file: Source, line: int, column: int) -> tuple[str, int]:
    """The user's file and line for a place in the file as it is now."""
    starts = _line_starts(file.text)
    line = min(max(line, 1), len(starts) - 1)
    return file.origin(min(starts[line - 1] + max(column, 1), starts[line]) - 1)


@lru_cache(maxsize=4)
def _line_starts(text: str) -> list[int]:
    return [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
