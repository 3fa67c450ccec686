"""Runs a few slow calls side by side."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from threading import Semaphore, Thread
from typing import TypeVar

T = TypeVar("T")


def in_background(call: Callable[[], T]) -> Future[T]:
    """Unlike with an executor, a signal need not wait for it."""
    future: Future[T] = Future()

    def settle() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=settle, daemon=True).start()
    return future


def side_by_side(calls: Iterable[Callable[[], T]], jobs: int) -> list[T]:
    """Their results, in order."""
    if jobs == 1:
        return [call() for call in calls]
    free = Semaphore(jobs)
    futures: list[Future[T]] = []
    for call in calls:
        free.acquire()
        futures.append(in_background(call))
        futures[-1].add_done_callback(lambda _: free.release())
    return [future.result() for future in futures]
