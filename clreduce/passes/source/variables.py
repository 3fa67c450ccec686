"""Passes that do with fewer variables, or move them to where they cost less."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from clreduce.passes.support.code import Code
from clreduce.passes.support.places import (
    POSTFIX,
    PREFIX,
    fits,
    fitted,
    is_discarded,
    is_pure,
    needs_object,
    precedence,
)
from clreduce.passes.support.plan import Plan, insert, replace
from clreduce.passes.support.removal import (
    is_listed,
    neighbour,
    remove_declarator,
    remove_parameter,
    remove_statement,
)
from clreduce.passes.support.scopes import (
    assignment_to,
    can_move,
    declaration_of,
    declarator_of,
    is_visible,
    references,
    symbol_of,
    without_initializer,
)
from clreduce.syntax.operands import bare, clothed
from clreduce.syntax.spelling import spell
from clreduce.syntax.tree import (
    Assignment,
    Block,
    Declaration,
    Expression,
    ExpressionStatement,
    Function,
    If,
    InitializerList,
    Member,
    Return,
    Statement,
    Symbol,
    Unary,
)
from clreduce.syntax.typecheck.conversions import unqualified
from clreduce.syntax.types import Array, Pointer, Scalar, Type, Vector


def _stores(symbol: Symbol) -> list[Assignment]:
    """The statements `symbol = value;`."""
    found = (assignment_to(use) for use in references(symbol) or ())
    return [store for store in found if store and isinstance(store.parent, ExpressionStatement)]


def substitute(use: Expression, value: Expression, kind: Type | None) -> Plan:
    """Puts `value` where a variable of type `kind` was read."""
    value, place = bare(value), clothed(use)
    if isinstance(value, Unary) and value.operator == "&":
        target, parent = bare(value.operand), place.parent
        if isinstance(parent, Unary) and parent.operator == "*":
            outer = clothed(parent)
            return replace(outer, *fitted(outer, precedence(target), target))
        if isinstance(parent, Member):
            base = fitted(place, precedence(target), target)
            return replace(range(place.first, place.end + 1), *base, ".")
    if not fits(value.type, use) and isinstance(kind, Scalar | Vector | Pointer):
        operand = ("(", value, ")") if precedence(value) < POSTFIX else (value,)
        return replace(place, *fitted(place, PREFIX, f"( {spell(unqualified(kind))} )", *operand))
    return replace(place, *fitted(place, precedence(value), value))


def _propagations(code: Code) -> Iterator[Plan]:
    for symbol in code.symbols("variable"):
        declarator, uses, stores = declarator_of(symbol), references(symbol), _stores(symbol)
        if not uses or len(stores) > 1 or isinstance(symbol.type, Array):
            continue
        value = stores[0].value if stores else declarator.initializer
        reads = [use for use in uses if not (stores and stores[0].target.contains(use))]
        if value is None or isinstance(value, InitializerList) or not reads:
            continue
        if any(needs_object(r) or value.contains(r) or not can_move(value, r) for r in reads):
            continue
        plan = remove_declarator(declarator)
        plan = plan.along_with(remove_statement(s.parent) for s in stores if s.parent)
        yield plan.along_with(substitute(read, value, symbol.type) for read in reads)


def propagate_copies(code: Code) -> Iterator[Plan]:
    """A variable that gets one value gives way to that value."""
    return (plan for plan in _propagations(code) if plan.gain > 0)


def propagate_long_copies(code: Code) -> Iterator[Plan]:
    """Replaces a variable with its value even if that makes the program longer at first."""
    return (plan for plan in _propagations(code) if plan.gain <= 0)


def forward_stores(code: Code) -> Iterator[Plan]:
    """`a = e; f(a);` becomes `f(e);`."""
    for block in code.find(Block):
        for first, second in pairwise(block.items):
            store = first.expression if isinstance(first, ExpressionStatement) else None
            if not isinstance(store, Assignment) or store.operator != "=":
                continue
            target = bare(store.target)
            wanted = code.texts[target.first : target.end]
            for read in second.find(type(target)):
                same = read.end - read.first == len(wanted) and not needs_object(read)
                if same and code.texts[read.first : read.end] == wanted:
                    yield remove_statement(first) + substitute(read, store.value, target.type)
                    break


def initialize_at_declaration(code: Code) -> Iterator[Plan]:
    """`int a; ... a = e;` becomes `int a = e;`, in either of the two places."""
    for symbol in code.symbols("variable"):
        declarator, declaration = declarator_of(symbol), declaration_of(symbol)
        named = without_initializer(declarator)
        for store in _stores(symbol)[:1] + _stores(symbol)[1:][-1:]:
            statement = store.parent
            assert statement and statement.parent
            rest = range(statement.first, statement.parent.end)
            is_first = is_listed(statement) or statement is getattr(statement.parent, "start", None)
            is_first = is_first and not any(
                symbol_of(n) is symbol for n in store.value.find(Expression)
            )
            if is_first and all(use.first in rest for use in symbol.uses):
                if not declaration.specifiers.definition:
                    moved = replace(store.target, declaration.specifiers, named)
                    yield remove_declarator(declarator) + moved
            elif can_move(store.value, declarator) and is_pure(store.value):
                yield replace(declarator, named, "=", store.value) + remove_statement(statement)


def merge_variables(code: Code) -> Iterator[Plan]:
    """Uses one variable or parameter for two of the same type."""
    groups: dict[tuple[Function | None, str | None], list[Symbol]] = defaultdict(list)
    for symbol in code.symbols("variable", "parameter"):
        function, kind = declarator_of(symbol).enclosing(Function), symbol.type
        if kind and symbol.uses and references(symbol):
            groups[function, spell(kind)].append(symbol)
    for (function, _), symbols in groups.items():
        for later, earlier in pairwise(symbols):
            for gone, kept in ((later, earlier), (earlier, later)):
                if not all(is_visible(kept, use) for use in gone.uses):
                    continue
                removal = _removal(code, function, gone)
                if removal:
                    yield removal.along_with(replace(use, kept.name) for use in gone.uses)
                    break


def _removal(code: Code, function: Function | None, symbol: Symbol) -> Plan | None:
    declaration = declaration_of(symbol)
    if symbol.role == "variable":
        return remove_declarator(declarator_of(symbol))
    if function is None or declaration not in function.parameters:
        return None
    return remove_parameter(code, function, function.parameters.index(declaration))


def join_declarations(code: Code) -> Iterator[Plan]:
    """`int a; int *b;` becomes `int a, *b;`."""
    for declaration in code.find(Declaration):
        before = neighbour(declaration, -1)
        if not (is_listed(declaration) and isinstance(before, Declaration)):
            continue
        same = code.unit.text(before.specifiers) == code.unit.text(declaration.specifiers)
        declarators = [*before.declarators[:1], *declaration.declarators[:1]]
        if same and sum(d.parameters is None for d in declarators) == 2:
            yield replace(range(before.end - 1, declaration.specifiers.end), ",")


def lift_assignments(code: Code) -> Iterator[Plan]:
    """`f(a = b);` becomes `a = b; f(a);`."""
    for store in code.find(Assignment):
        statement = store.enclosing(Statement)
        if is_discarded(store) or not is_pure(store.target) or not statement:
            continue
        if isinstance(statement, ExpressionStatement | If | Return) and is_listed(statement):
            place = clothed(store)
            target = fitted(place, precedence(store.target), store.target)
            yield replace(place, *target) + insert(statement.first, store, ";")
