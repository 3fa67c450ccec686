"""Keeps the sources of a case from a stranger from making a compiler read files outside it."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from clreduce.case.model import Case, Program
from clreduce.case.steps import Build, Compile
from clreduce.errors import InputError
from clreduce.syntax.lexer import directives, token_texts
from clreduce.syntax.preprocess.mentions import (
    Definitions,
    Mention,
    leaves_its_folder,
    mentions,
    spellings,
)
from clreduce.syntax.preprocess.preprocessor import Preprocessor, Request
from clreduce.syntax.source import Source, Splice, spliced

_PRAGMA = re.compile(r"\b(?:(?:GCC|clang)\s+dependency|clang\s+module|include_alias)\b")
_ASSEMBLER = re.compile(r"\b_*asm_*\b")
# The last four could put the first two together from parts.
_ASSEMBLER_READS = re.compile(r"incbin|\.\s*(?:include|macro|irpc?|altmacro|rept)\b", re.IGNORECASE)


def confined(case: Case, folder: Path) -> Case:
    """The case, in which each path that leads outside and names no file has become a plain name.

    Raises InputError if one does name a file, or if the source reads files in another way.
    """
    programs = []
    for program in case.programs:
        steps = (step for step in case.steps if isinstance(step, Build | Compile))
        for options in dict.fromkeys(s.options for s in steps if s.program == program.name):
            program = _Confinement(program, options, folder).program() if program.files else program
        programs.append(program)
    return replace(case, programs=tuple(programs))


class _Confinement:
    def __init__(self, program: Program, options: str, folder: Path) -> None:
        self._program, self._options, self._folder = program, options, folder
        self._definitions = Definitions((file.text for file in program.files), options)
        self._computed: dict[tuple[str, int], str] = {}
        """The name that each `#include` asks for in our own reading."""

    def program(self) -> Program:
        files = self._program.files
        texts = [text for file in files for text in spellings(file.text)] + [self._options]
        if any(re.search("include|pragma|asm|import|embed", text, re.I) for text in texts):
            view = Preprocessor(files[0], self._find, self._options).run()
            self._refuse_other_reads([*map(token_texts, texts), view.texts])
        rewritten = tuple(spliced(f, s) if (s := list(self._splices(f))) else f for f in files)
        # Splices and trigraphs can hide a directive from the search above.
        for file in rewritten:
            for text in spellings(file.text):
                for mention in mentions(text):
                    if self._is_doubtful(mention, text):
                        line = text[mention.start : mention.operand_start] + mention.operand
                        _refuse(f"{file.name}: {line[:120]!r} may name a file")
        return replace(self._program, files=rewritten)

    def _find(self, request: Request) -> Source | None:
        source, start, _ = request.directive
        self._require_missing(request.name, source, start)
        self._computed.setdefault((source.name, start), request.name)
        return next((file for file in self._program.files if file.name == request.name), None)

    def _require_missing(self, name: str, file: Source, offset: int) -> None:
        if leaves_its_folder(name) and os.path.isfile(self._folder / name):
            _refuse("{}:{}: {!r} names a file".format(*file.origin(offset), name[:200]))

    def _is_doubtful(self, mention: Mention, text: str) -> bool:
        if mention.name:
            return leaves_its_folder(text[slice(*mention.name)])
        operand = mention.operand.partition(")")[0] if mention.kind == "has" else mention.operand
        return self._definitions.may_make_a_path(operand)

    def _splices(self, file: Source) -> Iterator[Splice]:
        doubtful = [each for each in mentions(file.text) if self._is_doubtful(each, file.text)]
        lines = {line.start: line for line in directives(file.text)} if doubtful else {}
        for mention in doubtful:
            line = lines.get(mention.start)
            if mention.kind != "has" and line is None:
                # We take it to be in a block comment, and now every compiler does.
                yield Splice(mention.start, mention.start, ("//",))
            elif mention.name:
                start, end = mention.name
                if mention.kind != "line":
                    self._require_missing(file.text[start:end], file, start)
                marks = file.text[start - 1], file.text[end]
                yield Splice(start - 1, end + 1, (_plain(file.text[start:end]).join(marks),))
            elif line and line.keyword == "include":
                for token in self._definitions.tokens_from(mention.operand):
                    self._require_missing(token.strip('"'), file, line.start)
                name = _plain(self._computed.get((file.name, line.start), "unknown"))
                breaks = "\n" * file.text.count("\n", line.start, line.end)
                yield Splice(line.start, line.end, (f'#include "{name}"{breaks}',))

    def _refuse_other_reads(self, readings: list[list[str]]) -> None:
        has_assembler = any(_ASSEMBLER.search(" ".join(tokens)) for tokens in readings)
        for tokens in readings:
            strings = "".join(_unescaped(token[1:-1]) for token in tokens if token[0] == '"')
            words = " ".join(token for token in tokens if token[0] != '"')
            found = _PRAGMA.search(f"{words} {strings}")
            if has_assembler and not found:
                found = _ASSEMBLER_READS.search(strings) or re.search(r"\bincbin\b", words, re.I)
            if found:
                _refuse(f"{self._program.files[0].name}: '{found[0]}' could read a file")


def _plain(name: str) -> str:
    return re.sub(r"[^\w.+-]", "_", name, flags=re.ASCII)


def _unescaped(text: str) -> str:
    text = re.sub(r"\\x([0-9a-fA-F]+)", lambda match: chr(int(match[1], 16) % 256), text)
    return re.sub(r"\\([0-7]{1,3})", lambda match: chr(int(match[1], 8)), text)


def _refuse(what: str) -> NoReturn:
    raise InputError(
        f"{what} outside the case's folder. Copy what it needs there, and include that by its "
        "plain name: a case may not reach outside."
    )
