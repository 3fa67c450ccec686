"""Runs the front end over the kernels of real projects: `python -m bench.corpus ROOT`.

ROOT is `/` where the Debian packages are installed, or the folder that `dpkg -x` unpacked them in.
"""

import gc
import os
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated

import typer

from bench.running import record
from clreduce.errors import InputError
from clreduce.syntax.formatter import formatted
from clreduce.syntax.includes import gather, read_source
from clreduce.syntax.lexer import comments, lex, token_texts
from clreduce.syntax.options import option_macros, split_options
from clreduce.syntax.scan import scanned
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
CHECKS = ("no opaque node", "no problem", "flat file builds")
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


def examine(project: str, path: Path) -> Counter[str]:
    """What one kernel adds to its project's row. It prints whatever falls short."""
    gc.disable()  # The process ends after this kernel.
    main, options = read_source(path), options_for(project, path)
    try:
        files, rest = gather(main, path.parent, options, path.parent)
        unit = parse(files, rest)
    except InputError as error:
        passed, types, why = dict.fromkeys(CHECKS, False), [], [str(error)]
    else:
        flat = formatted(unit.view.expanded()).text
        results = not unit.find(Opaque), not unit.problems, builds(flat, rest, path.parent)
        passed, why = dict(zip(CHECKS, results, strict=True)), unit.problems[:3]
        types = [node.type for node in values_of(unit)]
    if not all(passed.values()):
        if not builds(main.text, options, path.parent):
            return Counter({"clang refuses": 1})
        print(f"{path}: {passed} {why}", flush=True)
    typed = sum(type is not None for type in types)
    return Counter({"kernels": 1, **passed, "expressions": len(types), "typed": typed})


def row_of(project: str, files: list[Path], jobs: int) -> Counter[str]:
    row = Counter(files=len(files), survive=sum(survives(read_source(path)) for path in files))
    # hashcat's `inc_*.cl` are headers, and are parsed as part of the kernels that include them.
    kernels = [path for path in files if path.suffix == ".cl" and path.name[:4] != "inc_"]
    # A header is lexed once for as long as it lives, so each forked process finds that done.
    headers = [read_source(path) for path in files if path.name[:4] == "inc_"]
    for header in headers:
        scanned(header)
    with get_context("fork").Pool(jobs, maxtasksperchild=1) as pool:
        for done, counts in enumerate(pool.imap(partial(examine, project), kernels), 1):
            row.update(counts)
            if done % 50 == 0:
                print(f"{project}: {done} of {len(kernels)}: {dict(row)}", flush=True)
    return row


def main(
    root: Path,
    project: Annotated[list[str] | None, typer.Option(help="Default: all of them.")] = None,
    every: Annotated[int, typer.Option(help="Take only every Nth file, and record nothing.")] = 1,
    jobs: int = os.cpu_count() or 1,
) -> None:
    for name in project or PROJECTS:
        folder = root.resolve() / PROJECTS[name]
        files = sorted(path for path in folder.rglob("*") if path.suffix in (".cl", ".h", ".inc"))
        row = dict(row_of(name, files[every - 1 :: every], jobs))
        record("corpus.json", name, row) if every == 1 else print(name, row)


if __name__ == "__main__":
    typer.run(main)
