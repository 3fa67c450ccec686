"""Finds what makes the failure go away: build options, versions, local sizes and small edits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from clreduce.case.edit import Cut, Edit, apply
from clreduce.case.model import Case
from clreduce.case.moves import with_options
from clreduce.case.sequence.accesses import builds_nothing
from clreduce.case.steps import Launch
from clreduce.case.units import options_of
from clreduce.engine.search import INTERESTING
from clreduce.oracle.oracle import BEHAVES, Oracle
from clreduce.oracle.pace import Pace
from clreduce.oracle.run import Run
from clreduce.passes.listing import edits_of
from clreduce.passes.table import PASSES
from clreduce.report.findings import Workaround
from clreduce.report.literals import code_span
from clreduce.system.threads import side_by_side

_SMALL_EDITS = (
    "remove-qualifiers",
    "remove-attributes",
    "remove-unused-fields",
    "keep-one-branch",
    "remove-statements",
    "remove-parameters",
    "keep-one-operand",
)
MOST_EDITS = 6
Alteration = Callable[[Case], Case]


def workarounds(result: Case, original: Case, oracle: Oracle, shown: Run) -> tuple[Workaround, ...]:
    """`shown` is a run of the result."""
    quick = _paced_by(shown, oracle)

    def tried(change: str, alter: Alteration, on_original: bool) -> Workaround | None:
        avoids = _avoids_failure(alter(result), quick)
        if avoids is None:
            return None
        altered = alter(original) if on_original else original
        if altered is original or not avoids:
            return Workaround(change, avoids)
        return Workaround(change, avoids, _avoids_failure(altered, oracle))

    changes = [(change, alter, True) for change, alter in _settings(result)]
    telling = (each for each in _edits(result) if _keeps_meaning(result, each[1](result), oracle))
    changes += [(change, alter, False) for change, alter in islice(telling, MOST_EDITS)]
    calls = (partial(tried, *change) for change in changes)
    return tuple(filter(None, side_by_side(calls, oracle.runners.jobs)))


def _paced_by(shown: Run, oracle: Oracle) -> Oracle:
    """A change that makes the driver hang is left out, and need not be waited for long."""
    if any(predicate.waits_for_time_limit for predicate in oracle.predicates):
        return oracle
    (pace := Pace()).note(shown)
    call = 2 * pace.limits_for(shown, oracle.criteria, is_hang=False).call
    limits = replace(oracle.criteria.limits, call=min(call, oracle.criteria.limits.call))
    return replace(oracle, criteria=replace(oracle.criteria, limits=limits))


def _keeps_meaning(case: Case, edited: Case, oracle: Oracle) -> bool:
    """Wrong output goes away with any edit that stops computing it, which tells nothing."""
    if not any(predicate.uses_reference for predicate in oracle.predicates):
        return True
    before, after = (oracle.new_run(each).run_reference() for each in (case, edited))
    return bool(
        before and after and (before.outputs, before.printed) == (after.outputs, after.printed)
    )


def _avoids_failure(case: Case, oracle: Oracle) -> bool | None:
    """None where the change makes the case invalid, or fail in another way."""
    verdict, run = oracle.test(case, thorough=False)
    if verdict == BEHAVES:
        return True if run.observe().outcome == "ok" else None
    return False if verdict == INTERESTING else None


def _settings(case: Case) -> Iterator[tuple[str, Alteration]]:
    present = options_of(case, case.programs[0].name)
    versions = (
        []
        if "-cl-std" in present or case.modules
        else ["-cl-std=CL1.2", "-cl-std=CL2.0", "-cl-std=CL3.0"]
    )
    # A compiler's -O flag overrides that option, and the report has its levels already.
    has_level = any(word.startswith("-O") for word in case.compiler)
    for option in (*([] if has_level else ["-cl-opt-disable"]), *versions):
        if option not in present and not builds_nothing(case):
            yield f"build with `{option}`", partial(with_options, options=option)
    group = case.launches[-1].local_size if case.launches else ()
    for width in (width for width in (1, 2 * group[0]) if width != group[0]) if group else ():
        yield f"use a local size of {width}", partial(_with_width, width=width)


def _with_width(case: Case, width: int) -> Case:
    def resized(launch: Launch) -> Launch:
        total = -(-launch.global_size[0] // width) * width
        group = (width, *(launch.local_size or (1,) * len(launch.global_size))[1:])
        return replace(launch, global_size=(total, *launch.global_size[1:]), local_size=group)

    return case.with_each(Launch, resized)


def _edits(case: Case) -> Sequence[tuple[str, Alteration]]:
    entries = (entry for name in _SMALL_EDITS for entry in PASSES if entry.name == name)
    edits = (edit for entry in entries for edit in edits_of(entry, case))
    described = {text: edit for edit in edits if (text := _described(case, edit))}
    return [(text, partial(apply, edits=[edit])) for text, edit in described.items()][
        : 5 * MOST_EDITS
    ]


def _described(case: Case, edit: Edit) -> str | None:
    """Only an edit that takes out one short stretch of text can be told in a few words."""
    cuts = [part for part in edit.parts if isinstance(part, Cut)]
    if len(cuts) != 1 or set(cuts[0].splice.pieces) - {";"}:
        return None
    source = next(f for f in case.program(cuts[0].program).files if f.name == cuts[0].file)
    start, end = cuts[0].splice[:2]
    text, line = " ".join(source.text[start:end].split()), source.text.count("\n", 0, start) + 1
    return f"remove {code_span(text)} in line {line}" if len(text) <= 48 else None
