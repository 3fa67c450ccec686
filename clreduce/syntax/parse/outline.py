"""What the parser adds to pycparser's tree, so that the tree accounts for every token.

Positions count the tokens of the stream. Most nodes need none: each starts where the last ended.
"""

from dataclasses import dataclass, field
from typing import Any

from pycparser import c_ast


class _Node:
    coord = None
    """pycparser copies this from operands to their operator."""


class Leaf(_Node):
    """A name, a number or a character."""


LEAF = Leaf()


@dataclass
class Strings(_Node):
    end: int


@dataclass
class Skipped(_Node):
    end: int


@dataclass
class Parentheses(_Node):
    inner: Any


@dataclass
class Declarator:
    first: int
    shape: Any
    """pycparser's chain of pointers, arrays and functions."""
    shape_end: int
    initializer: Any = None

    @property
    def innermost(self) -> Any:
        """The end of the chain, which holds the name."""
        shape = self.shape
        while not isinstance(shape, c_ast.TypeDecl):
            shape = shape.type
        return shape


@dataclass
class Declaration(_Node):
    first: int
    specifiers_end: int
    types: list[Any]
    declarators: list[Declarator] = field(default_factory=list)
    is_typedef: bool = False
    body: Any = None
    end: int = 0


@dataclass
class VectorLiteral(_Node):
    type_name: Declaration
    items: Any


@dataclass
class Label(_Node):
    values: list[Any]
    """One for a `case`, two for a range of cases."""


@dataclass
class Marked(_Node):
    """Labels and pragmas outside braces, and then the statement that they mark."""

    items: list[Any]


@dataclass
class Assembly(_Node):
    operands: list[tuple[int, Any]]
    end: int
