"""Turns INPUT and the options into a case."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from clreduce.case.check import check
from clreduce.case.foreign import read_foreign
from clreduce.case.model import Case, Program
from clreduce.case.schema import CASE_FILE
from clreduce.case.steps import Build, Compile, Launch, Link
from clreduce.case.store import read_case
from clreduce.errors import InputError
from clreduce.oracle import predicates
from clreduce.oracle.lab import with_options
from clreduce.oracle.predicates import Predicate
from clreduce.reduction.options import Options
from clreduce.syntax.includes import gather, read_source
from clreduce.syntax.lexer import count_tokens

Choices = Sequence[Sequence[Predicate]]
"""For each `--predicate`, the predicates of which one must hold. Only `auto` has several."""


@dataclass(frozen=True)
class Input:
    case: Case
    choices: Choices
    path: Path | None
    is_bare: bool
    """It is only source code, so what the host does with it is for us to find."""

    @property
    def name(self) -> str:
        return self.path.resolve().name if self.path else self.case.programs[0].files[0].name

    @property
    def uses_device(self) -> bool:
        return any(predicate.uses_device for choice in self.choices for predicate in choice)

    @property
    def minds_host_calls(self) -> bool:
        """Whether any call but a build or a launch could show what is looked for."""
        return not all(p.uses_reference or not p.uses_device for c in self.choices for p in c)


def load(source: str | Path | Case, options: Options) -> Input:
    choices = [predicates.parse(spec) for spec in options.predicates]
    path = None if isinstance(source, Case) else Path(source)
    case = source if isinstance(source, Case) else _stored(Path(source), options)
    is_bare = case is None
    if case is None:
        scripted = bool(choices) and not any(p.uses_device for c in choices for p in c)
        case = _bare(Path(source), options.options, scripted)  # type: ignore[arg-type]
    choices = choices or [[_stored_predicate(spec)] for spec in case.predicates]
    return Input(case, choices or [predicates.parse(predicates.AUTO)], path, is_bare)


def _stored_predicate(spec: str) -> Predicate:
    if predicate := predicates.built_in(spec):
        return predicate
    raise InputError(
        f"A case may only name built-in predicates, and '{spec}' is none. Give it with --predicate."
    )


def _stored(path: Path, options: Options) -> Case | None:
    if not path.exists():
        raise InputError(
            f"There is no file or folder '{path}'. See `clreduce --help` for commands."
        )
    if path.suffix.lower() == ".toml" or (path / CASE_FILE).exists():
        return with_options(read_case(path), options.options)
    case = read_foreign(path, options.options, options.kernel)
    if case is None and path.is_dir():
        raise InputError(f"The folder {path} holds no {CASE_FILE}. Give the .cl file itself.")
    return case


def _bare(path: Path, options: str, scripted: bool) -> Case:
    main = read_source(path)
    if not count_tokens(main.text):
        raise InputError(f"{path} holds no code.")
    try:
        files, options = gather(main, path.parent, options, Path.cwd())
    except InputError as problem:
        # A script builds the candidate itself, and may know folders that we were not given.
        if not scripted or "cannot find the header" not in str(problem):
            raise
        files = (main,)
    return Case((Program("main", files),), (Build("main", options),))


def built_for(case: Case, devices: Sequence[int]) -> Case:
    """The case with each build limited to these positions in its context."""
    count = len(case.context.devices) if case.context else 1
    if not all(0 <= device < count for device in devices):
        raise InputError(
            f"--build-for counts the context's devices from 0, and the context has {count}. "
            "Name more with --device, as in --device portable:0,1."
        )
    steps = tuple(
        replace(step, devices=tuple(devices))
        if devices and isinstance(step, Build | Compile | Link)
        else replace(step, device=devices[0])
        if devices and isinstance(step, Launch) and step.device not in devices
        else step
        for step in case.steps
    )
    case = replace(case, steps=steps)
    check(case)
    return case
