"""The commands and the progress display. No logic."""

import signal
import sys
from collections.abc import Sequence

import typer

from clreduce.cli import capture, commands, reduce
from clreduce.errors import InputError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    help="Reduces an OpenCL driver bug to a tiny kernel, a host program and a report.\n\n"
    "`clreduce INPUT` is short for `clreduce reduce INPUT`: see `clreduce reduce --help`.",
)
_COMMANDS = (
    reduce.reduce,
    commands.run,
    commands.devices,
    commands.resume,
    commands.verify,
    capture.capture,
)
for command in _COMMANDS:
    app.command()(command)


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words and words[0] not in ("-h", "--help", *(command.__name__ for command in _COMMANDS)):
        words.insert(0, "reduce")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Kernels and paths may hold bytes that the terminal's encoding lacks.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(words, prog_name="clreduce")
    except (InputError, OSError) as problem:
        typer.echo(f"clreduce: {problem}", err=True)
        sys.exit(2)
