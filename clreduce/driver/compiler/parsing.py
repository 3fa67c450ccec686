"""Reads the value of `--compiler`. It is split into words, and no shell ever sees it."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from clreduce.driver.compiler.command import (
    CANDIDATE,
    OPTIONS,
    PASS_ON,
    Words,
    option_of,
    wrappers_of,
)
from clreduce.driver.compiler.known import Known, recognised
from clreduce.errors import InputError
from clreduce.syntax.options import split_options, user_path
from clreduce.text import read_text

_OPERATOR = re.compile(r"\|&?|\|\||&&?|;|<|[12&]?>>?(&\d|/dev/\w+)?")
_OUTPUT = r"-o|--?output(?:[-_](?:file|dir))?|--?out(?:_dir)?|-MF|-MJ|-serialize-diagnostics"
_NAMES_PATH = re.compile(r"-[BFL]|-.*(path|dir|root|include|toolchain|system).*|\w*PATH")
_GLUED = re.compile(r"(-[\w-]+=|\w+=|@|-[BFL])(.+)")
_FOLDER_FLAGS = ("-I", "-isystem", "-iquote", "-idirafter")


def parse_command(text: str, input: Path | None = None) -> tuple[Words, str]:
    """The words, which work in any folder, and the build options that were among them."""
    words = _split(text)
    start, known = recognised(words)
    for position in {0, start}:
        words[position] = installed(words[position])
    arguments = [word for word in words[start + 1 :] if word not in known.silencers]
    if known.is_clang:
        arguments = [word for argument in arguments for word in _expanded(argument)]
    arguments = [CANDIDATE if _is_input(word, input) else word for word in arguments]
    rest, options = _without_options(arguments, wrappers_of(words), known)
    if not any(CANDIDATE in word for word in rest):
        rest += (
            ["-file", CANDIDATE] if known.name == "ocloc" and "-file" not in rest else [CANDIDATE]
        )
    prefix = _anchored(words[1:start], known)
    return (words[0], *prefix, *words[start:][: bool(start)], *_anchored(rest, known)), options


def _split(text: str) -> list[str]:
    try:
        # A line that was copied from a script may go on after a backslash.
        line = re.sub(r"\\\r?\n", "", text)
        words = shlex.split(line.replace("\\", "\\\\") if sys.platform == "win32" else line)
    except ValueError as problem:
        raise InputError(f"Cannot split --compiler into words: {problem}.") from None
    if not words or "\0" in text:
        raise InputError("--compiler needs a command, such as 'clang -target spirv64 -c {}'.")
    for operator in filter(_OPERATOR.fullmatch, words):
        raise InputError(
            f"--compiler is not given to a shell, so '{operator}' would reach the compiler as an "
            "argument. Leave that part out, or put the commands into a script and name that."
        )
    return ["env", *words] if re.match(r"\w+=", words[0]) else words


def installed(program: str) -> str:
    """The program under a name that finds it from any folder."""
    path = user_path(program)
    if found := shutil.which(os.path.expanduser(program)):
        is_on_path = not os.path.dirname(program) and os.path.isabs(found)
        return program if is_on_path else os.path.abspath(found)
    if os.path.dirname(program) and path.exists():
        raise InputError(f"The compiler {program} is not an executable file. Run chmod +x on it.")
    where = "does not exist" if os.path.dirname(program) else "is not on PATH"
    hint = f"Write ./{program} for the file in this folder" if path.is_file() else "Install it"
    raise InputError(f"The compiler '{program}' {where}. {hint}, or give its path in --compiler.")


def _expanded(argument: str) -> list[str]:
    """A response file's flags may be build options, and are reduced like the others."""
    file = user_path(argument[1:])
    if not (argument.startswith("@") and os.path.isfile(file)):
        return [argument]
    try:
        return shlex.split(read_text(file))
    except ValueError as problem:
        raise InputError(f"Cannot split {file} into words: {problem}.") from None


def _is_input(word: str, input: Path | None) -> bool:
    """A command that is copied from a terminal names the input where the candidate belongs."""
    path = user_path(word)
    return bool(input and os.path.isfile(path) and os.path.isfile(input) and path.samefile(input))


def _without_options(words: list[str], wrappers: Words, known: Known) -> tuple[list[str], str]:
    rest: list[str] = []
    options: list[str] = []
    left = words[::-1]
    while left:
        word = left.pop()
        flag, equals, value = word.partition("=")
        found, place = None, [OPTIONS]
        if word in PASS_ON and left:
            rest += [word, left.pop()]
            continue
        if word in wrappers and left:
            found, place = left.pop(), [word, OPTIONS]
        elif flag in wrappers and equals:
            found, place = value, [f"{flag}={OPTIONS}"]
        elif not known.wrapper:
            # A compiler that wraps its options must refuse a bare one itself.
            found = _build_option(word, left)
        if word == OPTIONS or found == OPTIONS:  # As a stored command spells it.
            found = ""
        if found is None:
            rest.append(word)
        else:
            rest += [] if options else place
            options += split_options(found) or [""]
    return rest, " ".join(filter(None, options))


def _build_option(word: str, left: list[str]) -> str | None:
    """The option that begins with this word. Its value, if it stands apart, is taken off `left`."""
    if re.fullmatch(r"-cl-\S+|-w|-Werror", word):
        return word
    for flag in ("-D", "-U", *_FOLDER_FLAGS, "-include"):
        value = (left[-1] if left else "") if word == flag else word.removeprefix(flag)
        if not (word.startswith(flag) and value):
            continue
        path = user_path(value).absolute()
        if flag in ("-D", "-U") and re.match(r"[A-Za-z_]", value):
            option = option_of(flag, value)
        elif flag in _FOLDER_FLAGS and os.path.isdir(path):
            option = option_of("-I", str(path))
        elif flag == "-include" and os.path.isfile(path):
            option = option_of("-include ", str(path))
        else:
            return None
        del left[len(left) - (word == flag) :]
        return option
    return None


def _anchored(words: list[str], known: Known) -> Iterator[str]:
    """What the compiler reads gets its whole path. What it writes stays in the scratch folder."""
    for flag, word in zip(["", *words], words, strict=False):
        glued = _GLUED.fullmatch(word)
        head, value = (glued[1], glued[2]) if glued else ("", word)
        named_by = head.removesuffix("=") or flag
        if output := re.fullmatch(r"-o([^=]*/.+)", word):
            yield "-o" + _in_scratch(output[1])
        elif re.fullmatch(_OUTPUT, named_by):
            yield head + _in_scratch(value)
        elif _is_path(value, named_by, known):
            yield head + os.path.abspath(user_path(value))
        else:
            yield word


def _in_scratch(path: str) -> str:
    return path if path == os.devnull else Path(path).name.replace("..", ".") or "."


def _is_path(value: str, flag: str, known: Known) -> bool:
    """`ocloc compile` must survive a folder called `compile`."""
    path = user_path(value)
    if not value or os.path.isabs(value) or not os.path.exists(path):
        return False
    looks_like_one = re.search(r"[/\\.~]", value) or _NAMES_PATH.fullmatch(flag)
    return bool(looks_like_one or (not known.name and path.is_file()))
