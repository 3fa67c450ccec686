"""A pass for kernels whose source spells out the size of their work-group."""

import re
from collections.abc import Iterator
from dataclasses import replace

from clreduce.case.edit import Change, Edit
from clreduce.case.steps import Launch
from clreduce.passes.support.code import Code
from clreduce.syntax.lexer import lex
from clreduce.syntax.source import Excerpt

_WHOLE = re.compile(r"([1-9]\d{0,8})([uUlL]*)")
LEAST_TOKENS = 1500
"""In a smaller program, the other passes soon untie the size from the constants."""


def shrink_groups_with_constants(code: Code) -> Iterator[Edit]:
    """Makes the work-group narrower, with the numbers in the source that are multiples of it."""
    if len(code.texts) < LEAST_TOKENS and not any("reqd_work_group_size" in t for t in code.texts):
        return
    numbers = [
        (Excerpt(file, token.start, token.end), int(found[1]), found[2])
        for file in code.unit.files
        for token in lex(file.text)
        if (found := _WHOLE.fullmatch(token.text))
    ]
    for position, launch in code.kernel_steps:
        if not isinstance(launch, Launch):
            continue
        for width in sorted({n for n in launch.local_size if n > 2 and n % 2 == 0}, reverse=True):
            multiples = [each for each in numbers if each[1] % width == 0]
            equals = [each for each in multiples if each[1] == width]
            for narrow in dict.fromkeys((2, width // 2)):
                change = Change(("steps", position), _narrowed(launch, width, narrow))
                for tied in filter(
                    None, [multiples] if equals == multiples else [multiples, equals]
                ):
                    if not any(code.is_kept(place) for place, _, _ in tied):
                        cuts = (code.cut(at, f"{n // width * narrow}{end}") for at, n, end in tied)
                        yield Edit.of(change, *cuts)


def _narrowed(launch: Launch, width: int, narrow: int) -> Launch:
    """With as many work-groups as before."""
    pairs = zip(launch.global_size, launch.local_size, strict=True)
    return replace(
        launch,
        global_size=tuple(-(-size // width) * narrow if n == width else size for size, n in pairs),
        local_size=tuple(narrow if n == width else n for n in launch.local_size),
    )
