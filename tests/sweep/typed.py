"""Has a compiler confirm the type that `grammars/functions.toml` gives each call."""

from clreduce.case.moves import with_sources
from clreduce.case.units import unit_of
from clreduce.instrument.rewrite import Rewrite
from clreduce.oracle.checkers.validator import compile_on_oclgrind
from clreduce.syntax.operands import called_builtin
from clreduce.syntax.spelling import spell


def _asserted(_, node, text):
    if function := called_builtin(node):
        type = spell(node.type)
        same = f"__builtin_types_compatible_p(__typeof__({text}), {type})"
        return f'({{ _Static_assert({same}, "{function.name} gives no {type}"); {text}; }})'
    return text


def type_errors(oclgrind, case):
    source = Rewrite(unit_of(case, "p")).source([_asserted])
    found = compile_on_oclgrind(oclgrind, with_sources(case, {"p": source}))
    assert found.checked
    return found.errors
