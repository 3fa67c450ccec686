"""Faults that show in a program's text, and of which clang says nothing."""

import re
from collections.abc import Iterator

from clreduce.case.model import Case
from clreduce.case.steps import Link
from clreduce.case.units import sources_of, unit_of
from clreduce.graphs import graph_of, has_cycle, reachable
from clreduce.oracle.checkers.modules import module_faults
from clreduce.oracle.checkers.oclgrind.faults import Fault
from clreduce.syntax.operands import bare, called_builtin, called_function
from clreduce.syntax.tree import Call, Conditional, Expression, Function, Literal, SizeOf, Symbol
from clreduce.syntax.unit import Unit

_CONVERSION = re.compile(r"%[-+ #0]*(\*|\d*)(?:\.(\*|\d*))?(v\d+|)(hh|hl|ll|[hljztL]?)(.)")


def faults_in_text(case: Case) -> tuple[Fault, ...]:
    if case.is_all_spirv:
        return module_faults(case)
    units = {program.name: unit_of(case, program.name) for program in case.programs}
    linked = (sources_of(case, step.program) for step in case.steps if isinstance(step, Link))
    wholes = [*((name,) for name in units), *linked]
    faults = [fault for whole in wholes for fault in _recursion([units[name] for name in whole])]
    faults += (fault for unit in units.values() for fault in _formats(unit))
    return tuple(dict.fromkeys([*module_faults(case), *faults]))


def _recursion(units: list[Unit]) -> Iterator[Fault]:
    """A call that closes a cycle, in units that are linked together."""
    definitions = [(unit, function) for unit in units for function in unit.find(Function)]
    exported = {f.name: f for _, f in definitions if "static" not in f.specifiers.words}
    bodies: dict[Symbol | None, list[Function]] = {}
    for _, function in definitions:
        bodies.setdefault(function.declarator.symbol, []).append(function)
    calls: dict[tuple[Function, Function], tuple[Unit, Call]] = {}
    for unit in units:
        for call in unit.find(Call):
            symbol = called_function(call)
            caller = call.enclosing(Function) if symbol else None
            if not (symbol and caller) or call.enclosing(SizeOf):
                continue
            callees = bodies.get(symbol) or [f for f in [exported.get(symbol.name)] if f]
            if callee := _overload(callees, call):
                calls.setdefault((caller, callee), (unit, call))
    graph = graph_of(calls)
    for (caller, callee), (unit, call) in calls.items() if has_cycle(graph) else ():
        if caller in reachable(graph, [callee]):
            through = "" if callee is caller else f" through '{callee.name}'"
            message = f"'{caller.name}' calls itself{through}, which OpenCL C forbids"
            yield Fault("recursion", *unit.view.origin(call.first), message)


def _overload(functions: list[Function], call: Call) -> Function | None:
    """Clang's `overloadable` lets several share a name, and one may well call another."""
    if len(functions) == 1:
        return functions[0]
    types = [argument.type for argument in call.arguments]
    fitting = [f for f in functions if [p.declared_type for p in f.parameters] == types]
    return fitting[0] if len(fitting) == 1 else None


def _formats(unit: Unit) -> Iterator[Fault]:
    """What C allows in a format, and OpenCL C does not."""
    for call in unit.find(Call):
        function = called_builtin(call)
        if not (function and function.name == "printf" and call.arguments):
            continue
        format, *values = map(bare, call.arguments)
        if isinstance(format, Literal):
            text = "".join(part[1:-1] for part in unit.view.texts[format.first : format.end])
            for problem in _format_problems(text, iter(values)):
                yield Fault("bad printf format", *unit.view.origin(call.first), problem)


def _format_problems(format: str, values: Iterator[Expression]) -> Iterator[str]:
    for width, precision, vector, length, conversion in _CONVERSION.findall(format):
        if conversion == "%":
            continue
        *_, value = (next(values, None) for _ in range(1 + (width + precision).count("*")))
        if length in ("ll", "j", "z", "t", "L"):
            yield f"OpenCL C has no length modifier '{length}'"
        elif vector and not length:
            yield f"'%{vector}{conversion}' needs a length modifier: hh, h, hl or l"
        elif conversion == "n":
            yield "OpenCL C has no conversion '%n'"
        elif conversion == "s" and value and not _is_literal(value):
            yield "'%s' takes only a string literal in OpenCL C"


def _is_literal(value: Expression) -> bool:
    value = bare(value)
    if isinstance(value, Conditional) and value.then:
        return _is_literal(value.then) and _is_literal(value.otherwise)
    return isinstance(value, Literal)
