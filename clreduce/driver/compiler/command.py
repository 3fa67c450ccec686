"""A compiler's command as a case holds it: its words, with the build options taken out.

`-D`, `-I` and `-cl-*` go into the case's build step, where the parser, the validity check and the
passes find them. `{options}` marks their place among the words, and `{}` that of the candidate.
"""

import re
import shlex
from collections.abc import Iterator, Sequence

from clreduce.driver.compiler.known import recognised
from clreduce.syntax.options import split_options

CANDIDATE, OPTIONS = "{}", "{options}"
WRAPPERS = ("-options", "--options", "--build-options", "-cl-options", "--cl-options")
"""Flags whose value is a string of build options."""
PASS_ON = ("-mllvm", "-Xclang", "-Xlinker", "-Xassembler", "-Xpreprocessor", "-internal_options")
"""Flags whose value is itself a flag."""
LEVEL = re.compile(r"-O([0-4sz]|fast)?")
_TARGET = re.compile(r"--?(target|triple|device)(=.*)?|-cc1|-x.*|-[cS]|-emit-(obj|llvm)")
"""What to compile, for what and how far. Without these, machines would differ."""

Words = tuple[str, ...]


def wrappers_of(words: Sequence[str]) -> Words:
    return (*WRAPPERS, *filter(None, [recognised(words)[1].wrapper]))


def command_line(words: Words, options: str, candidate: str) -> list[str]:
    """The words to run."""
    wrappers, wrapper = wrappers_of(words), recognised(words)[1].wrapper
    if not any(OPTIONS in word for word in words):
        words = (*words, *filter(None, [wrapper]), OPTIONS)
    line: list[str] = []
    for word in words:
        if OPTIONS not in word:
            line.append(word.replace(CANDIDATE, candidate))
        elif word != OPTIONS:
            line += [word.replace(OPTIONS, options)] if options else []
        elif line[-1] in wrappers:
            line = [*line, options] if options else line[:-1]
        else:
            line += (word for option in split_options(options) for word in _words_of(option))
    return line


def typed(words: Sequence[str]) -> str:
    """As one would type them."""
    return " ".join(w if w in (CANDIDATE, OPTIONS) else shlex.quote(w) for w in words)


def option_of(flag: str, value: str) -> str:
    """`-D` and `S="a b"` as one build option, from which `command_line` makes the same word."""
    if not re.search(r"""[\s"']""", value):
        return flag + value
    if "'" not in value and re.search(r'["\\]', value):
        return f"{flag} '{value}'"
    return '{} "{}"'.format(flag, value.replace('"', '\\"'))


def _words_of(option: str) -> list[str]:
    if option[:2] not in ("-D", "-U", "-I"):
        return [_unquoted(part) for part in option.split(maxsplit=1)]
    return [option[:2] + _unquoted(option[2:].strip())]


def _unquoted(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] == "'":
        return value[1:-1]
    return re.sub(r'\\(")|"', r"\1", value)


def flags_of(words: Words) -> Iterator[range]:
    """The positions of each flag with its value, but for those that must stay."""
    start, known = recognised(words)
    position = start + 1
    while position < len(words):
        flag, end = words[position], position + 1
        value = words[end] if end < len(words) else "-"
        is_ours = CANDIDATE in value or OPTIONS in value
        # In `python -u /path/compile.py`, the path is no value.
        is_value = not (value.startswith("-") or is_ours or (value[:1] == "/" and not known.name))
        if flag.startswith("-") and (is_value or flag in PASS_ON):
            end += 1
        names_ours = CANDIDATE in flag or OPTIONS in flag or (is_ours and flag in _NAME_OURS)
        if flag.startswith("-") and not (names_ours or _TARGET.fullmatch(flag)):
            yield range(position, min(end, len(words)))
        position = end


_NAME_OURS = ("-file", "-b", *WRAPPERS)


def is_reduction_of(words: Words, original: Words) -> bool:
    """Whether the search could have made the one command of the other."""
    words, original = (_without_level(each) for each in (words, original))
    removable = {flag.start: flag.stop for flag in flags_of(original)}
    # For each position in the original, how many of the words may have been matched before it.
    matched: dict[int, set[int]] = {position: set() for position in range(len(original) + 1)}
    matched[0].add(0)
    for position, word in enumerate(original):
        counts = matched[position]
        matched[position + 1] |= {n + 1 for n in counts if words[n : n + 1] == (word,)}
        if position in removable:
            matched[removable[position]] |= counts
    return len(words) in matched[len(original)]


def _without_level(words: Words) -> Words:
    return tuple(word for word in words if not LEVEL.fullmatch(word))
