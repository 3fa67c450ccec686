"""Khronos's SPIRV-Tools, which validate, list and assemble modules."""

import re
import shutil
import subprocess
from dataclasses import dataclass, replace
from functools import lru_cache

from clreduce.errors import InputError
from clreduce.spirv.grammar import version_name
from clreduce.spirv.instructions import words_of
from clreduce.spirv.module import Module
from clreduce.spirv.numbering import is_numbered_in_order
from clreduce.spirv.objections import for_old_tools
from clreduce.text import decoded, encoded

INSTALL = "`apt install spirv-tools` or `conda install -c conda-forge spirv-tools`"
_HEADER_LINES = 5
"""Those before the first instruction, in our listing as in that of `spirv-dis`."""
_SECONDS = 300
_TOO_NEW = re.compile(
    r"Invalid opcode|Invalid extended instruction (import|number)|Invalid SPIR-V binary version"
    r"|Invalid [\w -]+ operand: \d{1,5}\b"
)
_VERSION = re.compile(r"^; Version: (1\.\d)\s*$", re.MULTILINE)
_WORD = re.compile(r'"(?:[^"\\]|\\.)*"|;[^\n]*|(%\w+)|\b(Op[A-Z]\w*)', re.DOTALL)


@dataclass(frozen=True)
class Validation:
    error: str = ""
    """Why the module is not valid."""
    unchecked: str = ""
    """Why `spirv-val` cannot tell."""
    position: int = 1
    """That of the instruction at which the error is, counted from 1."""
    is_excused: bool = False
    """This `spirv-val` objects to something that newer ones accept."""

    @property
    def is_valid(self) -> bool:
        return not (self.error or self.unchecked)


def _run(tool: str, given: bytes, *options: str) -> tuple[bytes | None, str]:
    """Its output unless it failed, and its first message."""
    path = shutil.which(tool)
    if path is None:
        raise InputError(f"SPIR-V needs `{tool}`, which is not on PATH. Install it with {INSTALL}.")
    try:
        # In a session of its own, as Ctrl-C would end it and so pass for a refusal.
        done = subprocess.run(
            [path, *options, "-"],
            input=given,
            capture_output=True,
            timeout=_SECONDS,
            start_new_session=True,
        )
    except subprocess.TimeoutExpired:
        return None, ""
    if done.returncode == 0:
        return done.stdout, ""
    lines = decoded(done.stderr).strip().splitlines() if done.returncode > 0 else []
    message = " ".join(" ".join(lines[:2]).split())
    return None, "".join(filter(str.isprintable, message.removeprefix("error: ")))[:400]


@lru_cache(maxsize=4)
def validate(module: Module) -> Validation:
    output, message = _run("spirv-val", module.raw)
    if output is not None:
        return Validation()
    if not message:
        return Validation(unchecked="spirv-val crashes or does not end on it")
    if (plain := for_old_tools(module, message)) != module:
        return replace(validate(plain), is_excused=True)
    if _TOO_NEW.search(message):
        return Validation(unchecked=f"it holds what this spirv-val does not know ({message})")
    place = re.match(r"line (\d+): ", message)
    return (
        Validation(message[place.end() :], position=int(place[1])) if place else Validation(message)
    )


@lru_cache(maxsize=2)
def listing(module: Module) -> str:
    """Its head gives the command that turns it back into the module."""
    in_order = is_numbered_in_order(module.parts)
    options = ("--no-header", "--no-color", *([] if in_order else ["--raw-id"]))
    output, _ = _run("spirv-dis", module.raw, *options)
    version = version_name(module.parts.header.version)
    keep_ids = "" if in_order or output is None else " --preserve-numeric-ids"
    head = (
        f"; SPIR-V\n; Version: {version}\n; Bytes: {len(module.raw)}\n"
        f"; Assemble with: spirv-as --target-env spv{version}{keep_ids}\n\n"
    )
    return head + (_in_words(module) if output is None else output.decode(errors="surrogateescape"))


def place_of(module: Module, position: int) -> tuple[str, int]:
    """The file and line of an instruction, counted from 1. For a binary, that of its listing."""
    if 0 < position <= len(module.lines):
        return module.name, module.lines[position - 1]
    return module.name, _HEADER_LINES + position


def lines_in(text: str) -> tuple[int, ...]:
    """The line of each instruction in a listing."""
    lines, line, counted = [], 1, 0
    for word in _WORD.finditer(text):
        if word[2]:
            line, counted = line + text.count("\n", counted, word.start()), word.start()
            lines.append(line)
    return tuple(lines)


def _in_words(module: Module) -> str:
    """For a module that `spirv-dis` cannot read. `!N` gives the assembler a word as it is."""
    lines = []
    for each in module.parts.instructions:
        words = " ".join(f"!{word}" for word in words_of([each]))
        lines.append(f"{words} ; {each}\n")
    return "".join(lines)


def assemble(text: str, where: str) -> bytes:
    """Numbered ids keep their numbers, unless others have names, as `spirv-dis` gives them."""
    version = _VERSION.search(text)
    names = (word[1] for word in _WORD.finditer(text) if word[1])
    options = ["--preserve-numeric-ids"] if all(name[1:].isdigit() for name in names) else []
    options += ["--target-env", f"spv{version[1]}"] if version else []
    output, message = _run("spirv-as", encoded(text), *options, "-o", "-")
    if output is None:
        raise InputError(f"{where}:{message or ' spirv-as fails'} (spirv-as cannot assemble it)")
    return output


def names_version(text: str) -> bool:
    return bool(_VERSION.search(text))
