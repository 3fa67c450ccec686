"""The `batch` command."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import clreduce
from clreduce.cli import flags
from clreduce.cli.display import show_index, watching
from clreduce.options import Options
from clreduce.progress import Watcher


@flags.taking(*flags.EXPERIMENT, *flags.SEARCH, but=("expect", "out"))
def batch(
    options: Options,
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT...",
            help="Each as for `reduce`, or a folder of such.",
            show_default=False,
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For the index, and a folder for each input.")
    ],
    everything: Annotated[
        bool, typer.Option("--all", help="Also reduce inputs whose crash is already known.")
    ] = False,
) -> None:
    """Reduce many inputs, and group those that show the same bug.

    The options hold for each input. The same command again goes on where it stopped.
    """
    options = replace(options, out=out)
    raise typer.Exit(watch_batch(partial(clreduce.batch, inputs, options, everything=everything)))


def watch_batch(job: Callable[[Watcher], "clreduce.Index"]) -> int:
    with watching() as watcher:
        index = job(watcher)
    show_index(index)
    return index.exit_code
