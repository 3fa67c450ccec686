"""What a predicate is."""

from abc import ABC, abstractmethod

from clreduce.oracle.failure import Signature
from clreduce.oracle.lab import Trial


class Predicate(ABC):
    spec: str
    """As the user would write it."""
    uses_device = True
    uses_outputs = False
    uses_reference = False
    """It compares with the reference, which means nothing if the case has undefined behaviour."""
    runs_user_code = False

    @abstractmethod
    def look(self, trial: Trial) -> Signature | None:
        """The failure that this run shows, if it is of the predicate's kind."""

    def excuse(self, trial: Trial) -> str | None:
        """A dear second look at a case that has passed all else: why it does not count."""
        return None

    def account(self, trial: Trial) -> str | None:
        """What the run showed or fell short of, as a clause, where its outcome does not say it."""
        return None
