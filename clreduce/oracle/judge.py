"""Decides whether a candidate still shows the input's bug, and is still the driver's fault.

The checks go in order of cost, and stop at the first no.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from threading import Event, Semaphore
from typing import Literal

from clreduce.case.model import Case
from clreduce.driver.frames import IN_KERNEL
from clreduce.engine.repeats import Repeats
from clreduce.engine.search import INTERESTING
from clreduce.oracle.checkers.oclgrind.runner import Simulation
from clreduce.oracle.failure import Kind, Signature
from clreduce.oracle.lab import Lab, Limits, Trial
from clreduce.oracle.predicates import Predicate
from clreduce.oracle.signatures import LAUNCH, same_bug
from clreduce.oracle.validity import Validity
from clreduce.system import Cancelled

INVALID, UNDEFINED, ENDLESS = "invalid", "undefined", "endless"
BEHAVES, ALLOWED = "does not fail", "allowed by the spec"

Conduct = Literal["clean", "clean where checked", "ends", "any"]
"""What Oclgrind must find when it runs a candidate's launches."""

STACK_TRIES = 3
"""A driver that uses freed memory mostly dies in one place, and now and then elsewhere."""
QUICK_TO_PARSE = 6000
"""Characters. Below this, our own checks cost less than asking a compiler."""


@dataclass(frozen=True)
class Charge:
    """All that is fixed from the input, and that a candidate must live up to."""

    signatures: tuple[Signature, ...]
    """One for each predicate."""
    validity: Validity
    conduct: Conduct
    repeats: Repeats
    limits: Limits
    strict_limits: Limits
    """Those under which a result is confirmed."""
    gaps: tuple[str, ...] | None = None
    """If the conduct is `clean where checked`: what may go unchecked. None is everything."""

    def includes(self, kind: Kind) -> bool:
        return any(signature.kind == kind for signature in self.signatures)


class Judge:
    def __init__(
        self, lab: Lab, predicates: Sequence[Predicate], charge: Charge, strict: bool = False
    ) -> None:
        self.lab, self.predicates, self.charge, self.strict = lab, predicates, charge, strict
        # Threads that parse only slow each other down, and many that wait are cancelled meanwhile.
        self._parsing = Semaphore(2)

    def stricter(self) -> "Judge":
        """A judge that runs each case in a fresh process, as a vendor will."""
        return Judge(self.lab, self.predicates, self.charge, strict=True)

    def trial(self, case: Case, cancel: Event | None = None) -> Trial:
        limits = self.charge.strict_limits if self.strict else self.charge.limits
        outputs = any(predicate.uses_outputs for predicate in self.predicates)
        return Trial(case, self.lab, limits, outputs, self.strict, cancel)

    def __call__(self, case: Case, cancel: Event | None = None) -> str:
        try:
            return self.hear(case, cancel)[0]
        except Cancelled:
            return "cancelled"

    def accepts(self, case: Case) -> bool:
        return self(case) == INTERESTING

    def hear(self, case: Case, cancel: Event | None = None, dear: bool = True) -> tuple[str, Trial]:
        """The verdict, and the trial that showed the failure if one did.

        Leave out the dear checks only for a case that will not be kept.
        """
        trial, validity = self.trial(case, cancel), self.charge.validity
        if not case.launches and any(pinned.call == LAUNCH for pinned in self.charge.signatures):
            return BEHAVES, trial
        small = sum(len(file.text) for p in case.programs for file in p.files) < QUICK_TO_PARSE
        if small and not validity.passes_own_checks(case):
            return INVALID, trial
        if not validity.compiles(case, self.lab, cancel):
            return INVALID, trial
        watched = bool(case.launches) and self.charge.conduct != "any"
        if watched and (objection := self._objection(trial.simulation)):
            return objection, trial
        failing = self.failing(trial)
        if failing is None:
            return BEHAVES, trial
        if not dear:
            return INTERESTING, failing
        with nullcontext() if small else self._parsing:
            return self._second_look(failing, watched), failing

    def _second_look(self, trial: Trial, watched: bool) -> str:
        """The dear checks, for a candidate that is about to be accepted."""
        if trial.cancel and trial.cancel.is_set():
            raise Cancelled
        if not self.charge.validity.passes_own_checks(trial.case):
            return INVALID
        guarded = watched and self.charge.conduct != "ends"
        if guarded and (objection := self._objection(trial.examination)):
            return objection
        return ALLOWED if any(p.excuse(trial) for p in self.predicates) else INTERESTING

    def _objection(self, simulation: Simulation) -> str | None:
        if not simulation.ended:
            return ENDLESS
        if self.charge.conduct == "ends":
            return None
        return UNDEFINED if simulation.faults or self._checks_less(simulation) else None

    def _checks_less(self, simulation: Simulation) -> bool:
        """An edit that blinds a check could bring in the very fault that it is for."""
        allowed = () if self.charge.conduct == "clean" else self.charge.gaps
        if allowed is None:
            return False
        return bool(simulation.unchecked) or any(g.what not in allowed for g in simulation.gaps)

    def showing(self, trial: Trial, tries: int = STACK_TRIES) -> Trial | None:
        """The trial, if it fails as the input did. One that crashes elsewhere is run again."""
        for predicate, pinned in zip(self.predicates, self.charge.signatures, strict=True):
            seen = predicate.look(trial)
            if seen is None or not same_bug(replace(pinned, frames=()), seen):
                return None
            if not any(same_bug(face, seen) for face in (pinned, *self.lab.other_faces)):
                # Copies of one warm worker share its heap, and so all die in the same place.
                again = replace(trial.again(), fresh=True)
                shown = self.showing(again, tries - 1) if tries > 1 else None
                if shown and seen.frames and seen.frames != (IN_KERNEL,):
                    self.lab.other_faces.append(seen)
                return shown
        return trial

    def failing(self, trial: Trial) -> Trial | None:
        """A failing run of the trial's case, if it fails about as often as the input."""
        failing = None

        def run() -> bool:
            nonlocal trial, failing
            shown = self.showing(trial, STACK_TRIES * (1 + self.strict))
            failing, trial = shown or failing, trial.again()
            return shown is not None

        return failing if self.charge.repeats.fails(run, 0.005 if self.strict else 0.05) else None
