"""Asks the driver which macros it defines, so that we preprocess as it does."""

import re
from dataclasses import replace

from clreduce.case.memory import Buffer
from clreduce.case.model import Case, Program
from clreduce.case.moves import on_one_device
from clreduce.case.steps import Build, Launch, MemoryArgument
from clreduce.case.units import options_of
from clreduce.driver.pool import Driver
from clreduce.syntax.language import default_macros
from clreduce.syntax.lexer import directives
from clreduce.syntax.options import split_options
from clreduce.syntax.preprocess.preprocessor import preprocess
from clreduce.syntax.source import Source

_ROOM = 1 << 16
_PROBE = """\
#define SPELT(...) #__VA_ARGS__
#define VALUE(...) SPELT(__VA_ARGS__)
constant char macros[] = ""
{lines};
kernel void ask(global char *out) {{
  for (int i = 0; i < sizeof macros && i < {room}; i++) out[i] = macros[i];
}}
"""


def with_driver_macros(case: Case, driver: Driver, timeout: float) -> Case:
    """The case itself if its source asks about none, or if the driver gives no answer."""
    names = _asked_about(case)
    if not names:
        return case
    given = split_options(options_of(case, case.programs[0].name))
    options = " ".join(option for option in given if not option.startswith("-D"))
    lines = "".join(f'#ifdef {name}\n"{name}=" VALUE({name}) "\\n"\n#endif\n' for name in names)
    source = Source("macros.cl", _PROBE.format(lines=lines, room=_ROOM))
    launch = Launch("macros", "ask", (1,), arguments=(MemoryArgument("out"),))
    probe = Case(
        (Program("macros", (source,)),),
        (Build("macros", options), launch),
        (Buffer("out", "char", _ROOM),),
    )
    seen = driver.run(on_one_device(probe, driver.context), timeout=timeout, outputs=True)
    if seen.outcome != "ok":
        return case
    answer = seen.outputs["out"].partition(b"\0")[0].decode(errors="replace")
    assumed = {name: value for name, value in default_macros(options).items() if name not in names}
    macros = assumed | dict(re.findall(r"^(\w+)=(.*)$", answer, re.MULTILINE))
    return replace(case, driver_macros=tuple(sorted(macros.items())))


def _asked_about(case: Case) -> list[str]:
    """Branches that our own guess skips may test further macros, so every condition counts."""
    names = set()
    for program in case.programs:
        lines = (line for file in program.files for line in directives(file.text))
        conditions = (line for line in lines if line.keyword in ("if", "elif", "ifdef", "ifndef"))
        names |= {t.text for line in conditions for t in line.tokens[2:] if t.kind == "name"}
        names |= preprocess(program.files, options_of(case, program.name)).tested_macros
    return sorted(n for n in names if n != "defined" and n.isascii() and not n.startswith("__has_"))
