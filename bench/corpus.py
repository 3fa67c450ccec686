"""Runs the front end over the kernels of real projects: `python -m bench.corpus ROOT`.

ROOT is `/` where the Debian packages are installed, or the folder that `dpkg -x` unpacked them in.
"""

import re
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from clreduce.errors import InputError
from clreduce.syntax.formatter import formatted
from clreduce.syntax.includes import gather, read_source
from clreduce.syntax.lexer import comments, lex, token_texts
from clreduce.syntax.options import option_macros, split_options
from clreduce.syntax.source import Source
from clreduce.syntax.tree import Call, Expression, Opaque
from clreduce.syntax.unit import Unit, parse

PROJECTS = {
    "piglit": "usr/lib/x86_64-linux-gnu/piglit",
    "darktable": "usr/share/darktable/kernels",
    "ufo": "usr/share/ufo",
    "hashcat": "usr/share/hashcat/OpenCL",
}
HASHCAT_MACROS = (
    "KERNEL_STATIC XM2S(x)=#x M2S(x)=XM2S(x) VENDOR_ID=64 DEVICE_TYPE=2 LOCAL_MEM_TYPE=2 "
    "VECT_SIZE=4 DGST_R0=0 DGST_R1=1 DGST_R2=2 DGST_R3=3 DGST_ELEM=4 KERN_TYPE=0 ATTACK_EXEC=11 "
    "ATTACK_KERN=0 ATTACK_MODE=0 FIXED_LOCAL_SIZE=8 _unroll"
)
CLANG = ["clang", "-x", "cl", "-w", "-cl-std=CL1.2", "-Xclang", "-finclude-default-header"]


def options_for(project: str, path: Path) -> str:
    """The build options that the project gives this kernel."""
    if project == "hashcat":
        macros = (*HASHCAT_MACROS.split(), f"INCLUDE_PATH={path.parent}")
        return " ".join(f"-D{macro}" for macro in macros)
    text = read_source(path).text
    given = re.search(r"^\s*build_options:([^#\n]*)", text, re.MULTILINE)
    newer = re.search(r"^\s*clc_version_min:\s*20", text, re.MULTILINE)
    return f"{given[1].strip() if given else ''} {'-cl-std=CL2.0' if newer else ''}".strip()


def survives(source: Source) -> bool:
    """Whether tokens and comments account for all the text, and formatting keeps the tokens."""
    tokens = lex(source.text)
    spans = sorted([(token.start, token.end) for token in tokens] + comments(source.text))
    pieces = "".join(source.text[start:end] for start, end in spans)
    is_whole = re.sub(r"[\s\\]", "", pieces) == re.sub(r"[\s\\]", "", source.text)
    return is_whole and token_texts(formatted(source).text) == [token.text for token in tokens]


def builds(text: str, options: str, folder: Path) -> bool:
    flags = [f"-D{head}={body}" for head, body in option_macros(options).items()]
    flags += [option for option in split_options(options) if option.startswith("-cl-std")]
    command = [*CLANG, "-fsyntax-only", *flags, "-I.", "-"]
    source = text.encode(errors="surrogateescape")
    return subprocess.run(command, input=source, capture_output=True, cwd=folder).returncode == 0


def values_of(unit: Unit) -> Iterator[Expression]:
    """Every expression but the name in a call, which has no one type if it is a built-in."""
    for node in unit.find(Expression):
        if not (isinstance(node.parent, Call) and node.parent.callee is node):
            yield node


def examine(path: Path, options: str) -> Counter[str]:
    """What one kernel adds to its project's row. It prints whatever falls short."""
    main = read_source(path)
    if not builds(main.text, options, path.parent):
        return Counter({"clang refuses": 1})
    try:
        files, rest = gather(main, path.parent, options, path.parent)
        started = time.process_time()
        unit = parse(files, rest)
    except InputError as error:
        print(f"{path}: {error}")
        return Counter({"clang accepts": 1})
    seconds = time.process_time() - started
    types = [node.type for node in values_of(unit)]
    passed = {
        "no opaque node": not unit.find(Opaque),
        "no problem": not unit.problems,
        "flat file builds": builds(formatted(unit.view.expanded()).text, rest, path.parent),
    }
    if not all(passed.values()):
        print(f"{path}: {passed} {unit.problems[:3]}", flush=True)
    return Counter(
        {
            "clang accepts": 1,
            **passed,
            "expressions": len(types),
            "typed": sum(type is not None for type in types),
            "tokens": len(unit.view.texts),
            "parse ms": round(1000 * seconds),
        }
    )


def main(
    root: Path,
    project: Annotated[list[str] | None, typer.Option(help="Default: all of them.")] = None,
    every: Annotated[int, typer.Option(help="Take only every Nth file.")] = 1,
) -> None:
    for name in project or PROJECTS:
        folder = root.resolve() / PROJECTS[name]
        files = sorted(path for path in folder.rglob("*") if path.suffix in (".cl", ".h", ".inc"))
        files = files[every - 1 :: every]
        row = Counter(files=len(files), survive=sum(survives(read_source(path)) for path in files))
        # hashcat's `inc_*.cl` are headers, and are parsed as part of the kernels that include them.
        for path in (path for path in files if path.suffix == ".cl" and path.name[:4] != "inc_"):
            row.update(examine(path, options_for(name, path)))
        print(
            f"{name}: " + ", ".join(f"{what} {count:,}" for what, count in row.items()), flush=True
        )


if __name__ == "__main__":
    typer.run(main)
