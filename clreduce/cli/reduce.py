"""The main command."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import clreduce
from clreduce.cli import flags
from clreduce.cli.display import show_result, watching
from clreduce.cli.workaround import Flag, after_reduction
from clreduce.driver.early import started_early
from clreduce.options import Options
from clreduce.progress import Watcher
from clreduce.result import Result


def _list_passes(wanted: bool) -> None:
    if wanted:
        from clreduce.passes.listing import ALL_PASSES

        for entry in ALL_PASSES:
            typer.echo(f"{entry.name:30}{entry.summary}")
        raise typer.Exit


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"clreduce {version('clreduce')}")
        raise typer.Exit


@flags.taking(*flags.EXPERIMENT, *flags.SEARCH)
def reduce(
    options: Options,
    input: flags.Input,
    workaround: Flag = False,
    list_passes: Annotated[
        bool,
        typer.Option(
            "--list-passes", callback=_list_passes, is_eager=True, help="List the passes."
        ),
    ] = False,
    show_version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Reduce INPUT to a tiny kernel that fails in the same way."""
    with first_worker(options):
        raise typer.Exit(reduce_and_show(input, options, workaround))


def first_worker(options: Options) -> AbstractContextManager[None]:
    """None is started where a compiler or a script may be all that runs."""
    specs = map(str, options.predicates)
    has_script = any(os.path.isfile(spec) or ".py:" in spec for spec in specs)
    is_needed = options.device or not (options.compiler or has_script)
    return started_early(options.device) if is_needed else nullcontext()


def reduce_and_show(input: Path, options: Options, workaround: bool = False) -> int:
    return watch_and_show(partial(clreduce.reduce, input, options), options, workaround)


def watch_and_show(job: Callable[[Watcher], Result], options: Options, workaround: bool) -> int:
    with watching() as watcher:
        result = job(watcher)
    show_result(result)
    return after_reduction(result, options, workaround)
