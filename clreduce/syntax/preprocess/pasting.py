"""Which names a program could form with `##`, told without preprocessing it."""

from collections.abc import Iterable, Iterator, Set
from functools import cache


def may_paste(text: str) -> bool:
    return "##" in text or "%:%:" in text


def made_of(words: Set[str], names: Iterable[str]) -> Iterator[str]:
    """Those of the names that are one of the words, or several in a row."""

    @cache
    def is_made(name: str) -> bool:
        ends = range(1, len(name) + 1)
        return not name or any(name[:end] in words and is_made(name[end:]) for end in ends)

    return filter(is_made, names)
