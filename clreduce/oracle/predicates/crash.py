"""`segfault` and `crash`: the driver's process dies."""

from dataclasses import dataclass

from clreduce.driver.frames import driver_frames
from clreduce.oracle.failure import Signature
from clreduce.oracle.lab import Trial
from clreduce.oracle.predicates.predicate import Predicate
from clreduce.oracle.signatures import complaint


@dataclass
class Crash(Predicate):
    spec: str

    def look(self, trial: Trial) -> Signature | None:
        seen = trial.observation
        is_segfault = seen.signal == "SIGSEGV"
        if seen.outcome != "crash" or (self.spec == "segfault" and not is_segfault):
            return None
        message = "" if is_segfault else complaint(seen.messages, "assert|error|unreachable|what")
        return Signature("crash", seen.call, seen.signal, driver_frames(seen.frames), message)
