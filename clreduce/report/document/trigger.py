"""Names what sets a failure off. In a reduced case, whatever is left is part of that."""

import re
from collections import Counter
from collections.abc import Sequence

from clreduce.case.model import Case
from clreduce.case.sequence.accesses import builds_nothing
from clreduce.case.steps import Build, Compile, Link, ReloadBinaries
from clreduce.report.hosts.phrases import circumstances
from clreduce.report.literals import code_span
from clreduce.spirv.summary import code_in, telling_code_in
from clreduce.syntax.lexer import token_texts

_CONSTRUCTS = (
    (r"\b(?:__)?asm(?:__)?\b", "inline assembly"),
    (r"\benqueue_kernel\b|\bget_kernel_\w+|\b_Generic\b", "`{}`"),
    (
        r"\w+_pipe(?= \()|\bto_(?:global|local|private)\b",
        "`{}`",
    ),
    (r"\( \^ \w* ?\)|[=,({;] \^ [({a-z]", "a block"),
    (r"\btemplate <", "a template"),
    (r"[=(,{;] \[ [=&]? ?\] [({]", "a lambda"),
    (r"(?:int|char|short|long|unsigned|bool) (?:\w+ )?: \d+ [;,]", "a bit-field"),
    (
        r"\b(?:barrier|\w*mem_fence|atomic_work_item_fence) \( (?:\* )?[a-z]",
        "fence flags that are not constant",
    ),
    (r"\bmemory_order \w+ [,)]", "a memory order that is not constant"),
    (r"\bevent_t \w+ = 0 ;", "a null event"),
    (r"(?: \. (?:[xyzw]{2,4}|lo|hi|even|odd|[sS][0-9a-fA-F]{2,16})\b)+", "the swizzle `{}`"),
    (r"\b(?:read|write)_image\w+|\basync_work_group\w+|\batom(?:ic)?_\w+(?= \()", "`{}`"),
    (r"\bsub_group_\w+|\bwork_group_(?!barrier)\w+|\bprintf\b|\bgoto\b", "`{}`"),
    (r"\b(?:convert_|as_|native_|vload|vstore|shuffle|__builtin_)\w*(?= \()", "`{}`"),
    (r"(?<=__attribute__ \( \( )\w+", "the attribute `{}`"),
    (r"\bswitch\b", "a `switch`"),
    (r"\bunion\b", "a union"),
    (r"\b(?:work_group_)?barrier \(", "a barrier"),
    (r"\bpragma unroll\b", "an unrolled loop"),
    (r"\b(?:for|while)\b", "a loop"),
    (r"\breturn ;", "an early `return`"),
    (r"\b(?:__)?local \w+ [^;(){}]*;", "a `local` variable"),
    (r"\bvolatile\b", "a `volatile`"),
    (r"\bstruct\b", "a struct"),
    (r"\b(?:half|double|u?char|u?short|u?int|u?long|float)(?:2|3|4|8|16)\b|\bhalf\b", "`{}`"),
    (r"\bif\b", "an `if`"),
    (r"(?<=[\w)\]] )(?:<<|>>|/|%)=?(?= )", "the operator `{}`"),
    (r"\b(?!get_|sizeof|return|if|for|while|switch|barrier)[a-z_]\w{2,}(?= \([^{};]*;)", "`{}`"),
)
"""Patterns over tokens with single spaces between them, the most telling first."""

_MOST_CONSTRUCTS = 3
_MOST_TOKENS = 2000
_EMPTY_KERNEL = re.compile(r"(?:__)?kernel void \w+ \( ?([^(){}]*?) ?\) \{ \}")
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def trigger(case: Case, device_names: Sequence[str]) -> str:
    """A phrase such as "on a kernel with a `switch` and a barrier", with code in backticks."""
    return ", ".join(filter(None, (_source(case), _context(case, device_names), _host(case))))


def source_is_irrelevant(case: Case) -> bool:
    if case.modules:
        return False
    code = _code(case)
    empty = _EMPTY_KERNEL.fullmatch(code)
    return not code or bool(empty and empty[1] in ("", "void"))


def _code(case: Case) -> str:
    files = (file for program in case.programs for file in program.files)
    tokens = token_texts("\n".join(file.text for file in files))[: _MOST_TOKENS + 1]
    return " ".join('""' if token.endswith(('"', "'")) else token for token in tokens)


def _source(case: Case) -> str:
    if builds_nothing(case):
        return "without any kernel"
    for module in case.modules:
        names = (telling_code_in(module) or [*dict.fromkeys(code_in(module))])[-_MOST_CONSTRUCTS:]
        return "on a SPIR-V module" + (
            f" with {_listed([*map(code_span, names)])}" if names else ""
        )
    code = _code(case)
    if source_is_irrelevant(case):
        return "even on an empty " + ("kernel" if code else "program")
    if empty := _EMPTY_KERNEL.fullmatch(code):
        return "on an empty kernel with " + _parameters(empty[1].split(" , "))
    found: list[str] = []
    for pattern, phrase in _CONSTRUCTS if code.count(" ") < _MOST_TOKENS else ():
        if match := re.search(pattern, code):
            found.append(phrase.format(match[0].replace(" ", "")))
    if "an unrolled loop" in found:
        found = [phrase for phrase in found if phrase != "a loop"]
    found = list(dict.fromkeys(found))[:_MOST_CONSTRUCTS]
    if "fence flags that are not constant" in found and "a barrier" in found:
        found.remove("a barrier")
        found[found.index("fence flags that are not constant")] = "a barrier with variable flags"
    return f"on a kernel with {_listed(found)}" if found else _last_statement(case)


def _last_statement(case: Case) -> str:
    """With no construct that has a name, the code itself is the shortest description."""
    lines = (line.strip() for line in case.programs[0].files[0].text.splitlines())
    statements = [line for line in lines if line.endswith(";") and 4 < len(line) <= 60]
    return f"on {code_span(statements[-1])}" if statements else "on the attached kernel"


def _parameters(declarations: list[str]) -> str:
    types = Counter(re.sub(r"(?<=.) \w+$", "", declaration) for declaration in declarations)
    phrases = [f"{_number(count)} {code_span(type)}" for type, count in types.items()]
    return f"{_listed(phrases)} parameter{'s' if declarations[1:] else ''}"


def _context(case: Case, device_names: Sequence[str]) -> str:
    count = len(case.context.devices) if case.context else 1
    if count == 1:
        return ""
    different = "different " if len(set(device_names)) > 1 else ""
    phrase = f"in a context of {_number(count)} {different}devices"
    builds = (step for step in case.steps if isinstance(step, Build | Compile | Link))
    fewest = min((len(step.devices) or count for step in builds), default=count)
    return phrase + (f" when built for {_number(fewest)}" if fewest < count else "")


def _host(case: Case) -> str:
    kinds = {type(step) for step in case.steps}
    options = dict.fromkeys(getattr(step, "options", "").strip() for step in case.steps)
    phrases = [f"built with {code_span(each)}" for each in options if 0 < len(each) <= 60]
    if Link in kinds:
        phrases.append("compiled and linked separately")
    if ReloadBinaries in kinds:
        phrases.append("reloaded from binaries")
    if len(case.launches) > 1:
        phrases.append(f"after {_number(len(case.launches))} launches")
    return ", ".join([*phrases, *circumstances(case)])


def _number(count: int) -> str:
    return _NUMBERS[count] if count < len(_NUMBERS) else str(count)


def _listed(phrases: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(phrases[:-1]), phrases[-1])))
