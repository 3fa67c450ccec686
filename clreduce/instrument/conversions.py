"""The type into which its context turns a value."""

from clreduce.syntax.operands import called_function
from clreduce.syntax.tree import (
    Assignment,
    Call,
    Cast,
    Declarator,
    Designated,
    Expression,
    Function,
    InitializerList,
    Return,
    VectorLiteral,
)
from clreduce.syntax.types import Array, FunctionType, Struct, Type


def converted_to(node: Expression) -> Type | None:
    """By a cast, an assignment, an initialiser, a `return`, or a call of the program's function."""
    parent = node.parent
    if isinstance(node, InitializerList | Designated):
        return None
    if isinstance(parent, Cast | VectorLiteral | Declarator | Designated):
        return parent.type
    if isinstance(parent, Assignment):
        return parent.target.type if parent.operator == "=" and parent.value is node else None
    if isinstance(parent, InitializerList):
        return _item_type(parent, node)
    if isinstance(parent, Return):
        function = parent.enclosing(Function)
        type = function.declarator.type if function else None
        return type.returns if isinstance(type, FunctionType) else None
    return _parameter_type(parent, node) if isinstance(parent, Call) else None


def _item_type(initializer: InitializerList, item: Expression) -> Type | None:
    type = initializer.type
    if isinstance(type, Struct):
        # Without designators or elided braces, items and fields go in step.
        fields = [field for _, field in type.members.fields]
        for each, field in zip(initializer.items, fields, strict=False):
            if each is item:
                return field
            elided = isinstance(field, Array | Struct) and each.type != field
            if elided or isinstance(each, Designated):
                break
        return None
    while isinstance(type, Array):
        type = type.element
    return None if isinstance(type, Struct) else type


def _parameter_type(call: Call, argument: Expression) -> Type | None:
    symbol = called_function(call)
    if symbol is None or not isinstance(symbol.type, FunctionType):
        return None
    pairs = zip(call.arguments, symbol.type.parameters, strict=False)
    return next((type for each, type in pairs if each is argument), None)
