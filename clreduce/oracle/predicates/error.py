"""`error:CODE@CALL`: a call returns an error code."""

import re
from dataclasses import dataclass
from difflib import get_close_matches

from clreduce.driver.codes import CALLS, error_code, error_name, is_build_failure
from clreduce.errors import InputError
from clreduce.oracle.failure import Failure
from clreduce.oracle.predicates.predicate import HostEnding, Predicate, call_of
from clreduce.oracle.run import Run
from clreduce.oracle.signature import Signature, complaint


@dataclass
class Error(Predicate):
    code: int | None = None
    """None is any code."""
    call: str | None = None
    kind = "error"
    targets = ("driver",)
    fits_piglit = is_wanted_whatever_the_cause = True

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

    def match(self, run: Run) -> Signature | None:
        seen = run.observe()
        if seen.outcome != "error" or self.code not in (None, seen.error):
            return None
        if self.call not in (None, seen.call):
            return None
        # Every build that fails has the same code, so only the log tells two bugs apart.
        message = complaint(seen.log, "error") if is_build_failure(seen.error) else ""
        return Signature(self.kind, seen.call, error_name(seen.error), message=message)

    def match_elsewhere(self, run: Run, pinned: Signature) -> str | None:
        seen = self.match(run)
        return str(seen) if seen and seen.detail == pinned.detail else None

    @classmethod
    def is_shown_by_host(cls, pinned: Signature, ending: HostEnding) -> bool:
        found = re.fullmatch(r"FAIL: (\w+) returned (-?\d+)", ending.verdict)
        if not found or -abs(int(found[2])) != error_code(pinned.detail):
            return False
        # A signature counts the wait for a command as a part of that command.
        is_wait = found[1] == "clFinish" and pinned.call.startswith("clEnqueue")
        return pinned.call in ("", found[1]) or is_wait

    @classmethod
    def symptom(cls, failure: Failure) -> str:
        return f"{call_of(failure)} returns {failure.signature.detail}"

    @classmethod
    def expectation(cls, failure: Failure) -> str:
        return f"{call_of(failure)} returns CL_SUCCESS."

    @classmethod
    def actual(cls, failure: Failure) -> str:
        code = str(error_code(failure.signature.detail))
        return cls.symptom(failure) + ("" if code == failure.signature.detail else f" ({code})")
