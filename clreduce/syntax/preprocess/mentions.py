"""Finds each place where a program may name a file, whichever branches a compiler takes.

It does not rely on our lexer: compilers disagree on where a comment or a string ends, and a
stranger could use that to hide a directive. So it also finds directives in block comments.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from clreduce.syntax.lexer import token_texts

_TRIGRAPHS = dict(zip("=/'()!<>-", "#\\^[]|{}~", strict=True))
_SPLICE = re.compile(r"\\[^\S\n]*\n")
_COMMENT = r"/\*(?s:.*?)\*/"
# Clang takes some characters outside ASCII for white space, also when spelt as `\u00a0`.
_BLANK = r"(?:[^!-~\n]|\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8})"
_GAP = rf"(?:{_BLANK}|{_COMMENT})*+"
_REST = rf"""(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|//.*|{_COMMENT}|.)*+"""
_DIRECTIVE = re.compile(
    rf"(?:^|(?<=\*/)){_BLANK}*+(?=(?P<hash>#|%:){_GAP}(?P<keyword>[A-Za-z_]*+){_GAP}"
    rf"(?P<operand>{_REST}))",
    re.MULTILINE,
)
_HAS = re.compile(rf"(?P<keyword>__has_(?:include|embed)\w*+){_GAP}\({_GAP}(?=(?P<operand>.*))")
_HEADER = re.compile(r'"((?:\\.|[^"\\\n])*)"|"([^"\n]*)"|<([^>\n]*)>')
_LINE_FILE = re.compile(rf"[0-9]++{_GAP}" + r'"((?:\\.|[^"\\\n])*)"')
_INCLUDES = ("include", "include_next", "import", "embed", "__include_macros")
_PART_OF_A_PATH = re.compile(r'[/\\:]|[^ -~]|^R$|^"?~')


class Mention(NamedTuple):
    kind: str
    """`include`, `line` or `has`. Each stands for all that is like it."""
    start: int
    operand: str
    operand_start: int
    name: tuple[int, int] | None
    """The span of the file's name, without its quotes. None where macros may give the name."""


def spellings(text: str) -> set[str]:
    """The text without line splices, as compilers with and without trigraphs read it."""
    replaced = re.sub(r"\?\?([=/'()!<>-])", lambda match: _TRIGRAPHS[match[1]], text)
    return {_SPLICE.sub("", text), _SPLICE.sub("", replaced)}


def mentions(text: str) -> Iterator[Mention]:
    for match in (*_DIRECTIVE.finditer(text), *_HAS.finditer(text)):
        keyword, operand, at = match["keyword"], match["operand"], match.start("operand")
        if match.re is _HAS:
            kind, name = "has", _HEADER.match(text, at)
        elif keyword in _INCLUDES:
            kind, name = "include", _HEADER.match(text, at)
        elif keyword == "line" or (not keyword and operand[:1].isdigit()):
            kind, name = "line", _LINE_FILE.match(text, at)
        else:
            continue
        span = name.span(name.lastindex or 0) if name else None
        yield Mention(kind, match.start(1), operand, at, span)


def leaves_its_folder(name: str) -> bool:
    """Whether the path could lead out of whichever folder it is looked for in."""
    return bool(re.search(r"^\s*[/~]|\.\.[/\\]|^\\|:|\\[0-7xuUNo]", name))


class Definitions:
    """Every body that each macro has anywhere, in the texts or from `-D`."""

    def __init__(self, texts: Iterable[str], options: str) -> None:
        self._bodies: defaultdict[str, set[str]] = defaultdict(set)
        lines = [
            match["operand"]
            for text in texts
            for spelling in spellings(text)
            for match in _DIRECTIVE.finditer(spelling)
            if match["keyword"] == "define"
        ]
        for spelling in spellings(options):
            # Drivers disagree on quotes, so a value is taken to reach up to the next `-D`.
            defined = re.split(r"""(?:^|\s)["']?-D""", spelling)[1:]
            lines += [re.sub(r"""\\?["']|(?<=/)(?=[/*])""", " ", line) for line in defined]
        for line in lines:
            name, *body = token_texts(line) or [""]
            self._bodies[name].update(body)

    def tokens_from(self, operand: str) -> set[str]:
        """All tokens that the operand's macros could bring in."""
        found: set[str] = set()
        waiting = token_texts(operand)
        while waiting:
            if (token := waiting.pop()) in found:
                continue
            found.add(token)
            is_pasting = token in ("##", "%:%:")
            waiting += self._bodies if is_pasting else self._bodies.get(token, ())
        return found

    def may_make_a_path(self, operand: str) -> bool:
        """Whether the operand could expand to more than a plain file name."""
        return any(map(_PART_OF_A_PATH.search, self.tokens_from(operand)))
