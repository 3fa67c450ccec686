"""An output folder, and the only code that writes into it. docs/resuming.md lists its files."""

import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from shlex import quote

from clreduce.case.edit import without_outcome
from clreduce.case.memory import Data
from clreduce.case.model import Case
from clreduce.case.naming import named_like
from clreduce.case.storage.origins import InputOrigins
from clreduce.case.storage.schema import CASE_FILE
from clreduce.case.storage.store import read_case, read_case_and_files, write_case
from clreduce.case.storage.transaction import Copies, current, replace_files, set_aside
from clreduce.case.storage.writer import case_files
from clreduce.engine.search import INTERESTING
from clreduce.errors import InputError
from clreduce.oracle.predicates import built_in
from clreduce.result import Result
from clreduce.system.files import open_private, write_atomically, write_private
from clreduce.workdir import schema
from clreduce.workdir.documents import encode_document, fields_of, read_document
from clreduce.workdir.state import Job, State

RESULT = "result.json"
ORIGINAL = "original"
RESUME = ".resume"
STATE = f"{RESUME}/state.json"
START = f"{RESUME}/start"
_CONFIRMED = f"{RESUME}/confirmed"
_WHOLE = f"{RESUME}/whole"
_ORIGINS = f"{RESUME}/origins.json"
_VERDICTS = f"{RESUME}/verdicts"


@dataclass(frozen=True)
class SavedCases:
    start: Case
    confirmed: Case
    best: Case


@dataclass(frozen=True)
class Workdir:
    path: Path
    say: Callable[[str], None] = lambda message: None

    def write(self, files: Mapping[str, Data], keep: Collection[str] | None = None) -> None:
        """With `keep`, all else that we wrote goes. The user's edits are set aside first."""
        self._announce(replace_files(self.path, files, keep))

    def amend(self, name: str, raw: bytes, loses_text: bool) -> None:
        """Changes a file that may hold the user's edits, and so goes on counting as theirs."""
        if loses_text:
            self._announce(self.set_aside([name]))
        write_atomically(self.path / name, raw)

    def set_aside(self, names: Iterable[str]) -> Copies:
        return set_aside(self.path, names)

    def withdraw(self, name: str) -> None:
        """Takes away a file that no longer holds, also where we do not know it as our own."""
        if (self.path / name).is_file():
            copy = self.set_aside([name])[name]
            (self.path / name).unlink()
            self.say(f"{name} is out of date, and is now {copy}.")

    def _announce(self, copies: Copies) -> None:
        for name, copy in copies.items():
            self.say(f"{name} may have held your changes, so that version is kept as {copy}.")

    def save_case(self, case: Case, job: Job, report: Mapping[str, Data] | None = None) -> None:
        """The report and the host programs of an earlier case go."""
        case = replace(case, predicates=tuple(filter(built_in, job.predicates)))
        self.write({**case_files(case), **(report or {})}, keep=[RESULT])

    def set_case_aside(self) -> Path:
        """Copies the best case's files as they are, and says where."""
        return self.set_aside(read_case_and_files(self.path, own=True)[1])[CASE_FILE].parent

    def save_result(self, result: Result) -> None:
        text = json.dumps(fields_of(result, schema.Result), indent=2)
        self.write({RESULT: Data(f"{text}\n".encode())})

    def save_state(self, state: State) -> None:
        write_atomically(self.path / STATE, encode_document(state, schema.State))

    def save_start(self, case: Case, original: Mapping[str, bytes | Path]) -> None:
        """The input's files are out of sight until `show_original`, after the first save."""
        for name, content in original.items():
            write_private(self.path / RESUME / ORIGINAL / name, content)
        write_case(case, self.path / START)

    def save_input(self, whole: Case, start: Case, origins: InputOrigins) -> None:
        """What a workaround needs beside the start, which ends at the step that fails."""
        write_private(self.path / _ORIGINS, origins.spelt())
        if whole != start:
            write_case(whole, self.path / _WHOLE)

    def read_input(self, own: bool) -> tuple[Case, InputOrigins]:
        home = self.path / (_WHOLE if (self.path / _WHOLE).is_dir() else START)
        return read_case(home, own=own), InputOrigins.read(self.path / _ORIGINS)

    def save_workarounds(self, files: Mapping[str, Data], summaries: Sequence[object]) -> None:
        """Adds them to `result.json`, and leaves its other keys as they are."""
        self.write(files)
        with suppress(OSError, ValueError, TypeError, RecursionError):
            result = json.loads((self.path / RESULT).read_bytes()) | {"workarounds": summaries}
            raw = f"{json.dumps(result, indent=2)}\n".encode()
            if self.has_state():
                self.write({RESULT: Data(raw)})
            else:
                self.amend(RESULT, raw, loses_text=False)

    def show_original(self) -> None:
        if (hidden := self.path / RESUME / ORIGINAL).is_dir():
            hidden.rename(self.path / ORIGINAL)

    def save_confirmed(self, case: Case) -> None:
        write_case(case, self.path / _CONFIRMED)

    def record_verdict(self, key: str, verdict: str) -> None:
        with open_private(self.path / _VERDICTS, "ab") as file:
            file.write(f"\n{key} {verdict}.".encode())

    def forget_verdicts(self) -> None:
        (self.path / _VERDICTS).unlink(missing_ok=True)

    def read_verdicts(self) -> dict[str, str]:
        """Only refusals are believed. A line that lacks its full stop was cut short."""
        path = self.path / _VERDICTS
        lines = path.read_text(errors="replace").splitlines() if path.is_file() else []
        pairs = (line[:-1].partition(" ")[::2] for line in lines if line.endswith("."))
        return {key: verdict for key, verdict in pairs if verdict != INTERESTING}

    def has_state(self) -> bool:
        return (self.path / STATE).is_file()

    def is_unstarted(self) -> bool:
        """Whether it is empty, but for what a run left that died before its first save."""
        return all(path.name == RESUME for path in self.path.iterdir()) and not self.has_state()

    def read_state(self) -> State:
        if self.has_state():
            self.refuse_links()
            advice = f"Start again from the best case so far: clreduce {quote(str(self.path))}"
            return read_document(self.path / STATE, schema.State, State, advice)
        if self.path.is_dir() and self.is_unstarted():
            raise InputError(
                f"No search has begun in {self.path}. If one was stopped while it still looked "
                "for the failure, run that command again."
            )
        raise InputError(f"{self.path} holds no reduction. Give the output folder of one.")

    def refuse_links(self) -> None:
        """Through a link, a stranger's folder could have us read or write any file."""
        for parent, folders, files in os.walk(self.path):
            for path in (Path(parent, name) for name in folders + files):
                if path.is_symlink():
                    raise InputError(f"{path} is a link, which clreduce did not make. Remove it.")
            folders[:] = [name for name in folders if name != ORIGINAL]

    def read_cases(self, own: bool = False) -> SavedCases:
        """A case that is not yet written is the one before it."""
        cases = [without_outcome(read_case(self.path / START, own=own))]
        for home in (self.path / _CONFIRMED, self.path):
            is_written = home.is_dir() and current(home, CASE_FILE).exists()
            cases.append(without_outcome(read_case(home, own=own)) if is_written else cases[-1])
        start, confirmed, best = cases
        return SavedCases(start, confirmed, named_like(confirmed, best))
