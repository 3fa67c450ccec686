"""Passes over macros, conditionals and headers."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from clreduce.case.edit import Change, Edit, Remove
from clreduce.passes.support.code import Code
from clreduce.syntax.lexer import directives, token_texts
from clreduce.syntax.source import Excerpt


def _files_path(code: Code) -> tuple[str | int, ...]:
    return "programs", [p.name for p in code.case.programs].index(code.program), "files"


def expand_everything(code: Code) -> Iterator[Edit]:
    """Preprocesses the whole program into one file, so that other passes see into macros."""
    yield Edit.of(Change(_files_path(code), (code.unit.view.expanded(),)))


def expand_macros(code: Code) -> Iterator[Edit]:
    """Expands each use of one macro."""
    cuts = defaultdict(list)
    for use in code.unit.view.expansions:
        if not code.is_kept(use.excerpt):
            cuts[use.macro].append(code.cut(use.excerpt, *code.spelt(range(use.first, use.end))))
    for uses in cuts.values():
        yield Edit.of(*uses)


def resolve_conditionals(code: Code) -> Iterator[Edit]:
    """Keeps only the branch of an `#if` that is taken."""
    for excerpts in code.unit.view.conditionals:
        if excerpts and not any(map(code.is_kept, excerpts)):
            yield Edit.of(*map(code.cut, excerpts))


def inline_headers(code: Code) -> Iterator[Edit]:
    """Puts a header's text in place of the line that includes it, or drops a header unused."""
    files = code.unit.files
    included = [header for _, header in code.unit.view.includes]
    for position, file in enumerate(files[1:], 1):
        gone = Change((*_files_path(code), position), Remove)
        lines = [line for line, header in code.unit.view.includes if header is file]
        text = Excerpt(file, 0, len(file.text))
        if file not in included:
            yield Edit.of(gone)
        elif not any(map(code.is_kept, lines)):
            cuts = [code.cut(lines[0], text, "\n"), *map(code.cut, lines[1:])]
            # It copies one file into another, so it shares no batch with others of its kind.
            yield Edit((gone, *cuts), Change(_files_path(code), None))


def remove_directives(code: Code) -> Iterator[Edit]:
    """Removes an `#include` or another directive, and a `#define` that is not used."""
    used = Counter(word for file in code.unit.files for word in token_texts(file.text))
    for file in code.unit.files:
        for line in directives(file.text):
            excerpt = Excerpt(file, line.start, line.end)
            words = token_texts(excerpt.text)
            needed = line.keyword == "define" and len(words) > 2 and used[words[2]] > 1
            if not (
                needed or line.keyword.startswith(("if", "el", "endif")) or code.is_kept(excerpt)
            ):
                yield Edit.of(code.cut(excerpt))
