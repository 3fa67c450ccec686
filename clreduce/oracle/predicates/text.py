"""`log:REGEX` and `output:REGEX`: the driver or the kernel says something."""

import re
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
            self._regex = re.compile(self.pattern, re.MULTILINE)
        except (re.error, OverflowError, RecursionError) as problem:
            raise InputError(f"'{self.pattern}' is not a regular expression: {problem}.") from None

    def look(self, trial: Trial) -> Signature | None:
        seen = trial.observation
        texts = [seen.log] if self.kind == "log" else [seen.printed, seen.messages]
        found = any(map(self._regex.search, texts))
        return Signature(self.kind, detail=self.pattern) if found else None
