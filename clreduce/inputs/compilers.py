"""Puts the command of `--compiler` into a case."""

from dataclasses import replace
from pathlib import Path

from clreduce.case.model import Case
from clreduce.case.moves import with_options
from clreduce.case.steps import Build
from clreduce.case.units import options_of
from clreduce.driver.compiler.command import Words
from clreduce.errors import InputError
from clreduce.options import Options
from clreduce.syntax.options import split_options
from clreduce.syntax.source import Source, Splice, spliced

_FOR_DEVICES = {
    "device": "--device",
    "build_for": "--build-for",
    "reference": "--reference",
    "reference_options": "--reference-options",
    "kernel": "--kernel",
    "global_size": "--global",
    "local_size": "--local",
    "args": "--arg",
    "expect": "--expect",
}


def refuse_device_options(options: Options) -> None:
    for flag in (flag for name, flag in _FOR_DEVICES.items() if getattr(options, name)):
        raise InputError(f"An offline compiler runs no kernel, so {flag} has no meaning with it.")


def for_compiler(case: Case, words: Words) -> Case:
    """The case's source and build options, for this command."""
    if len(case.programs) > 1:
        raise InputError(
            f"The case has {len(case.programs)} programs, and --compiler takes one. Give the .cl "
            "file of the one that fails."
        )
    name = case.programs[0].name
    build = Build(name, options_of(case, name))
    predicates = case.predicates if case.compiler else ()
    return Case(case.programs, (build,), predicates=predicates, compiler=words)


def with_new_options(case: Case, options: str) -> Case:
    """A command that is given again brings the options that the case already has."""
    own = split_options(options_of(case, case.programs[0].name))
    new = [option for option in split_options(options) if option not in own]
    return with_options(case, " ".join(new)) if new else case


def with_language(path: Path, options: str) -> str:
    """The candidate is called kernel.cl, so an option must say what the input's suffix did."""
    is_cpp = path.suffix.lower() == ".clcpp" and "-cl-std=" not in options
    return f"{options} -cl-std=clc++".strip() if is_cpp else options


def with_forced_headers(main: Source, options: str) -> tuple[Source, str]:
    """Each `-include` of a file of the user's becomes a line, so that the header is reduced too."""
    forced = {
        option: path
        for option in split_options(options)
        if option.startswith("-include ")
        and (path := Path(option.removeprefix("-include").strip().strip("\"'"))).is_file()
    }
    lines = tuple(f'#include "{path.absolute()}"\n' for path in forced.values())
    rest = " ".join(option for option in split_options(options) if option not in forced)
    return (spliced(main, [Splice(0, 0, lines)]), rest) if forced else (main, options)


def without_compiler(case: Case) -> Case:
    """A compiler's case, for a device to build."""
    return replace(case, compiler=(), predicates=()) if case.compiler else case
