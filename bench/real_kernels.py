"""Reduces real kernels with simulated faults: `python -m bench.real_kernels ROOT`.

ROOT is as for `bench.corpus`. The fault layer makes PoCL crash while the source calls three
built-in functions, which are taken from the start, the middle and the end of the file.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from bench.corpus import PROJECTS, builds, options_for
from bench.running import measured, record
from clreduce.syntax.language import builtin
from clreduce.syntax.preprocess.includes import gather, read_source
from clreduce.syntax.tree import Call
from clreduce.syntax.unit import parse
from tests import faults

EACH = {"darktable": 12, "ufo": 12, "piglit": 6}


def needed_calls(path: Path, options: str) -> list[str]:
    """Three built-ins that the main file calls, in the order in which they first appear."""
    files, rest = gather(read_source(path), path.parent, options, path.parent)
    unit = parse(files, rest)
    places = (unit.view.excerpt(call.first, call.first + 1) for call in unit.find(Call))
    names = [place.text for place in places if place and place.source is files[0]]
    known = [n for n in dict.fromkeys(names) if (b := builtin(n)) and b.group != "work-item"]
    return [known[0], known[len(known) // 2], known[-1]] if len(known) >= 3 else []


def crash_on(names: list[str]) -> dict[str, str]:
    return faults.environment("crash", patterns=[rf"\b{name}\s*\(" for name in names])


def _suitable(root: Path, project: str) -> Iterator[tuple[Path, str, list[str]]]:
    for path in sorted((root / PROJECTS[project]).rglob("*.cl")):
        if "generated_tests" in path.parts:
            continue
        options = options_for(project, path)
        is_valid = builds(read_source(path).text, options, path.parent)
        if is_valid and (names := needed_calls(path, options)):
            yield path, options, names


def main(root: Path, projects: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    for project in projects or EACH:
        suitable = list(_suitable(root, project))
        count = min(EACH[project], len(suitable))
        for path, options, names in (suitable[n * len(suitable) // count] for n in range(count)):
            given = {"predicates": ["segfault"], "device": "portable", "options": options}
            figures = measured(path, 1, crash_on(names), **given)
            # The result is a part of another project's kernel, so it is not kept.
            print(figures.pop("result"))
            record(
                "real_kernels.json",
                f"{project}/{path.name}",
                figures | {"needs": names, "series": []},
            )


if __name__ == "__main__":
    typer.run(main)
