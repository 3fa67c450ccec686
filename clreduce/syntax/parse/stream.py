"""The tokens that the grammar sees, with their brackets paired.

Attributes may stand almost anywhere, and so may pragmas. They are kept out of the grammar's way,
and put into the finished tree by their position.
"""

from bisect import bisect_right
from dataclasses import dataclass

from clreduce.syntax import limits
from clreduce.syntax.language import KEYWORD_ROLES
from clreduce.syntax.lexer import is_pragma
from clreduce.syntax.preprocess.view import View
from clreduce.syntax.tree import (
    Attribute,
    Declarator,
    Designated,
    Enum,
    ExpressionStatement,
    Loop,
    Node,
    Pragma,
    Record,
    Root,
    Specifiers,
)

_OPENER_OF = {")": "(", "]": "[", "}": "{"}
_BRACKETS = frozenset("()[]{}")
_BEFORE_STATEMENT = frozenset(("", ";", "{", "}", ")", ":", "else", "do"))


@dataclass(frozen=True)
class Stream:
    texts: list[str]
    partners: dict[int, int]
    """For each bracket that has one, the position of its partner."""
    indexes: list[int]
    """Each token's index in the view, and then the view's length."""
    set_aside: list[Node]


def stream_of(view: View) -> Stream:
    texts = view.texts
    partners = _partners(view)
    special = {t for t in set(texts) if KEYWORD_ROLES.get(t) == "attribute" or is_pragma(t)}
    special.add("__extension__")
    set_aside: list[Node] = []
    indexes: list[int] = []
    position = 0
    for index in [i for i, text in enumerate(texts) if text in special]:
        if index < position:
            continue
        indexes += range(position, index)
        position = index + 1
        if is_pragma(texts[index]):
            before = texts[indexes[-1]] if indexes else ""
            marks_statement = before in _BEFORE_STATEMENT or is_pragma(before)
            if marks_statement and texts[position : position + 1] != ["else"]:
                indexes.append(index)
            else:
                set_aside.append(Pragma(first=index, end=position))
        elif texts[index] != "__extension__":
            if position in partners and texts[position] == "(":
                position = partners[position] + 1
                set_aside.append(Attribute(first=index, end=position))
            else:
                indexes.append(index)
    indexes += range(position, len(texts))
    if len(indexes) < len(texts):
        at = {index: position for position, index in enumerate(indexes) if index in partners}
        partners = {position: at[partners[index]] for index, position in at.items()}
    return Stream([texts[i] for i in indexes], partners, [*indexes, len(texts)], set_aside)


def _partners(view: View) -> dict[int, int]:
    texts = view.texts
    partners: dict[int, int] = {}
    opened: list[int] = []
    braces = 0
    for index in [i for i, text in enumerate(texts) if text in _BRACKETS]:
        text = texts[index]
        if text not in _OPENER_OF:
            opened.append(index)
            braces += text == "{"
            if len(opened) > limits.BRACKET_DEPTH:
                where = view.where(index)
                raise limits.exceeded(where, "brackets nest", limits.BRACKET_DEPTH, "deep")
            continue
        # A parenthesis that is never closed must not spoil more than the block that it is in.
        while text == "}" and braces and texts[opened[-1]] != "{":
            opened.pop()
        if opened and texts[opened[-1]] == _OPENER_OF[text]:
            braces -= text == "}"
            partners[index] = opened.pop()
            partners[partners[index]] = index
    return partners


def restore(root: Root, stream: Stream) -> None:
    """Turns positions in the stream into indexes of the view, and adds what was set aside."""
    indexes = stream.indexes
    if indexes[-1] == len(stream.texts):
        return
    for inner in reversed(list(root.walk())):
        _reindex(inner, indexes)
    root.first, root.end = 0, indexes[-1]
    for extra in stream.set_aside:
        node: Node = root
        while True:
            at = bisect_right(node.children, extra.first, key=lambda child: child.first)
            if not at or not node.children[at - 1].contains(extra):
                break
            node = node.children[at - 1]
        node.children.insert(at, extra)


def _reindex(node: Node, indexes: list[int]) -> None:
    """Its children are done already."""
    first, end = node.first, node.end
    node.first = indexes[first]
    node.end = indexes[end - 1] + 1 if first < end else node.first
    # These own the attributes at their edges.
    if isinstance(node, Specifiers | Loop | ExpressionStatement):
        node.first = indexes[first - 1] + 1 if first else 0
    if isinstance(node, Specifiers | Declarator | Record | Enum):
        node.end = indexes[end]
    if node.children:
        node.first = min(node.first, node.children[0].first)
        node.end = max(node.end, node.children[-1].end)
    if isinstance(node, Specifiers):
        node.base = [indexes[position] for position in node.base]
    elif isinstance(node, Declarator) and node.name_at is not None:
        node.name_at = indexes[node.name_at]
    elif isinstance(node, Designated):
        node.path = [indexes[step] if isinstance(step, int) else step for step in node.path]
