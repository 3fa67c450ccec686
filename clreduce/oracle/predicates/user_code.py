"""Predicates that users write: an executable, as for C-Reduce, or a Python function."""

import os
import runpy
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

from clreduce.driver.observation import Observation
from clreduce.errors import InputError
from clreduce.oracle.failure import Signature
from clreduce.oracle.lab import Trial
from clreduce.oracle.predicates.predicate import Predicate
from clreduce.system import Finished, run_command, scratch_folder

Check = Callable[[Observation], object]


@dataclass
class Script(Predicate):
    path: Path
    uses_device = False
    runs_user_code = True

    def __post_init__(self) -> None:
        self.spec = str(self.path)
        if not os.access(self.path, os.X_OK):
            hint = "name its function, as in FILE.py:check, or " * (self.path.suffix == ".py")
            raise InputError(f"{self.path} is not executable: {hint}run chmod +x on it.")
        with self.path.open("rb") as file:
            first = file.readline(256)
        if first.startswith(b"#!") and first.endswith(b"\r\n"):
            raise InputError(f"{self.path} has CRLF line ends, so it cannot run. Save it with LF.")

    def run(self, trial: Trial) -> Finished:
        with scratch_folder() as folder:
            files = [file for program in trial.case.programs for file in program.files]
            for file in reversed(files):
                (folder / file.name).write_bytes(file.text.encode(errors="surrogateescape"))
            trial.lab.count_script_run()
            command = [self.path, folder / files[0].name]
            return run_command(command, folder, trial.limits.call, cancel=trial.cancel)

    def look(self, trial: Trial) -> Signature | None:
        return (
            Signature("script", detail=self.path.name) if self.run(trial).returncode == 0 else None
        )


@dataclass
class Function(Predicate):
    spec: str
    check: Check
    uses_outputs = runs_user_code = True

    def __post_init__(self) -> None:
        self._lock = Lock()
        self.last_error: Exception | None = None

    @staticmethod
    def load(path: Path, name: str) -> "Function":
        try:
            check = runpy.run_path(str(path)).get(name)
        except (Exception, SystemExit) as problem:
            raise InputError(f"Cannot load the predicate's file {path}: {problem!r}.") from None
        if not callable(check):
            raise InputError(f"{path} has no function '{name}'.")
        return Function(f"{path}:{name}", check)

    def look(self, trial: Trial) -> Signature | None:
        observation = trial.observation
        # It was not written for threads, nor for candidates that lack a buffer which it reads.
        with self._lock:
            try:
                holds = bool(self.check(observation))
            except Exception as problem:
                holds, self.last_error = False, problem
        return Signature("script", detail=Path(self.spec).name) if holds else None
