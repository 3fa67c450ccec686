"""What `clreduce resume` needs beside the best case. docs/resuming.md describes the files."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from shlex import quote

from clreduce.case.model import Case
from clreduce.errors import InputError
from clreduce.oracle.failure import Rate
from clreduce.oracle.judge import Charge
from clreduce.oracle.lab import Setup
from clreduce.reduction.documents import read_document, write_document

ORIGINAL = "original"
RESUME = ".resume"
STATE = f"{RESUME}/state.json"
START = f"{RESUME}/start"
CONFIRMED = f"{RESUME}/confirmed"
SET_ASIDE = "set-aside"
_VERDICTS = f"{RESUME}/verdicts"


@dataclass(frozen=True)
class Job:
    """What was settled before the search began."""

    identity: str
    input_name: str
    predicates: tuple[str, ...]
    setup: Setup
    charge: Charge
    rate: Rate
    tokens_before: int
    driver_macros: tuple[tuple[str, str], ...] | None
    notes: tuple[str, ...]
    """For the report, about the input."""
    keep_names: bool
    skipped: tuple[str, ...]
    vendor: str | None
    control_fails: bool = False
    """Whether a trivial kernel showed the failure too, and so says nothing about the device."""

    def __post_init__(self) -> None:
        """A stored job may have been edited."""
        charge, limits = self.charge, (self.charge.limits, self.charge.strict_limits)
        if not 0 < len(self.predicates) == len(charge.signatures):
            raise ValueError("each predicate needs one signature")
        if not (0 <= self.rate.failures <= self.rate.runs < 1e9 and self.rate.runs):
            raise ValueError(f"the rate is {self.rate}")
        if not (1e-9 < charge.repeats.rate <= 1 and 0 < (charge.repeats.fixed or 1) < 1e9):
            raise ValueError("the repeats are out of range")
        if not all(
            0 < seconds < 1e12 for each in limits for seconds in (each.call, each.reference)
        ):
            raise ValueError("a time limit is out of range")


@dataclass
class State:
    job: Job
    settled: str | None = None
    """The digest of the source on which the search ended."""
    finished: bool = False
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

    def write(self, folder: Path) -> None:
        write_document(folder / STATE, {**vars(self), "job": asdict(self.job)})


def source_digest(case: Case) -> str:
    text = "\0".join(file.text for program in case.programs for file in program.files)
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def is_unstarted(folder: Path) -> bool:
    """Whether the folder is empty, but for what a run left that died before its first save."""
    return all(path.name == RESUME for path in folder.iterdir()) and not (folder / STATE).exists()


def read_state(folder: Path) -> State:
    if (folder / STATE).is_file():
        _refuse_links(folder)
        advice = f"Start again from the best case so far: clreduce {quote(str(folder))}"
        return read_document(folder / STATE, State, advice)
    if folder.is_dir() and is_unstarted(folder):
        raise InputError(
            f"No search has begun in {folder}. If one was stopped while it still looked for the "
            "failure, run that command again."
        )
    raise InputError(f"{folder} holds no reduction. Give the output folder of one.")


def _refuse_links(folder: Path) -> None:
    """Through a link, a stranger's folder could have us read or write any file of the user's."""
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in folders + files):
            if path.is_symlink():
                raise InputError(f"{path} is a link, which clreduce did not make. Remove it.")
        folders[:] = [name for name in folders if name != ORIGINAL]


def record_verdict(folder: Path, key: str, verdict: str) -> None:
    with (folder / _VERDICTS).open("a") as file:
        file.write(f"\n{key} {verdict}.")


def read_verdicts(folder: Path) -> dict[str, str]:
    """A line that lacks its full stop was cut short."""
    path = folder / _VERDICTS
    lines = path.read_text(errors="replace").splitlines() if path.is_file() else []
    return dict(line[:-1].partition(" ")[::2] for line in lines if line.endswith("."))


def forget_verdicts(folder: Path, state: State) -> None:
    """For those of a machine that was out of order, which would bar good edits for ever."""
    state.refusals = {}
    (folder / _VERDICTS).unlink(missing_ok=True)
