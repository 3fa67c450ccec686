"""The nodes of a parsed program. Only the parser and the typer write to them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal as OneOf
from typing import TypeVar

from clreduce.syntax.types import Type

N = TypeVar("N", bound="Node")
Role = OneOf["variable", "parameter", "field", "function", "typedef", "enumerator", "tag", "label"]


@dataclass(eq=False, repr=False, kw_only=True)
class Node:
    """Covers the tokens `first` up to but without `end` of the preprocessed program."""

    first: int
    end: int
    parent: Node | None = None
    children: list[Node] = field(default_factory=list)
    """All direct children, in source order."""

    def walk(self) -> Iterator[Node]:
        """This node and all below it, outer before inner, in source order."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack += reversed(node.children)

    def find(self, kind: type[N]) -> Iterator[N]:
        return (node for node in self.walk() if isinstance(node, kind))

    def ancestors(self) -> Iterator[Node]:
        node = self.parent
        while node is not None:
            yield node
            node = node.parent

    def enclosing(self, kind: type[N]) -> N | None:
        return next((node for node in self.ancestors() if isinstance(node, kind)), None)

    def contains(self, other: Node) -> bool:
        return self.first <= other.first and other.end <= self.end


@dataclass(eq=False, repr=False)
class Symbol:
    """A thing that the program names."""

    name: str
    role: Role
    type: Type | None = None
    declarations: list[Node] = field(default_factory=list)
    """Its `Declarator`s (a function's prototypes and definition), or `Record`, `Enum`, `Label`."""
    uses: list[Node] = field(default_factory=list)
    """Each `Name`, `Member`, `Designated`, `Specifiers`, `Jump`, `Attribute` or `Opaque` of it."""
    mentions: list[int] = field(default_factory=list)
    """The index of each token that spells its name, in declarations and uses alike."""
    value: int | None = None
    """An enumerator's value."""


# Expressions


@dataclass(eq=False, repr=False, kw_only=True)
class Expression(Node):
    type: Type | None = None
    """None where unknown. Arrays have not decayed, and an lvalue's type has its address space."""


@dataclass(eq=False, repr=False)
class Literal(Expression):
    value: int | float | None
    """None for a string."""


@dataclass(eq=False, repr=False)
class Name(Expression):
    name: str
    symbol: Symbol | None = None
    """None for built-ins and undeclared names."""


@dataclass(eq=False, repr=False)
class Parenthesized(Expression):
    inner: Expression


@dataclass(eq=False, repr=False)
class Unary(Expression):
    operator: str
    """`+ - ! ~ * & ++ --`"""
    operand: Expression
    postfix: bool = False


@dataclass(eq=False, repr=False)
class Binary(Expression):
    operator: str
    """Any binary operator but an assignment. The comma is one, and so is the `...` of a `case`."""
    left: Expression
    right: Expression


@dataclass(eq=False, repr=False)
class Assignment(Expression):
    operator: str
    target: Expression
    value: Expression


@dataclass(eq=False, repr=False)
class Conditional(Expression):
    condition: Expression
    then: Expression | None
    """None in `a ?: b`."""
    otherwise: Expression


@dataclass(eq=False, repr=False)
class Call(Expression):
    callee: Expression
    arguments: list[Expression]


@dataclass(eq=False, repr=False)
class Index(Expression):
    base: Expression
    index: Expression


@dataclass(eq=False, repr=False)
class Member(Expression):
    """`s.field`, `p->field` or the swizzle `v.xy`."""

    base: Expression
    name: str
    arrow: bool
    symbol: Symbol | None = None
    """The field. None for a swizzle."""


@dataclass(eq=False, repr=False)
class Cast(Expression):
    to: Declaration
    operand: Expression


@dataclass(eq=False, repr=False)
class VectorLiteral(Expression):
    """`(float4)(a, b)`, and `(float4)(a)` too."""

    to: Declaration
    items: list[Expression]


@dataclass(eq=False, repr=False)
class InitializerList(Expression):
    """`{a, b}`. Its type is that of the object it initialises."""

    items: list[Expression]


@dataclass(eq=False, repr=False)
class Designated(Expression):
    """`.field = value` or `[2] = value` in an initializer list."""

    value: Expression
    path: list[Expression | int] = field(default_factory=list)
    """For each designator its index, or the index of the token that names its field."""


@dataclass(eq=False, repr=False)
class StatementExpression(Expression):
    """`({ a; b; })`"""

    body: Block


@dataclass(eq=False, repr=False)
class CompoundLiteral(Expression):
    to: Declaration
    initializer: InitializerList


@dataclass(eq=False, repr=False)
class SizeOf(Expression):
    """`sizeof`, `vec_step` or `alignof`: the operand is not evaluated."""

    operator: str
    operand: Expression | Declaration

    @property
    def operand_type(self) -> Type | None:
        operand = self.operand
        return operand.declared_type if isinstance(operand, Declaration) else operand.type


