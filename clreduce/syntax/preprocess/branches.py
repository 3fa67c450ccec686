"""Follows `#if` groups: which branch is taken, and whether the driver could take another."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

from clreduce.syntax.language import CONSTANT_TYPES, constant_value
from clreduce.syntax.lexer import kind_of, token_texts
from clreduce.syntax.preprocess.conditions import holds
from clreduce.syntax.preprocess.cursor import Cursor
from clreduce.syntax.preprocess.definitions import Word, words_of
from clreduce.syntax.preprocess.macros import Expander
from clreduce.syntax.preprocess.scan import BRANCHES, OPENERS, Stop
from clreduce.syntax.source import Excerpt

HEADER_QUERIES = ("__has_include", "__has_include_next")


@dataclass
class _Group:
    """An `#if` whose `#endif` is yet to come."""

    cursor: Cursor
    certain: bool
    stops: list[Stop] = field(default_factory=list)
    taken: int | None = None


class Branches:
    def __init__(self, expander: Expander, has_header: Callable[[str, str], bool]) -> None:
        self.unexpanded: set[str] = set()
        """Names that count as defined, though we do not expand them."""
        self.built_in: dict[str, str] = {}
        """What the driver defines built-in names as. Only conditions use that."""
        self.from_driver: set[str] = set()
        self.uncertain: set[str] = set()
        """Macros that were defined or removed in a branch that is not certain."""
        self.tested: set[str] = set()
        self._expander, self._has_header = expander, has_header
        self._groups: list[_Group] = []
        self._outcomes: dict[tuple[str, int], tuple[Excerpt, ...] | None] = {}

    @property
    def certain(self) -> bool:
        """Whether this point is reached whichever macros the driver defines."""
        return not self._groups or self._groups[-1].certain

    @property
    def cuts(self) -> list[tuple[Excerpt, ...]]:
        """For each group, what to delete so that only the branch that was taken stays."""
        return [cuts for cuts in self._outcomes.values() if cuts]

    def follow(self, cursor: Cursor, directive: Stop) -> None:
        """Goes on to the branch that is taken, or else past the `#endif`."""
        if directive.keyword in OPENERS:
            self._groups.append(_Group(cursor, self.certain))
        if not self._groups or self._groups[-1].cursor is not cursor:
            self._expander.complain(f"#{directive.keyword} has no #if")
            return
        group = self._groups[-1]
        stop: Stop | None = directive
        while stop is not None:
            group.stops.append(stop)
            if stop.keyword == "endif":
                self._close(self._groups.pop())
                return
            if group.taken is None and self._is_taken(stop, group):
                group.taken = len(group.stops) - 1
                return
            stop = _skip_branch(cursor)

    def end_file(self, cursor: Cursor) -> None:
        while self._groups and self._groups[-1].cursor is cursor:
            self._groups.pop()
            self._expander.complain("an #if has no #endif")

    def _close(self, group: _Group) -> None:
        reading, stops, taken = group.cursor.reading, group.stops, group.taken
        spans = [(0, -1)] if taken is None else [(0, taken), (taken + 1, -1)]
        cuts = tuple(reading.excerpt(stops[a].first, stops[b].end) for a, b in spans)
        key = reading.source.name, stops[0].first
        # A group that goes another way on a second reading, as an include guard does, must stay.
        self._outcomes[key] = cuts if self._outcomes.get(key, cuts) == cuts else None

    def _is_taken(self, stop: Stop, group: _Group) -> bool:
        if stop.keyword == "else":
            return True
        scan = group.cursor.reading.scan
        words = words_of(scan.tokens[stop.first + 2 : stop.end])
        if stop.keyword.endswith("def"):
            negation = [Word("!")] if stop.keyword.endswith("ndef") else []
            words = [*negation, Word("defined"), *words[:1]]
        texts, asked = self._expanded(words)
        open_names = {n for n in asked if n not in self._expander.macros or n in self.from_driver}
        self.tested |= open_names - _operands(texts)
        defines_next = scan.texts[stop.end : stop.end + 3] == ["#", "define", *texts[2:]]
        is_guard = stop.keyword == "ifndef" and defines_next
        if (open_names or asked & self.uncertain) and not is_guard:
            group.certain = False
        verdict = holds(self._answered(texts))
        if verdict is None:
            self._expander.complain(f"malformed #{stop.keyword}")
        return bool(verdict)

    def _expanded(self, words: list[Word]) -> tuple[list[str], set[str]]:
        """A condition without macros, and every name that it depends on."""
        for index, word in enumerate(words[:-1]):
            if word.text == "defined":
                at = min(index + 1 + (words[index + 1].text == "("), len(words) - 1)
                words[at] = words[at]._replace(painted=True)
        expander = self._expander
        used_before, expander.used = expander.used, set()
        texts = [word.text for word in expander.expand_all(words)]
        used, expander.used = expander.used, used_before
        return texts, used | {text for text in texts if kind_of(text) == "name"} - {"defined"}

    def _answered(self, texts: list[str]) -> list[str]:
        """The condition with a 0 or a 1 for each `defined` and `__has_include`."""
        answered: list[str] = []
        rest = iter(texts)
        for text in rest:
            if text == "defined":
                name = next(rest, "")
                name = "".join(iter(lambda: next(rest, ")"), ")")) if name == "(" else name
                text = str(int(name in self._expander.macros or name in self.unexpanded))
            elif text in HEADER_QUERIES:
                operand = "".join(iter(lambda: next(rest, ")"), ")"))
                text = str(int(self._has_header(text, operand[1:])))
            elif text in CONSTANT_TYPES and text in self.built_in and constant_value(text) is None:
                answered += token_texts(self.built_in[text])
                continue
            answered.append(text)
        return answered


def _operands(texts: list[str]) -> set[str]:
    """The words that only spell a header's name."""
    inside, outside, is_inside = set[str](), set[str](), False
    for before, text in pairwise(["", *texts]):
        is_inside = (before in HEADER_QUERIES and text == "(") or (is_inside and text != ")")
        (inside if is_inside else outside).add(text)
    return inside - outside


def _skip_branch(cursor: Cursor) -> Stop | None:
    depth = 0
    while (stop := cursor.pass_stop()) is not None:
        if not depth and stop.keyword in (*BRANCHES, "endif"):
            break
        depth += (stop.keyword in OPENERS) - (stop.keyword == "endif")
    return stop
