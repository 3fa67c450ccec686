"""Whether a case's SPIR-V modules are valid, by `spirv-val` and the rules that it leaves out."""

from collections.abc import Iterator

import networkx as nx

from clreduce.case.model import Case
from clreduce.oracle.checkers.oclgrind.faults import Fault
from clreduce.spirv.grammar import code_of
from clreduce.spirv.module import Module
from clreduce.spirv.tools import HEADER_LINES, listed_name, validate

INVALID = "invalid SPIR-V"
PRODUCERS = "its producer is at fault, not the driver"
_MODELS = {
    "MemoryModel": ("MemoryModel", "OpenCL", 1),
    "EntryPoint": ("ExecutionModel", "Kernel", 0),
}
_REJECTED, _UNJUDGED = "spirv-val rejects a module", "spirv-val does not accept a module"


def module_problems(case: Case) -> list[str]:
    """A candidate may have only those that the input has."""
    validations = [validate(module) for module in case.modules]
    problems = [_REJECTED for each in validations if each.error]
    problems += ["only a newer spirv-val accepts it" for each in validations if each.is_excused]
    functions = (function for module in case.modules for function in module.parts.functions)
    problems += ["a loop has two ways in" for each in functions if not each.is_reducible]
    return problems + [_UNJUDGED for each in validations if not each.is_valid]


def module_faults(case: Case) -> tuple[Fault, ...]:
    return tuple(fault for module in case.modules for fault in _faults(module))


def _faults(module: Module) -> Iterator[Fault]:
    name, parts, validation = listed_name(module), module.parts, validate(module)
    if validation.error:
        message = f"spirv-val rejects the module, so {PRODUCERS}: {validation.error}"
        yield Fault(INVALID, name, HEADER_LINES + validation.position, message)
        return
    for position, each in enumerate(parts.declarations, 1):
        kind, wanted, at = _MODELS.get(each.op, ("", "", 0))
        if kind and each.operands[at] != code_of(kind, wanted):
            message = f"its {kind} is not {wanted}, as OpenCL demands, so {PRODUCERS}"
            yield Fault(INVALID, name, HEADER_LINES + position, message)
    reached = parts.reached_from([entry.function for entry in parts.entry_points])
    calls = [(f.id, callee) for f in reached for callee in f.needs if callee in parts.function]
    own = [
        (f.id, f.id)
        for f in reached
        for e in f.instructions
        if e.op == "FunctionCall" and e.operands[0] == f.id
    ]
    for cycle in nx.simple_cycles(nx.DiGraph(calls + own)):
        position = next(n for n, each in enumerate(parts.instructions, 1) if each.id == cycle[0])
        message = f"%{cycle[0]:d} calls itself, which OpenCL forbids, so {PRODUCERS}"
        yield Fault(INVALID, name, HEADER_LINES + position, message)
        return


def about_validity(case: Case) -> str:
    """A sentence for the report."""
    for fault in module_faults(case):
        return f"The module is not valid: {fault.message}."
    for why in filter(None, (validate(module).unchecked for module in case.modules)):
        return f"Whether the module is valid was not checked, as {why}."
    if any(validate(module).is_excused for module in case.modules):
        return (
            "The module is valid SPIR-V: spirv-val objects only to an OpConstantNull that selects "
            "a struct's member, which its newer versions accept."
        )
    return "The module is valid SPIR-V: spirv-val accepts it."
