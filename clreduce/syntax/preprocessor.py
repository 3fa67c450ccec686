"""Runs a program's directives and expands its macros, which gives a `View`."""

import itertools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from clreduce.syntax import limits
from clreduce.syntax.conditions import holds
from clreduce.syntax.language import CONSTANT_TYPES, STANDARD_MACROS, default_macros, is_builtin
from clreduce.syntax.lexer import kind_of, lex
from clreduce.syntax.macros import Expander, Macro, Word, Written, joined, read_macro, words_of
from clreduce.syntax.options import option_macros
from clreduce.syntax.scan import BRANCHES, END_KEEP, KEEP, OPENERS, Stop, scanned
from clreduce.syntax.source import Excerpt, Source
from clreduce.syntax.view import Expansion, Include, Kept, Reading, View

__all__ = ["Expansion", "Include", "Preprocessor", "Request", "View", "preprocess"]

_HEADER = re.compile(r'"([^"]+)"|<([^>]+)>')
_NO_DRIVER_MACRO = re.compile(r"__(has_\w+|FILE__|LINE__|COUNTER__|VA_ARGS__)")


class Request(NamedTuple):
    """An `#include` that asks for a header."""

    directive: Excerpt
    name: str
    quoted: bool
    certain: bool
    """It is reached whichever macros the driver defines."""


def preprocess(
    files: Sequence[Source], options: str = "", predefined: Mapping[str, str] | None = None
) -> View:
    """The view of the first file, which may include the others by their names.

    `predefined` holds the driver's macros. Without it, those of a typical driver are assumed.
    """
    by_name = {file.name: file for file in files}
    return Preprocessor(lambda request: by_name.get(request.name), options, predefined).run(
        files[0]
    )


@dataclass
class _Group:
    """An `#if` whose `#endif` is yet to come."""

    stops: list[Stop] = field(default_factory=list)
    taken: int | None = None
    certain: bool = True


class _File:
    """A position in one reading of a file. It runs the directives that it passes."""

    def __init__(self, reading: Reading, obey: Callable[[Stop], None]) -> None:
        self.reading, self._obey = reading, obey
        self.index = self.next_stop = 0
        self.groups: list[_Group] = []
        self.kept: tuple[Stop, int, dict[str, Macro]] | None = None

    @property
    def run_end(self) -> int:
        """The index of the first token that is no longer ordinary text."""
        scan = self.reading.scan
        at_stop = self.next_stop < len(scan.stops)
        return scan.stops[self.next_stop].first if at_stop else len(scan.texts)

    def pass_stop(self) -> Stop | None:
        stops = self.reading.scan.stops
        if self.next_stop == len(stops):
            self.index = len(self.reading.scan.texts)
            return None
        stop = stops[self.next_stop]
        self.next_stop += 1
        self.index = max(self.index, stop.end)
        return stop

    def opens_call(self) -> bool:
        return self.index < self.run_end and self.reading.scan.texts[self.index] == "("

    def take(self) -> Word | None:
        while self.index >= self.run_end:
            if (stop := self.pass_stop()) is None:
                return None
            self._obey(stop)
        return self.word()

    def word(self) -> Word:
        base, _, scan = self.reading
        index = self.index
        self.index += 1
        spaced = scan.tokens[index].start > scan.tokens[index - 1].end
        return Word(scan.texts[index], spaced, Written(base + index, base + index + 1))

    def operand(self, stop: Stop) -> str:
        """A directive's text after its keyword."""
        return (
            self.reading.excerpt(stop.first + 2, stop.end).text if stop.end > stop.first + 2 else ""
        )


