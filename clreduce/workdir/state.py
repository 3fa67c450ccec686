"""What `clreduce resume` needs beside the best case."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from shlex import quote

from clreduce.case.model import Case
from clreduce.case.order import in_bytes, tokens_of
from clreduce.oracle.criteria import Criteria
from clreduce.oracle.failure import Rate
from clreduce.oracle.predicates import KINDS
from clreduce.oracle.runners import Setup
from clreduce.result import Cause, Result, Status
from clreduce.text import encoded


@dataclass(frozen=True)
class Job:
    """What was settled before the search began. Only the criteria are revised later."""

    identity: str
    input_name: str
    predicates: tuple[str, ...]
    setup: Setup
    criteria: Criteria
    rate: Rate
    tokens_before: int
    notes: tuple[str, ...]
    """For the report, about the input. They quote none of its text."""
    guessed: bool
    """The launch and its data are ours."""
    keep_names: bool
    skipped: tuple[str, ...]
    vendor: str | None
    control_fails: bool
    """Whether a trivial kernel showed the failure too, and so says nothing about the device."""

    def __post_init__(self) -> None:
        """A stored job may have been edited."""
        kinds = [signature.kind for signature in self.criteria.signatures]
        if not (0 < len(self.predicates) == len(kinds) and KINDS.keys() >= set(kinds)):
            raise ValueError("each predicate needs one signature of a known kind")
        if self.rate.failures > self.rate.runs:
            raise ValueError(f"the rate is {self.rate}")


@dataclass
class State:
    job: Job
    settled: str | None = None
    """The digest of the source on which the search last ended."""
    finished: bool = False
    doubts: tuple[str, ...] = ()
    """Why the result is unconfirmed."""
    evidence: tuple[str, ...] = ()
    driver_runs: int = 0
    seconds: float = 0.0
    passes: dict[str, dict[str, int]] = field(default_factory=dict)
    refusals: Mapping[str, tuple[int, str]] = field(default_factory=dict)

    @property
    def candidates(self) -> int:
        return sum(sum(verdicts.values()) for verdicts in self.passes.values())

    def count(self, pass_name: str, verdict: str) -> None:
        verdicts = self.passes.setdefault(pass_name, {})
        verdicts[verdict] = verdicts.get(verdict, 0) + 1


def source_digest(case: Case) -> str:
    text = "\0".join(file.text for program in case.programs for file in program.files)
    text += "".join(module.digest for module in case.modules)
    return hashlib.sha256(encoded(text)).hexdigest()


def result_of(
    folder: Path, state: State, best: Case, *messages: str, cause: Cause | None = None
) -> Result:
    job = state.job
    unfinished = (
        "The reduction has not finished, so these files still hold your own code and data, and "
        f"there is no archive to send.\nGo on with: clreduce resume {quote(str(folder))}"
    )
    doubts = [f"Unconfirmed. {doubt}" for doubt in state.doubts]
    verdict: Status = "unconfirmed" if doubts else "reduced"
    # Wrong output is known by the launch, which a case of transfers alone no longer has.
    signatures = (
        replace(each, call="") if each.miscompile and not best.launches else each
        for each in job.criteria.signatures
    )
    return Result(
        status=verdict if state.finished else "interrupted",
        predicate=" and ".join(job.predicates),
        signature=" and ".join(map(str, signatures)),
        tokens_before=job.tokens_before,
        tokens_after=tokens_of(best),
        bytes_before=in_bytes(job.tokens_before, best),
        bytes_after=in_bytes(tokens_of(best), best),
        candidates=state.candidates,
        driver_runs=state.driver_runs,
        seconds=round(state.seconds, 2),
        message="\n".join([*doubts, *messages] if state.finished else [*messages, unfinished]),
        stopped_by=cause,
        device=job.setup.context.platform if job.setup.context else None,
        passes=state.passes,
        evidence=state.evidence if state.finished else (),
        out=folder,
        kernel=best.programs[0].text(),
    )
