"""Reads and writes build options the way that drivers take them."""

import codecs
import os
import re
from pathlib import Path

from clreduce.errors import InputError
from clreduce.syntax.lexer import lex

_WORD = r"""(?:\\"|"(?:\\.|[^"\\])*+"|'[^']*+'|\S)++"""
_TAKES_A_VALUE = r"-[DUIx]|-include|-isystem|-mllvm|-Xclang"
_OPTION = re.compile(rf"(?:(?:{_TAKES_A_VALUE})\s+)?{_WORD}")

_STRING_MACRO = "CLREDUCE_STRING"
_ESCAPE = re.compile(r"\\(?:[0-7]{1,3}|x[0-9a-fA-F]+|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)|.", re.S)
# What the preprocessor would not copy from a macro's argument, or a driver from its options.
_FRAGILE = re.compile(r"[^\w.=+%!/ -]|/(?=/)|^ | $| (?= )", re.ASCII)


def split_options(options: str) -> list[str]:
    """One item for each option, as the user spelt it. `-D X=1` is one option."""
    return _OPTION.findall(options)


def _value(option: str) -> str:
    value = option[2:].strip()
    if len(value) > 1 and value[0] == value[-1] == "'":
        return value[1:-1]
    return re.sub(r'\\(")|"', r"\1", value)


def user_path(text: str) -> Path:
    """A path from within an option's value, where no shell has replaced the `~`."""
    return Path(text if "\0" in text else os.path.expanduser(text))


def include_folder(option: str) -> str | None:
    """The folder that one option adds to the search for headers, if it is an `-I`."""
    return _value(option) if option.startswith("-I") else None


def option_macros(options: str) -> dict[str, str]:
    """The body of each macro that `-D` defines and no later `-U` removes.

    The key of a macro with parameters includes them: `-DF(x)=x` gives `{"F(x)": "x"}`.
    """
    macros: dict[str, tuple[str, str]] = {}
    for option in split_options(options):
        head, equals, body = _value(option).partition("=")
        name = head.partition("(")[0]
        if option.startswith("-D") and name:
            macros[name] = head, body if equals else "1"
        elif option.startswith("-U"):
            macros.pop(name, None)
    return dict(macros.values())


def language_version(options: str) -> int:
    """The OpenCL C version that the options ask for, as in `__OPENCL_C_VERSION__`."""
    asked = re.findall(r"(?:^|\s)-cl-std=CL(\d)\.(\d)", options, re.IGNORECASE)
    return int("".join(asked[-1])) * 10 if asked else 120


def include_option(folder: str) -> str:
    """The option that adds this folder to the search for headers."""
    if not re.search(r"""[\s"']""", folder):
        return f"-I {folder}"
    if not re.search(r'"|\\$', folder):
        return f'-I "{folder}"'
    if "'" in folder:
        raise InputError(f"No build option can name the folder {folder}. Link to it or rename it.")
    return f"-I '{folder}'"


def define_option(definition: str) -> str:
    """Options that define the macro `NAME=body` on every driver, as `#define NAME body` would.

    The one quoting that all drivers take is `-D "NAME=a b"`, and most have no way to escape a
    double quote. So the preprocessor makes each string: `"a b"` is `CLREDUCE_STRING(a b)`.
    """
    head, equals, body = definition.partition("=")
    parameters = re.findall(r"\w+", head.partition("(")[2])
    tokens = lex(body)
    text, end = "", 0
    for token in tokens:
        text += " " if text and token.start > end else ""
        text += _portable(token.text, token.kind, parameters)
        end = token.end
    whole = re.sub(r"\s+", " ", head.strip()) + equals + text
    if (
        not whole
        or re.search(r'"|\\$', whole)
        or any(t.kind == "other" and "'" in t.text for t in tokens)
    ):
        raise InputError(
            f"Cannot read the macro '{definition}'. Write NAME=value, and close each quote."
        )
    option = f'-D "{whole}"' if " " in whole else f"-D {whole}"
    has_string = any(token.kind == "string" for token in tokens)
    return f"-D {_STRING_MACRO}(x)=#x {option}" if has_string else option


def _portable(token: str, kind: str, parameters: list[str]) -> str:
    """The token without `"`, and without `\\\\` and `\\'`, which Intel's runtime would unescape."""
    if kind == "char":
        return re.sub(r"""\\([\\'"])|(["\t])""", lambda found: _octal(found[1] or found[2]), token)
    if kind != "string":
        return token
    text = "".join(map(_bytes_of, _ESCAPE.findall(token[token.index('"') + 1 : -1])))
    text = _FRAGILE.sub(lambda found: _octal(found[0]), text)
    for name in (*parameters, "__VA_ARGS__"):
        text = re.sub(rf"\b{name}\b", lambda found: _octal(found[0][0]) + found[0][1:], text)
    return f"{_STRING_MACRO}({text})"


def _bytes_of(spelt: str) -> str:
    """One character or escape of a string, with a character for each of its bytes."""
    if re.fullmatch(r"\\x\w+", spelt):
        return chr(int(spelt[2:], 16) & 0xFF)
    if re.fullmatch(r"\\([0-7]+|[abfnrtv])", spelt):
        return codecs.decode(spelt, "unicode_escape")
    character = chr(min(int(spelt[2:], 16), 0x10FFFF)) if len(spelt) > 2 else spelt[-1]
    return character.encode(errors="surrogateescape").decode("latin-1")


def _octal(character: str) -> str:
    return f"\\{ord(character):03o}"
