"""Expands macros, as C99 6.10.3 lays it down."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Protocol

from clreduce.syntax import limits
from clreduce.syntax.lexer import DIGRAPHS, token_texts
from clreduce.syntax.preprocess.definitions import Macro, Word, Written, joined


class Reader(Protocol):
    """What follows a macro's name."""

    def opens_call(self) -> bool: ...

    def take(self) -> Word | None: ...


class _Words:
    def __init__(self, words: list[Word]) -> None:
        self.words, self.index = words, 0

    def opens_call(self) -> bool:
        return self.index < len(self.words) and self.words[self.index].text == "("

    def take(self) -> Word | None:
        if self.index == len(self.words):
            return None
        self.index += 1
        return self.words[self.index - 1]


_PLACEMARKER = Word("")
Pending = list[Word | Macro]
"""Words yet to be rescanned, last first. A macro marks the end of its own expansion."""


class Expander:
    def __init__(self, problems: list[str], where: Callable[[], str]) -> None:
        self.macros: dict[str, Macro] = {}
        self.used: set[str] = set()
        self._problems, self._where = problems, where
        self._active: set[str] = set()
        self._steps = 0
        self._readers: list[_Words] = []

    @property
    def place(self) -> int | None:
        """Within a macro's argument, the place of the user's token that was read last."""
        written = (reader.words[reader.index - 1].written for reader in reversed(self._readers))
        return next((each.first for each in written if each), None)

    def complain(self, problem: str) -> None:
        self._problems.append(f"{self._where()}: {problem}")

    def expand_use(self, name: Word, reader: Reader) -> list[Word]:
        """All that one macro use becomes, reading from `reader` as far as its calls reach."""
        macros, active = self.macros, self._active
        done: list[Word] = []
        pending: Pending = [name]
        while pending:
            word = pending.pop()
            if isinstance(word, Macro):
                active.discard(word.name)
            elif word.text not in macros or word.painted:
                done.append(word)
            elif word.text in active:
                done.append(word._replace(painted=True))
            else:
                done += self._replace(word, pending, reader)
        self._spend(sum([len(word.text) for word in done]) // limits.CHARACTERS_PER_STEP)
        return done

    def expand_all(self, words: list[Word]) -> list[Word]:
        """The words with all their macros expanded, and nothing read beyond them."""
        if len(self._readers) >= limits.MACRO_DEPTH:
            raise limits.exceeded(self._where(), "macro calls nest", limits.MACRO_DEPTH, "deep")
        done: list[Word] = []
        reader = _Words(words)
        self._readers.append(reader)
        while (word := reader.take()) is not None:
            if word.text in self.macros and not word.painted:
                first = reader.index - 1
                result = self.expand_use(word, reader)
                done += _traced(result, words[first : reader.index])
            else:
                done.append(word)
        self._readers.pop()
        return done

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > limits.MACRO_STEPS:
            raise limits.exceeded(self._where(), "macros take", limits.MACRO_STEPS, "steps")

    def _replace(self, name: Word, pending: Pending, reader: Reader) -> list[Word]:
        """Puts the macro's body on `pending`. Returns the words that stay as they are instead."""
        macro = self.macros[name.text]
        arguments: list[list[Word]] | None = []
        if macro.parameters is not None:
            if not self._opens_call(pending, reader):
                return [name]
            call = self._read_call(pending, reader)
            arguments = _arguments(macro, call)
        if arguments is None:
            self.complain(f"the arguments of the macro '{macro.name}' do not fit")
            return [name._replace(painted=True), *call]
        self.used.add(macro.name)
        if macro.compute:
            argument = arguments[0] if arguments else []
            argument = self.expand_all(argument) if macro.expands_argument else argument
            return [Word(macro.compute(argument), name.spaced)]
        body = self._substituted(macro, arguments)
        self._active.add(macro.name)
        pending.append(macro)
        pending += reversed(_spaced_as(name, body))
        return []

    def _opens_call(self, pending: Pending, reader: Reader) -> bool:
        while pending:
            last = pending[-1]
            if not isinstance(last, Macro):
                return last.text == "("
            self._active.discard(last.name)
            pending.pop()
        return reader.opens_call()

    def _read_call(self, pending: Pending, reader: Reader) -> list[Word]:
        """The words from `(` through its `)`, or all that are left if it is never closed."""
        call: list[Word] = []
        depth = 0
        while (word := pending.pop() if pending else reader.take()) is not None:
            if isinstance(word, Macro):
                self._active.discard(word.name)
                continue
            text = word.text
            call.append(word._replace(painted=True) if text in self._active else word)
            if text == "(":
                depth += 1
            elif text == ")":
                depth -= 1
                if not depth:
                    break
        self._spend(len(call))
        return call

    def _substituted(self, macro: Macro, arguments: list[list[Word]]) -> list[Word]:
        given = dict(zip(macro.parameters or (), arguments, strict=True))
        expanded: dict[str, list[Word]] = {}
        body = macro.body
        if macro.variadic and any(word.text == "__VA_OPT__" for word in body):
            body = _with_optional_parts(body, bool(self.expand_all(arguments[-1])))
        last = len(body) - 1
        result: list[Word] = []
        self._spend(len(body) + 8)
        pasting = quoting = False
        for index, word in enumerate(body):
            text = word.text
            if text not in given:
                if text == "##" and 0 < index < last and result:
                    pasting = True
                    continue
                if text == "#" and index < last and body[index + 1].text in given:
                    quoting = True
                    continue
                if not pasting:
                    result.append(word)
                    continue
                words = [word]
            elif quoting:
                words, quoting = [Word(_quoted(given[text]), body[index - 1].spaced)], False
                self._spend(len(words[0].text))
            elif pasting or (index < last and body[index + 1].text == "##"):
                words = _spaced_as(word, given[text]) or [_PLACEMARKER]
            else:
                if text not in expanded:
                    expanded[text] = self.expand_all(given[text])
                words = _spaced_as(word, expanded[text])
            self._spend(len(words))
            if pasting:
                variadic = macro.variadic and (macro.parameters or ())[-1:] == (text,)
                words = self._pasted(result.pop(), words[0], variadic) + words[1:]
                pasting = False
            result += words
        return [word for word in result if word is not _PLACEMARKER]

    def _pasted(self, left: Word, right: Word, variadic: bool) -> list[Word]:
        if variadic and left.text == ",":
            # GNU's `, ## __VA_ARGS__` drops the comma when there are no more arguments.
            return [right] if right is _PLACEMARKER else [left, right]
        if _PLACEMARKER is left or _PLACEMARKER is right:
            return [right if left is _PLACEMARKER else left]
        text = left.text + right.text
        self._spend(len(text))
        if token_texts(text) == [text]:
            return [Word(DIGRAPHS.get(text, text), left.spaced)]
        self.complain(f"pasting gives '{text}', which is not one token")
        return [left, right]


def _arguments(macro: Macro, call: list[Word]) -> list[list[Word]] | None:
    count = len(macro.parameters or ())
    arguments: list[list[Word]] = [[]]
    depth = 0
    for word in call[1:]:
        text = word.text
        if text == "," and not depth and not (macro.variadic and len(arguments) == count):
            arguments.append([])
            continue
        depth += (text == "(") - (text == ")")
        arguments[-1].append(word)
    if depth != -1:
        return None
    arguments[-1].pop()
    if macro.variadic and len(arguments) == count - 1:
        arguments.append([])
    if not count and arguments == [[]]:
        return []
    return arguments if len(arguments) == count else None


def _with_optional_parts(body: tuple[Word, ...], is_wanted: bool) -> tuple[Word, ...]:
    """The body with each `__VA_OPT__(words)` as those words, or as nothing."""
    result: list[Word] = []
    words = iter(body)
    for word in words:
        if word.text != "__VA_OPT__":
            result.append(word)
            continue
        inner, depth = [], 0
        for each in words:
            inner.append(each)
            depth += (each.text == "(") - (each.text == ")")
            if not depth:
                break
        result += (is_wanted and _spaced_as(word, inner[1:-1])) or [_PLACEMARKER]
    return tuple(result)


def _spaced_as(model: Word, words: list[Word]) -> list[Word]:
    if not words or words[0].spaced == model.spaced:
        return words
    text, _, written, painted = words[0]
    return [Word(text, model.spaced, written, painted), *words[1:]]


def _quoted(words: list[Word]) -> str:
    escaped = [
        word._replace(text=re.sub(r'["\\]', r"\\\g<0>", word.text))
        if word.text[-1] in "\"'"
        else word
        for word in words
    ]
    return f'"{joined(escaped)}"'


def _traced(result: list[Word], use: list[Word]) -> list[Word]:
    """Notes on the result's first word which text of the user's it comes from, if it does."""
    start = use[0].written
    if not result or start is None or result[0] is use[0]:
        return result
    for place, word in enumerate(use, start.first):
        if word.written is None or word.written.expansion or word.written.first != place:
            return result
    texts = tuple(word.text for word in result)
    written = Written(start.first, start.first + len(use), texts, result[0].written)
    return [result[0]._replace(written=written), *result[1:]]
