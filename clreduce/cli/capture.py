"""The `capture` command."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from clreduce.cli.reduce import reduce_and_show
from clreduce.options import Options


def capture(
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the recording and the case.")],
    command: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="-- APP ARGS...",
            help="Leave it out to choose again from the recording in DIR.",
            show_default=False,
        ),
    ] = None,
    kernel: Annotated[
        str | None, typer.Option(metavar="NAME", help="Choose this kernel's first launch.")
    ] = None,
    launch: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Choose launch N, or with --kernel its Nth launch."),
    ] = None,
    build: Annotated[int | None, typer.Option(min=1, metavar="N", help="Choose build N.")] = None,
    find_wrong_output: Annotated[
        bool,
        typer.Option(
            "--find-wrong-output", help="Choose the first launch that differs from the reference."
        ),
    ] = False,
    reference: Annotated[
        str | None,
        typer.Option(metavar="SEL", help="The device that gives right answers. Default: Oclgrind."),
    ] = None,
    reduce: Annotated[bool, typer.Option("--reduce", help="Then reduce the case.")] = False,
    builds_only: Annotated[bool, typer.Option("--builds-only", help="Record no launches.")] = False,
    no_wait: Annotated[
        bool,
        typer.Option("--no-wait", help="Do not wait after each launch, so that races survive."),
    ] = False,
    jobs: Annotated[
        int | None,
        typer.Option(
            "--jobs", "-j", min=1, metavar="N", help="Checks at once. Default: all cores."
        ),
    ] = None,
    disk_limit: Annotated[
        str, typer.Option(metavar="SIZE", help="Past this, the oldest launches are dropped.")
    ] = "4G",
    timeout: Annotated[
        float | None,
        typer.Option(min=0, metavar="S", help="Stop the application after this many seconds."),
    ] = None,
    sync: Annotated[
        bool, typer.Option("--sync", help="Flush at each call, for bugs that crash the machine.")
    ] = False,
    options: Annotated[
        str,
        typer.Option(metavar='"..."', help="Build options in a received recording that you trust."),
    ] = "",
) -> None:
    """Record an application's OpenCL work as a case."""
    from clreduce.capture.application import Settings, parse_size
    from clreduce.commands import capture as capturing
    from clreduce.reproduce.recorded import Choice

    settings = Settings(builds_only, parse_size(disk_limit), sync, timeout, not no_wait)
    choice = Choice(kernel, launch, build, find_wrong_output, reference, jobs)
    # Standard output is the application's.
    say = partial(typer.echo, err=True)
    if code := capturing.capture(out, command or (), settings, choice, say, options):
        raise typer.Exit(code)
    if reduce:
        raise typer.Exit(reduce_and_show(out, Options(reference=reference, jobs=jobs)))
