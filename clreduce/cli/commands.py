"""The commands `run`, `devices`, `resume` and `verify`."""

import shlex
from functools import partial

import typer

import clreduce
from clreduce.cli import flags
from clreduce.cli.batch import watch_batch
from clreduce.cli.display import show_table
from clreduce.cli.reduce import first_worker, watch_and_show
from clreduce.cli.workaround import Flag
from clreduce.driver.devices import NO_DRIVER, platforms, selector_for
from clreduce.errors import InputError
from clreduce.options import Options


@flags.taking(*flags.EXPERIMENT)
def run(options: Options, input: flags.Input) -> None:
    """Run INPUT once and say what happened.

    Exits with 1 for undefined behaviour, or if a --predicate is given and does not hold, and
    with 3 if the outputs differ but that is unconfirmed.
    """
    with first_worker(options):
        diagnosis = clreduce.run(input, options)
    typer.echo(f"{diagnosis.summary}\n{diagnosis.details}".rstrip())
    misses = bool(options.predicates) and diagnosis.kind in (None, "unexpected-output")
    if diagnosis.kind == "unconfirmed":
        raise typer.Exit(3)
    raise typer.Exit(int(misses or diagnosis.kind == "undefined-behaviour"))


def devices() -> None:
    """List the devices, each with its selector and driver version."""
    rows = [
        (
            selector_for(platform, index),
            device.name,
            device.type,
            platform.name,
            device.driver_version + (" (embedded)" if platform.library else ""),
        )
        for platform in platforms()
        for index, device in enumerate(platform.devices)
    ]
    if rows:
        show_table(("Selector", "Device", "Type", "Platform", "Driver"), rows)
    else:
        typer.echo(NO_DRIVER)
    for platform in platforms():
        if platform.target:
            typer.echo(
                "\nThe embedded PoCL does not know this processor, so clreduce runs a copy that "
                f"compiles for {platform.target}. To give another program that copy:\n"
                f"  export OCL_ICD_VENDORS={shlex.quote(platform.library)}",
                err=True,
            )


@flags.taking("predicate", "jobs", "max_time", "scheduler", "options", "compiler")
def resume(options: Options, folder: flags.Folder, workaround: Flag = False) -> None:
    """Go on with a stopped reduction or batch."""
    from clreduce.campaign.command import REQUEST, resume_batch

    if (folder / REQUEST).exists():
        if workaround:
            raise InputError(
                "--workaround is for one reduction. Give it one of the batch's folders."
            )
        raise typer.Exit(watch_batch(partial(resume_batch, folder, options)))
    raise typer.Exit(watch_and_show(partial(clreduce.resume, folder, options), options, workaround))


@flags.taking("predicate", "repeat", "options", "compiler")
def verify(options: Options, folder: flags.Folder) -> None:
    """Run a result on each device here, or on a --compiler, and add the table to its report.

    Exits with 0 if any device shows the failure, and with 1 if none does.
    """
    verdicts = clreduce.verify(folder, options)
    rows = [(v.platform, v.device, v.driver_version, v.result, v.detail) for v in verdicts]
    show_table(("Platform", "Device", "Driver", "Result", ""), rows)
    raise typer.Exit(int(all(verdict.result != "affected" for verdict in verdicts)))
