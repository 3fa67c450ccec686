"""Guards on signed overflow, division, and the conversion of floats to integers."""

from clreduce.instrument.guards.hazards import Hazard, forbid
from clreduce.instrument.rewrite import Rewrite
from clreduce.instrument.roles import element
from clreduce.syntax.language import SCALAR_SIZES
from clreduce.syntax.operands import bare, called_builtin, called_function
from clreduce.syntax.spelling import name_of
from clreduce.syntax.tree import (
    Assignment,
    Binary,
    Call,
    Cast,
    Declarator,
    Designated,
    Expression,
    Function,
    InitializerList,
    Literal,
    Node,
    Return,
    Unary,
    VectorLiteral,
)
from clreduce.syntax.typecheck.conversions import INT, common, promoted
from clreduce.syntax.types import Array, FunctionType, Scalar, Struct, Type, Vector

_OPERATIONS = {"+": "ADD", "-": "SUBTRACT", "*": "MULTIPLY", "/": "DIVIDE", "%": "DIVIDE"}
_ROUNDINGS = {"rte": "rint", "rtp": "ceil", "rtn": "floor"}


def _checks(operator: str, type: Type | None, a: str, b: str, token: int) -> str:
    """The statements that check `a operator b`, if anything can go wrong with it."""
    scalar, operation = element(type), _OPERATIONS.get(operator)
    if not (operation and scalar and isinstance(type, Scalar | Vector)) or scalar.is_float:
        return ""
    checks = ""
    if operation == "DIVIDE":
        checks += forbid(f"__ANY({b} == ({name_of(type)})0)", Hazard.DIVISION, token)
    if scalar.is_signed:
        bits = 8 * SCALAR_SIZES[scalar.name]
        operands = f"({name_of(type)})({a}), ({name_of(type)})({b})"
        checks += forbid(f"__{operation}_OVERFLOWS({operands}, {bits})", Hazard.OVERFLOW, token)
    return checks


def guard_operator(rewrite: Rewrite, node: Node, text: str) -> str:
    if not isinstance(node, Binary):
        return text
    type = common(node.left.type, node.right.type)
    checks = _checks(node.operator, type, "__a", "__b", node.left.end)
    if not checks:
        return text
    operands = (
        f"__auto_type __a = ({rewrite[node.left]}); __auto_type __b = ({rewrite[node.right]});"
    )
    return f"({{ {operands} {checks} __a {node.operator} __b; }})"


def guard_negation(rewrite: Rewrite, node: Node, text: str) -> str:
    if not (isinstance(node, Unary) and node.operator == "-"):
        return text
    checks = _checks("-", promoted(node.operand.type), "0", "__b", node.first)
    if not checks or isinstance(bare(node.operand), Literal):
        return text
    return f"({{ __auto_type __b = ({rewrite[node.operand]}); {checks} -__b; }})"


def guard_increment(rewrite: Rewrite, node: Node, text: str) -> str:
    if not (isinstance(node, Unary) and node.operator in ("++", "--")):
        return text
    type = common(node.operand.type, INT)
    # A char or short is stepped as an int, and then merely converted.
    place = rewrite.place(node.operand) if type == node.operand.type else None
    checks = place and _checks(node.operator[0], type, place[1], "1", node.first)
    if not (place and checks):
        return text
    return f"({{ {place[0]} {checks} {rewrite.joined(node, {node.operand: place[1]})}; }})"


def guard_compound_assignment(rewrite: Rewrite, node: Node, text: str) -> str:
    if not isinstance(node, Assignment) or node.operator[:-1] not in _OPERATIONS:
        return text
    place = rewrite.place(node.target)
    if place is None:
        return text
    operator, type, token = (
        node.operator[:-1],
        common(node.target.type, node.value.type),
        node.first,
    )
    checks = _checks(operator, type, place[1], "__b", token)
    checks += _range_check(f"{place[1]} {operator} __b", type, node.target.type, "trunc", token)
    if not checks:
        return text
    value = f"__auto_type __b = ({rewrite[node.value]});"
    return f"({{ {value} {place[0]} {checks} {place[1]} {node.operator} __b; }})"


def guard_conversion(rewrite: Rewrite, node: Node, text: str) -> str:
    """Wraps a float that its context turns into an integer."""
    scalar = element(node.type) if isinstance(node, Expression) else None
    if not (scalar and scalar.is_float) or isinstance(node, InitializerList | Designated):
        return text
    assert isinstance(node, Expression)
    function = called_builtin(node.parent) if node.parent else None
    rounding = _ROUNDINGS.get(function.name[-3:], "trunc") if function else "trunc"
    check = _range_check("__f", node.type, _converted_to(node), rounding, node.first)
    return f"({{ __auto_type __f = ({text}); {check} __f; }})" if check else text


def _range_check(value: str, type: Type | None, to: Type | None, rounding: str, token: int) -> str:
    source, target = element(type), element(to)
    if not (source and source.is_float and target) or target.is_float or target.name == "bool":
        return ""
    bits = 8 * SCALAR_SIZES[target.name] - target.is_signed
    low = f"-0x1p{bits}f" if target.is_signed else "0.0f"
    whole = f"{rounding}({value})"
    fits = f"({whole} >= {low}) & ({whole} < 0x1p{bits}f)"
    return forbid(f"__ANY(!({fits}))", Hazard.CONVERSION, token)


def _converted_to(node: Expression) -> Type | None:
    parent = node.parent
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
    return type


def _parameter_type(call: Call, argument: Expression) -> Type | None:
    if function := called_builtin(call):
        return call.type if function.group == "convert" and "_sat" not in function.name else None
    symbol = called_function(call)
    if symbol is None or not isinstance(symbol.type, FunctionType):
        return None
    pairs = zip(call.arguments, symbol.type.parameters, strict=False)
    return next((type for each, type in pairs if each is argument), None)
