"""Turns INPUT and the options into a case."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from clreduce.case.check import check
from clreduce.case.importers import import_case
from clreduce.case.model import Case, Program
from clreduce.case.moves import built_for, with_options
from clreduce.case.received import unsafe_options
from clreduce.case.steps import Build
from clreduce.case.storage.schema import CASE_FILE
from clreduce.case.storage.store import read_case_and_files
from clreduce.driver.compiler.parsing import parse_command
from clreduce.errors import InputError
from clreduce.inputs.compilers import (
    for_compiler,
    refuse_device_options,
    with_forced_headers,
    with_language,
    with_new_options,
    without_compiler,
)
from clreduce.options import Options
from clreduce.oracle import predicates
from clreduce.oracle.messages import under_test
from clreduce.oracle.predicates import Predicate
from clreduce.spirv.reading import is_module, read_module
from clreduce.syntax.lexer import count_tokens
from clreduce.syntax.options import split_options
from clreduce.syntax.preprocess.includes import gather, read_source
from clreduce.workdir.trust import check_command, check_options, may_name_other_files, owner_of

Choices = Sequence[Sequence[Predicate]]
"""For each `--predicate`, the predicates of which one must hold. Only `auto` has several."""


@dataclass(frozen=True)
class Input:
    case: Case
    choices: Choices
    path: Path | None
    is_bare: bool
    """It is only source code, so what the host does with it is for us to find."""
    files: Mapping[str, Path] = field(default_factory=dict)
    """Those of a stored case, by their names in its folder."""

    @property
    def name(self) -> str:
        return self.path.resolve().name if self.path else self.case.programs[0].file_name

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
    words, more = (
        parse_command(options.compiler, path) if options.compiler is not None else ((), "")
    )
    if isinstance(source, Case):
        given = Input(with_new_options(source, more), choices, None, is_bare=False)
    else:
        given = _read(Path(source), choices, options, more)
    if words:
        given = replace(given, case=for_compiler(given.case, words), is_bare=False)
    if options.device and not options.compiler:
        given = replace(given, case=without_compiler(given.case))
    if given.case.compiler:
        refuse_device_options(options)
        if choices and not any(p.uses_device for choice in choices for p in choice):
            raise InputError(
                "A script runs a compiler by itself, so --compiler would play no part. Leave it "
                "out, or add a predicate that looks at it, such as --predicate auto."
            )
    choices = choices or [[_stored_predicate(spec)] for spec in given.case.predicates]
    choices = choices or [predicates.parse(predicates.AUTO)]
    return replace(given, choices=[fitting(choice, given.case) for choice in choices])


def fitting(choice: Sequence[Predicate], case: Case) -> list[Predicate]:
    """Those of the predicates that can test what the case puts under test."""
    if found := [predicate for predicate in choice if under_test(case) in predicate.targets]:
        return found
    if not case.compiler:
        raise InputError(f"The predicate {choice[0].spec} needs --compiler. Try error:-11.")
    raise InputError(
        f"The predicate {choice[0].spec} needs a device. For a compiler, choose from auto, "
        "segfault, crash, internal-error, log:REGEX, hang and memory."
    )


def _stored_predicate(spec: str) -> Predicate:
    if predicate := predicates.built_in(spec):
        return predicate
    raise InputError(
        f"A case may only name built-in predicates, and '{spec}' is none. Give it with --predicate."
    )


def _read(path: Path, choices: Choices, options: Options, compilers: str) -> Input:
    """`compilers` are the build options in the command of `--compiler`."""
    if not os.path.exists(path):
        raise InputError(
            f"There is no file or folder '{path}'. See `clreduce --help` for commands."
        )
    if path.suffix.lower() == ".toml" or (path / CASE_FILE).exists():
        owner = owner_of(path if path.is_dir() else path.parent)
        stored, files = read_case_and_files(path, own=may_name_other_files(owner))
        check_options(owner, stored, options.options)
        if not (options.compiler or options.device):
            check_command(owner, stored, None)
        # An option that is given to show that it is trusted need not reach the driver twice.
        more = (o for o in split_options(options.options) if o not in unsafe_options(stored))
        stored = with_options(stored, " ".join(more))
        return Input(with_new_options(stored, compilers), choices, path, False, files)
    built_with = f"{options.options} {compilers}".strip()
    if is_module(path):
        case = Case((Program("main", (), read_module(path)),), (Build("main", built_with),))
        return Input(case, choices, path, is_bare=True)
    if imported := import_case(path, built_with, options.kernel):
        check_options(owner_of(path), imported, built_with)
        return Input(imported, choices, path, is_bare=False)
    if path.is_dir():
        raise InputError(
            f"The folder {path} holds no {CASE_FILE}. Give the .cl file itself, or for all its "
            "files use `clreduce batch`."
        )
    main = read_source(path)
    if not count_tokens(main.text):
        raise InputError(f"{path} holds no code.")
    if options.compiler:
        main, built_with = with_forced_headers(main, with_language(path, built_with))
    # A script or a compiler may know folders that we were not given.
    scripted = bool(choices) and not any(p.uses_device for c in choices for p in c)
    missing_ok = scripted or bool(options.compiler)
    sources, rest = gather(main, path.parent, built_with, Path.cwd(), missing_ok=missing_ok)
    return Input(Case((Program("main", sources),), (Build("main", rest),)), choices, path, True)


def as_asked_for(case: Case, devices: Sequence[int]) -> Case:
    """The case under `--build-for`."""
    count = len(case.context.devices) if case.context else 1
    if not all(0 <= device < count for device in devices):
        raise InputError(
            f"--build-for counts the context's devices from 0, and the context has {count}. "
            "Name more with --device, as in --device portable:0,1."
        )
    case = built_for(case, devices) if devices else case
    check(case)
    return case
