"""The macros that the compiler computes, such as `__LINE__` and `__has_builtin`."""

import itertools
import re
from collections.abc import Callable, Mapping
from functools import partial

from clreduce.syntax.lexer import lex
from clreduce.syntax.preprocess.answers import EXPANDING_PRAGMAS, QUERIES, key_of
from clreduce.syntax.preprocess.cursor import Cursor
from clreduce.syntax.preprocess.definitions import Macro, Word, joined, words_of
from clreduce.syntax.preprocess.macros import Expander
from clreduce.syntax.preprocess.view import View


def computed_macros(
    view: View, expander: Expander, cursor: Callable[[], Cursor], answers: Mapping[str, str]
) -> dict[str, Macro]:
    def file(_: list[Word]) -> str:
        if given := cursor().given_name:
            return given
        view.tested_macros.add("__FILE__")
        return '"{}"'.format(re.sub(r'["\\\n]', "_", cursor().reading.source.name))

    def count(_: list[Word]) -> str:
        view.tested_macros.add("__COUNTER__")
        return str(next(counter))

    def query(operator: str, operand: list[Word]) -> str:
        question = f"{operator}({''.join(word.text for word in operand)})"
        view.tested_macros |= {operator, question}
        return answers.get(question, "0")

    def pragma_operator(words: list[Word]) -> str:
        return pragma(re.sub(r'\\(["\\])', r"\1", joined(words)[1:-1]), expander)

    # A driver's own headers may have counted already.
    start = answers.get("__COUNTER__", "")
    counter = itertools.count(int(start) if start.isdecimal() else 0)
    macros = [
        Macro("__FILE__", None, compute=file),
        Macro("__LINE__", None, compute=lambda _: str(cursor().line(expander.place))),
        Macro("__INCLUDE_LEVEL__", None, compute=lambda _: str(cursor().depth)),
        Macro("__COUNTER__", None, compute=count),
        Macro("_Pragma", ("text",), compute=pragma_operator),
    ]
    macros += [
        Macro(name, ("operand",), compute=partial(query, name), expands_argument=expands)
        for name, expands in QUERIES.items()
        if answers.get(key_of(name)) != "0"
    ]
    return {macro.name: macro for macro in macros}


def pragma(text: str, expander: Expander) -> str:
    """The `#pragma` line, with macros expanded only where a compiler expands them."""
    words = words_of(lex(text))
    for opening in EXPANDING_PRAGMAS:
        if [word.text for word in words[: len(opening)]] == opening:
            words[len(opening) :] = expander.expand_all(words[len(opening) :])
    return f"#pragma {joined(words)}".strip()
