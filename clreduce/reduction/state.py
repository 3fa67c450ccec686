"""What `clreduce resume` needs beside the best case. docs/resuming.md describes the files."""

import dataclasses
import hashlib
import json
import types
import typing
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import platformdirs

from clreduce.errors import InputError
from clreduce.oracle import predicates
from clreduce.oracle.failure import Rate
from clreduce.oracle.judge import Charge
from clreduce.oracle.lab import Setup
from clreduce.oracle.predicates import Predicate
from clreduce.reduction.options import Options
from clreduce.report.files import write_atomically

VERSION = 1
STATE = ".resume/state.json"
START = ".resume/start"
_VERDICTS = ".resume/verdicts"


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


@dataclass
class State:
    job: Job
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
        document = {"version": VERSION, **vars(self), "job": asdict(self.job)}
        write_atomically(folder / STATE, json.dumps(document).encode())


def read_state(folder: Path) -> State:
    try:
        document = json.loads((folder / STATE).read_bytes())
        if (version := document.pop("version")) > VERSION:
            raise InputError(f"{folder} was made by a newer clreduce (format {version}). Upgrade.")
        state: State = _built(State, document)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} holds no reduction. Give the output folder of one.") from None
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as problem:
        raise InputError(
            f"{folder / STATE} is damaged ({problem!r}). Start again from the best case so far: "
            f"clreduce {folder}"
        ) from None
    return state


def _built(kind: Any, value: Any) -> Any:
    """The value of that annotated type, from its JSON."""
    arguments, origin = typing.get_args(kind), typing.get_origin(kind)
    if value is None:
        return None
    if origin in (types.UnionType, typing.Union):
        return _built(arguments[0], value)
    if origin is tuple:
        return tuple(_built(arguments[0], item) for item in value)
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        hints = typing.get_type_hints(kind)
        return kind(**{name: _built(hints[name], item) for name, item in value.items()})
    return value


def record_verdict(folder: Path, key: str, verdict: str) -> None:
    with (folder / _VERDICTS).open("a") as file:
        file.write(f"\n{key} {verdict}.")


def read_verdicts(folder: Path) -> dict[str, str]:
    """A line that lacks its full stop was cut short."""
    path = folder / _VERDICTS
    lines = path.read_text(errors="replace").splitlines() if path.exists() else []
    return dict(line[:-1].partition(" ")[::2] for line in lines if line.endswith("."))


def _voucher(job: Job) -> Path:
    digest = hashlib.sha256(repr((job.identity, job.predicates)).encode()).hexdigest()
    return platformdirs.user_state_path("clreduce") / "started-here" / digest


def vouch_for(job: Job) -> None:
    """Notes that this user chose the job's scripts. A stranger's folder cannot say so."""
    with suppress(OSError):
        write_atomically(_voucher(job), b"")


def predicates_of(job: Job, options: Options) -> list[Predicate]:
    """The job's predicates. Code runs only if this user chose it, now or at the start."""
    given = [p for spec in options.predicates for p in predicates.parse(spec) if p.runs_user_code]
    chosen = []
    for spec in job.predicates:
        if known := predicates.built_in(spec):
            chosen.append(known)
        elif given:
            chosen.append(given.pop(0))
        elif _voucher(job).exists() and not spec.startswith("<"):
            chosen += predicates.parse(spec)
        else:
            raise InputError(
                f"This reduction runs the predicate '{spec}', which a folder may not start by "
                "itself. If you trust it, give it again with --predicate."
            )
    return chosen
