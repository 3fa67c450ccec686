"""Whether a case's SPIR-V modules are valid, by `spirv-val` and the rules that it leaves out."""

from collections.abc import Iterator

from clreduce.case.model import Case
from clreduce.oracle.checkers.oclgrind.faults import Fault
from clreduce.spirv.environment import broken_rule
from clreduce.spirv.module import Module
from clreduce.spirv.tools import place_of, validate

INVALID = "invalid SPIR-V"
PRODUCERS = "its producer is at fault, not the driver"
_REJECTED, _NOT_ACCEPTED = "spirv-val rejects a module", "spirv-val does not accept a module"


def module_problems(case: Case) -> list[str]:
    """A candidate may have only those that the input has."""
    validations = [validate(module) for module in case.modules]
    problems = [_REJECTED for each in validations if each.error]
    problems += ["only a newer spirv-val accepts it" for each in validations if each.is_excused]
    functions = (function for module in case.modules for function in module.parts.functions)
    problems += ["a module holds no code" for each in case.modules if not each.parts.has_code]
    problems += ["a loop has two ways in" for each in functions if not each.is_reducible]
    return problems + [_NOT_ACCEPTED for each in validations if not each.is_valid]


def module_faults(case: Case) -> tuple[Fault, ...]:
    return tuple(fault for module in case.modules for fault in _faults(module))


def _faults(module: Module) -> Iterator[Fault]:
    if (validation := validate(module)).error:
        message = f"spirv-val rejects the module, so {PRODUCERS}: {validation.error}"
        yield Fault(INVALID, *place_of(module, validation.position), message)
    elif broken := broken_rule(module.parts):
        yield Fault(INVALID, *place_of(module, broken[0]), f"{broken[1]}, so {PRODUCERS}")


def about_validity(case: Case) -> str:
    """A sentence for the report."""
    for fault in module_faults(case):
        return f"The module is not valid: {fault.message}."
    for why in filter(None, (validate(module).unchecked for module in case.modules)):
        return f"Whether the module is valid was not checked, as {why}."
    if any(validate(module).is_excused for module in case.modules):
        return (
            "The module is valid SPIR-V: spirv-val objects only to what its newer versions accept."
        )
    return "The module is valid SPIR-V: spirv-val accepts it."
