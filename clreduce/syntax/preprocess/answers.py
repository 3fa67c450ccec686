"""What a driver has said about its own macros, and how that is kept as pairs of strings.

| Key | Value |
| --- | --- |
| `NAME` | The macro's body |
| `defined(NAME)` | 1 or 0, for each name that the driver was asked about |
| `__has_builtin(x)` and its like | The operator's value |
| `without OPTION: KEY` | What `KEY` is once that build option is taken away |
| `built with` | The options under which the driver was asked |
"""

import re
from collections.abc import Mapping

from clreduce.syntax.language import table
from clreduce.syntax.options import split_options

_facts = table("macros")
QUERIES: dict[str, bool] = _facts["queries"]
CLOCK_MACROS = frozenset(_facts["names"]["clock"])
FILE_MACROS = frozenset(_facts["names"]["file"])
EXPANDING_PRAGMAS: list[list[str]] = [words.split() for words in _facts["pragmas"]["expanding"]]
BUILT_WITH = "built with"


def key_of(question: str) -> str:
    """The key that is there once the driver has been asked about a name or a query."""
    return question if question.endswith(")") else f"defined({question})"


def looks_like_a_macro(name: str) -> bool:
    """Whether a name that stands outside any condition is worth asking a driver about."""
    return bool(re.fullmatch(r"cl_\w+|_[A-Z_]\w*|[A-Z][A-Z0-9]*_[A-Z0-9_]+", name)) and (
        name not in CLOCK_MACROS and name != "__func__"
    )


def without(option: str, key: str) -> str:
    return f"without {option}: {key}"


def options_that_matter(options: str) -> list[str]:
    """The options by which a driver may choose its macros."""
    return [option for option in split_options(options) if not option.startswith(("-D", "-I"))]


def answers_under(answers: Mapping[str, str], options: str) -> dict[str, str]:
    """The answers as they are under these options, from which a reduction may have taken some."""
    found, left = dict(answers), split_options(options)
    for option in split_options(answers.get(BUILT_WITH, "")):
        if option not in left:
            prefix = without(option, "")
            found |= {k.removeprefix(prefix): v for k, v in answers.items() if k.startswith(prefix)}
    return found


def macros_in(answers: Mapping[str, str]) -> dict[str, str]:
    """The body of each macro that is defined."""
    return {
        name: body
        for name, body in answers.items()
        if name.isidentifier() and answers.get(key_of(name)) != "0"
    }
