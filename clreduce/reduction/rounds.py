"""One round of the search: the engine runs under fixed criteria, and each step is saved."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from threading import Event

from clreduce.case.model import Case
from clreduce.engine.schedule import Refusal
from clreduce.engine.search import INTERESTING, Outcome, Search
from clreduce.engine.testing import Check
from clreduce.errors import InputError
from clreduce.instrument.trace import Trace
from clreduce.oracle.criteria import Criteria
from clreduce.oracle.oracle import BEHAVES, OTHER_BUG, Oracle
from clreduce.passes.table import Entry
from clreduce.reduction.checkpoints import Checkpoints
from clreduce.reduction.cluster.pool import WorkerPool
from clreduce.reduction.health import Health, Trouble
from clreduce.reduction.space import CaseSpace
from clreduce.reduction.tidying import tidied
from clreduce.result import Stop

Ending = Criteria | Trouble | Stop | None
"""Revised criteria to go on with, what cut the round short, or None where no edit is left."""


@dataclass(frozen=True)
class Rounds:
    passes: Sequence[Entry]
    pool: WorkerPool
    health: Health
    checkpoints: Checkpoints
    deadline: float
    on_broken_pass: Callable[[str, Exception], None]

    def run(self, oracle: Oracle, strict: bool, remember: bool) -> Ending:
        """`strict` confirms each best case in a fresh process. `remember` uses stored refusals."""
        checkpoints = self.checkpoints
        verdicts = checkpoints.workdir.read_verdicts() if remember else {}
        refusals = {k: Refusal(*v) for k, v in checkpoints.state.refusals.items() if remember}
        space = CaseSpace(partial(self._trace, oracle))
        screen = partial(self._screen, oracle, strict)
        search = Search(
            space,
            space.passes(self.passes),
            screen,
            self.on_broken_pass,
            self.pool.jobs,
            verdicts,
            (BEHAVES, OTHER_BUG),
        )
        reached = checkpoints.best
        with closing(search.outcomes(checkpoints.best, refusals)) as outcomes:
            for outcome in outcomes:
                reached = outcome.candidate.case if outcome and outcome.is_best else reached
                if outcome and (trouble := self._record(outcome, oracle)):
                    return trouble
                checkpoints.tick(outcome.pass_name if outcome else None)
                if time.monotonic() > self.deadline:
                    return Stop("max-time", "The time given by --max-time is up.")
                if outcome and outcome.is_best and _has_become_clean(checkpoints.best, oracle):
                    return replace(oracle.criteria, policy="clean")
        if reached is not checkpoints.best:
            run = oracle.new_run(reached)
            if not all(oracle.showing(run.again(), tries=1) for _ in range(2)):
                return Trouble.STRAYED
            checkpoints.keep(reached)
        checkpoints.tick("tidying")
        rename = not checkpoints.state.job.keep_names
        neat = tidied(checkpoints.best, partial(self._accepts, oracle, strict), rename)
        if not (trouble := self.health.confirm(neat, oracle)):
            checkpoints.keep(neat)
        return trouble

    def _screen(self, oracle: Oracle, strict: bool, case: Case, cancel: Event) -> str | Check:
        verdict = self.pool.screen(case, oracle, cancel)
        if not strict or (isinstance(verdict, str) and verdict != INTERESTING):
            return verdict

        def check(cancel: Event) -> str:
            quick = verdict(cancel) if callable(verdict) else verdict
            return oracle.stricter().verdict(case, cancel) if quick == INTERESTING else quick

        return check

    def _accepts(self, oracle: Oracle, strict: bool, case: Case) -> bool:
        verdict = self._screen(oracle, strict, case, Event())
        return (verdict(Event()) if callable(verdict) else verdict) == INTERESTING

    def _record(self, outcome: Outcome[Case], oracle: Oracle) -> Trouble | None:
        checkpoints, candidate = self.checkpoints, outcome.candidate
        is_unsure = oracle.other_crashes and oracle.other_crashes.has_let_pass(candidate.case)
        if outcome.is_best and not is_unsure:
            if trouble := self.health.confirm_if_due(candidate.case, oracle):
                return trouble
            checkpoints.keep(candidate.case)
        checkpoints.state.refusals = outcome.refusals
        if outcome.cached:
            return None
        checkpoints.state.count(outcome.pass_name, outcome.verdict)
        if outcome.verdict != INTERESTING:
            checkpoints.workdir.record_verdict(candidate.key, outcome.verdict)
        keeps_meaning = any(e.keeps_meaning and e.name == outcome.pass_name for e in self.passes)
        return self.health.count(outcome.verdict, keeps_meaning, checkpoints.best, oracle)

    def _trace(self, oracle: Oracle, case: Case, program: str) -> Trace | None:
        if not case.launches or oracle.criteria.policy == "any":
            return None
        try:
            # After an assumed step the case may never end, and a trace would wait long for it.
            run = oracle.new_run(case)
            return run.trace(program) if run.simulate().ended else None
        except (OSError, InputError):
            raise  # A full disk or a lost device ends the search.
        except Exception as error:
            self.on_broken_pass("that adds probes", error)
            return None


def _has_become_clean(case: Case, oracle: Oracle) -> bool:
    """Once Oclgrind clears a case in full, it must clear all later ones."""
    is_lenient = oracle.criteria.policy in ("ends", "clean where checked")
    return is_lenient and bool(case.launches) and oracle.new_run(case).examine().clean_in_full