class Preprocessor:
    def __init__(
        self,
        find: Callable[[Request], Source | None],
        options: str = "",
        predefined: Mapping[str, str] | None = None,
    ) -> None:
        self._find = find
        self._expander = Expander(self._complain, self._where)
        self._macros = self._expander.macros
        self._files: list[_File] = []
        self._view = View("")
        self._once: set[str] = set()
        self._outcomes: dict[tuple[str, int], tuple[Excerpt, ...] | None] = {}
        self._tokens_read = 0
        driver = default_macros(options) if predefined is None else predefined
        # Drivers define built-ins as macros in ways that only they can read: `min` as `_cl_min`.
        self._opaque = {name for name in driver if is_builtin(name)} | CONSTANT_TYPES.keys()
        self._define_all((name, body) for name, body in driver.items() if not is_builtin(name))
        self._from_driver = set(self._macros)
        self._uncertain: set[str] = set()
        self._define_all(STANDARD_MACROS.items())
        self._from_driver -= self._define_all(option_macros(options).items())
        self._define_computed()

    def run(self, main: Source) -> View:
        view = self._view
        view.name = main.name
        with limits.room_for_trees():
            self._read(main)
        view.conditionals = [cuts for cuts in self._outcomes.values() if cuts]
        reserved = {text for text in set(view.texts) if text.startswith("__")} - self._macros.keys()
        view.tested_macros |= {name for name in reserved if not is_builtin(name)}
        view.tested_macros |= self._expander.used & self._from_driver
        view.tested_macros -= set(filter(_NO_DRIVER_MACRO.fullmatch, view.tested_macros))
        return view

    def header(self, operand: str) -> tuple[str, bool] | None:
        """The name that an `#include` with this operand asks for, and whether it is in quotes."""
        match = _HEADER.match(operand) or _HEADER.match(joined(self._expanded(operand)))
        return (match[1] or match[2], bool(match[1])) if match else None

    def _define_all(self, definitions: Iterable[tuple[str, str]]) -> set[str]:
        macros = [macro for head, body in definitions if (macro := read_macro(f"{head} {body}"))]
        self._macros |= {macro.name: macro for macro in macros}
        return {macro.name for macro in macros}

    def _define_computed(self) -> None:
        counter = itertools.count()
        computed: dict[str, Callable[[list[Word]], str]] = {
            "__FILE__": lambda _: '"{}"'.format(re.sub(r'["\\\n]', "_", self._position()[0])),
            "__LINE__": lambda _: str(self._line()),
            "__COUNTER__": lambda _: str(next(counter)),
            "_Pragma": lambda words: self._pragma(re.sub(r'\\(["\\])', r"\1", joined(words)[1:-1])),
        }
        for name, compute in computed.items():
            parameters = ("text",) if name == "_Pragma" else None
            self._macros[name] = Macro(name, parameters, compute=compute)

    def _offset(self) -> tuple[Source, int]:
        if not self._files:
            return self._view.readings[0].source, 0
        _, source, scan = self._files[-1].reading
        return source, scan.tokens[max(self._files[-1].index - 1, 0)].start if scan.tokens else 0

    def _position(self) -> tuple[str, int]:
        source, offset = self._offset()
        return source.origin(offset)

    def _line(self) -> int:
        """The line as the driver counts it, which after edits is not the user's line."""
        source, offset = self._offset()
        return source.text.count("\n", 0, offset) + 1

    def _where(self) -> str:
        return "{}:{}".format(*self._position())

    def _complain(self, problem: str) -> None:
        self._view.problems.append(f"{self._where()}: {problem}")

    def _expanded(self, text: str) -> list[Word]:
        return self._expander.expand_all(words_of(lex(text)))

    def _read(self, source: Source) -> None:
        view, macros, scan = self._view, self._macros, scanned(source)
        base, texts = self._tokens_read, scan.texts
        self._tokens_read += len(texts) + limits.TOKENS_PER_INCLUDE
        file = _File(Reading(base, source, scan), self._obey)
        view.readings.append(file.reading)
        self._files.append(file)
        while True:
            first = index = file.index
            end = file.run_end
            while index < end and texts[index] not in macros:
                index += 1
            view.texts += texts[first:index]
            view.places += range(base + first, base + index)
            file.index = index
            if len(view.texts) > limits.TOKENS:
                raise limits.exceeded(self._where(), "the program has", limits.TOKENS, "tokens")
            if index < end:
                self._expand(file)
            elif stop := file.pass_stop():
                self._obey(stop)
            else:
                break
        if file.groups:
            self._complain("an #if has no #endif")
        self._files.pop()

    def _expand(self, file: _File) -> None:
        view, start = self._view, file.index
        name = file.word()
        words = self._expander.expand_use(name, file)
        first, place = len(view.texts), file.reading.base + start
        view.texts += [word.text for word in words]
        view.places += [place] * len(words)
        if not words or words[0] is not name:
            view.place_ends[place] = file.reading.base + file.index
            view.written |= {at: w.written for at, w in enumerate(words, first) if w.written}
            excerpt = file.reading.excerpt(start, file.index)
            view.expansions.append(Expansion(name.text, excerpt, first, len(view.texts)))

    def _obey(self, stop: Stop) -> None:
        file, keyword = self._files[-1], stop.keyword
        if keyword in OPENERS:
            file.groups.append(_Group())
        if keyword in (*OPENERS, *BRANCHES, "endif"):
            self._branch(file, stop)
        elif keyword in ("define", "undef"):
            self._define(file, stop)
        elif keyword == "include":
            self._include(file, stop)
        elif keyword == "pragma":
            self._add_pragma(file, stop)
        elif keyword in (KEEP, END_KEEP):
            self._keep(file, stop)
        elif keyword not in ("", "line", "warning", "ident") and not keyword.isdigit():
            self._complain(f"#{keyword} {file.operand(stop)}".strip())

    def _is_certain(self) -> bool:
        return all(group.certain for file in self._files for group in file.groups)

    def _define(self, file: _File, stop: Stop) -> None:
        macro = read_macro(file.operand(stop), file.reading.excerpt(stop.first, stop.end).text)
        if macro is None:
            self._complain(f"malformed #{stop.keyword}")
            return
        self._from_driver.discard(macro.name)
        if not self._is_certain():
            self._uncertain.add(macro.name)
        if stop.keyword == "define":
            self._macros[macro.name] = macro
        else:
            self._macros.pop(macro.name, None)
            self._opaque.discard(macro.name)

    def _include(self, file: _File, stop: Stop) -> None:
        if len(self._files) > limits.INCLUDE_DEPTH:
            raise limits.exceeded(self._where(), "includes nest", limits.INCLUDE_DEPTH, "deep")
        if self._tokens_read > limits.TOKENS_READ:
            raise limits.exceeded(self._where(), "includes read", limits.TOKENS_READ, "tokens")
        operand, directive = file.operand(stop), file.reading.excerpt(stop.first, stop.end)
        certain = self._is_certain() and operand not in self._uncertain
        header = self.header(operand)
        source = header and self._find(Request(directive, *header, certain))
        if source is None:
            self._complain(f"cannot include {operand}")
            return
        self._view.includes.append(Include(directive, source))
        if source.name not in self._once:
            self._read(source)

    def _pragma(self, text: str) -> str:
        words = words_of(lex(text))
        if words and words[0].text in ("unroll", "clang"):
            words[1:] = self._expander.expand_all(words[1:])
        return f"#pragma {joined(words)}".strip()

    def _add_pragma(self, file: _File, stop: Stop) -> None:
        text, base = self._pragma(file.operand(stop)), file.reading.base
        if text == "#pragma once":
            self._once.add(file.reading.source.name)
            return
        self._view.texts.append(text)
        self._view.places.append(base + stop.first)
        self._view.place_ends[base + stop.first] = base + stop.end

    def _keep(self, file: _File, stop: Stop) -> None:
        if stop.keyword == KEEP:
            file.kept = stop, len(self._view.texts), dict(self._macros)
        elif file.kept:
            start, first, before = file.kept
            names = file.reading.scan.texts[start.first : stop.first]
            excerpt = Excerpt(file.reading.source, start.offset, stop.offset)
            region = Kept(excerpt, first, len(self._view.texts), _definitions(names, before))
            self._view.kept.append(region)
            file.kept = None

    def _branch(self, file: _File, stop: Stop | None) -> None:
        """Goes on to the branch that is taken, or else past the `#endif`."""
        if not file.groups:
            self._complain("a conditional has no #if")
            return
        group = file.groups[-1]
        while stop is not None:
            group.stops.append(stop)
            if stop.keyword == "endif":
                self._close(file.reading, file.groups.pop())
                return
            if group.taken is None and self._is_taken(file, stop, group):
                group.taken = len(group.stops) - 1
                return
            stop = _skip_branch(file)

    def _close(self, reading: Reading, group: _Group) -> None:
        stops, taken = group.stops, group.taken
        spans = [(0, -1)] if taken is None else [(0, taken), (taken + 1, -1)]
        cuts = tuple(reading.excerpt(stops[a].first, stops[b].end) for a, b in spans)
        key = reading.source.name, stops[0].first
        # A group that goes another way on a second reading, as an include guard does, must stay.
        self._outcomes[key] = cuts if self._outcomes.get(key, cuts) == cuts else None

    def _is_taken(self, file: _File, stop: Stop, group: _Group) -> bool:
        if stop.keyword == "else":
            return True
        words = words_of(file.reading.scan.tokens[stop.first + 2 : stop.end])
        if stop.keyword.endswith("def"):
            words = [Word("!")] * stop.keyword.endswith("ndef") + [Word("defined"), *words[:1]]
        used_before, self._expander.used = self._expander.used, set()
        tokens, asked = self._resolved(words, file)
        asked |= self._expander.used
        self._expander.used |= used_before
        open_names = {n for n in asked if n not in self._macros or n in self._from_driver}
        self._view.tested_macros |= open_names
        if (open_names or asked & self._uncertain) and not _is_guard(file, stop):
            group.certain = False
        verdict = holds(tokens)
        if verdict is None:
            self._complain(f"malformed #{stop.keyword}")
        return bool(verdict)

    def _resolved(self, words: list[Word], file: _File) -> tuple[list[str], set[str]]:
        """A condition without macros or `defined`, and the names that it asks about."""
        for index, word in enumerate(words[:-1]):
            if word.text == "defined":
                name = min(index + 1 + (words[index + 1].text == "("), len(words) - 1)
                words[name] = words[name]._replace(painted=True)
        texts = [word.text for word in self._expander.expand_all(words)]
        asked = {text for text in texts if kind_of(text) == "name"} - {"defined"}
        tokens: list[str] = []
        left = texts[::-1]
        while left:
            text = left.pop()
            if text == "defined" and left:
                name = left.pop()
                if name == "(" and left[-2:-1] == [")"]:
                    name, _ = left.pop(), left.pop()
                text = str(int(name in self._macros or name in self._opaque))
            elif text == "__has_include" and left[-1:] == ["("] and ")" in left:
                operand = "".join(itertools.takewhile(")".__ne__, iter(left.pop, None)))
                header = self.header(operand[1:])
                nowhere = Excerpt(file.reading.source, 0, 0)
                text = str(int(bool(header and self._find(Request(nowhere, *header, False)))))
            tokens.append(text)
        return tokens, asked


def _skip_branch(file: _File) -> Stop | None:
    depth = 0
    while (stop := file.pass_stop()) is not None:
        if not depth and stop.keyword in (*BRANCHES, "endif"):
            break
        depth += (stop.keyword in OPENERS) - (stop.keyword == "endif")
    return stop


def _is_guard(file: _File, stop: Stop) -> bool:
    """Whether this is an `#ifndef X` right before `#define X`."""
    texts = file.reading.scan.texts
    name = texts[stop.first + 2 : stop.end]
    return stop.keyword == "ifndef" and texts[stop.end : stop.end + 3] == ["#", "define", *name]


def _definitions(names: list[str], macros: dict[str, Macro]) -> dict[str, str]:
    """The `#define` lines that text with these names in it depends on."""
    needed: set[str] = set()
    while names:
        macro = macros.get(names.pop())
        if macro and macro.name not in needed:
            needed.add(macro.name)
            names += [word.text for word in macro.body]
    return {n: macro.definition for n, macro in macros.items() if n in needed and macro.definition}
