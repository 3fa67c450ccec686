"""The table of commands."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

import typer

from clreduce.cli import batch, capture, commands, reduce, workaround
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
    workaround.workaround,
    capture.capture,
    batch.batch,
)
for command in _COMMANDS:
    app.command()(command)


def dispatch(words: Sequence[str]) -> None:
    names = [command.__name__ for command in _COMMANDS]
    if words and words[0] not in ("-h", "--help", *names):
        meant = get_close_matches(words[0].lower(), names, 1, 0.75)
        if meant and words[0].isalpha() and not Path(words[0]).exists():
            raise InputError(
                f"There is no command or file '{words[0]}'. Did you mean `clreduce {meant[0]}`?"
            )
        words = ["reduce", *words]
    app(list(words), prog_name="clreduce")
