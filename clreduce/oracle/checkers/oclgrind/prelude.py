"""What Oclgrind reads before each program: warnings to give, and stand-ins for wrong built-ins."""

import re
from importlib.resources import files

from clreduce.case.model import Program
from clreduce.oracle.checkers.compiler import pragmas

_UNDEFINED = ("format", "return-stack-address", "unsequenced")
_HARMLESS = ("format-extra-args", "format-security", "format-zero-length")
MARK = "clreduce-program-"
"""With a program's number, it names the main file in reports and heads its warnings in the log."""

_STAND_INS = {
    match[1]: match[0]
    for match in re.finditer(
        r"^#define (\w+)(?:.*\\\n)*.*\n",
        files(__package__).joinpath("stand_ins.h").read_text(),
        re.MULTILINE,
    )
}
_SATURATING = re.compile(r"\bconvert_u?(?:char|short|int|long)\d*_sat(?:_rt[enpz])?\b")


def _calls_built_in(program: Program, name: str) -> bool:
    """Whether the program calls it, and has no function or macro of its own by that name."""
    calls = [
        (file.text[max(call.start() - 20, 0) : call.start()], call[1])
        for file in program.files
        for call in re.finditer(rf"{name}(?<!\w{name})\s*\(([^;(){{}}]*\)\s*{{)?", file.text)
    ]
    return bool(calls) and not any(
        body or before.rstrip().endswith("define") for before, body in calls
    )


def prelude_of(program: Program, number: int) -> str:
    """Leaves on only the warnings that mean undefined behaviour."""
    needed = [
        definition
        for name, definition in _STAND_INS.items()
        if name.startswith("__") or _calls_built_in(program, name)
    ]
    saturating = {name for file in program.files for name in _SATURATING.findall(file.text)}
    needed += [
        f"#define {name}(x) {name}(__NOT_NAN(x))\n"
        for name in sorted(saturating)
        if _calls_built_in(program, name)
    ]
    return (
        f"#warning {MARK}{number}\n"
        + pragmas("ignored", ["everything"])
        + pragmas("warning", _UNDEFINED)
        + pragmas("ignored", _HARMLESS)
        + "".join(needed)
        + f'#line 1 "{MARK}{number}"\n'
    )
