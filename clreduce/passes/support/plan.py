"""Plans: edits as passes state them, in the tokens of the preprocessed program."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from clreduce.case.edit import Change
from clreduce.syntax.tree import Node

Part = str | Node | range
"""New text, or a copy of a node or of a range of tokens."""


def span(where: Node | range | int) -> range:
    if isinstance(where, int):
        return range(where, where + 1)
    return where if isinstance(where, range) else range(where.first, where.end)


class Rewrite(NamedTuple):
    tokens: range
    parts: tuple[Part, ...] = ()
    ends_list: bool = False


@dataclass(frozen=True)
class Plan:
    subject: range | Change
    """What the plan is about. Plans with the same subject are alternatives."""
    rewrites: tuple[Rewrite, ...] = ()
    changes: tuple[Change, ...] = ()

    def __add__(self, other: "Plan | Change") -> "Plan":
        return self.along_with([other])

    def along_with(self, others: Iterable["Plan | Change"]) -> "Plan":
        rewrites, changes = list(self.rewrites), list(self.changes)
        for other in others:
            if isinstance(other, Plan):
                rewrites += other.rewrites
                changes += other.changes
            else:
                changes.append(other)
        return Plan(self.subject, tuple(rewrites), tuple(changes))

    @property
    def gain(self) -> int:
        """About how many tokens it saves."""
        saved = reach = 0
        for tokens, parts, _ in sorted(self.rewrites, key=lambda r: (r[0].start, -r[0].stop)):
            if tokens.stop > reach or not tokens:
                saved += len(tokens) - sum(map(_length, parts))
                reach = tokens.stop
        return saved


def _length(part: Part) -> int:
    return len(part.split()) if isinstance(part, str) else len(span(part))


def replace(where: Node | range | int, *parts: Part) -> Plan:
    return Plan(span(where), (Rewrite(span(where), parts),))


def insert(before: int, *parts: Part) -> Plan:
    return replace(range(before, before), *parts)


def together(plans: Sequence[Plan]) -> Plan:
    return plans[0].along_with(plans[1:])


def reshape(outer: Node | range, *parts: Part) -> Plan:
    """Like `replace`, but the nodes and ranges among the parts stay where they are.

    They must lie in `outer`, in order. Other edits inside them can then share a batch with this.
    """
    whole = span(outer)
    rewrites, position = [], whole.start
    texts: list[Part] = []
    for part in (*parts, range(whole.stop, whole.stop)):
        if isinstance(part, str):
            texts += [part] if part else []
            continue
        kept = span(part)
        if texts or position < kept.start:
            rewrites.append(Rewrite(range(position, kept.start), tuple(texts)))
        position, texts = kept.stop, []
    return Plan(whole, tuple(rewrites))


def remove_item(item: Node, items: Sequence[Node]) -> Plan:
    """Takes an item out of a list, with its comma."""
    position = items.index(item)
    if position + 1 < len(items):
        return Plan(span(item), (Rewrite(range(item.first, items[position + 1].first)),))
    return Plan(span(item), (Rewrite(span(item), ends_list=True),))


def copy(where: Node | range, changes: Mapping[range, Sequence[Part]]) -> list[Part]:
    """A copy of some code in which the given ranges, where they lie in it, are replaced."""
    whole = span(where)
    parts: list[Part] = []
    position = whole.start
    for tokens in sorted(changes, key=lambda r: (r.start, -r.stop)):
        if position <= tokens.start and tokens.stop <= whole.stop:
            parts += [range(position, tokens.start), *changes[tokens]]
            position = tokens.stop
    return [part for part in (*parts, range(position, whole.stop)) if part]
