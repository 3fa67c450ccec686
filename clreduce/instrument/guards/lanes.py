"""Keeps an unset lane from tainting its neighbours, or from being reported before it is used.

Oclgrind follows lanes through most operators, but not through these, nor through built-ins.
"""

from clreduce.instrument.guards.arguments import Around
from clreduce.instrument.rewrite import Rewrite
from clreduce.instrument.roles import context
from clreduce.syntax.language import Builtin
from clreduce.syntax.spelling import name_of
from clreduce.syntax.tree import Assignment, Binary, Call, Conditional, Expression, Node
from clreduce.syntax.types import Pointer, Vector

_LANEWISE = ("math", "native", "integer", "common", "relational", "convert")


def _inherit(result: str, width: int, operands: list[str]) -> str:
    """For each lane `__n` that is unset in an operand, makes the result unset."""
    factor = " + ".join(["1", *(f"__NAUGHT({operand}[__n])" for operand in operands)])
    return f"for (int __n = 0; __n < {width}; __n++) {result} *= {factor};"


def guard_lanes(call: Call, function: Builtin) -> Around:
    types = dict(enumerate(argument.type for argument in call.arguments))
    vectors = [number for number, type in types.items() if isinstance(type, Vector)]
    if function.name == "any" and vectors:
        # Oclgrind is content if one lane is set.
        return Around("all(__0);")
    before = "".join(f"__auto_type __given{n} = __{n}; __DEEM_SET(__{n});" for n in vectors)
    given = [f"__given{number}" for number in vectors]
    if function.group == "geometric" and isinstance(first := types[0], Vector):
        width = 3 if function.name == "cross" else first.width
        result = "__r.xyz" if function.name == "cross" else "__r"
        return Around(before, _inherit(result, width, given))
    if not (vectors and isinstance(call.type, Vector) and function.group in _LANEWISE):
        return Around()
    if function.name == "select":
        return Around()
    results = ["__r", *(f"(*__{n})" for n, type in types.items() if isinstance(type, Pointer))]
    inherited = (_inherit(f"{result}[__n]", call.type.width, given) for result in results)
    return Around(before, "".join(inherited))


def keep_lanes_apart(rewrite: Rewrite, node: Node, text: str) -> str:
    if not (isinstance(node, Expression) and isinstance(node.type, Vector)):
        return text
    if isinstance(node, Conditional) and node.then and isinstance(node.condition.type, Vector):
        # Clang would mask both arms, and join them.
        arms = (f"({name_of(node.type)})({rewrite[arm]})" for arm in (node.otherwise, node.then))
        return f"select({', '.join(arms)}, ({rewrite[node.condition]}))"
    if isinstance(node, Assignment) and node.operator in ("<<=", ">>="):
        place = rewrite.place(node.target)
        if place and isinstance(node.value.type, Vector):
            operands = f"__auto_type __b = ({rewrite[node.value]}); {place[0]}"
            shift = _shift(place[1], node.operator[:-1], node.type)
            return f"({{ {operands} {shift} {place[1]} = __r; }})"
    if not isinstance(node, Binary):
        return text
    if node.operator in ("<<", ">>") and isinstance(node.right.type, Vector):
        return f"({{ {rewrite.operands(node)} {_shift('__a', node.operator, node.type)} __r; }})"
    # Clang would fuse it with a sum, into one operation that Oclgrind knows only as a whole.
    may_fuse = node.operator == "*" and isinstance(context(node)[0], Binary | Assignment)
    return f"({{ {text}; }})" if may_fuse and node.type.element.is_float else text


def _shift(value: str, operator: str, type: Vector) -> str:
    """Declares `__r`, the value shifted by `__b`."""
    inherited = _inherit("__r[__n]", type.width, ["__b"])
    return f"__auto_type __r = {value} {operator} __AS_SET(__b); {inherited}"
