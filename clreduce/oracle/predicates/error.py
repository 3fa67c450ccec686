"""`error:CODE@CALL`: a call returns an error code."""

from dataclasses import dataclass
from difflib import get_close_matches

from clreduce.driver.codes import CALLS, error_code, error_name, is_build_failure
from clreduce.errors import InputError
from clreduce.oracle.failure import Signature
from clreduce.oracle.lab import Trial
from clreduce.oracle.predicates.predicate import Predicate
from clreduce.oracle.signatures import complaint


@dataclass
class Error(Predicate):
    code: int | None = None
    """None is any code."""
    call: str | None = None

    def __post_init__(self) -> None:
        code = "" if self.code is None else f":{error_name(self.code)}"
        self.spec = f"error{code}" + (f"@{self.call}" if self.call else "")

    @staticmethod
    def parse(text: str) -> "Error":
        code, _, call = (part.strip() for part in text.partition("@"))
        known = {name.lower(): name for name in CALLS}
        if call and call.lower() not in known:
            (closest,) = get_close_matches(call.lower(), known, n=1, cutoff=0)
            raise InputError(f"clreduce makes no call '{call}'. Did you mean {known[closest]}?")
        return Error(error_code(code) if code else None, known.get(call.lower()))

    def look(self, trial: Trial) -> Signature | None:
        seen = trial.observation
        if seen.outcome != "error" or self.code not in (None, seen.error):
            return None
        if self.call not in (None, seen.call):
            return None
        # Every build that fails has the same code, so only the log tells two bugs apart.
        message = complaint(seen.log, "error") if is_build_failure(seen.error) else ""
        return Signature("error", seen.call, error_name(seen.error), message=message)
