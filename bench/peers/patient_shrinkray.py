"""Starts Shrink Ray, in its own Python, with a per-test timeout that load cannot reach.

Its `--timeout` is only a ceiling: it lowers the timeout to a few times a recent test's wall time,
so a burst of load would reject good candidates. No option sets the floor.
"""

from functools import partial

from shrinkray import state
from shrinkray.__main__ import main

state.AdaptiveTimeoutPolicy = partial(state.AdaptiveTimeoutPolicy, min_timeout=300)
main()
