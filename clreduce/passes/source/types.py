"""Passes that simplify types, qualifiers and attributes."""

from collections import defaultdict
from collections.abc import Iterator

from clreduce.passes.support.arguments import retyped
from clreduce.passes.support.code import Code
from clreduce.passes.support.places import fits
from clreduce.passes.support.plan import Plan, replace, reshape, together
from clreduce.passes.support.removal import remove_declarator, remove_statement
from clreduce.passes.support.scopes import (
    access,
    declaration_of,
    declarator_of,
    escapes,
    references,
    without_initializer,
)
from clreduce.syntax.spelling import spell
from clreduce.syntax.tree import (
    Attribute,
    Declaration,
    Declarator,
    Enum,
    Function,
    Node,
    Pragma,
    Record,
    Specifiers,
    Symbol,
)
from clreduce.syntax.typecheck.conversions import INT
from clreduce.syntax.types import Array, Pointer, Scalar, Type

_QUALIFIERS = (
    *("const", "volatile", "restrict", "static", "inline", "extern", "register", "private"),
    *("read_only", "write_only", "read_write", "generic"),
)


def base_of(specifiers: Specifiers) -> range:
    return range(specifiers.base[0], specifiers.base[-1] + 1)


def respell(code: Code, specifiers: Specifiers, name: str) -> Plan:
    """Gives the specifiers another base type, and the host's arguments with them."""
    first, *others = specifiers.base
    plan = replace(first, name).along_with(map(replace, others))
    owner = specifiers.parent
    for declarator in owner.declarators if isinstance(owner, Declaration) else ():
        plan = plan.along_with(retyped(code, declarator.symbol, name))
    return plan


def remove_qualifiers(code: Code) -> Iterator[Plan]:
    """Removes `const`, `volatile`, `static`, `inline` and the like: everywhere, or in one place."""
    places: dict[str, list[int]] = defaultdict(list)
    for index, text in enumerate(code.texts):
        if (word := text.strip("_")) in _QUALIFIERS:
            # `inline` without `static` makes a function that is not defined.
            places["static" if word == "inline" else word].append(index)
    for indexes in places.values():
        if len(indexes) > 1:
            yield together([replace(index) for index in indexes])
        inline = "inline" in (code.texts[index].strip("_") for index in indexes)
        yield from (replace(i) for i in indexes if not (inline and code.texts[i] == "static"))


def remove_attributes(code: Code) -> Iterator[Plan]:
    """Removes an attribute or a pragma."""
    for node in (*code.find(Attribute), *code.find(Pragma)):
        yield replace(node)


def resolve_typedefs(code: Code) -> Iterator[Plan]:
    """Writes out the type that a typedef stands for."""
    for symbol in code.symbols("typedef"):
        uses = [use for use in symbol.uses if isinstance(use, Specifiers)]
        spelt = spell(symbol.type) if symbol.type else None
        if spelt is None or symbol.name in spelt.split() or len(uses) < len(symbol.uses):
            continue
        if isinstance(symbol.type, Array | Pointer):
            plans = [_respelt_declaration(code, use.parent) for use in uses]
        else:
            plans = [replace(base_of(use), spelt) for use in uses]
        if None not in plans:
            yield _without_typedef(symbol).along_with(filter(None, plans))


def _without_typedef(symbol: Symbol) -> Plan:
    """A struct that it defines is from now on named by its tag."""
    owner = declaration_of(symbol)
    if isinstance(owner.specifiers.definition, Record) and len(owner.declarators) == 1:
        return reshape(owner, owner.specifiers.definition, ";")
    return remove_declarator(declarator_of(symbol))


def _respelt_declaration(code: Code, owner: Node | None) -> Plan | None:
    if not isinstance(owner, Declaration) or len(owner.declarators) != 1:
        return None
    declarator = owner.declarators[0]
    name = code.texts[declarator.name_at] if declarator.name_at is not None else ""
    spelt = spell(declarator.type, name) if declarator.type else None
    if spelt is None or declarator.parameters is not None or "typedef" in owner.specifiers.words:
        return None
    return replace(range(owner.first, without_initializer(declarator).stop), spelt)


def resolve_enums(code: Code) -> Iterator[Plan]:
    """An enum becomes `int`, and its constants become numbers."""
    for enum in code.find(Enum):
        owner = enum.enclosing(Declaration)
        symbols = [d.symbol for d in enum.enumerators if d.symbol and d.symbol.value is not None]
        if owner is None or len(symbols) < len(enum.enumerators):
            continue
        plan = replace(enum, "int") if owner.declarators else remove_statement(owner)
        for use in enum.symbol.uses if enum.symbol else ():
            if isinstance(use, Specifiers) and not use.contains(enum):
                plan += replace(base_of(use), "int")
        yield plan.along_with(
            replace(
                token, f"( {symbol.value} )" if str(symbol.value)[0] == "-" else str(symbol.value)
            )
            for symbol in symbols
            for token in symbol.mentions
            if not enum.first <= token < enum.end
        )


def simplify_types(code: Code) -> Iterator[Plan]:
    """Makes a scalar type `int`: wherever it is named, or in one declaration."""
    groups: dict[Type, list[Specifiers]] = defaultdict(list)
    for specifiers in code.find(Specifiers):
        if isinstance(specifiers.type, Scalar) and specifiers.base and not specifiers.definition:
            groups[specifiers.type].append(specifiers)
    for kind, group in groups.items():
        assert isinstance(kind, Scalar)
        yield from (respell(code, s, kind.name) for s in group if len(s.base) > 1)
        if kind == INT:
            continue
        if all(_takes_int(specifiers, alone=False) for specifiers in group):
            yield together([respell(code, specifiers, "int") for specifiers in group])
        if len(group) > 1:
            yield from (respell(code, s, "int") for s in group if _takes_int(s, alone=True))


def _takes_int(specifiers: Specifiers, alone: bool) -> bool:
    """Whether what is declared here could be an `int`, if other declarations stay as they are."""
    owner = specifiers.parent
    if isinstance(owner, Function):
        return not alone
    declarators: list[Declarator] = owner.declarators if isinstance(owner, Declaration) else []
    for symbol in (declarator.symbol for declarator in declarators):
        if symbol is None:
            continue
        if alone and (
            isinstance(symbol.type, Pointer) or symbol.role == "function" or escapes(symbol)
        ):
            return False
        reads = [access(use) for use in references(symbol) or ()]
        if not all(fits(INT, read) for read in reads if isinstance(read.type, Scalar)):
            return False
    return True
