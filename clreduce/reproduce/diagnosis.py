"""Tells the user what a survey found: a driver's failure, or what happened instead."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from clreduce.case.contents import scalar_type
from clreduce.case.layout import dtype_of, lanes_of
from clreduce.case.memory import Buffer, Image
from clreduce.case.model import Case
from clreduce.driver.observation import Observation
from clreduce.oracle.checkers.modules import module_faults
from clreduce.oracle.compare.comparison import unmet
from clreduce.oracle.messages import SHOWN_CHARACTERS, excerpt, target_name, under_test
from clreduce.reproduce.coverage import Coverage, coverage
from clreduce.reproduce.reproduction import Reproduction
from clreduce.reproduce.survey import Survey, Visit

_SHOWN_VALUES = 8


@dataclass(frozen=True)
class Diagnosis:
    kind: str | None
    """A signature's kind, such as `crash` or `wrong-output`, or what was found instead:
    `unconfirmed`, `undefined-behaviour`, `unexpected-output` or None."""
    summary: str
    details: str
    observation: Observation | None
    """Of the run that the summary is about. None where only a script ran."""


def diagnose(survey: Survey) -> Diagnosis:
    if found := survey.found:
        signature = found.found[0][1]
        kind = "unconfirmed" if found.blame.doubts else signature.kind
        details = f"Signature: {signature}", *other_verdicts(survey)
        return _diagnosis(kind, "\n".join(verdict_on(found)), found, *details)
    if survey.undefined:
        return _diagnosis("undefined-behaviour", explanation(survey), survey.undefined)
    answers = [_answer(visit) for visit in survey.visits]
    tried = answers[0][0]
    missed = tried.run.observation and unmet(tried.run.case, tried.run.observation)
    summary = "\n".join([*_suspicions(survey), *(text for _, text in answers)])
    return _diagnosis("unexpected-output" if missed else None, summary, tried)


def verdict_on(found: Reproduction) -> Iterator[str]:
    yield from (f"Unconfirmed. {doubt}" for doubt in found.blame.doubts)
    yield headline(found)
    if found.blame.cause:
        yield f"This is not the {under_test(found.run.case)}'s fault: {found.blame.cause}."


def other_verdicts(survey: Survey) -> list[str]:
    """For the devices that were tried in vain, where something happened all the same."""
    others = (visit.most_telling for visit in survey.visits if not visit.found)
    return [headline(tried) for tried in others if tried.eventful]


def _answer(visit: Visit) -> tuple[Reproduction, str]:
    """The run that says most about a device with no failure. Under a guess, how much code ran."""
    tried = visit.most_telling
    if not tried.eventful:
        tried = next(filter(_is_users, visit.tried), tried)
    guesses = [
        e for e in visit.tried if e.attempt.guessed and e.examination and e.examination.clean
    ]
    if tried.eventful or not tried.attempt.guessed:
        return tried, headline(tried)
    best: dict[str, tuple[Reproduction, Coverage]] = {}
    for guess in guesses:
        run, kernel = guess.run, guess.run.case.launches[-1].kernel
        if kernel not in best or best[kernel][1].first_missed:
            found = coverage(run.runners.oclgrind, run.reference_case(), run.limits.instrumented)
            if found and (kernel not in best or found.ran > best[kernel][1].ran):
                best[kernel] = guess, found
    tried = next((guess for guess, _ in best.values()), tried)
    lines = [
        f"  In {kernel}, {found}"
        + (f", but not {found.first_missed}." if found.first_missed else ".")
        for kernel, (_, found) in best.items()
    ]
    launched = (each.run.case.launches[-1].kernel for each in visit.tried if each.run.case.launches)
    lines += [f"  How much of {name} ran is not known." for name in set(launched) - best.keys()]
    what = "for some of its work-groups" if tried.attempt.part else "for inferred arguments"
    return tried, "\n".join([f"{headline(tried)} (only {what})", *lines])


def _is_users(tried: Reproduction) -> bool:
    return bool(tried.examination) and not tried.attempt.guessed


def headline(tried: Reproduction) -> str:
    return f"{target_name(tried.run.case)}: {tried.description}"


def explanation(survey: Survey) -> str:
    """What happened instead of a driver's failure, and what to try next."""
    if survey.undefined and (faults := module_faults(survey.given.case)):
        return f"{faults[0]}\nFix that first, or go on with --allow-undefined."
    if survey.undefined:
        return "\n".join(
            [
                *map(str, survey.undefined.faults[:8]),
                "The input has undefined behaviour, so a driver may do anything with it.",
                "Fix that first, or go on with --allow-undefined.",
            ]
        )
    wanted = (c[0].spec if len(c) == 1 else "any failure" for c in survey.given.choices)
    lines = [*_suspicions(survey), f"The input does not show {' and '.join(wanted)}."]
    for visit in survey.visits:
        runs = f" ({len(visit.tried)} experiments, repeated {visit.repeats} times)"
        first, *rest = _answer(visit)[1].splitlines()
        lines += [f"  {first}{runs if visit.repeats else ''}", *(f"  {line}" for line in rest)]
    return "\n".join([*lines, *_advice(survey)])


