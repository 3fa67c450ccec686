"""Runs a program's directives and expands its macros, which gives a `View`."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from clreduce.syntax import limits
from clreduce.syntax.language import CONSTANT_TYPES, STANDARD_MACROS, default_macros, is_builtin
from clreduce.syntax.lexer import lex, without_continuations
from clreduce.syntax.options import option_macros
from clreduce.syntax.preprocess.answers import (
    CLOCK_MACROS,
    QUERIES,
    answers_under,
    key_of,
    macros_in,
)
from clreduce.syntax.preprocess.branches import HEADER_QUERIES, Branches
from clreduce.syntax.preprocess.cursor import Cursor
from clreduce.syntax.preprocess.definitions import Macro, joined, read_macro, words_of
from clreduce.syntax.preprocess.macros import Expander
from clreduce.syntax.preprocess.predefined import computed_macros, pragma
from clreduce.syntax.preprocess.scan import BRANCHES, END_KEEP, KEEP, OPENERS, Stop, scanned
from clreduce.syntax.preprocess.view import Expansion, Include, Kept, Reading, View
from clreduce.syntax.source import Excerpt, Source

__all__ = ["Expansion", "Include", "Preprocessor", "Request", "View", "preprocess"]

_HEADER = re.compile(r'"([^"]+)"|<([^>]+)>')
_MACRO_STACK = re.compile(r'#pragma (push|pop)_macro ?\( ?"(\w+)" ?\)')


class Request(NamedTuple):
    """An `#include` that asks for a header."""

    directive: Excerpt
    """Empty for a `__has_include`."""
    name: str
    quoted: bool
    certain: bool
    """It is reached whichever macros the driver defines."""


def preprocess(
    files: Sequence[Source], options: str = "", predefined: Mapping[str, str] | None = None
) -> View:
    """The view of the first file, which may include the others by their names.

    `predefined` holds the driver's answers (see `answers`). By default a typical one is assumed.
    """
    by_name = {file.name: file for file in files}
    return Preprocessor(files[0], lambda asked: by_name.get(asked.name), options, predefined).run()


class Preprocessor:
    def __init__(
        self,
        main: Source,
        find: Callable[[Request], Source | None],
        options: str = "",
        predefined: Mapping[str, str] | None = None,
    ) -> None:
        self._find = find
        self._view = View(main.name)
        self._expander = Expander(self._view.problems, lambda: self._cursor.where())
        self._macros = self._expander.macros
        given = default_macros(options) if predefined is None else predefined
        self._answers = answers_under(given, options)
        self._branches = Branches(self._expander, self._has_header)
        self._pushed: dict[str, list[Macro | None]] = {}
        self._once: set[str] = set()
        self._keeping: dict[Cursor, tuple[Stop, int, dict[str, Macro]]] = {}
        self._tokens_read = 0
        self._cursor = self._open(main, 0)
        self._predefine(self._answers, options)

    def run(self) -> View:
        view, branches = self._view, self._branches
        with limits.deep_recursion():
            self._read()
        view.conditionals = branches.cuts
        reserved = {text for text in set(view.texts) if text.startswith("__")} - self._macros.keys()
        tested = branches.tested | (self._expander.used & branches.from_driver)
        tested |= {name for name in reserved if not is_builtin(name)}
        view.tested_macros |= tested - CLOCK_MACROS - {"__VA_ARGS__", "__VA_OPT__", "__func__"}
        return view

    def header(self, operand: str) -> tuple[str, bool] | None:
        """The name that an `#include` with this operand asks for, and whether it is in quotes."""
        with limits.deep_recursion():
            match = _HEADER.match(without_continuations(operand)) or _HEADER.match(
                joined(self._expander.expand_all(words_of(lex(operand))))
            )
        return (match[1] or match[2], bool(match[1])) if match else None

    def _predefine(self, answers: Mapping[str, str], options: str) -> None:
        driver, branches = macros_in(answers), self._branches
        # Drivers define built-ins as macros in ways that only they can read: `min` as `_cl_min`.
        branches.built_in = {name: driver[name] for name in driver if is_builtin(name)}
        usual = (*CONSTANT_TYPES, *CLOCK_MACROS, *HEADER_QUERIES)
        branches.unexpanded = {name for name in usual if answers.get(key_of(name)) != "0"}
        branches.unexpanded |= branches.built_in.keys()
        computed = computed_macros(self._view, self._expander, lambda: self._cursor, answers)
        given = _read_macros(option_macros(options))
        own = _read_macros(STANDARD_MACROS) | computed | given
        theirs = _read_macros({n: driver[n] for n in driver.keys() - branches.unexpanded})
        branches.from_driver = (theirs.keys() - own.keys()) | (QUERIES.keys() - given.keys())
        self._macros |= theirs | own

    def _open(self, source: Source, depth: int) -> Cursor:
        reading = Reading(self._tokens_read, source, scanned(source))
        self._tokens_read += len(reading.scan.texts) + limits.TOKENS_PER_INCLUDE
        self._view.readings.append(reading)
        return Cursor(reading, self._obey, depth)

    def _read(self) -> None:
        view, macros, cursor = self._view, self._macros, self._cursor
        base, texts = cursor.reading.base, cursor.reading.scan.texts
        while True:
            first = index = cursor.index
            end = cursor.run_end
            while index < end and texts[index] not in macros:
                index += 1
            view.texts += texts[first:index]
            view.places += range(base + first, base + index)
            cursor.index = index
            if len(view.texts) > limits.TOKENS:
                raise limits.exceeded(cursor.where(), "the program has", limits.TOKENS, "tokens")
            if index < end:
                self._expand(cursor)
            elif stop := cursor.pass_stop():
                self._obey(stop)
            else:
                break
        self._branches.end_file(cursor)

    def _expand(self, cursor: Cursor) -> None:
        view, start = self._view, cursor.index
        name = cursor.word()
        words = self._expander.expand_use(name, cursor)
        first, place = len(view.texts), cursor.reading.base + start
        view.texts += [word.text for word in words]
        view.places += [place] * len(words)
        if not words or words[0] is not name:
            view.place_ends[place] = cursor.reading.base + cursor.index
            view.written |= {at: w.written for at, w in enumerate(words, first) if w.written}
            excerpt = cursor.reading.excerpt(start, cursor.index)
            view.expansions.append(Expansion(name.text, excerpt, first, len(view.texts)))

    def _obey(self, stop: Stop) -> None:
        cursor, keyword = self._cursor, stop.keyword
        if keyword in (*OPENERS, *BRANCHES, "endif"):
            self._branches.follow(cursor, stop)
        elif keyword in ("define", "undef"):
            self._define(cursor, stop)
        elif keyword == "include":
            self._include(cursor, stop)
        elif keyword == "pragma":
            self._add_pragma(cursor, stop)
        elif keyword == KEEP:
            self._keeping[cursor] = stop, len(self._view.texts), dict(self._macros)
        elif keyword == END_KEEP:
            self._add_kept(cursor, stop)
        elif keyword == "line" or keyword.isdigit():
            self._renumber(cursor, stop)
        elif keyword not in ("", "warning", "ident"):
            self._expander.complain(f"#{keyword} {cursor.operand(stop)}".strip())

    def _define(self, cursor: Cursor, stop: Stop) -> None:
        macro = read_macro(cursor.operand(stop), cursor.reading.excerpt(stop.first, stop.end).text)
        if macro is None:
            self._expander.complain(f"malformed #{stop.keyword}")
            return
        self._branches.from_driver.discard(macro.name)
        if not self._branches.certain:
            self._branches.uncertain.add(macro.name)
        if stop.keyword == "define":
            self._macros[macro.name] = macro
        else:
            self._macros.pop(macro.name, None)
            self._branches.unexpanded.discard(macro.name)

    def _has_header(self, query: str, operand: str) -> bool:
        header, nowhere = self.header(operand), Excerpt(self._cursor.reading.source, 0, 0)
        if header is None or self._find(Request(nowhere, *header, certain=False)):
            return header is not None
        # The driver has headers of its own.
        name, quoted = header
        question = f'{query}("{name}")' if quoted else f"{query}(<{name}>)"
        self._view.tested_macros.add(question)
        return self._answers.get(question) == "1"

    def _include(self, cursor: Cursor, stop: Stop) -> None:
        if cursor.depth >= limits.INCLUDE_DEPTH:
            raise limits.exceeded(cursor.where(), "includes nest", limits.INCLUDE_DEPTH, "deep")
        if self._tokens_read > limits.TOKENS_READ:
            raise limits.exceeded(cursor.where(), "includes read", limits.TOKENS_READ, "tokens")
        operand, directive = cursor.operand(stop), cursor.reading.excerpt(stop.first, stop.end)
        certain = self._branches.certain and operand not in self._branches.uncertain
        header = self.header(operand)
        source = self._find(Request(directive, *header, certain)) if header else None
        if source is None:
            self._expander.complain(f"cannot include {operand}")
            return
        self._view.includes.append(Include(directive, source))
        if source.name not in self._once:
            self._cursor = self._open(source, cursor.depth + 1)
            self._read()
            self._cursor = cursor

    def _add_pragma(self, cursor: Cursor, stop: Stop) -> None:
        text, base = pragma(cursor.operand(stop), self._expander), cursor.reading.base
        if text == "#pragma once":
            self._once.add(cursor.reading.source.name)
        elif match := _MACRO_STACK.fullmatch(text):
            self._push_or_pop(*match.groups())
        else:
            self._view.texts.append(text)
            self._view.places.append(base + stop.first)
            self._view.place_ends[base + stop.first] = base + stop.end

    def _push_or_pop(self, action: str, name: str) -> None:
        stack = self._pushed.setdefault(name, [])
        if action == "push":
            stack.append(self._macros.get(name))
        elif stack:
            self._macros.pop(name, None)
            if macro := stack.pop():
                self._macros[name] = macro

    def _renumber(self, cursor: Cursor, stop: Stop) -> None:
        """`#line 7 "file"`, or `# 7 "file"` as preprocessors write it."""
        tokens = cursor.reading.scan.tokens[stop.first + 1 + (stop.keyword == "line") : stop.end]
        texts = (word.text for word in self._expander.expand_all(words_of(tokens)))
        number, name = next(texts, ""), next(texts, "")
        if re.fullmatch("[0-9]{1,10}", number) and name[:1] in ("", '"'):
            cursor.renumber(stop, int(number), name)
        else:
            self._expander.complain("malformed #line")

    def _add_kept(self, cursor: Cursor, stop: Stop) -> None:
        if cursor not in self._keeping:
            return  # The region began in a branch that was skipped.
        start, first, macros = self._keeping.pop(cursor)
        names = cursor.reading.scan.texts[start.first : stop.first]
        excerpt = Excerpt(cursor.reading.source, start.offset, stop.offset)
        end = len(self._view.texts)
        self._view.kept.append(Kept(excerpt, first, end, _definitions(names, macros)))


_read_predefined = lru_cache(maxsize=1024)(read_macro)


def _read_macros(bodies: Mapping[str, str]) -> dict[str, Macro]:
    macros = (_read_predefined(f"{head} {body}") for head, body in bodies.items())
    return {macro.name: macro for macro in macros if macro}


def _definitions(names: list[str], macros: dict[str, Macro]) -> dict[str, str]:
    """The `#define` lines that text with these names in it depends on."""
    needed: set[str] = set()
    while names:
        macro = macros.get(names.pop())
        if macro and macro.name not in needed:
            needed.add(macro.name)
            names += [word.text for word in macro.body]
    return {n: macro.definition for n, macro in macros.items() if n in needed and macro.definition}
