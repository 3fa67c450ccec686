"""A parsed program: its view, its typed tree, its symbols, and what depends on what."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from clreduce.graphs import graph_of
from clreduce.syntax import limits
from clreduce.syntax.language import is_builtin
from clreduce.syntax.options import language_version
from clreduce.syntax.parse.builder import build
from clreduce.syntax.parse.parser import outline_of
from clreduce.syntax.parse.stream import restore, stream_of
from clreduce.syntax.preprocess.preprocessor import preprocess
from clreduce.syntax.preprocess.view import View
from clreduce.syntax.source import Excerpt, Source
from clreduce.syntax.tree import Expression, Function, Node, Opaque, Root, Statement, Symbol
from clreduce.syntax.typecheck.folding import Values
from clreduce.syntax.typecheck.typer import Typer
from clreduce.syntax.typecheck.validity import problems_of

N = TypeVar("N", bound=Node)


@dataclass(frozen=True, eq=False, repr=False)
class Unit:
    files: tuple[Source, ...]
    options: str
    view: View
    root: Root
    symbols: list[Symbol]
    """In the order of their first mention."""
    _nodes: list[Node]
    _values: Values
    _found: dict[type, list[Any]] = field(default_factory=dict)

    def find(self, kind: type[N]) -> list[N]:
        """Every node of this class, in source order. Do not change the list."""
        if kind not in self._found:
            self._found[kind] = [node for node in self._nodes if isinstance(node, kind)]
        return self._found[kind]

    @cached_property
    def kernels(self) -> list[Function]:
        return [item for item in self.root.items if isinstance(item, Function) and item.is_kernel]

    def text(self, node: Node) -> str:
        """The node's tokens after preprocessing, with spaces between them."""
        return self.view.spelt(node.first, node.end)

    def excerpt(self, node: Node) -> Excerpt | None:
        """The user's text that the node comes from, if it has one of its own."""
        return self.view.excerpt(node.first, node.end)

    def constant(self, expression: Expression) -> int | float | None:
        """The value of a scalar constant expression. A `const` variable is not one, as in C."""
        found = self._values.get(expression)
        return found.value if found else None

    @cached_property
    def problems(self) -> list[str]:
        """What makes the program invalid, or is beyond our parser, each as `file:line: what`."""
        version = language_version(self.options) if "-cl-std=" in self.options else None
        return problems_of(self._nodes, self.view, version)

    @cached_property
    def graph(self) -> dict[Statement, list[Statement]]:
        """The root's items, each with an edge to the items that declare or define what it uses."""
        edges = ((a, b) for a, b in self._dependencies() if a is not b)
        return {item: [] for item in self.root.items} | graph_of(edges)

    def _dependencies(self) -> Iterator[tuple[Statement, Statement]]:
        items = self.root.items
        starts = [item.first for item in items]

        def owners(nodes: list[Node]) -> dict[Statement, None]:
            return {items[max(bisect_right(starts, node.first) - 1, 0)]: None for node in nodes}

        for symbol in self.symbols if items else ():
            # A tag's first mention declares it, as in `struct S;`.
            first = symbol.uses[:1] if symbol.role == "tag" else []
            first = [node for node in first if node.first <= symbol.mentions[0]]
            providers = owners(first + symbol.declarations)
            yield from ((user, item) for user in owners(symbol.uses) for item in providers)
        yield from self._hidden_dependencies()

    def _hidden_dependencies(self) -> Iterator[tuple[Statement, Statement]]:
        """A name without a symbol may be declared by the first opaque item that holds it."""
        if not any(isinstance(item, Opaque) for item in self.root.items):
            return
        known = {index for symbol in self.symbols for index in symbol.mentions}
        texts = self.view.texts
        holders: defaultdict[str, list[Statement]] = defaultdict(list)
        for item in self.root.items:
            for name in dict.fromkeys(
                texts[i] for i in range(item.first, item.end) if i not in known
            ):
                if name.isidentifier() and not is_builtin(name):
                    yield from ((item, holder) for holder in holders[name][:1])
                    holders[name] += [item] if isinstance(item, Opaque) else []


def parse(
    files: Sequence[Source], options: str = "", predefined: Mapping[str, str] | None = None
) -> Unit:
    """The program whose main file is the first. Only going past a limit raises an error."""
    view = preprocess(files, options, predefined)
    with limits.deep_recursion():
        stream = stream_of(view)
        typer = Typer(view.texts, language_version(options))
        try:
            root = build(outline_of(stream, language_version(options)), stream)
            restore(root, stream)
            nodes = _linked(root)
            typer.visit(root)
        except RecursionError:
            where, limit = view.name, limits.CHAIN_LENGTH
            raise limits.exceeded(
                where, "a chain of operators or statements has", limit, "links"
            ) from None
    return Unit(tuple(files), options, view, root, typer.scopes.symbols, nodes, typer.values)


def _linked(root: Root) -> list[Node]:
    """All nodes in source order, each of which now knows its parent."""
    nodes: list[Node] = []
    stack: list[Node] = [root]
    while stack:
        node = stack.pop()
        nodes.append(node)
        for child in reversed(node.children):
            child.parent = node
            stack.append(child)
    return nodes
