"""Predicates that users write: an executable, as for C-Reduce, or a Python function."""

import os
import runpy
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

from clreduce.driver.observation import Observation
from clreduce.errors import InputError
from clreduce.oracle.failure import Failure
from clreduce.oracle.messages import excerpt
from clreduce.oracle.predicates.predicate import HostEnding, Predicate
from clreduce.oracle.run import Run
from clreduce.oracle.signature import Signature
from clreduce.system import Finished, run_command, scratch_folder
from clreduce.system.scripts import script_command

Check = Callable[[Observation], object]


class UserCode(Predicate):
    kind = "script"
    runs_user_code = True

    def signature(self) -> Signature:
        return Signature(self.kind, detail=Path(self.spec).name)

    @classmethod
    def is_shown_by_host(cls, pinned: Signature, ending: HostEnding) -> bool:
        return ending.returncode != 2

    @classmethod
    def symptom(cls, failure: Failure) -> str:
        return "A test script finds a fault"

    @classmethod
    def expectation(cls, failure: Failure) -> str:
        return "The case builds and runs without the fault."


@dataclass
class Script(UserCode):
    path: Path
    uses_device = False

    def __post_init__(self) -> None:
        self.spec = str(self.path)
        if not os.access(self.path, os.X_OK):
            hint = (
                "name its function, as in FILE.py:check, or " if self.path.suffix == ".py" else ""
            )
            raise InputError(f"{self.path} is not executable: {hint}run chmod +x on it.")
        self._command = script_command(self.path)

    def execute(self, run: Run) -> Finished:
        with scratch_folder() as folder:
            files = [file for program in run.case.programs for file in program.contents().items()]
            for name, raw in reversed(files):
                (folder / name).write_bytes(raw)
            run.runners.count_runs(1)
            command = [*self._command, str(folder / files[0][0])]
            return run_command(command, folder, run.limits.call, cancel=run.cancel)

    def match(self, run: Run) -> Signature | None:
        return self.signature() if self.execute(run).returncode == 0 else None

    def explain_miss(self, run: Run) -> str | None:
        finished = self.execute(run)
        code = finished.returncode
        ending = "timed out" if code is None else f"exited with {code}"
        return f"{self.path.name} {ending}{excerpt(finished.output)}"


@dataclass
class Function(UserCode):
    spec: str
    check: Check
    uses_outputs = True

    def __post_init__(self) -> None:
        self._lock = Lock()
        self._last_error: Exception | None = None

    @staticmethod
    def load(path: Path, name: str) -> "Function":
        try:
            check = runpy.run_path(str(path)).get(name)
        except (Exception, SystemExit) as problem:
            raise InputError(f"Cannot load the predicate's file {path}: {problem!r}.") from None
        if not callable(check):
            raise InputError(f"{path} has no function '{name}'.")
        return Function(f"{path}:{name}", check)

    def match(self, run: Run) -> Signature | None:
        observation = run.observe()
        # It was not written for threads, nor for candidates that lack a buffer which it reads.
        with self._lock:
            try:
                holds = bool(self.check(observation))
            except Exception as problem:
                holds, self._last_error = False, problem
        return self.signature() if holds else None

    def explain_miss(self, run: Run) -> str | None:
        return f"the predicate raised {self._last_error!r}" if self._last_error else None
