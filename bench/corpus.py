"""Runs the front end over the kernels of real projects: `python -m bench.corpus ROOT`.

ROOT is `/` where the Debian packages are installed, or the folder that `dpkg -x` unpacked them in.
"""

import gc
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from bench.running import record
from clreduce.errors import InputError
from clreduce.syntax.format.formatter import formatted
from clreduce.syntax.lexer import comments, lex, token_texts
from clreduce.syntax.options import option_macros, split_options
from clreduce.syntax.preprocess.includes import gather, read_source
from clreduce.syntax.preprocess.preprocessor import preprocess
from clreduce.syntax.preprocess.scan import scanned
from clreduce.syntax.preprocess.view import View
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


def without_known_bodies(view: View, known: set[int]) -> View:
    """The view with a prototype for each function of a header that is in `known`. Adds the rest."""
    texts, own_places = view.texts, range(len(view.readings[0].scan.texts))
    thin = replace(view, texts=[], places=[])
    depth = item = body = copied = 0
    for index in [index for index, text in enumerate(texts) if text in ("{", "}")]:
        body = body if depth else index
        depth += 1 if texts[index] == "{" else -1
        if depth or texts[body - 1] != ")":
            continue
        head = next((i for i in range(body, item, -1) if texts[i] == ";"), item)
        function, item = hash(tuple(texts[head : index + 1])), index
        if function in known and view.places[body] not in own_places:
            thin.texts += [*texts[copied:body], ";"]
            thin.places += view.places[copied : body + 1]
            copied = index + 1
        known.add(function)
    thin.texts += texts[copied:]
    thin.places += view.places[copied:]
    return thin


def examine(path: Path, options: str, known: set[int] | None) -> Counter[str]:
    """What one kernel adds to its project's row. It prints whatever falls short."""
    main = read_source(path)
    try:
        files, rest = gather(main, path.parent, options, path.parent)
        if known is not None:
            files = (without_known_bodies(preprocess(files, rest), known).expanded(),)
        unit = parse(files, rest)
    except InputError as error:
        passed, types, why = dict.fromkeys(CHECKS, False), [], [str(error)]
    else:
        flat = formatted(unit.view.expanded() if known is None else files[0]).text
        results = not unit.find(Opaque), not unit.problems, builds(flat, rest, path.parent)
        passed, why = dict(zip(CHECKS, results, strict=True)), unit.problems[:3]
        types = [node.type for node in values_of(unit)]
    if not all(passed.values()):
        if not builds(main.text, options, path.parent):
            return Counter({"clang refuses": 1})
        print(f"{path}: {passed} {why}", flush=True)
    typed = sum(type is not None for type in types)
    return Counter({"kernels": 1, **passed, "expressions": len(types), "typed": typed})


def row_of(project: str, files: list[Path], whole: bool) -> Counter[str]:
    # hashcat's `inc_*.cl` are headers, and are parsed as part of the kernels that include them.
    kernels = [path for path in files if path.suffix == ".cl" and path.name[:4] != "inc_"]
    # A header is lexed once for as long as it lives.
    headers = [read_source(path) for path in kernels[0].parent.glob("inc_*")]
    for header in headers:
        scanned(header)
    gc.freeze()
    row, known = Counter(files=len(files)), None if whole else set[int]()
    for done, path in enumerate(kernels, 1):
        row.update(examine(path, options_for(project, path), known))
        if done % 50 == 0:
            print(f"{project}: {done} of {len(kernels)}", flush=True)
    row["survive"] = sum(survives(read_source(path)) for path in files)
    return row


def main(
    root: Path,
    project: Annotated[list[str] | None, typer.Option(help="Default: all of them.")] = None,
    every: Annotated[int, typer.Option(help="Take only every Nth file.")] = 1,
    whole: Annotated[
        bool, typer.Option(help="Otherwise a function of a header is read only the first time.")
    ] = True,
) -> None:
    for name in project or PROJECTS:
        folder = root.resolve() / PROJECTS[name]
        files = sorted(path for path in folder.rglob("*") if path.suffix in (".cl", ".h", ".inc"))
        title = name + (f", one file in {every}" if every > 1 else "")
        title += "" if whole else ", headers once"
        record("corpus.json", title, dict(row_of(name, files[every - 1 :: every], whole)))


if __name__ == "__main__":
    typer.run(main)
