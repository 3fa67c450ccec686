"""The commands and the progress display. No logic.

Each command imports what only it needs when it runs, as all imports together take a second.
"""

import gc
import signal
import sys
from collections.abc import Sequence

from clreduce.errors import InputError, in_words


def _terminate(*_: object) -> None:
    """Stops as Ctrl-C does, under its own name."""
    raise KeyboardInterrupt("SIGTERM")


def main(arguments: Sequence[str] | None = None) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, _terminate)
    gc.set_threshold(100_000)  # By default, collecting takes a third of the time of a large parse.
    # A thread that serves a worker waits this long after each system call, while another parses.
    sys.setswitchinterval(0.0003)
    # Kernels and paths may hold bytes that the terminal's encoding lacks.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        # The imports take long enough for a Ctrl-C to land in them, and for the workers' to end.
        from clreduce.driver.environment import prepare_workers

        arguments = sys.argv[1:] if arguments is None else arguments
        if arguments and not {"--help", "--version", "--list-passes"} & set(arguments):
            prepare_workers()
        from clreduce.cli.app import dispatch

        dispatch(arguments)
    except (InputError, OSError) as problem:
        print(f"clreduce: {in_words(problem)}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        # All that is left is to clear up, which one more signal must not spoil.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        gc.freeze()  # Otherwise Python would search all objects for cycles as it ends.
