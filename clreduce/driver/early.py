"""Starts a command's first worker while the command itself is still making its imports."""

from concurrent.futures import Future
from contextlib import suppress
from threading import Thread

from clreduce.case.model import Context
from clreduce.driver.devices import platform_of, platforms, select
from clreduce.driver.modes import safe_mode
from clreduce.driver.worker import Worker
from clreduce.errors import InputError

_started: list[Future[tuple[Context, Worker] | None]] = []


def start_early(selector: str | None) -> None:
    """For the device of `--device`, or else the first. The command reports what goes wrong."""
    _started.append(future := Future())

    def start() -> None:
        try:
            with suppress(InputError, OSError):
                if platforms():
                    context = select(selector or "")
                    platform = platform_of(context)
                    worker = Worker(platform, context.devices, safe_mode(platform), {})
                    future.set_result((context, worker))
        finally:
            if not future.done():
                future.set_result(None)

    Thread(target=start, daemon=True).start()


def early_workers(context: Context) -> list[Worker]:
    """Hands over that worker, or ends it if it is for another device."""
    if not (_started and (started := _started.pop().result())):
        return []
    if started[0] != context:
        started[1].close()
        return []
    return [started[1]]
