"""The table of parsers: for each, where its inputs come from, and what must hold of them."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from bench.fuzz import files, modules, phrases, recordings, source
from clreduce.errors import InputError


class Target(NamedTuple):
    inputs: Callable[[int], Iterator[Any]]
    """An endless run of them, from a seed."""
    check: Callable[[Any], None]

    def accepts(self, input: Any) -> bool:
        """Raises if the parser does anything but keep its promises, or refuse the input."""
        try:
            self.check(input)
        except InputError:
            return False
        return True


TARGETS = {
    "source": Target(source.inputs, source.check),
    "options": Target(phrases.values, phrases.check_value),
    "case": Target(files.cases, files.check_case),
    "state": Target(files.reductions, files.check_reduction),
    "clsmith": Target(files.clsmith, files.check_foreign),
    "piglit": Target(files.piglit, files.check_foreign),
    "sim": Target(files.simulations, files.check_foreign),
    "intercept": Target(files.replays, files.check_foreign),
    "recording": Target(recordings.inputs, recordings.check),
    "module": Target(modules.inputs, modules.check),
    "printed": Target(phrases.printed, phrases.check_printed),
}
