"""`segfault` and `crash`: the driver's process dies."""

from dataclasses import dataclass

from clreduce.driver.compiler.output import FATAL_ERROR
from clreduce.oracle.failure import Failure
from clreduce.oracle.predicates.predicate import HostEnding, Predicate, call_of
from clreduce.oracle.run import Run
from clreduce.oracle.signature import (
    Signature,
    compiler_crash,
    driver_frames,
    last_words,
    symbols_of,
)
from clreduce.system.processes import cause_of_death

_DEATHS = {"SIGSEGV": "segfaults", "SIGABRT": "aborts", FATAL_ERROR: "ends in a fatal error"}


@dataclass
class Crash(Predicate):
    spec: str
    kind = "crash"
    ends_process = fits_piglit = True

    def match(self, run: Run) -> Signature | None:
        seen = run.observe()
        is_segfault = seen.signal == "SIGSEGV"
        if seen.outcome != "crash" or (self.spec == "segfault" and not is_segfault):
            return None
        if run.case.compiler:
            return compiler_crash(self.kind, seen)
        message, places = (
            "" if is_segfault else last_words(seen.messages),
            driver_frames(seen.frames),
        )
        symbols = symbols_of(places, seen.frames)
        return Signature(self.kind, seen.call, seen.signal, places, message, symbols=symbols)

    @classmethod
    def is_shown_by_host(cls, pinned: Signature, ending: HostEnding) -> bool:
        return not ending.verdict and pinned.detail in ("", cause_of_death(ending.returncode))

    @classmethod
    def symptom(cls, failure: Failure) -> str:
        signal = failure.signature.detail
        return f"{call_of(failure)} {_DEATHS.get(signal) or f'ends the process ({signal})'}"

    @classmethod
    def expectation(cls, failure: Failure) -> str:
        return f"{call_of(failure)} returns, with success or with an error code."

    @classmethod
    def actual(cls, failure: Failure) -> str:
        signal = failure.signature.detail
        return cls.symptom(failure) + (
            f" ({signal})" if signal in _DEATHS.keys() - {FATAL_ERROR} else ""
        )