def _suspicions(survey: Survey) -> list[str]:
    """For each kernel of which Oclgrind cleared no guessed launch, the first fault."""
    tried = survey.visits[0].tried
    if faults := module_faults(survey.given.case):
        return [str(faults[0])]
    if any(map(_is_users, tried)):
        return []
    firsts = (each.faults[0] for each in tried if each.attempt.guessed and each.faults)
    return [f"{fault} (no launch that we guessed is free of such faults)" for fault in firsts]


def _advice(survey: Survey) -> Iterator[str]:
    tried = [each for visit in survey.visits for each in visit.tried]
    if not survey.given.uses_device:
        yield "The script runs in a scratch folder with the candidate, and must exit 0 on it."
        return
    if all(visit.most_telling.blame.cause for visit in survey.visits):
        if survey.given.case.compiler:
            yield "To reduce it all the same, name its message: --predicate log:REGEX"
        return
    case = survey.given.case
    if any(each.call_failed for each in tried) and len(survey.given.choices[0]) == 1:
        yield f"Leave out --predicate to reduce whichever failure the {under_test(case)} shows."
    if case.compiler:
        yield "Check the command's flags and version. Only a device can show wrong output."
        return
    if guesses := [each for each in tried if each.attempt.guessed and not each.attempt.part]:
        yield f"The launch was inferred, as in: {guesses[0].attempt}"
        yield "Give the real one with those options, or record it with `clreduce capture`."
    yield "Check the build options and --device, or try --repeat 500 for a very rare failure."


def _diagnosis(kind: str | None, summary: str, tried: Reproduction, *first: str) -> Diagnosis:
    return Diagnosis(kind, summary, "\n".join([*first, *_details(tried)]), tried.run.observation)


def _details(tried: Reproduction) -> Iterator[str]:
    case, seen = tried.run.case, tried.run.observation
    if case.launches and tried.attempt.guessed:
        yield f"Launch: {tried.attempt}"
    if seen is None or seen.outcome != "ok":
        return
    if seen.log.strip():
        yield f"{'Output' if case.compiler else 'Build log'}:{excerpt(seen.log)}"
    yield from _outputs(case, seen)
    if seen.printed.strip():
        yield f"It printed:{excerpt(seen.printed)}"
    if case.expectations or case.expected_text is not None:
        missed = [f"Not as expected: {difference}" for difference in unmet(case, seen)]
        yield from missed or ["The output has the expected values."]


def _outputs(case: Case, seen: Observation) -> Iterator[str]:
    """The beginning of each buffer and image."""
    for memory in case.memory:
        if isinstance(memory, Buffer | Image) and memory.name in seen.outputs:
            kind = memory.type if isinstance(memory, Buffer) else scalar_type(memory)
            values = np.frombuffer(seen.outputs[memory.name], dtype_of(kind))
            shown = " ".join(", ".join(map(str, lanes_of(values[:_SHOWN_VALUES]))).split())
            is_cut = len(values) > _SHOWN_VALUES or len(shown) > SHOWN_CHARACTERS
            yield f"{memory.name} = {shown[:SHOWN_CHARACTERS]}{', ...' if is_cut else ''}"
