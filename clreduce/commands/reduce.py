"""`clreduce INPUT`: find the failure, calibrate, search, explain."""

from pathlib import Path

from clreduce.commands.checks import checked
from clreduce.commands.finishing import carry_out
from clreduce.commands.starting import started
from clreduce.inputs.loading import load
from clreduce.options import Options
from clreduce.progress import Watcher
from clreduce.reduction.cluster.pool import connected
from clreduce.result import Result


def reduce(
    input: str | Path, options: Options | None = None, watcher: Watcher | None = None
) -> Result:
    """Reduces INPUT as `clreduce INPUT` does. Bad input raises `InputError`."""
    options = checked(options)
    given = load(input, options)
    with connected(options.scheduler) as client, started(given, options, watcher) as start:
        return start if isinstance(start, Result) else carry_out(start, client, options)
