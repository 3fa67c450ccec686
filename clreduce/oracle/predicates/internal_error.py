"""`internal-error`: an offline compiler refuses a program that has nothing wrong with it."""

from clreduce.oracle.failure import Failure
from clreduce.oracle.predicates.predicate import Predicate, call_of
from clreduce.oracle.run import Run
from clreduce.oracle.signature import Signature, compiler_message


class InternalError(Predicate):
    spec = kind = "internal-error"
    targets = ("compiler",)

    def match(self, run: Run) -> Signature | None:
        """Whether the program has nothing wrong with it is for `blame` to say."""
        seen = run.observe()
        if seen.outcome != "error":
            return None
        return Signature(self.kind, seen.call, message=compiler_message(seen))

    @classmethod
    def symptom(cls, failure: Failure) -> str:
        return f"{call_of(failure)} fails with an internal error"

    @classmethod
    def expectation(cls, failure: Failure) -> str:
        return f"{call_of(failure)} compiles the kernel."
