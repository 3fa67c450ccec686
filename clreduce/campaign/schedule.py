"""A campaign finds each input's failure, then reduces what is distinct.

Each input gets an ordinary output folder, and those folders are all the state that there is.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

import msgspec

from clreduce.campaign.grouping import Finding, grouped
from clreduce.campaign.index import Index
from clreduce.case.storage.store import read_case
from clreduce.commands.resume import resume_with
from clreduce.commands.starting import started
from clreduce.errors import DeviceError, InputError, in_words, is_full_disk
from clreduce.inputs.loading import load
from clreduce.options import Options
from clreduce.progress import Watcher
from clreduce.result import Result
from clreduce.workdir import schema
from clreduce.workdir.folder import RESULT, STATE, Workdir

if TYPE_CHECKING:
    from distributed import Client


class _Buffered(Watcher):
    """Holds back what is said of one input, so that it is not mixed with that of others."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def say(self, message: str) -> None:
        self.lines += message.splitlines()


class Campaign:
    def __init__(
        self, names: Sequence[str], workdir: Workdir, options: Options, watcher: Watcher
    ) -> None:
        self._names, self._options, self._watcher = names, options, watcher
        self._workdir, self._out = workdir, workdir.path
        self._findings: dict[str, Finding] = {}
        self._others = dict.fromkeys(names, "not tried yet")
        self._finished = True

    def run(self, client: Client | None, everything: bool) -> Index:
        try:
            for name in self._names:
                with self._surviving(name):
                    self._read(name)
            self._try_all([name for name in self._names if not self._is_known(name)])
            for finding in self._queue(everything):
                self._index(finished=False)
                self._watcher.say(f"Reducing {finding.input}")
                with self._surviving(finding.input):
                    if not self._reduce(finding, client):
                        break
        except KeyboardInterrupt:
            self._finished = False
        except (DeviceError, OSError) as problem:
            self._finished = False
            self._watcher.say(f"Stopped: {in_words(problem)}")
        return self._index(self._finished)

    @contextmanager
    def _surviving(self, name: str) -> Iterator[None]:
        """One input's trouble is no reason to stop, unless it is the machine's."""
        try:
            yield
        except Exception as problem:
            if isinstance(problem, DeviceError) or is_full_disk(problem):
                raise
            expected = isinstance(problem, InputError | OSError)
            why = in_words(problem) if expected else f"clreduce: {problem!r}"
            if name in self._findings:
                self._watcher.say(f"Could not reduce {name}: {why}")
            else:
                self._leave_out(name, why)
                self._watcher.say(f"Left out {name}: {why}")

    def _leave_out(self, name: str, why: str) -> None:
        self._findings.pop(name, None)
        self._others[name] = " ".join(why.split())

    def _folder(self, name: str) -> Path:
        """Fuzzers give many files one name, so that the path tells them apart."""
        path = Path(name).absolute()
        stem = path.parent.name if path.suffix.lower() == ".toml" else path.stem
        digest = hashlib.sha256(ascii(str(Path(name))).encode()).hexdigest()[:8]
        return self._out / "-".join([*re.findall(r"\w+", stem[:40], re.ASCII), digest])

    def _is_known(self, name: str) -> bool:
        return any((self._folder(name) / file).exists() for file in (STATE, RESULT))

    def _read(self, name: str) -> None:
        folder = self._folder(name)
        if (folder / STATE).exists():
            state = Workdir(folder).read_state()
            # It is only shown and compared, so no driver reads what it names.
            case = read_case(folder, own=True) if state.finished else None
            self._findings[name] = Finding(
                name, folder, state.job, case, bool(case and state.doubts)
            )
            self._others.pop(name, None)
        elif (folder / RESULT).exists():
            result = msgspec.convert(json.loads((folder / RESULT).read_bytes()), schema.Outcome)
            self._leave_out(name, f"{result.status}: {result.message}")

    def _try_all(self, names: list[str]) -> None:
        cancel = Event()
        with ThreadPoolExecutor(self._options.cores) as threads:
            try:
                tries = {threads.submit(self._try, name, cancel): name for name in names}
                for number, done in enumerate(as_completed(tries), 1):
                    with self._surviving(name := tries[done]):
                        outcome = done.result()
                        self._read(name)
                        self._watcher.say(f"Tried {name} ({number} of {len(names)}): {outcome}")
            finally:
                cancel.set()
                threads.shutdown(cancel_futures=True)

    def _try(self, name: str, cancel: Event) -> str:
        """Saves the input's folder, and says how it fails."""
        options = replace(self._options, out=self._folder(name))
        given, said = load(name, options), _Buffered()
        # Most of a fuzzer's files are harmless, and looking for a rare failure takes a minute.
        with started(given, options, said, patient=False, cancel=cancel) as found:
            return found.status if isinstance(found, Result) else "\n  ".join(said.lines)

    def _in_order(self) -> list[Finding]:
        """That of the inputs, whichever was tried sooner."""
        return [self._findings[name] for name in self._names if name in self._findings]

    def _queue(self, everything: bool) -> Iterator[Finding]:
        """The smallest of each group, then the second smallest, and so on while they may differ."""
        groups = grouped(self._in_order(), by_kernel=False)
        for place in range(max(map(len, groups), default=0)):
            for group in (group for group in groups if place < len(group)):
                now = [self._findings[f.input] for f in group if f.input in self._findings]
                is_known = group[place].is_telling and any(each.reduced for each in now)
                if not group[place].reduced and (everything or not is_known):
                    yield group[place]

    def _reduce(self, finding: Finding, client: Client | None) -> bool:
        """Whether to go on with other inputs."""
        result = resume_with(client, finding.folder, self._options, self._watcher)
        if result.status == "not-reproduced":
            self._leave_out(finding.input, "not-reproduced: it no longer fails as it did at first.")
        elif result.status in ("reduced", "unconfirmed"):
            self._read(finding.input)
        else:
            self._finished = False
            self._watcher.say(result.message)
        return result.stopped_by not in ("signal", "disk")

    def _index(self, finished: bool) -> Index:
        index = Index.of(self._in_order(), dict(self._others), finished, self._out)
        self._workdir.write(index.files())
        return index
