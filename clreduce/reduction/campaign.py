"""The job of `clreduce batch`: finds each input's failure, then reduces what is distinct.

Each input gets an ordinary output folder, and those folders are all the state that there is.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from clreduce.case.store import read_case
from clreduce.driver.devices import select
from clreduce.errors import InputError
from clreduce.oracle import predicates
from clreduce.reduction import api
from clreduce.reduction.catalogue import Index
from clreduce.reduction.cluster import connected
from clreduce.reduction.documents import read_document, write_document
from clreduce.reduction.folder import made
from clreduce.reduction.grouping import Finding, grouped
from clreduce.reduction.loading import load
from clreduce.reduction.options import Options
from clreduce.reduction.progress import Watcher
from clreduce.reduction.result import RESULT
from clreduce.reduction.starting import begun
from clreduce.reduction.state import STATE, read_state
from clreduce.reduction.vouchers import is_vouched_for, vouch_for

REQUEST = ".batch.json"


@dataclass(frozen=True)
class _Request:
    """The command, for `resume` to repeat."""

    directory: str
    inputs: tuple[str, ...]
    options: Options
    everything: bool

    def write(self, out: Path) -> None:
        specs = [spec if isinstance(spec, str) else repr(spec) for spec in self.options.predicates]
        options = replace(self.options, predicates=specs, out=None, scheduler=None)
        write_document(out / REQUEST, asdict(replace(self, options=options)))
        vouch_for((out / REQUEST).read_text())


def batch(
    inputs: Sequence[str | Path],
    options: Options,
    watcher: Watcher | None = None,
    *,
    everything: bool = False,
) -> Index:
    """As `clreduce batch`. `everything` also reduces inputs whose bug is known by its signature."""
    out = _checked(options)
    names = tuple(dict.fromkeys(map(str, inputs)))
    if not any(Path(name).exists() for name in names):
        raise InputError(f"None of the inputs exists: {', '.join(names):.200}")
    with made(out):
        if not (out / REQUEST).exists() and any(out.glob("[!.]*")):
            raise InputError(f"{out} is not empty, and holds no batch. Give another --out.")
        _Request(str(Path.cwd()), names, options, everything).write(out)
        return _Campaign(names, out, options, watcher or Watcher()).run(everything)


def resume_batch(out: Path, options: Options, watcher: Watcher) -> Index:
    advice = "Run the `clreduce batch` command again: it goes on where it stopped."
    request = read_document(out / REQUEST, _Request, advice)
    if not (is_vouched_for((out / REQUEST).read_text()) and Path(request.directory).is_dir()):
        raise InputError(f"The batch in {out} was not started here. {advice}")
    names = ("jobs", "max_time", "scheduler")
    changes = {name: value for name in names if (value := getattr(options, name))}
    options = replace(request.options, out=out.absolute(), **changes)
    with chdir(request.directory):
        return batch(request.inputs, options, watcher, everything=request.everything)


def _checked(options: Options) -> Path:
    """Refuses at once what would be wrong for every input."""
    if options.out is None:
        raise InputError("A batch needs --out.")
    chosen = [predicate for spec in options.predicates for predicate in predicates.parse(spec)]
    if not chosen or any(predicate.uses_device for predicate in chosen):
        for selector in filter(None, (options.device, options.reference)):
            select(selector)
    with connected(options.scheduler):
        return Path(options.out)


class _Campaign:
    def __init__(self, names: Sequence[str], out: Path, options: Options, watcher: Watcher) -> None:
        self._names, self._out, self._options, self._watcher = names, out, options, watcher
        self._findings: dict[str, Finding] = {}
        self._others = dict.fromkeys(names, "not tried yet")
        self._finished = True

    def run(self, everything: bool) -> Index:
        try:
            for name in self._names:
                with self._surviving(name):
                    self._read(name)
            for number, name in enumerate(self._names, 1):
                if not self._is_known(name):
                    self._watcher.say(f"Trying {name} ({number} of {len(self._names)})")
                    with self._surviving(name):
                        self._try(name)
            for finding in self._queue(everything):
                self._index(finished=False)
                self._watcher.say(f"Reducing {finding.input}")
                with self._surviving(finding.input):
                    if not self._reduce(finding):
                        break
        except KeyboardInterrupt:
            self._finished = False
        return self._index(self._finished)

    @contextmanager
    def _surviving(self, name: str) -> Iterator[None]:
        """One input's trouble is no reason to stop, unless it is the machine's."""
        try:
            yield
        except OSError:
            raise
        except Exception as problem:
            why = str(problem) if isinstance(problem, InputError) else f"clreduce: {problem!r}"
            self._set_aside(name, why)
            self._watcher.say(f"Left out {name}: {why}")

    def _set_aside(self, name: str, why: str) -> None:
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
            state = read_state(folder)
            case = read_case(folder) if state.finished else None
            self._findings[name] = Finding(name, folder, state.job, case)
            self._others.pop(name, None)
        elif (folder / RESULT).exists():
            result = json.loads((folder / RESULT).read_bytes())
            self._set_aside(name, f"{result['status']}: {result['message']}")

    def _try(self, name: str) -> None:
        options = replace(self._options, out=self._folder(name))
        # Most of a fuzzer's files are harmless, and looking for a rare failure takes a minute.
        with begun(load(name, options), options, self._watcher, patient=False):
            pass
        self._read(name)

    def _queue(self, everything: bool) -> Iterator[Finding]:
        """The smallest of each group, then the second smallest, and so on while they may differ."""
        groups = grouped(list(self._findings.values()), by_kernel=False)
        for place in range(max(map(len, groups), default=0)):
            for group in (group for group in groups if place < len(group)):
                now = [self._findings[f.input] for f in group if f.input in self._findings]
                is_known = group[place].is_telling and any(each.reduced for each in now)
                if not group[place].reduced and (everything or not is_known):
                    yield group[place]

    def _reduce(self, finding: Finding) -> bool:
        """Whether to go on with other inputs."""
        result = api.resume(finding.folder, self._options, self._watcher)
        if result.status == "not-reproduced":
            self._set_aside(finding.input, "not-reproduced: it no longer fails as it did at first.")
        elif result.status == "reduced":
            self._read(finding.input)
        else:
            self._finished = False
            self._watcher.say(result.message)
        return result.stopped_by not in ("signal", "disk")

    def _index(self, finished: bool) -> Index:
        index = Index.of(list(self._findings.values()), dict(self._others), finished, self._out)
        index.write()
        return index
