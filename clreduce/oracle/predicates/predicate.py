"""What a predicate is. Other code asks it what it needs, and never what kind it is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar, NamedTuple

from clreduce.case.model import Case
from clreduce.oracle.failure import Failure
from clreduce.oracle.run import Limits, Run
from clreduce.oracle.signature import Signature, same_words


class HostEnding(NamedTuple):
    """How repro.c or repro.py ended, if not with 0."""

    returncode: int
    verdict: str
    """Its last line that starts with `FAIL`, `PASS` or `Timeout`."""


class Predicate(ABC):
    kind: ClassVar[str]
    """That of its signatures."""
    spec: str
    """As the user would write it."""
    targets: tuple[str, ...] = ("driver", "compiler")
    """What it can test."""
    uses_device = True
    """It looks at a run on the device or the compiler under test."""
    uses_outputs = False
    uses_reference = False
    """It compares with the reference, which means nothing if the case has undefined behaviour."""
    runs_user_code = False
    ends_process = False
    """A failing run costs its worker, and leaves a stack."""
    waits_for_time_limit = False
    """A failing run takes as long as the limit allows."""
    measures_time = False
    precedes_launch = False
    """It holds or not before any kernel runs."""
    is_wanted_whatever_the_cause = False
    """A user who names it gets a reduction, even if the driver is not at fault."""
    memory_limit: int | None = None
    """In MB, where the user gives none."""
    fits_piglit = False
    watchdog = ""
    """What the host programs limit: `each call`, `the last step` or `memory`."""
    searches = ""
    """Where the host programs look for the signature's pattern: `log` or `output`."""
    compares_values = False
    """The host programs hold the outputs against the case's right values."""

    @abstractmethod
    def match(self, run: Run) -> Signature | None:
        """The failure that this run shows, if it is of the predicate's kind."""

    def match_elsewhere(self, run: Run, pinned: Signature) -> str | None:
        """How a result fails on another driver, whose frames and messages are its own."""
        seen = self.match(run)
        # Another version of a compiler words its failure alike.
        differs = seen and run.case.compiler and not same_words(pinned, seen)
        return str(seen.symptom) if seen and not differs else None

    def pin(self, run: Run, signature: Signature, is_flaky: bool) -> Signature:
        """Adds to the input's signature what is too expensive for `match` to find."""
        return signature

    def may_be_pinned_bug(self, run: Run, pinned: Signature) -> bool:
        """The part of `is_pinned_bug` that costs no run."""
        return True

    def is_pinned_bug(self, run: Run, pinned: Signature) -> bool:
        """Checks what `pin` has added."""
        return True

    def excuse(self, run: Run) -> str | None:
        """An expensive check on a case that has passed all else: why it does not count."""
        return None

    def describe(self, run: Run) -> str | None:
        """What the run showed or fell short of, as a clause, where its outcome does not say it."""
        return None

    def explain_miss(self, run: Run) -> str | None:
        """Why it does not hold, as a clause, where the reason lies in the predicate itself."""
        return None

    def for_hosts(self, run: Run, case: Case, failure: Failure) -> tuple[Case, Failure]:
        """Adds what the host programs need from a failing run to do without the reference."""
        return case, failure

    @classmethod
    def failure(cls, signature: Signature, repeats: int, strict_limits: Limits) -> Failure:
        return Failure(signature, repeats)

    @classmethod
    def is_shown_by_host(cls, pinned: Signature, ending: HostEnding) -> bool:
        if cls.watchdog:
            return ending.verdict.startswith(("FAIL (watchdog)", "Timeout"))
        return ending.verdict == "FAIL"

    @classmethod
    @abstractmethod
    def symptom(cls, failure: Failure) -> str:
        """A clause such as "clBuildProgram segfaults", as plain text."""

    @classmethod
    @abstractmethod
    def expectation(cls, failure: Failure) -> str:
        """A sentence on what a sound driver does, as plain text."""

    @classmethod
    def actual(cls, failure: Failure) -> str:
        """The symptom in more detail, for the body of the report."""
        return cls.symptom(failure)


def call_of(failure: Failure) -> str:
    return failure.signature.call or "The driver"


def jobs_for(predicates: Iterable[Predicate], jobs: int) -> int:
    """How many runs may go side by side where time or memory is being measured."""
    return 1 if any(each.measures_time or each.memory_limit for each in predicates) else jobs
