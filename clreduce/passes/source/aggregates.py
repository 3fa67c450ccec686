"""Passes that take structs and unions apart."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from clreduce.case.contents import dtype_of
from clreduce.case.edit import Change
from clreduce.passes.source.types import base_of
from clreduce.passes.support.arguments import Elements, retyped
from clreduce.passes.support.code import Code
from clreduce.passes.support.constants import initial_value
from clreduce.passes.support.places import PREFIX, fitted
from clreduce.passes.support.plan import Part, Plan, replace, reshape, span, together
from clreduce.passes.support.removal import (
    is_listed,
    remove_declarator,
    remove_initializers,
    without_uses,
)
from clreduce.passes.support.scopes import declaration_of, declarator_of, field_slots, references
from clreduce.syntax.operands import clothed
from clreduce.syntax.spelling import layout, spell
from clreduce.syntax.tree import (
    Declaration,
    Designated,
    InitializerList,
    Member,
    Record,
    Specifiers,
    Symbol,
)
from clreduce.syntax.types import Array, Pointer, Struct, Type


def _fields(record: Record) -> list[Symbol]:
    return [d.symbol for field in record.fields for d in field.declarators if d.symbol]


def _type_of(record: Record) -> Struct | None:
    kind = record.parent.type if isinstance(record.parent, Specifiers) else None
    return kind if isinstance(kind, Struct) else None


def _host_changes(code: Code, kind: Struct, kept: list[int], new: Type) -> list[Change]:
    """Keeps only some fields in what the host passes as this struct."""

    def convert(elements: Elements, spelt: str) -> Elements:
        converted = np.zeros(len(elements), dtype_of(spelt))
        names = elements.dtype.names or ()
        targets = (converted.dtype.names or ()) if spelt.startswith("{") else (...,)
        for target, position in zip(targets, kept, strict=True) if names else ():
            converted[target] = elements[names[position]]
        return converted

    return [
        change
        for symbol in code.symbols("parameter")
        if (symbol.type.target if isinstance(symbol.type, Pointer) else symbol.type) == kind
        if (spelt := layout(new))
        for change in retyped(code, symbol, spelt, convert)
    ]


def _for_host(plan: Plan, changes: list[Change]) -> Plan:
    """Each such plan converts the same data, so they are alternatives."""
    return Plan(changes[0], plan.rewrites, tuple(changes)) if changes else plan


def _field_removals(code: Code, used: bool) -> Iterator[Plan]:
    lists = code.find(InitializerList)
    for record in code.find(Record):
        fields, kind = _fields(record), _type_of(record)
        if kind is None or len(fields) != len(kind.members.fields):
            continue
        # A struct needs a field, and a union's initializers are meant for its first.
        staying = next((field for field in fields if field.uses), fields[0]) if fields else None
        own_lists = [items for items in lists if items.type == kind]
        for position, field in reversed(list(enumerate(fields))):
            if bool(field.uses) != used or len(fields) == 1 or (field is staying and not used):
                continue
            plan = remove_declarator(declarator_of(field)).along_with(without_uses(field, 0))
            plan = plan.along_with(remove_initializers(field_slots(field, own_lists)))
            kept = [n for n in range(len(fields)) if n != position]
            rest = Struct(
                dataclasses.replace(kind.members, fields=[kind.members.fields[n] for n in kept])
            )
            yield _for_host(plan, _host_changes(code, kind, kept, rest))


def remove_unused_fields(code: Code) -> Iterator[Plan]:
    """Removes a field that nothing names, with its initializers."""
    return _field_removals(code, used=False)


def remove_fields(code: Code) -> Iterator[Plan]:
    """Removes a field with its initializers. Where it was read, 0 stands."""
    return _field_removals(code, used=True)


def unwrap_structs(code: Code) -> Iterator[Plan]:
    """A struct or union of one field becomes that field's type."""
    for record in code.find(Record):
        kind, fields = _type_of(record), _fields(record)
        if kind is None or len(fields) != 1 or isinstance(fields[0].type, Array | Pointer | None):
            continue
        inner, uses = declaration_of(fields[0]).specifiers, references(fields[0])
        owner = record.parent.parent if record.parent else None
        if uses is None or not isinstance(owner, Declaration):
            continue
        if inner.definition and (not owner.declarators or (record.symbol and record.symbol.uses)):
            continue
        plans = [replace(record, inner) if owner.declarators else replace(owner)]
        for mention in record.symbol.uses if record.symbol else ():
            if isinstance(mention, Specifiers) and not mention.contains(record):
                plans.append(replace(base_of(mention), inner))
        for use in uses:
            assert isinstance(use, Member)
            plans.append(
                reshape(use, *(fitted(use, PREFIX, "*", use.base) if use.arrow else [use.base]))
            )
        for values in (i for i in code.find(InitializerList) if i.type == kind and i.items):
            # In `{1}`, the braces of an inner struct may have been left out.
            if values.items[0].type == fields[0].type or not isinstance(fields[0].type, Struct):
                plans.append(reshape(values, values.items[0]))
        yield _for_host(together(plans), _host_changes(code, kind, [0], fields[0].type))


def split_structs(code: Code) -> Iterator[Plan]:
    """A struct variable that is only used field by field becomes one variable for each."""
    for symbol in code.symbols("variable"):
        kind, declaration = symbol.type, declaration_of(symbol)
        members = [clothed(use).parent for use in references(symbol) or ()]
        value = declarator_of(symbol).initializer
        if not isinstance(kind, Struct) or len(declaration.declarators) > 1 or not members:
            continue
        if not all(isinstance(member, Member) for member in members) or not is_listed(declaration):
            continue
        items = value.items if isinstance(value, InitializerList) else []
        if (value and not items) or any(isinstance(item, Designated) for item in items):
            continue
        uses = [member for member in members if isinstance(member, Member)]
        names = {use.name: code.fresh_name(f"{symbol.name}_{use.name}") for use in uses}
        parts: list[Part] = []
        for position, (field, field_type) in enumerate(kind.members.fields):
            if field in names:
                parts += [kind.space, spell(field_type, names[field]) or ""]
                if value:
                    given: list[Part] = [*items[position : position + 1]]
                    parts += ["=", *(given or [initial_value(field_type)])]
                parts.append(";")
        renamed = (replace(use, names[use.name]) for use in uses)
        if not any(declaration.contains(use) for use in uses):
            definition = declaration.specifiers.definition
            kept: list[Part] = [definition, ";"] if definition and definition.symbol else []
            yield replace(declaration, *kept, *filter(None, parts)).along_with(renamed)


def move_definitions(code: Code) -> Iterator[Plan]:
    """`struct S { ... }; ... struct S s;` becomes `struct { ... } s;`."""
    for symbol in code.symbols("tag", "typedef"):
        node = symbol.declarations[-1]
        owner = node.enclosing(Declaration)
        record = owner.specifiers.definition if owner else None
        if not owner or not isinstance(record, Record):
            continue
        body = range(code.texts.index("{", record.first), record.end)
        if node is record and not symbol.uses and owner.declarators:
            yield replace(range(record.first + 1, body.start))
        elif len(symbol.uses) == 1 and len(owner.declarators) == (node is not record):
            use = symbol.uses[0]
            in_body = isinstance(use.parent, Declaration) and is_listed(use.parent)
            if isinstance(use, Specifiers) and in_body and not owner.contains(use):
                yield replace(owner) + replace(base_of(use), span(record.first), body)
