"""The stand-ins for Oclgrind's wrong built-ins that a program needs."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from itertools import product
from string import Template

from clreduce.syntax.language import builtins

_FOLDER = files(__package__)
_MACROS = {
    match[1]: match[0]
    for match in re.finditer(
        r"^#define (\w+)(?:.*\\\n)*.*\n", _FOLDER.joinpath("stand_ins.h").read_text(), re.MULTILINE
    )
}
_OVERLOADS = tomllib.loads(_FOLDER.joinpath("overloads.toml").read_text())["overloads"]
_WIDTHS = ("", "2", "3", "4", "8", "16")
_NAMES = [re.sub(r"\?P<\w+>", "?:", entry["name"]) for entry in _OVERLOADS]
_NAME = re.compile("|".join([*_NAMES, *(name for name in _MACROS if not name.startswith("__"))]))
# Such a definition is never emitted, so programs that both have it can be linked.
_INLINE = "extern inline __attribute__((gnu_inline, always_inline, nodebug, overloadable))"


def replaced_names(text: str) -> set[str]:
    """The words of this text for which there is a stand-in."""
    return set(filter(_NAME.fullmatch, set(re.findall(r"\w+", text))))


@cache
def replaced_builtins() -> set[str]:
    return replaced_names(" ".join(function.name for function in builtins()))


def stand_ins_for(texts: Iterable[str]) -> str:
    """Definitions to put before a program that has these files."""
    text = "\n".join(texts)
    names = sorted(replaced_names(text))
    macros = [name for name in names if name in _MACROS and not _has_own(text, name)]
    used = sorted(replaced_names("".join(_MACROS[name] for name in macros)))
    definitions = dict.fromkeys(each for name in names + used for each in _definitions(name))
    helpers = [_MACROS[name] for name in _MACROS if macros and name.startswith("__")]
    # A macro from the build options stays.
    guarded = [f"#ifndef {name}\n{_MACROS[name]}#endif\n" for name in macros]
    return "".join([*definitions, *helpers, *guarded])


def _has_own(text: str, name: str) -> bool:
    """Whether the program defines a function of this name, or asks whether it is a macro."""
    function = rf"{name}(?<!\w{name})\s*\([^;(){{}}]*\)\s*{{"
    return bool(re.search(function, text) or re.search(rf"def(?:ined)?[\s(]+{name}\b", text))


@cache
def _definitions(name: str) -> tuple[str, ...]:
    """Those of the name, after those that they call."""
    own = "".join(
        _instance(entry["code"], {"name": name, "T": type, "n": width} | match.groupdict())
        for entry in _OVERLOADS
        if (match := re.fullmatch(entry["name"], name))
        for type, width in product(
            entry.get("types", [""]),
            [""] if "n" in match.groupdict() else entry.get("widths", _WIDTHS),
        )
    )
    called = sorted(replaced_names(own) - {name})
    return (*(each for other in called for each in _definitions(other)), own)


def _instance(code: str, variables: dict[str, str]) -> str:
    text = Template(code).substitute(variables).replace("__INLINE", _INLINE)
    # Oclgrind reads a symbol only as far as the first letter of its type.
    text = re.sub(r"OWN\((\w+), (\w+)\)", lambda m: f'__asm__("_Z{len(m[1])}{m[1]}{m[2]}")', text)
    cast = r"__builtin_convertvector(\1, \2)" if variables["n"] else r"(\2)(\1)"
    return re.sub(r"CAST\((.*?), (\w+)\)", cast, text) + "\n"
