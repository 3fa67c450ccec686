"""Checks the result anew, and lists the checks and witnesses that back the verdict."""

from collections.abc import Iterator
from dataclasses import dataclass

from clreduce.case.sequence.accesses import builds_nothing
from clreduce.oracle.blame import (
    doubts_about,
    other_cause,
    takes_definedness_on_trust,
    unverified_in,
)
from clreduce.oracle.checkers.modules import about_validity
from clreduce.oracle.checkers.oclgrind.runner import Simulation
from clreduce.oracle.messages import target_name
from clreduce.oracle.oracle import Oracle
from clreduce.oracle.predicates import KINDS
from clreduce.oracle.run import Run
from clreduce.oracle.signature import Signature
from clreduce.oracle.validity import Validity, forbidden_constructs, is_cpp
from clreduce.oracle.witnesses import witnesses


@dataclass(frozen=True)
class Evidence:
    checked: tuple[str, ...]
    """Sentences on what was checked, and what was not."""
    doubts: tuple[str, ...] = ()
    """Why a difference in the outputs stays unconfirmed."""
    cause: str = ""
    """What is at fault in place of the driver."""


def evidence_for(run: Run, oracle: Oracle, ask_all: bool) -> Evidence:
    """`run` shows the failure, unless it was never observed."""
    criteria = oracle.criteria
    checked = (
        []
        if run.case.is_all_spirv or builds_nothing(run.case)
        else [_validity(run, criteria.validity)]
    )
    checked += [about_validity(run.case)] if run.case.modules else []
    if run.case.launches:
        checked += _checks(run.examine(), run.case.is_all_spirv)
    else:
        checked.append("No kernel runs, so undefined behaviour plays no part.")
    if run.observation is None:
        return Evidence(tuple(checked))
    if run.case.compiler and any(_is_vague(pinned) for pinned in criteria.signatures):
        checked.append(
            "The compiler gave no message and no stack, so any crash with this signal counted as "
            "the same bug."
        )
    cause = other_cause(run) if criteria.has_other_cause else ""
    if not any(predicate.compares_values for predicate in oracle.predicates):
        return Evidence(tuple(checked), cause=cause)
    asked = list(witnesses(run)) if ask_all or unverified_in(run) else []
    doubts = doubts_about(run, criteria.allow_undefined, asked)
    if (
        takes_definedness_on_trust(run, criteria.allow_undefined)
        and not run.examine().clean_in_full
    ):
        checked.append(
            "That the kernel is defined is the reporter's word. clreduce did not show it."
        )
    checked += [*_values(run), *map(str, asked)]
    if asked and all(witness.objection for witness in asked):
        checked.append("Only the reference gives the expected values here.")
    return Evidence(tuple(checked), tuple(map(str, doubts)), cause)


def _is_vague(pinned: Signature) -> bool:
    return KINDS[pinned.kind].ends_process and not pinned.names_place


def _validity(run: Run, validity: Validity) -> str:
    for fault in forbidden_constructs(run.case):
        return f"The kernel is not valid OpenCL C: {fault.message}."
    if validity.compiler:
        is_own = run.case.compiler and validity.compiler != "Oclgrind"
        compiler = target_name(run.case) if is_own else validity.compiler
        language = "C++ for OpenCL" if is_cpp(run.case) else "OpenCL C"
        return f"The kernel is valid {language}: the front end of {compiler} accepts it."
    return "No compiler here accepts the input, so none has checked that the kernel is valid."


def _checks(examination: Simulation, is_spirv: bool) -> Iterator[str]:
    if examination.unchecked:
        yield f"Undefined behaviour was not checked: {examination.unchecked}."
    elif examination.clean_in_full and is_spirv:
        yield (
            "Oclgrind runs this launch, on clreduce's own translation of the module, and finds no "
            "data race, access out of bounds, barrier divergence or use of an undefined value. "
            "Guards find no division by zero, broken promise or other undefined operation."
        )
    elif examination.clean_in_full:
        yield (
            "Oclgrind runs this launch and finds no data race, uninitialised value, access out of "
            "bounds or barrier divergence. Instrumented guards find no signed overflow, broken "
            "aliasing rule or other undefined operation."
        )
    elif examination.clean:
        yield "Oclgrind runs this launch, and the checks that could be made find no fault."
    yield from (f"Not checked: {gap}." for gap in examination.gaps)


def _values(run: Run) -> Iterator[str]:
    if not run.case.launches:
        yield "Each range lies within its memory, and all that uses the same bytes is ordered."
        return
    if not run.assess_differences().doubt:
        yield "No choice that the specification leaves to a device explains the difference."
    if unverified := unverified_in(run):
        yield f"The reference was not tested against an exact model on: {', '.join(unverified)}."
    elif run.runners.reference is None and not run.is_own_reference():
        yield "On each operation in the kernel, the reference was tested against an exact model."
