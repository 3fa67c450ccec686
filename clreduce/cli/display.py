"""Shows progress and results: live on a terminal, and as plain lines elsewhere."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from shlex import quote

import typer

import clreduce
from clreduce.progress import Progress, Watcher
from clreduce.result import Result
from clreduce.text import printable

_PLAIN_SECONDS = 2.0
_PRINTED_LINES = 200
_FILES = (
    "kernel.cl",
    "kernel.spv",
    "kernel.spvasm",
    "case.toml",
    "repro.c",
    "repro.py",
    "repro.sh",
    "REPORT.md",
    "report.zip",
)


def _status(now: Progress) -> str:
    pace = now.driver_runs / max(now.seconds, 0.1)
    scale, unit = (4, "bytes") if now.is_spirv else (1, "tokens")
    return (
        f"{now.seconds:5.0f} s  {scale * now.tokens:,} of {scale * now.tokens_before:,} {unit}  "
        f"{now.driver_runs:,} driver runs ({pace:.1f} a second)  {now.activity}"
    )


class _Lines(Watcher):
    def __init__(self) -> None:
        self._last: Progress | None = None

    def say(self, message: str) -> None:
        typer.echo(message, err=True)

    def progress(self, progress: Progress) -> None:
        # In a batch, the clock starts again with each input.
        last = self._last if self._last and self._last.seconds <= progress.seconds else None
        waited = progress.seconds - last.seconds if last else _PLAIN_SECONDS
        if waited >= _PLAIN_SECONDS * (1 if not last or last.tokens != progress.tokens else 15):
            self._last = progress
            self.say(_status(progress))


def watching() -> AbstractContextManager[Watcher]:
    from rich.console import Console

    if not (console := Console(stderr=True)).is_terminal:
        return nullcontext(_Lines())
    from clreduce.cli.screen import live

    return live(console, _status)


def show_result(result: Result) -> None:
    if result.exit_code == 1:
        typer.echo(result.message, err=True)
        return
    lines = printable(result.kernel).strip("\n").splitlines()
    typer.echo(
        "\n".join(["", *lines[:_PRINTED_LINES], *(["..."] if lines[_PRINTED_LINES:] else []), ""])
    )
    sizes = f"{result.tokens_before:,} -> {result.tokens_after:,} tokens"
    if result.bytes_before and result.bytes_after:
        sizes = f"{result.bytes_before:,} -> {result.bytes_after:,} bytes"
    typer.echo(
        f"{sizes} in {result.seconds:.0f} s "
        f"and {result.driver_runs:,} driver runs: {result.signature}"
    )
    written = [name for name in _FILES if (result.out / name).exists()]
    typer.echo(f"In {result.out}: {', '.join(written)}")
    if result.message:
        typer.echo(result.message)


def show_index(index: "clreduce.Index") -> None:
    rows = [
        (str(len(bug.inputs)), str(bug.tokens or "-"), bug.folder, bug.signature)
        for bug in index.bugs
    ]
    if rows:
        show_table(("Inputs", "Tokens", "Folder", "Signature"), rows)
    typer.echo(f"{index.summary}: see {index.out / 'INDEX.md'}")
    if not index.finished:
        typer.echo(f"Go on with: clreduce resume {quote(str(index.out))}")


def show_table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(head, *rows, strict=True)]
    for row in (head, *rows):
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())
