"""The commands `run`, `devices`, `resume` and `verify`."""

from functools import partial

import typer

from clreduce.cli import flags
from clreduce.cli.batch import watch_batch
from clreduce.cli.display import show_table
from clreduce.cli.reduce import watch_and_show
from clreduce.driver.devices import platforms, selector_for
from clreduce.reduction import api, campaign, running, verifying


def run(
    context: typer.Context,
    input: flags.Input,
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
    expect: flags.Expect = None,
    ulps: flags.Ulps = None,
    atol: flags.Atol = None,
) -> None:
    """Run INPUT once and say what happened.

    Exits with 1 for undefined behaviour, or if a --predicate is given and does not hold.
    """
    diagnosis = running.run(input, flags.options_from(context.params))
    typer.echo(f"{diagnosis.summary}\n{diagnosis.details}".rstrip())
    misses = bool(predicate) and diagnosis.kind in (None, "unexpected-output")
    raise typer.Exit(int(misses or diagnosis.kind == "undefined-behaviour"))


def devices() -> None:
    """List the devices, each with its selector and driver version."""
    rows = [
        (
            selector_for(platform, index),
            device.name,
            device.type,
            platform.name,
            device.driver_version + " (embedded)" * bool(platform.library),
        )
        for platform in platforms()
        for index, device in enumerate(platform.devices)
    ]
    if rows:
        show_table(("Selector", "Device", "Type", "Platform", "Driver"), rows)
    else:
        typer.echo("Found no OpenCL driver: install your GPU's, or PoCL.")


def resume(
    context: typer.Context,
    folder: flags.Folder,
    predicate: flags.Predicate = None,
    jobs: flags.Jobs = None,
    max_time: flags.MaxTime = None,
    scheduler: flags.Scheduler = None,
) -> None:
    """Go on with a stopped reduction or batch."""
    options = flags.options_from(context.params)
    if (folder / campaign.REQUEST).exists():
        raise typer.Exit(watch_batch(partial(campaign.resume_batch, folder, options)))
    raise typer.Exit(watch_and_show(partial(api.resume, folder, options)))


def verify(
    context: typer.Context,
    folder: flags.Folder,
    predicate: flags.Predicate = None,
    repeat: flags.Repeat = None,
) -> None:
    """Run a result on each device here, and add the table to its report.

    Exits with 0 if any device shows the failure, and with 1 if none does.
    """
    verdicts = verifying.verify(folder, flags.options_from(context.params))
    rows = [(v.platform, v.device, v.driver_version, v.result, v.detail) for v in verdicts]
    show_table(("Platform", "Device", "Driver", "Result", ""), rows)
    raise typer.Exit(int(all(verdict.result != "affected" for verdict in verdicts)))
