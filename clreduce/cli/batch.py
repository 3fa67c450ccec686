"""The `batch` command."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from clreduce.cli import flags
from clreduce.cli.display import show_index, watching
from clreduce.reduction import campaign
from clreduce.reduction.catalogue import Index
from clreduce.reduction.progress import Watcher


def batch(
    context: typer.Context,
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", help="Each as for `reduce`.", show_default=False),
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For the index, and a folder for each input.")
    ],
    everything: Annotated[
        bool, typer.Option("--all", help="Also reduce inputs whose crash is already known.")
    ] = False,
    predicate: flags.Predicate = None,
    device: flags.Device = None,
    timeout: flags.Timeout = None,
    memory_limit: flags.MemoryLimit = None,
    repeat: flags.Repeat = None,
    allow_undefined: flags.AllowUndefined = False,
    include: flags.Include = None,
    define: flags.Define = None,
    options: flags.BuildOptions = None,
    build_for: flags.BuildFor = None,
    kernel: flags.Kernel = None,
    global_size: flags.Global = None,
    local_size: flags.Local = None,
    arg: flags.Arg = None,
    reference: flags.Reference = None,
    reference_options: flags.ReferenceOptions = None,
    ulps: flags.Ulps = None,
    atol: flags.Atol = None,
    jobs: flags.Jobs = None,
    max_time: flags.MaxTime = None,
    keep_names: flags.KeepNames = False,
    skip_pass: flags.SkipPass = None,
    vendor: flags.Vendor = None,
    scheduler: flags.Scheduler = None,
) -> None:
    """Reduce many inputs, and group those that show the same bug.

    The options hold for each input. The same command again goes on where it stopped.
    """
    given = flags.options_from(context.params)
    raise typer.Exit(watch_batch(partial(campaign.batch, inputs, given, everything=everything)))


def watch_batch(job: Callable[[Watcher], Index]) -> int:
    with watching() as watcher:
        index = job(watcher)
    show_index(index)
    return index.exit_code
