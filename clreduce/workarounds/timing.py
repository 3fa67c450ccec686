"""How long a program's kernels take once the driver has finished compiling them."""

from dataclasses import replace

from clreduce.case import steps
from clreduce.case.contents import initial_bytes
from clreduce.case.edit import without_outcome
from clreduce.case.memory import Buffer, Data, Image, is_pointer
from clreduce.case.model import Case
from clreduce.workarounds.effects import RewriteRunner

ROUNDS = 5
_Work = steps.Launch | steps.Write | steps.Copy | steps.CopyRect | steps.Fill | steps.FillImage
_Order = steps.Marker | steps.Barrier | steps.Flush | steps.Finish | steps.Wait


def kernel_seconds(case: Case, tester: RewriteRunner) -> float | None:
    """The least of several rounds of all launches, by the host's clock.

    None if it does not run, or the host does what cannot be repeated, such as freeing memory.
    """
    is_plain = all(isinstance(step, steps.ProgramStep | _Work | _Order) for step in case.steps)
    has_kernels = case.launches and tester.oracle.runners.driver
    if not (has_kernels and is_plain) or any(map(is_pointer, case.memory)):
        return None
    work = [step for step in case.steps if isinstance(step, _Work)]
    ends = dict.fromkeys(steps.Finish(step.queue, step.device) for step in work)
    # A kernel may not be defined on its own results.
    whole = (memory for memory in case.memory if isinstance(memory, Buffer | Image))
    again = (
        *(steps.Write(memory.name, Data(initial_bytes(memory))) for memory in whole),
        *(replace(step, queue=steps.Queue(), wait=(), event="", blocking=True) for step in work),
    )
    repeated = replace(without_outcome(case), steps=(*case.steps, *ends, *ROUNDS * again))
    seen = replace(tester.run(repeated), outputs=False).observe()
    if seen.outcome != "ok" or len(seen.step_seconds) != len(repeated.steps):
        return None
    timed = zip(repeated.steps, seen.step_seconds, strict=True)
    seconds = [taken for step, taken in timed if isinstance(step, steps.Launch)]
    count = len(case.launches)
    return min(sum(seconds[at : at + count]) for at in range(count, len(seconds), count))
