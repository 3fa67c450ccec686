"""The one ordering that says which of two cases is simpler."""

import hashlib
import json
import re
from dataclasses import fields, is_dataclass, replace
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

import numpy as np

from clreduce.case.contents import size_of
from clreduce.case.memory import Buffer, Contents, Data, Image, SubBuffer
from clreduce.case.model import Case
from clreduce.case.sequence.effort import host_effort, newer_fields
from clreduce.case.steps import (
    Build,
    Compile,
    CreateKernel,
    FetchBinaries,
    Launch,
    Link,
    LocalMemory,
    MemoryArgument,
    Sampler,
    Step,
    Value,
)
from clreduce.case.storage.schema import STEP_KINDS
from clreduce.spirv.module import Parts
from clreduce.syntax.lexer import directive_ranges, gap_before, lex, token_texts

_PATTERNS = ("zeros", "ones", "range", "random")
_SEES_LAYOUT = re.compile(r"__LINE__|__builtin_(LINE|COLUMN)|__has_include|\?\?[=/]")
_KINDS: dict[type, str] = {
    **{kind: word for word, kind in STEP_KINDS.items()},
    Value: "value",
    MemoryArgument: "memory",
    LocalMemory: "local",
    Sampler: "sampler",
    Buffer: "buffer",
    SubBuffer: "sub-buffer",
    Image: "image",
}
"""Tells apart, in a key, the classes that can stand in the same place."""


class _Text(NamedTuple):
    tokens: int
    words: int
    """Of two texts that are equally long, that with fewer names depends on less."""
    comments: int
    length: int
    joined: str


@lru_cache(maxsize=128)
def _measure_text(text: str) -> _Text:
    tokens = token_texts(text)
    joined = " ".join(tokens)
    words = sum(token[0].isidentifier() for token in tokens)
    return _Text(len(tokens), words, text.count("//") + text.count("/*"), len(joined), joined)


def _texts(case: Case) -> list[_Text]:
    return [_measure_text(file.text) for program in case.programs for file in program.files]


def tokens_of(case: Case) -> int:
    """Each word of a module counts as one."""
    return sum(text.tokens for text in _texts(case)) + sum(each.words for each in case.modules)


def in_bytes(tokens: int, like: Case) -> int | None:
    """A size by `tokens_of`, if the case is SPIR-V, which users measure so."""
    return 4 * tokens if like.is_all_spirv else None


def size_in_words(tokens: int, like: Case) -> str:
    size = in_bytes(tokens, like)
    return f"{tokens:,} tokens" if size is None else f"{size:,} bytes"


def rank(case: Case) -> tuple[Any, ...]:
    """Lower is simpler: fewer tokens, then a smaller experiment, then plainer spelling."""
    texts = _texts(case)
    launches = case.launches
    return (
        # Code counts twice, so that a constant may take the place of an instruction of its size.
        tokens_of(case) + sum(len(f.words) for m in case.modules for f in m.parts.functions),
        len(texts),
        sum(len(program.constants) for program in case.programs),
        sum(map(_effort, case.steps)),
        # Without a level, clang optimises as with -O2.
        next((word for word in reversed(case.compiler) if word.startswith("-O")), "-O2"),
        len(case.compiler),
        host_effort(case),
        len(case.context.devices) if case.context else 0,
        sum(prod(launch.global_size) + prod(launch.local_size) for launch in launches),
        sum(size_of(memory) for memory in case.memory),
        sum(_variety(m.contents) for m in case.memory if not isinstance(m, SubBuffer)),
        sum(text.words for text in texts),
        sum(text.comments for text in texts),
        sum(text.length for text in texts),
        -sum(text.joined.count(";") for text in texts),  # Statements read better than commas.
        [text.joined for text in texts],
        [[_magnitude(argument) for argument in launch.arguments] for launch in launches],
        [_plainness(module.parts) for module in case.modules],
    )


