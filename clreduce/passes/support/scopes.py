"""Questions about symbols: where they are declared, where they can be seen, who writes them."""

from collections.abc import Iterator

from clreduce.passes.support.places import needs_object
from clreduce.syntax.operands import bare, clothed
from clreduce.syntax.tree import (
    Assignment,
    Block,
    Call,
    Declaration,
    Declarator,
    Expression,
    Function,
    Index,
    InitializerList,
    Loop,
    Member,
    Name,
    Node,
    Root,
    Symbol,
    Unary,
)
from clreduce.syntax.types import Array, Struct


def declarator_of(symbol: Symbol) -> Declarator:
    declarator = symbol.declarations[-1]
    assert isinstance(declarator, Declarator)
    return declarator


def declaration_of(symbol: Symbol) -> Declaration:
    declaration = declarator_of(symbol).parent
    assert isinstance(declaration, Declaration)
    return declaration


def without_initializer(declarator: Declarator) -> range:
    value = declarator.initializer
    return range(declarator.first, value.first - 1 if value else declarator.end)


def definition_of(function: Symbol | None) -> Function | None:
    parents = (node.parent for node in function.declarations) if function else ()
    return next((parent for parent in parents if isinstance(parent, Function)), None)


def calls_of(function: Function) -> list[Call] | None:
    """None if the function is also used in some way that we do not understand."""
    uses = function.declarator.symbol.uses if function.declarator.symbol else []
    calls = [u.parent for u in uses if isinstance(u.parent, Call) and u.parent.callee is u]
    return calls if len(calls) == len(uses) else None


def signatures_of(function: Function) -> list[Declarator]:
    """The declarators of its definition and prototypes that list its parameters."""
    symbol = function.declarator.symbol
    return [
        node
        for node in (symbol.declarations if symbol else [])
        if isinstance(node, Declarator) and len(node.parameters or ()) == len(function.parameters)
    ]


def parameter_symbol(parameter: Declaration) -> Symbol | None:
    return parameter.declarators[0].symbol if parameter.declarators else None


def references(symbol: Symbol) -> list[Expression] | None:
    """The expressions that name it. None if code that we do not understand names it too."""
    uses = [use for use in symbol.uses if isinstance(use, Name | Member)]
    return list(uses) if len(uses) == len(symbol.uses) else None


def is_written(symbol: Symbol) -> bool:
    return any(not isinstance(use, Expression) or needs_object(use) for use in symbol.uses)


def escapes(symbol: Symbol) -> bool:
    """Whether a pointer to it or into it is made."""
    for use in references(symbol) or ():
        whole = access(use, through_pointers=False)
        if isinstance(whole.type, Array) or address_of(whole):
            return True
    return False


def address_of(expression: Expression) -> Unary | None:
    parent = clothed(expression).parent
    return parent if isinstance(parent, Unary) and parent.operator == "&" else None


def access(use: Expression, through_pointers: bool = True) -> Expression:
    """The whole of `a.b[i].c` or `*p` that begins with this use."""
    while True:
        use = clothed(use)
        match parent := use.parent:
            case Member() if through_pointers or not parent.arrow:
                use = parent
            case Index() if parent.base is use and (
                through_pointers or isinstance(use.type, Array)
            ):
                use = parent
            case Unary(operator="*") if through_pointers:
                use = parent
            case _:
                return use


def assignment_to(expression: Expression) -> Assignment | None:
    """The plain assignment whose whole target this is."""
    target = clothed(expression)
    parent = target.parent
    is_it = isinstance(parent, Assignment) and parent.operator == "=" and parent.target is target
    return parent if is_it and isinstance(parent, Assignment) else None


def symbol_of(expression: Expression) -> Symbol | None:
    named = bare(expression)
    return named.symbol if isinstance(named, Name) else None


def scope_of(symbol: Symbol) -> Node:
    scopes = (Block, Loop, Function, Root)
    return next(node for node in symbol.declarations[0].ancestors() if isinstance(node, scopes))


def is_visible(symbol: Symbol, place: Node) -> bool:
    """Whether the place lies in the symbol's scope. A name that hides it is not noticed."""
    return symbol.declarations[0].first < place.first and scope_of(symbol).contains(place)


def can_move(expression: Node, place: Node) -> bool:
    """Whether all that the expression names can be seen from the place."""
    return all(is_visible(n.symbol, place) for n in expression.find(Name) if n.symbol)


def declared_in(node: Node) -> Iterator[Symbol]:
    for declarator in node.find(Declarator):
        if declarator.symbol and declarator.symbol.role != "field":
            yield declarator.symbol


def field_slots(field: Symbol, lists: list[InitializerList]) -> list[tuple[InitializerList, int]]:
    """The initializer lists of the field's struct, each with the field's position."""
    owner = declaration_of(field).parent
    fields = (
        [d.symbol for f in owner.children for d in getattr(f, "declarators", ())] if owner else []
    )
    names = [symbol.name for symbol in fields if symbol]
    specified = getattr(owner.parent, "type", None) if owner else None
    return [
        (items, names.index(field.name))
        for items in lists
        if isinstance(items.type, Struct) and items.type == specified
    ]
