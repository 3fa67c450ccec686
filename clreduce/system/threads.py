"""Runs a few slow calls side by side."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from threading import Semaphore, Thread
from typing import TypeVar

T = TypeVar("T")


def side_by_side(calls: Iterable[Callable[[], T]], jobs: int) -> list[T]:
    """Their results, in order. Unlike with an executor, a signal need not wait for them."""
    if jobs == 1:
        return [call() for call in calls]
    free = Semaphore(jobs)
    futures: list[Future[T]] = []

    def settle(future: Future[T], call: Callable[[], T]) -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)
        finally:
            free.release()

    for call in calls:
        free.acquire()
        futures.append(Future())
        Thread(target=settle, args=(futures[-1], call), daemon=True).start()
    return [future.result() for future in futures]