def _plainness(parts: Parts) -> tuple[int, ...]:
    """An older version, fewer uncommon declarations, and smaller numbers in the others."""
    declared = parts.declared.values()
    uncommon = sum(each.op == "Undef" or each.op.startswith("Spec") for each in declared)
    sized = (each for each in declared if each.op in ("Constant", "TypeVector", "TypeInt"))
    numbers = (word for each in sized for word in each.operands if type(word) is int)
    hints = sum(function.instructions[0].operands[0] for function in parts.functions)
    return parts.header.version, uncommon, hints, sum(numbers)


def key(case: Case) -> str:
    """Equal for cases that differ only in white space that means nothing, or in comments' words."""
    texts = [file.text for program in case.programs for file in program.files]
    options = [step.options for step in case.steps if isinstance(step, Build | Compile)]
    spelt = [_spelling(text) for text in texts]
    exact = None in spelt or any("#" in each or _SEES_LAYOUT.search(each) for each in options)
    names = [[program.name, *(file.name for file in program.files)] for program in case.programs]
    parts = [_encoded(replace(case, programs=())), names, texts if exact else spelt]
    parts += [[p.module.digest, _encoded(p.constants)] for p in case.programs if p.module]
    return hashlib.blake2b(json.dumps(parts).encode()).hexdigest()[:24]


@lru_cache(maxsize=128)
def _spelling(text: str) -> str | None:
    """The tokens, and the layout of directives. None if any white space at all may count."""
    measured = _measure_text(text)
    if _SEES_LAYOUT.search(text):
        return None
    lines = []
    if "#" in measured.joined or "%:" in measured.joined:
        # Lexing is slow, and the directives are mostly at the top.
        end = text.find("\n", max(text.rfind("#"), text.rfind("%:")))
        is_plain = end > 0 and not re.search(r"/\*|\\", text[text.rfind("\n", 0, end) + 1 : end])
        tokens = lex(text[: end + 1] if is_plain else text)
        for first, end in directive_ranges(text, tokens):
            # `#x` makes a string of an argument's white space, and `##` could make `__LINE__`.
            if any(token.text.startswith(("#", "%:")) for token in tokens[first + 1 : end]):
                return None
            # `#define F(x)` is not `#define F (x)`, nor is `<a.h>` the same as `< a.h >`.
            gaps = [bool(gap_before(text, tokens, at)) for at in range(first + 3, end)]
            keyword = tokens[first + 1].text if end > first + 1 else ""
            is_call = end > first + 3 and tokens[first + 3].text == "("
            lines.append((first, end, gaps if "include" in keyword else gaps[:is_call]))
    return json.dumps([measured.comments, lines, measured.joined])


def _encoded(value: object) -> object:
    """Plain data that holds no name of a class or field, since keys are stored."""
    if isinstance(value, Data):
        return ["data", value.digest]
    if is_dataclass(value):
        parts = (getattr(value, f.name) for f in fields(value) if f.compare and not f.metadata)
        return [_KINDS.get(type(value)), *map(_encoded, (*parts, *newer_fields(value)))]
    if isinstance(value, tuple):
        return list(map(_encoded, value))
    return value.hex() if isinstance(value, bytes) else value


def _effort(step: Step) -> int:
    match step:
        case Build() | Compile() | Link():
            return 3 + len(step.options) + bool(step.devices)
        case Launch():
            shape = len(step.global_size) + bool(step.offset) + bool(step.device)
            return 3 + shape + len(step.arguments)
        case CreateKernel() | FetchBinaries():
            return 1
    return 2


def _variety(contents: Contents) -> int:
    if isinstance(contents, Data):
        return len(_PATTERNS) + int(np.count_nonzero(np.frombuffer(contents.raw, np.uint8)))
    return _PATTERNS.index(contents)


def _magnitude(argument: object) -> int:
    if isinstance(argument, Value):
        return int.from_bytes(argument.raw, "little")
    return argument.size if isinstance(argument, LocalMemory) else 0
