"""`log:REGEX` and `output:REGEX`: the driver or the kernel says something."""

import re
import warnings
from dataclasses import dataclass
from typing import ClassVar

from clreduce.errors import InputError
from clreduce.oracle.failure import Failure
from clreduce.oracle.predicates.predicate import Predicate
from clreduce.oracle.run import Run
from clreduce.oracle.signature import Signature


@dataclass
class _Says(Predicate):
    pattern: str
    where: ClassVar[str]
    is_wanted_whatever_the_cause = True

    def __post_init__(self) -> None:
        self.spec = f"{self.kind}:{self.pattern}"
        if not self.pattern:
            raise InputError(f"Give a regular expression after '{self.kind}:'.")
        try:
            with warnings.catch_warnings():
                # Python only warns of grep's `[[:digit:]]`, and then matches something else.
                warnings.filterwarnings("error", "Possible (nested )?set", FutureWarning)
                self._regex = re.compile(self.pattern, re.MULTILINE)
        except FutureWarning as problem:
            raise InputError(
                f"'{self.pattern}' is ambiguous: {problem}. Patterns are Python's, so write \\d "
                "for [[:digit:]], and put a backslash before a [ or a doubled sign in a set."
            ) from None
        except (re.error, ValueError, OverflowError, RecursionError) as problem:
            raise InputError(f"'{self.pattern}' is not a regular expression: {problem}.") from None

    def _matching_line(self, run: Run) -> str | None:
        seen = run.observe()
        for text in [seen.log] if self.searches == "log" else [seen.printed, seen.messages]:
            if found := self._regex.search(text):
                return text[text.rfind("\n", 0, found.start()) + 1 :].partition("\n")[0]
        return None

    def match(self, run: Run) -> Signature | None:
        found = self._matching_line(run) is not None
        return Signature(self.kind, detail=self.pattern) if found else None

    def describe(self, run: Run) -> str | None:
        line = self._matching_line(run)
        return f"the {self.where} " + (
            "does not match" if line is None else f"matches: {line[:200]}"
        )

    @classmethod
    def symptom(cls, failure: Failure) -> str:
        return f"The {cls.where} matches '{failure.signature.detail}'"

    @classmethod
    def expectation(cls, failure: Failure) -> str:
        return "The case builds and runs without that message."


class Log(_Says):
    kind = searches = "log"
    where = "build log"
    precedes_launch = True


class Output(_Says):
    kind = searches = where = "output"
