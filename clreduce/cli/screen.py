"""The live view of a reduction on a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.syntax import Syntax
from rich.text import Text

from clreduce.progress import Progress, Watcher
from clreduce.syntax.format.formatter import formatted
from clreduce.syntax.source import Source
from clreduce.text import printable

_SHOWN_CHARACTERS = 4000


class _Screen(Watcher):
    def __init__(self, console: Console, status: Callable[[Progress], str]) -> None:
        self._console, self._status = console, status
        self._now: Progress | None = None

    def say(self, message: str) -> None:
        self._console.print(Text(message), soft_wrap=True)

    def progress(self, progress: Progress) -> None:
        self._now = progress

    def __rich__(self) -> RenderableType:
        if self._now is None:
            return Text("Looking for the failure...", style="dim")
        beginning = printable(self._now.kernel[:_SHOWN_CHARACTERS])
        text = beginning if self._now.is_spirv else formatted(Source("", beginning)).text
        lines = text.splitlines()[: max(3, self._console.height - 8)]
        kernel = Syntax("\n".join(lines), "c", theme="ansi_dark")
        return Group(Text(self._status(self._now), style="bold"), Panel(kernel, border_style="dim"))


@contextmanager
def live(console: Console, status: Callable[[Progress], str]) -> Iterator[Watcher]:
    screen = _Screen(console, status)
    with Live(screen, console=console, refresh_per_second=2, transient=True):
        yield screen
