"""`wrong-output`: buffers, images or printed text differ from the reference's."""

from clreduce.oracle.compare.comparison import differences
from clreduce.oracle.compare.tolerance import Difference
from clreduce.oracle.failure import Signature
from clreduce.oracle.lab import Trial
from clreduce.oracle.predicates.predicate import Predicate
from clreduce.oracle.signatures import LAUNCH


def seen_differences(trial: Trial) -> tuple[Difference, ...]:
    if not trial.case.launches or trial.reference is None or trial.observation.outcome != "ok":
        return ()
    return differences(trial.case, trial.reference, trial.observation, trial.lab.setup.tolerance)


class WrongOutput(Predicate):
    spec = "wrong-output"
    uses_outputs = uses_reference = True

    def look(self, trial: Trial) -> Signature | None:
        return Signature("wrong-output", LAUNCH) if seen_differences(trial) else None

    def excuse(self, trial: Trial) -> str | None:
        judgement = trial.judgement
        if judgement.forbidden:
            return None
        return f"the spec allows that difference, which comes from {judgement.excuse}"

    def account(self, trial: Trial) -> str | None:
        return next(map(str, seen_differences(trial)), None)
