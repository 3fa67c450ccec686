"""`clreduce batch`: its inputs, its folder, and the request that lets it be resumed."""

import os
from collections.abc import Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec.structs import asdict

from clreduce.campaign.index import Index
from clreduce.campaign.schedule import Campaign
from clreduce.case.importers import intercept
from clreduce.case.storage.schema import CASE_FILE
from clreduce.commands.checks import checked
from clreduce.driver.compiler.parsing import parse_command
from clreduce.driver.devices import select
from clreduce.errors import InputError
from clreduce.inputs.compilers import refuse_device_options
from clreduce.options import Options
from clreduce.oracle import predicates
from clreduce.progress import Watcher
from clreduce.reduction.cluster.pool import connected
from clreduce.workdir import schema
from clreduce.workdir.claiming import made
from clreduce.workdir.documents import encode_document, read_document
from clreduce.workdir.folder import Workdir
from clreduce.workdir.trust import is_trusted, trust

REQUEST = ".batch.json"
_SUFFIXES = (".cl", ".clcpp", ".spv", ".spvasm", ".sim", ".program_test")


@dataclass(frozen=True)
class _Request:
    """The command, for `resume` to repeat."""

    directory: str
    inputs: tuple[str, ...]
    options: Options
    everything: bool

    def write(self, workdir: Workdir) -> None:
        specs = [spec if isinstance(spec, str) else repr(spec) for spec in self.options.predicates]
        options = replace(self.options, predicates=specs, out=None, scheduler=None)
        raw = encode_document(replace(self, options=options), schema.BatchRequest)
        workdir.amend(REQUEST, raw, loses_text=False)
        trust(raw.decode())


def batch(
    inputs: Sequence[str | Path],
    options: Options,
    watcher: Watcher | None = None,
    *,
    everything: bool = False,
) -> Index:
    """As `clreduce batch`. `everything` also reduces inputs whose bug is known by its signature."""
    out, watcher = _checked(checked(options)), watcher or Watcher()
    given = tuple(map(str, inputs))
    names = tuple(dict.fromkeys(name for each in given for name in _inputs_at(each, out)))
    if not any(map(os.path.exists, names)):
        raise InputError(f"Found no input at: {', '.join(given):.200}")
    with connected(options.scheduler) as client, made(out, watcher.say) as workdir:
        if not (out / REQUEST).exists() and any(out.glob("[!.]*")):
            raise InputError(f"{out} is not empty, and holds no batch. Give another --out.")
        workdir.refuse_links()
        _Request(str(Path.cwd()), given, options, everything).write(workdir)
        return Campaign(names, workdir, options, watcher).run(client, everything)


def resume_batch(out: Path, options: Options, watcher: Watcher) -> Index:
    advice = "Run the `clreduce batch` command again: it goes on where it stopped."
    request = read_document(out / REQUEST, schema.BatchRequest, schema.BatchRequest, advice)
    if not (is_trusted((out / REQUEST).read_text()) and Path(request.directory).is_dir()):
        raise InputError(f"The batch in {out} was not started here. {advice}")
    names = ("jobs", "max_time", "scheduler")
    changes = {name: value for name in names if (value := getattr(options, name))}
    options = replace(Options(**asdict(request.options)), out=out.absolute(), **changes)
    with chdir(request.directory):
        return batch(request.inputs, options, watcher, everything=request.everything)


def _checked(options: Options) -> Path:
    """Refuses at once what would be wrong for every input."""
    if options.out is None:
        raise InputError("A batch needs --out.")
    chosen = [predicate for spec in options.predicates for predicate in predicates.parse(spec)]
    if options.compiler is not None:
        parse_command(options.compiler)
        refuse_device_options(options)
    elif not chosen or any(predicate.uses_device for predicate in chosen):
        for selector in filter(None, (options.device, options.reference)):
            select(selector)
    return Path(options.out)


def _inputs_at(name: str, out: Path) -> Iterator[str]:
    """The input itself, or for a folder that is no case, those anywhere in it."""
    if not os.path.isdir(name) or _is_case(Path(name)):
        yield name
        return
    for path in sorted(Path(name).glob("[!.]*")):
        is_folder = path.is_dir() and not path.is_symlink() and path.resolve() != out.resolve()
        if is_folder or _is_case(path) or path.suffix.lower() in _SUFFIXES:
            yield from _inputs_at(str(path), out)


def _is_case(folder: Path) -> bool:
    return os.path.exists(folder / CASE_FILE) or intercept.recognises(folder)
