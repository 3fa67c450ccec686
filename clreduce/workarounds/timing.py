"""How long a program's kernels take once the driver has finished compiling them."""

from dataclasses import replace

from clreduce.case.contents import initial_bytes
from clreduce.case.edit import without_outcome
from clreduce.case.memory import Buffer, Data, Image
from clreduce.case.model import Case
from clreduce.case.steps import Copy, Launch, Write
from clreduce.workarounds.trials import Trials

ROUNDS = 5


def kernel_seconds(case: Case, trials: Trials) -> float | None:
    """The least of several rounds of all launches, by the host's clock. None if it does not run."""
    if not (case.launches and trials.oracle.runners.driver):
        return None
    # A kernel may not be defined on its own results.
    whole = (memory for memory in case.memory if isinstance(memory, Buffer | Image))
    resets = (Write(memory.name, Data(initial_bytes(memory))) for memory in whole)
    again = (*resets, *(step for step in case.steps if isinstance(step, Launch | Write | Copy)))
    repeated = replace(without_outcome(case), steps=case.steps + ROUNDS * again)
    seen = replace(trials.run(repeated), outputs=False).observe()
    if seen.outcome != "ok" or len(seen.step_seconds) != len(repeated.steps):
        return None
    timed = zip(repeated.steps, seen.step_seconds, strict=True)
    seconds = [taken for step, taken in timed if isinstance(step, Launch)]
    count = len(case.launches)
    return min(sum(seconds[at : at + count]) for at in range(count, len(seconds), count))
