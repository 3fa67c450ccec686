"""Notices a device that has stopped working, so that everything fails on it or nothing does.

Where everything fails, the case melts away within a few steps. So a trivial kernel, the control,
is run whenever the case has shrunk a lot, and a case counts as confirmed once that has passed.
"""

import time
from collections.abc import Iterator
from dataclasses import replace

from clreduce.case.memory import Buffer
from clreduce.case.model import Case, Program
from clreduce.case.order import tokens_of
from clreduce.case.steps import Copy, CreateKernel, Launch, MemoryArgument, QueryKernel, Write
from clreduce.case.store import write_case
from clreduce.case.units import sources_of
from clreduce.engine.search import INTERESTING
from clreduce.oracle.judge import Judge
from clreduce.reduction.session import Session, Stopped
from clreduce.reduction.state import CONFIRMED
from clreduce.syntax.source import Source

SHRINKAGE, CHECK_SECONDS = 4, 60.0
"""A case that is this many times smaller than the confirmed one, or this much later, is checked."""
UNBROKEN_RUN = 150
"""After this many refusals in a row, we check that the best case still fails."""
TRIES = 3


class Faded(Exception):
    """The input still fails and the best case does not. It needed what earlier runs left behind."""


def control(case: Case) -> Case:
    """The same host calls, on kernels that write one number."""
    launch = {"global_size": (1,), "local_size": (), "offset": ()}
    steps = dict.fromkeys(
        replace(step, **launch, arguments=(MemoryArgument("out"),))  # type: ignore[arg-type]
        if isinstance(step, Launch)
        else step
        for step in case.steps
        if not isinstance(step, Write | Copy)
    )
    named = [step for step in steps if isinstance(step, Launch | CreateKernel | QueryKernel)]

    def trivial(index: int, program: Program) -> Program:
        names = {s.kernel for s in named if sources_of(case, s.program)[0] == program.name}
        kernels = (f"kernel void {n}(global int *out) {{ *out = 1; }}\n" for n in sorted(names))
        return _with_text(program, "".join(kernels) or f"kernel void control{index}() {{}}\n")

    programs = tuple(trivial(*each) for each in enumerate(case.programs))
    return replace(case, programs=programs, steps=tuple(steps), memory=(Buffer("out", "int", 1),))


def _with_text(program: Program, text: str) -> Program:
    return replace(program, files=(Source(program.files[0].name, text),))


def _runs(case: Case, judge: Judge) -> Iterator[bool]:
    """Whether each of several runs fails. One that comes and goes could fool a few by chance."""
    for _ in range(TRIES * (2 if judge.charge.repeats.is_flaky else 1)):
        yield judge.showing(judge.trial(case)) is not None


def control_fails(case: Case, judge: Judge) -> bool:
    if judge.charge.includes("slow"):
        return True  # A trivial kernel's time is all noise.
    runs = _runs(control(case), judge)
    return any(runs) if judge.charge.repeats.is_flaky else next(runs)


def accepts_empty_file(case: Case, judge: Judge) -> bool:
    programs = tuple(_with_text(program, "") for program in case.programs)
    return next(_runs(replace(case, programs=programs), judge))


def still_fails(case: Case, judge: Judge) -> bool:
    return any(judge.accepts(case) for _ in range(TRIES))


class Health:
    def __init__(self, session: Session, start: Case, confirmed: Case) -> None:
        self._session, self._start, self._control = session, start, control(start)
        self._confirmed, self._checked = confirmed, time.monotonic()
        self._refused = 0

    def check(self, case: Case) -> None:
        """Confirms a case that has just failed, or else goes back to the last confirmed one."""
        session = self._session
        if not session.state.job.control_fails and all(_runs(self._control, session.judge)):
            session.keep(self._confirmed)
            raise Stopped(
                "device",
                "Now even a trivial kernel fails in this way, so the device or the predicate has "
                "stopped working. The last confirmed case is kept.",
            )
        write_case(case, session.folder / CONFIRMED)
        self._confirmed, self._checked = case, time.monotonic()

    def check_if_due(self, case: Case) -> None:
        has_shrunk = SHRINKAGE * tokens_of(case) <= tokens_of(self._confirmed)
        if has_shrunk or time.monotonic() - self._checked > CHECK_SECONDS:
            self.check(case)

    def count(self, verdict: str) -> None:
        self._refused = 0 if verdict == INTERESTING else self._refused + 1
        if self._refused >= UNBROKEN_RUN:
            self._refused = 0
            judge = self._session.judge
            if still_fails(self._session.trail.last, judge):
                return
            driver = judge.lab.driver
            if (
                driver
                and driver.is_tuned
                and still_fails(self._session.trail.last, judge.stricter())
            ):
                driver.untune()
                return
            if still_fails(self._start, judge):
                raise Faded
            raise Stopped(
                "device", "The best case so far has stopped failing: has the device changed?"
            )
