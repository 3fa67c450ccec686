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
    """Makes each lane unset that is so in an operand."""
    factor = " + ".join(["1", *(f"__NAUGHT({operand}[__n])" for operand in operands)])
    return f"for (int __n = 0; __n < {width}; __n++) {result}[__n] *= {factor};"


def guard_lanes(call: Call, function: Builtin) -> Around:
    types = dict(enumerate(argument.type for argument in call.arguments))
    vectors = [number for number, type in types.items() if isinstance(type, Vector)]
    if function.name == "any" and vectors:
        # Oclgrind is content if one lane is set.
        return Around("all(__0);")
    if not (vectors and isinstance(call.type, Vector)):
        return Around()
    if function.name == "cross" and call.type.width == 4:
        return Around("__0.w = 0; __1.w = 0;")
    if function.group not in _LANEWISE or function.name == "select":
        return Around()
    before = "".join(f"__auto_type __given{n} = __{n}; __DEEM_SET(__{n});" for n in vectors)
    results = ["__r", *(f"(*__{n})" for n, type in types.items() if isinstance(type, Pointer))]
    given = [f"__given{number}" for number in vectors]
    return Around(before, "".join(_inherit(each, call.type.width, given) for each in results))


def keep_lanes_apart(rewrite: Rewrite, node: Node, text: str) -> str:
    if not (isinstance(node, Expression) and isinstance(node.type, Vector)):
        return text
    if isinstance(node, Conditional) and node.then and isinstance(node.condition.type, Vector):
        # Clang would mask both arms, and join them.
        arms = (f"({name_of(node.type)})({rewrite[arm]})" for arm in (node.otherwise, node.then))
        return f"select({', '.join(arms)}, ({rewrite[node.condition]}))"
    if not isinstance(node, Binary):
        return text
    if node.operator in ("<<", ">>") and isinstance(node.right.type, Vector):
        operands = rewrite.operands(node)
        shift = f"__auto_type __r = __a {node.operator} __AS_SET(__b);"
        return f"({{ {operands} {shift} {_inherit('__r', node.type.width, ['__b'])} __r; }})"
    # Clang would fuse it with a sum, into one operation that Oclgrind knows only as a whole.
    may_fuse = node.operator == "*" and isinstance(context(node)[0], Binary | Assignment)
    return f"({{ {text}; }})" if may_fuse and node.type.element.is_float else text
