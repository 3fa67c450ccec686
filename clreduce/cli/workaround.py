"""The command `workaround`, and the flag that runs it after a reduction."""

from dataclasses import replace
from pathlib import Path
from shlex import quote
from typing import Annotated

import typer

import clreduce
from clreduce.cli import flags
from clreduce.cli.display import show_table
from clreduce.options import Options
from clreduce.progress import Watcher
from clreduce.result import Result
from clreduce.text import printable

Flag = Annotated[
    bool,
    typer.Option("--workaround", help="Afterwards, look for a patch that avoids the bug."),
]


class _Lines(Watcher):
    def say(self, message: str) -> None:
        typer.echo(message, err=True)


@flags.taking(*flags.EXPERIMENT, "jobs")
def workaround(
    options: Options,
    folder: flags.Folder,
    source: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your input, if it has moved or changed since."),
    ] = None,
    max_time: Annotated[
        float | None,
        typer.Option(
            metavar="S",
            help="Search for this long. Default: until there is a patch, and for further ones "
            "while that stays quicker than the reduction.",
        ),
    ] = None,
) -> None:
    """Find a small change to your own files that avoids a finished reduction's bug.

    Exits with 0 if one was verified, and with 1 if none was.

    It uses the reduction's device, options and launch. To use others, give them with --source.
    """
    raise typer.Exit(find_and_show(folder, replace(options, max_time=max_time), source))


def find_and_show(folder: Path, options: Options, source: Path | None = None) -> int:
    result = clreduce.workaround(folder, options, _Lines(), source)
    if result.diff:
        typer.echo("\n" + printable(result.diff))
    for line in result.found[0].not_checked if result.found else ():
        typer.echo(line)
    rows = [(a.change, a.on_reduced or "-", a.on_full or "-") for a in result.tried]
    if rows and not result.found:
        show_table(("Tried", "Reduced kernel", "Full program"), rows)
    typer.echo(f"{result.seconds:.0f} s and {result.driver_runs:,} driver runs. {result.message}")
    return result.exit_code


def after_reduction(result: Result, options: Options, is_wanted: bool) -> int:
    """Looks for a workaround, or says how to. The exit code stays that of the reduction."""
    if result.status in ("reduced", "unconfirmed") and any(result.out.glob("kernel*.cl")):
        if is_wanted:
            # The folder has the rest.
            own = Options(
                jobs=options.jobs, predicates=options.predicates, compiler=options.compiler
            )
            find_and_show(result.out, own)
        else:
            typer.echo(
                f"For a patch that avoids the bug: clreduce workaround {quote(str(result.out))}"
            )
    elif is_wanted and result.status in ("reduced", "unconfirmed"):
        typer.echo("No workaround was looked for, as that needs OpenCL C source.")
    return result.exit_code
