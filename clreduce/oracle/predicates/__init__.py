"""The table of predicates, and how users name them."""

import os
import re
from collections.abc import Callable

from clreduce.errors import InputError
from clreduce.oracle.predicates.crash import Crash
from clreduce.oracle.predicates.error import Error
from clreduce.oracle.predicates.excess import Hang, Memory, Slow
from clreduce.oracle.predicates.internal_error import InternalError
from clreduce.oracle.predicates.predicate import Predicate as Predicate
from clreduce.oracle.predicates.text import Log, Output
from clreduce.oracle.predicates.user_code import Check, Function, Script, UserCode
from clreduce.oracle.predicates.wrong_output import WrongOutput
from clreduce.syntax.options import user_path

AUTO = "auto"
_CLASSES = (Crash, Error, InternalError, Hang, Memory, Slow, Log, Output, WrongOutput, UserCode)
KINDS: dict[str, type[Predicate]] = {each.kind: each for each in _CLASSES}
"""The class that knows about each kind of signature."""
_PLAIN: dict[str, Callable[[], Predicate]] = {
    "segfault": lambda: Crash("segfault"),
    "crash": lambda: Crash("crash"),
    "hang": Hang,
    "memory": Memory,
    "wrong-output": WrongOutput,
    "internal-error": InternalError,
}
_WITH_VALUE: dict[str, Callable[[str], Predicate]] = {
    "error": Error.parse,
    "log": Log,
    "output": Output,
    "slow": Slow.parse,
}
_FOUND_BY_AUTO = ("segfault", "crash", "hang", "memory", "error", "wrong-output", "internal-error")


def built_in(spec: str) -> Predicate | None:
    word, colon, value = spec.partition(":")
    word = word.strip().lower().replace("_", "-")
    if word in _WITH_VALUE:
        return _WITH_VALUE[word](value)
    return _PLAIN[word]() if word in _PLAIN and not colon else None


def parse(spec: str | Check) -> list[Predicate]:
    """The predicate, or for `auto` those that it chooses from."""
    if callable(spec):
        return [Function(f"<{getattr(spec, '__name__', 'function')}>", spec)]
    if spec.strip().lower() == AUTO:
        return [predicate for name in _FOUND_BY_AUTO for predicate in parse(name)]
    if predicate := built_in(spec):
        return [predicate]
    if function := re.fullmatch(r"(.*\.py):(\w+)", spec):
        return [Function.load(user_path(function[1]).absolute(), function[2])]
    if os.path.isfile(path := user_path(spec).absolute()):
        return [Script(path)]
    raise InputError(
        f"'{spec}' is neither a predicate nor a file. Choose from {AUTO}, {', '.join(_PLAIN)}, "
        "error:CODE[@CALL], log:REGEX, output:REGEX, slow[:N], an executable, or FILE.py:FUNCTION."
    )
