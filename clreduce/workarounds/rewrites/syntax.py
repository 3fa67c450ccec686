"""Questions about the syntax tree, and pieces of plans, that several rewrites share."""

from collections.abc import Iterator
from dataclasses import replace

from clreduce.passes.support.places import is_pure, needs_object
from clreduce.passes.support.removal import is_listed, neighbour
from clreduce.passes.support.scopes import declaration_of, declarator_of, escapes, references
from clreduce.syntax.spelling import spell
from clreduce.syntax.tree import (
    Assembly,
    Call,
    CaseLabel,
    Declaration,
    Function,
    Index,
    Jump,
    Label,
    Loop,
    Member,
    Name,
    Node,
    Opaque,
    Pragma,
    Return,
    Switch,
    Symbol,
    Unary,
)
from clreduce.syntax.types import Array, Pointer, Struct, Type
from clreduce.syntax.unit import Unit
from clreduce.workarounds.rewrites.plan import Step, after, before, instead


def declaration(kind: Type | None, name: str, *qualifiers: str) -> str | None:
    """Of a private variable that holds a value of this type."""
    return spell(replace(kind, space="", qualifiers=frozenset(qualifiers)), name) if kind else None


def shape_of(kind: Type | None) -> str:
    """A reduction changes names, lengths and scalar types, but seldom these."""
    if isinstance(kind, Struct):
        return "union" if _holds_union(kind) else "struct"
    if isinstance(kind, Pointer):
        return f"pointer to {kind.target.space}"
    return type(kind).__name__


def _holds_union(kind: Type) -> bool:
    if isinstance(kind, Struct):
        return kind.members.is_union or any(_holds_union(f) for _, f in kind.members.fields)
    return isinstance(kind, Array) and _holds_union(kind.element)


def variables(unit: Unit) -> Iterator[Symbol]:
    """Those of functions, parameters included, whose every use we understand."""
    for symbol in unit.symbols:
        if symbol.role in ("variable", "parameter") and symbol.uses and symbol.declarations:
            owner = declarator_of(symbol).parent
            is_inner = isinstance(owner, Declaration) and owner.enclosing(Function)
            if is_inner and symbol.type and references(symbol) is not None:
                yield symbol


def is_automatic(symbol: Symbol) -> bool:
    """Whether it is private, and begins anew each time that its block is entered."""
    owner = declarator_of(symbol).parent
    if not (isinstance(owner, Declaration) and owner.enclosing(Function)):
        return False
    kind = element_of(symbol.type)
    is_private = kind is not None and kind.space in ("", "private")
    return is_private and not owner.specifiers.words & {"static", "extern"}


def assignable(unit: Unit, symbol: Symbol) -> list[Step] | None:
    """Steps that take a variable's initialiser and `const` away, so that assignments can follow."""
    declarator, owner, kind = declarator_of(symbol), declaration_of(symbol), element_of(symbol.type)
    value, specifiers = declarator.initializer, owner.specifiers
    if not (value and kind and is_listed(owner) and declarator is owner.declarators[-1]):
        return None
    is_own = not (isinstance(kind, Pointer) or owner.declarators[1:])
    words = (at for at in range(specifiers.first, specifiers.end) if at not in specifiers.base)
    const = [at for at in words if is_own and unit.view.texts[at] == "const"]
    if _holds_const(replace(kind, qualifiers=frozenset()) if const else kind):
        return None
    return [*map(instead, const), instead(range(value.first - 1, value.end))]


def _holds_const(kind: Type) -> bool:
    if "const" in kind.qualifiers:
        return True
    if isinstance(kind, Struct):
        return any(_holds_const(field) for _, field in kind.members.fields)
    return isinstance(kind, Array) and _holds_const(kind.element)


def element_of(kind: Type | None) -> Type | None:
    return element_of(kind.element) if isinstance(kind, Array) else kind


def is_stable(expression: Node, during: Node) -> bool:
    """Whether it has no effect, reads no memory, and keeps its value while `during` runs."""
    from_memory = (
        isinstance(node, Index)
        or (isinstance(node, Member) and node.arrow)
        or (isinstance(node, Unary) and node.operator == "*")
        or (isinstance(node, Call) and any(isinstance(a.type, Pointer) for a in node.arguments))
        for node in expression.walk()
    )
    symbols = (name.symbol for name in expression.find(Name) if name.symbol)
    is_kept = all(s.role == "enumerator" or _keeps_value(s, during) for s in symbols)
    return is_pure(expression) and not any(from_memory) and is_kept


def _keeps_value(symbol: Symbol, during: Node) -> bool:
    uses = references(symbol)
    if uses is None or symbol.type is None or "volatile" in symbol.type.qualifiers:
        return False
    if symbol.type.space == "constant":
        return True
    is_inner = during.contains(symbol.declarations[0])
    is_written = any(during.contains(use) and needs_object(use) for use in uses)
    return is_automatic(symbol) and not (is_inner or is_written or escapes(symbol))


def target_of(jump: Jump) -> Node | None:
    """The loop or switch that a `break` or `continue` belongs to."""
    kinds = (Loop, Switch) if jump.keyword == "break" else (Loop,)
    return next((node for node in jump.ancestors() if isinstance(node, kinds)), None)


def exits(statement: Node) -> list[Node]:
    """What may leave the statement other than by its end."""
    found: list[Node] = []
    for node in statement.walk():
        if isinstance(node, Jump) and node.keyword != "goto":
            target = target_of(node)
            found += [] if target and statement.contains(target) else [node]
        elif isinstance(node, Jump | Return | Opaque | Assembly):
            found.append(node)
    return found


def has_entry(statement: Node) -> bool:
    """Whether a jump may lead into it."""
    cases = (label.enclosing(Switch) for label in statement.find(CaseLabel))
    return any(statement.find(Label)) or not all(s and statement.contains(s) for s in cases)


def declares_for_others(statements: list[Node]) -> bool:
    """Whether braces around these neighbours would hide a name from the code after them."""
    declared = (s for s in statements if isinstance(s, Declaration))
    symbols = (getattr(node, "symbol", None) for s in declared for node in s.walk())
    whole = range(statements[0].first, statements[-1].end) if statements else range(0)
    own = (s for s in symbols if s and s.declarations and s.declarations[0].first in whole)
    return any(use.first not in whole for symbol in own for use in symbol.uses)


def with_pragma(statement: Node) -> range:
    """A loop's pragma must stay right before it."""
    previous = neighbour(statement, -1)
    has_one = isinstance(statement, Loop) and isinstance(previous, Pragma)
    return range(previous.first if previous and has_one else statement.first, statement.end)


def preceded(statement: Node, *parts: str | Node | range, braced: bool = False) -> list[Step]:
    """Steps that put a declaration or statement right before this one."""
    whole = with_pragma(statement)
    if braced or not is_listed(statement):
        return [before(whole, "{ ", *parts, "\n"), after(whole, " }")]
    # In C99 a label cannot mark a declaration.
    is_marked = isinstance(neighbour(statement, -1), Label | CaseLabel)
    return [before(whole, "; " if is_marked else "", *parts, "\n")]


def followed(statement: Node, text: str) -> list[Step]:
    """Steps that put a statement right after this one."""
    if is_listed(statement):
        return [after(statement, "\n", text)]
    return [before(with_pragma(statement), "{ "), after(statement, "\n", text, " }")]


def is_clause(statement: Node) -> bool:
    """Whether it stands in the head of a `for`."""
    return isinstance(statement.parent, Loop) and statement is statement.parent.start