# Statements. Each includes its `;`.


@dataclass(eq=False, repr=False)
class Statement(Node):
    pass


@dataclass(eq=False, repr=False)
class Opaque(Statement, Expression):
    """What did not parse: a top-level item, a statement or an expression, as small as possible.

    It is among the uses of each visible symbol whose name it holds.
    """


@dataclass(eq=False, repr=False)
class Block(Statement):
    """`{ ... }`. Labels and pragmas are items of their own, before the statement they mark.

    Where one stands outside braces, as in `if (a) l: b;`, a block without braces holds both.
    """

    items: list[Statement]
    braces: bool = True


@dataclass(eq=False, repr=False)
class ExpressionStatement(Statement):
    expression: Expression | None
    """None for a lone `;`."""


@dataclass(eq=False, repr=False)
class If(Statement):
    condition: Expression
    then: Statement
    otherwise: Statement | None


@dataclass(eq=False, repr=False)
class Switch(Statement):
    condition: Expression
    body: Statement


@dataclass(eq=False, repr=False)
class Loop(Statement):
    keyword: OneOf["for", "while", "do"]
    start: Statement | None
    """The first clause of a `for`, with its `;`. None where it is empty."""
    condition: Expression | None
    step: Expression | None
    body: Statement


@dataclass(eq=False, repr=False)
class Return(Statement):
    value: Expression | None


@dataclass(eq=False, repr=False)
class Jump(Statement):
    keyword: OneOf["break", "continue", "goto"]
    label: Symbol | None = None


@dataclass(eq=False, repr=False)
class Label(Statement):
    """`name:`, without the statement that follows."""

    name: str
    symbol: Symbol | None = None


@dataclass(eq=False, repr=False)
class CaseLabel(Statement):
    """`case value:` or `default:`, without the statement that follows."""

    value: Expression | None


@dataclass(eq=False, repr=False)
class Pragma(Statement):
    """A `#pragma` line or `_Pragma(...)`, which is one token of the preprocessed program."""


@dataclass(eq=False, repr=False)
class Assembly(Statement):
    """Inline assembly. Its operands are its children."""


# Declarations


@dataclass(eq=False, repr=False)
class Attribute(Node):
    """`__attribute__((...))`: a child of the smallest node around it."""


@dataclass(eq=False, repr=False)
class Specifiers(Node):
    """What stands before the declarators: `static const struct S`."""

    words: frozenset[str]
    """Storage classes, qualifiers, address spaces, `kernel`, `inline`; no leading underscores."""
    base: list[int]
    """The indexes of the tokens that name the type: `unsigned int`, `real`, `struct S {...}`."""
    definition: Record | Enum | None = None
    symbol: Symbol | None = None
    """The typedef or tag that it names."""
    type: Type | None = None


@dataclass(eq=False, repr=False)
class Declarator(Node):
    """`*p[3] = {0}`, initializer included. It covers no token in a type name such as `int`."""

    name_at: int | None
    """The index of its name's token."""
    dimensions: list[Expression | None]
    parameters: list[Declaration] | None
    """A function's parameters, empty for `()` and `(void)`. None for all else."""
    initializer: Expression | None
    symbol: Symbol | None = None
    type: Type | None = None
    """A parameter that is written as an array has a pointer's type."""
    derivations: list[Derivation] = field(default_factory=list)
    """How its type is built on that of the specifiers, from the name outwards."""


@dataclass(eq=False, repr=False)
class Declaration(Statement):
    """Variables, typedefs, fields, prototypes. Without a `;`: a parameter or a type name."""

    specifiers: Specifiers
    declarators: list[Declarator]

    @property
    def declared_type(self) -> Type | None:
        """That of a parameter or a type name, which has one declarator."""
        return self.declarators[0].type if self.declarators else None


Derivation = frozenset[str] | Expression | list[Declaration] | None
"""A pointer with its qualifiers, an array with or without its length, or a function."""


@dataclass(eq=False, repr=False)
class Record(Node):
    """`struct S { ... }` or `union { ... }`."""

    fields: list[Declaration]
    symbol: Symbol | None = None


@dataclass(eq=False, repr=False)
class Enum(Node):
    enumerators: list[Declarator]
    symbol: Symbol | None = None


@dataclass(eq=False, repr=False)
class Function(Statement):
    """A function's definition."""

    specifiers: Specifiers
    declarator: Declarator
    body: Block

    @property
    def parameters(self) -> list[Declaration]:
        return self.declarator.parameters or []

    @property
    def is_kernel(self) -> bool:
        return "kernel" in self.specifiers.words

    @property
    def name(self) -> str:
        return self.declarator.symbol.name if self.declarator.symbol else ""


@dataclass(eq=False, repr=False)
class Root(Node):
    items: list[Statement]
