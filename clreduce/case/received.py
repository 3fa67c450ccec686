"""The build options that a case from a stranger must not hand to a driver unasked."""

import re

from clreduce.case.model import Case
from clreduce.case.steps import Build, Compile, Link
from clreduce.syntax.language import table
from clreduce.syntax.options import split_options

_LISTED = re.compile("|".join(entry for group in table("options").values() for entry in group))
_MACRO = re.compile(r"-[DU][ \t]*([A-Za-z_].*)")
_FOLDER = re.compile(r"-I[ \t]*(?!.*\.\.)[\w.][\w./+-]*")
_OPTION_OR_PATH = re.compile(r"-[-A-Za-z_#]|-$|[@~]|[/\\].|[A-Za-z]:.|.*\.\.[/\\]")


def unsafe_options(case: Case) -> tuple[str, ...]:
    """Each option of the case's steps that is not known to be harmless, as it is spelt there."""
    steps = (step for step in case.steps if isinstance(step, Build | Compile | Link))
    options = (option for step in steps for option in split_options(step.options))
    return tuple(dict.fromkeys(option for option in options if not is_harmless(option)))


def is_harmless(option: str) -> bool:
    if not option.replace("\t", " ").isprintable():
        return False
    unquoted = re.sub(r"""\\?["']""", "", option)
    if macro := _MACRO.fullmatch(unquoted):
        # Drivers disagree on quotes, so any word of the value may be taken as an option or a file.
        words = macro[1].split()[1:]
        spellings = (*words, *(word.replace("\\", "") for word in words))
        return not any(map(_OPTION_OR_PATH.match, spellings))
    return bool(_LISTED.fullmatch(option) or _FOLDER.fullmatch(unquoted))
