"""`log:REGEX` and `output:REGEX`: the driver or the kernel says something."""

import re
import warnings
from dataclasses import dataclass
from typing import Literal

from clreduce.errors import InputError
from clreduce.oracle.failure import Signature
from clreduce.oracle.lab import Trial
from clreduce.oracle.predicates.predicate import Predicate


@dataclass
class Says(Predicate):
    kind: Literal["log", "output"]
    pattern: str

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

    def _matching_line(self, trial: Trial) -> str | None:
        seen = trial.observation
        for text in [seen.log] if self.kind == "log" else [seen.printed, seen.messages]:
            if found := self._regex.search(text):
                return text[text.rfind("\n", 0, found.start()) + 1 :].partition("\n")[0]
        return None

    def look(self, trial: Trial) -> Signature | None:
        found = self._matching_line(trial) is not None
        return Signature(self.kind, detail=self.pattern) if found else None

    def account(self, trial: Trial) -> str | None:
        line, what = self._matching_line(trial), "build log" if self.kind == "log" else "output"
        return f"the {what} " + ("does not match" if line is None else f"matches: {line[:200]}")
