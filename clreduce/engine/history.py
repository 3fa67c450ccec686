"""Searches with a quick test, checks the end with a strict one, and backs up if that fails."""

from collections.abc import Callable
from typing import Generic

from clreduce.engine.space import C
from clreduce.result import Stop


class History(Generic[C]):
    """The best cases so far, from the input on. The older they are, the fewer are kept."""

    def __init__(self, start: C) -> None:
        self._cases = [start]

    @property
    def first(self) -> C:
        return self._cases[0]

    @property
    def last(self) -> C:
        return self._cases[-1]

    def add(self, case: C) -> None:
        self._cases.append(case)
        if len(self._cases) > 32:
            del self._cases[1:16:2]

    def back_up(self, holds: Callable[[C], bool]) -> C:
        """Forgets the last case and those before it that do not hold. The input is trusted.

        It looks near the end first, as a case in the middle may not hold although later ones do.
        """
        good, bad, reach = 0, len(self._cases) - 1, 1
        while bad - good > 1:
            middle = max(bad - reach, (good + bad) // 2)
            good, bad = (middle, bad) if holds(self._cases[middle]) else (good, middle)
            reach *= 2
        del self._cases[good + 1 :]
        return self.last


def search_surely(
    history: History[C],
    search: Callable[[C, bool], C | Stop],
    holds: Callable[[C], bool],
    size: Callable[[C], int],
    is_flaky: Callable[[C], bool],
) -> C | Stop:
    """`search(case, strict)` adds its steps to the history. A strict one accepts only what holds.

    `is_flaky` is asked about the first result, as a failure can seem steady on the input by luck.
    """
    result = search(history.last, False)
    flaky = not isinstance(result, Stop) and is_flaky(result)
    # Bad luck may have cost a good edit, so a flaky search ends only when a new one finds nothing.
    while flaky and not isinstance(result, Stop):
        before, result = result, search(result, False)
        flaky = not isinstance(result, Stop) and size(result) < size(before)
    if isinstance(result, Stop) or holds(result):
        return result
    return search(history.back_up(holds), True)
