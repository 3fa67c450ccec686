"""Starts a command's first worker while the command itself is still making its imports."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial

from clreduce.case.model import Context
from clreduce.driver.devices import platform_of, select
from clreduce.driver.modes import safe_mode
from clreduce.driver.worker import Worker
from clreduce.errors import InputError
from clreduce.system.threads import in_background

_started: list[Future[tuple[Context, Worker] | None]] = []


@contextmanager
def started_early(selector: str | None) -> Iterator[None]:
    """For the device of `--device`, or else the first. The command reports what goes wrong."""
    _started.append(in_background(partial(_start, selector or "")))
    try:
        yield
    finally:
        _started.clear()  # A worker that was never taken ends with all our children.


def _start(selector: str) -> tuple[Context, Worker] | None:
    with suppress(InputError, OSError):
        context = select(selector)
        platform = platform_of(context)
        return context, Worker(platform, context.devices, safe_mode(platform), {})
    return None


def early_workers(context: Context) -> list[Worker]:
    """Hands over that worker, or ends it if it is for another device."""
    if not (_started and (started := _started.pop().result())):
        return []
    if started[0] != context:
        started[1].close()
        return []
    return [started[1]]
