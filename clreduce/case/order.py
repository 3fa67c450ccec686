"""The one ordering that says which of two cases is simpler."""

import hashlib
from dataclasses import replace
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

import numpy as np

from clreduce.case.contents import size_of
from clreduce.case.memory import Contents, Data, SubBuffer
from clreduce.case.model import Case
from clreduce.case.steps import (
    Build,
    Compile,
    CreateKernel,
    FetchBinaries,
    Launch,
    Link,
    LocalMemory,
    Step,
    Value,
)
from clreduce.syntax.lexer import token_texts

_PATTERNS = ("zeros", "ones", "range", "random")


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
    return sum(text.tokens for text in _texts(case))


def rank(case: Case) -> tuple[Any, ...]:
    """Lower is simpler: fewer tokens, then a smaller experiment, then plainer spelling."""
    texts = _texts(case)
    launches = case.launches
    return (
        tokens_of(case),
        len(texts),
        sum(map(_effort, case.steps)),
        len(case.context.devices) if case.context else 0,
        sum(prod(launch.global_size) + prod(launch.local_size) for launch in launches),
        sum(size_of(memory) for memory in case.memory),
        sum(_variety(m.contents) for m in case.memory if not isinstance(m, SubBuffer)),
        sum(text.words for text in texts),
        sum(text.comments for text in texts),
        sum(text.length for text in texts),
        [text.joined for text in texts],
        [[_magnitude(argument) for argument in launch.arguments] for launch in launches],
    )


def key(case: Case) -> str:
    """Equal for cases that differ only in white space and in the wording of comments."""
    digest = hashlib.blake2b(repr(replace(case, programs=(), driver_macros=None)).encode())
    for text in _texts(case):
        digest.update(f"{text.comments} {text.joined}\0".encode(errors="surrogateescape"))
    return digest.hexdigest()[:24]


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
