"""Makes a unified diff of the user's own bytes from new texts of a case's sources."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher, diff_bytes, unified_diff
from itertools import pairwise
from os import fsencode
from pathlib import Path

from clreduce.case.model import Case
from clreduce.case.units import options_of
from clreduce.report.literals import remark
from clreduce.syntax.lexer import comments
from clreduce.syntax.preprocess.preprocessor import preprocess
from clreduce.syntax.source import Source
from clreduce.text import encoded
from clreduce.workarounds.edits import with_texts
from clreduce.workarounds.files import Project, names_in_patch

Texts = Mapping[Source, str]
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_MARKS = re.compile(rb"(?:\xef\xbb\xbf)*")


@dataclass(frozen=True)
class Patch:
    raw: bytes
    names: tuple[str, ...]
    folder: Path | None
    """Where `patch -p1` applies it, if that is known."""
    changed_lines: int
    """Added and removed ones."""


def patch_of(project: Project, texts: Texts) -> Patch:
    names, folder = names_in_patch(project, list(texts))
    lines: list[bytes] = []
    changed = 0
    for name, (source, text) in zip(names, texts.items(), strict=True):
        old = project.files[source].raw
        # `patch` knows only LF as the end of a line.
        a, b = (re.findall(rb".*\n|.+", raw) for raw in (old, _carried(old, source.text, text)))
        hunks = list(diff_bytes(unified_diff, a, b))[2:]
        lines += [b"--- %s\n" % _quoted(f"a/{name}"), b"+++ %s\n" % _quoted(f"b/{name}")]
        lines += (
            h if h.endswith(b"\n") else h + b"\n\\ No newline at end of file\n" for h in hunks
        )
        changed += sum(line[:1] in b"+-" for line in hunks)
    return Patch(b"".join(lines), tuple(names), folder, changed)


def _quoted(name: str) -> bytes:
    raw = fsencode(name)
    if re.search(rb'[\0-\x1f"\\]| $', raw):
        return b'"%s"' % re.sub(rb'[\0-\x1f"\\]', lambda odd: b"\\%03o" % odd[0][0], raw)
    return raw + b"\t" if b" " in raw else raw


def _carried(raw: bytes, old: str, new: str) -> bytes:
    """The file, changed in the lines where the texts differ. All others keep their bytes."""
    marks = _MARKS.match(raw)
    assert marks
    lines = _LINE.findall(raw, marks.end())
    ends = [line[len(line.rstrip(b"\r\n")) :] for line in lines]
    result, wanted = [marks[0]], _lines(new)
    for tag, a, b, c, d in SequenceMatcher(None, _lines(old), wanted).get_opcodes():
        end = next(filter(None, (*ends[a : a + 1], *ends[:1])), b"\n")
        changed = (encoded(line).replace(b"\n", end) for line in wanted[c:d])
        result += lines[a:b] if tag == "equal" else changed
    return b"".join(result)


def _lines(text: str) -> list[str]:
    return re.findall(r".*\n|.+", text)


def _logical_lines(text: str) -> list[str]:
    """A line of our own may stand only between these: not in a comment, nor in a directive."""
    inner = {at for start, end in comments(text) for at in _breaks(text, start, end)}
    inner |= {match.end() for match in re.finditer(r"\\[ \t]*\n", text)}
    cuts = [0, *(at for at in _breaks(text, 0, len(text)) if at not in inner), len(text)]
    return [text[start:end] for start, end in pairwise(cuts) if start < end]


def _breaks(text: str, start: int, end: int) -> Iterator[int]:
    return (start + match.end() for match in re.finditer("\n", text[start:end]))


def _stretches(old: str, new: str) -> Iterator[tuple[str, str]]:
    before, after = _logical_lines(old), _logical_lines(new)
    for _, a, b, c, d in SequenceMatcher(None, before, after).get_opcodes():
        yield "".join(before[a:b]), "".join(after[c:d])


def commented(texts: Texts, words: str) -> dict[Source, str]:
    """With a comment of one line before the first change of each file."""
    result = {}
    for source, text in texts.items():
        stretches = list(_stretches(source.text, text))
        at = next((index for index, (old, new) in enumerate(stretches) if old != new), 0)
        head, rest = ("".join(new for _, new in part) for part in (stretches[:at], stretches[at:]))
        indent = rest[: len(rest) - len(rest.lstrip(" \t"))]
        result[source] = f"{head}{indent}/* {remark(words)} */\n{rest}"
    return result


def guarded(case: Case, texts: Texts, macro: str) -> dict[Source, str] | None:
    """The form that is the new code where the macro is defined, and the old code elsewhere.

    None unless the preprocessor bears that out.
    """
    result = {
        source: "".join(_guard(macro, *pair) for pair in _stretches(source.text, text))
        for source, text in texts.items()
    }
    both = with_texts(case, result)
    is_old = _tokens(both, "") == _tokens(case, "")
    is_new = _tokens(both, f"-D{macro}") == _tokens(with_texts(case, texts), "")
    return result if is_old and is_new else None


def _guard(macro: str, old: str, new: str) -> str:
    if old == new:
        return old
    old, new = (text if text.endswith("\n") or not text else f"{text}\n" for text in (old, new))
    if not new:
        return f"#ifndef {macro}\n{old}#endif\n"
    return f"#ifdef {macro}\n{new}#else\n{old}#endif\n" if old else f"#ifdef {macro}\n{new}#endif\n"


def _tokens(case: Case, option: str) -> list[list[str]]:
    macros = None if case.driver_macros is None else dict(case.driver_macros)
    streams = []
    for program in case.programs:
        files = [Source(f.name, re.sub(r"\b__LINE__\b", "0", f.text)) for f in program.files]
        streams.append(
            preprocess(files, f"{options_of(case, program.name)} {option}", macros).texts
        )
    return streams
