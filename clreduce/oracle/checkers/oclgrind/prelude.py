"""What Oclgrind reads before each program: warnings to give, and stand-ins for wrong built-ins."""

from clreduce.case.model import Program
from clreduce.oracle.checkers.compiler import pragmas
from clreduce.oracle.checkers.oclgrind.stand_ins import stand_ins_for

_UNDEFINED = ("format", "return-stack-address", "unsequenced")
_HARMLESS = ("format-extra-args", "format-security", "format-zero-length")
MARK = "clreduce-program-"
"""With a program's number, it names the main file in reports and heads its warnings in the log."""


def prelude_of(program: Program, number: int) -> str:
    """Leaves on only the warnings that mean undefined behaviour."""
    return (
        f"#warning {MARK}{number}\n"
        + pragmas("ignored", ["everything"])
        + pragmas("warning", _UNDEFINED)
        + pragmas("ignored", _HARMLESS)
        + stand_ins_for(file.text for file in program.files)
        + f'#line 1 "{MARK}{number}"\n'
    )
