"""A report's words for the steps that are neither about programs nor launches."""

from collections.abc import Sequence
from dataclasses import fields

from clreduce.case import steps
from clreduce.case.memory import Data
from clreduce.case.sequence.accesses import memory_names
from clreduce.driver.opencl.calls import Call
from clreduce.report.literals import code_span

_SAID_ELSEWHERE = ("memory", "source", "target", "queue", "wait", "event", "blocking", "device")


def main_call(planned: Sequence[Call]) -> str:
    """The call that a step is about, among those that prepare it and wait for it."""
    return planned[-1].part_of or planned[-1].name


def command(step: steps.Step, planned: Sequence[Call]) -> str:
    names = [code_span(name) for name in memory_names(step)]
    if isinstance(step, steps.SetEvent | steps.ReleaseEvent):
        names = [code_span(step.event)]
    what = " from {} to {}" if len(names) == 2 else " of {}" if names else ""
    parts = [f"`{main_call(planned)}`{what.format(*names)}"]
    for field in fields(step):
        value = getattr(step, field.name)
        if isinstance(value, Data):
            parts.append(f"{len(value.raw):,} bytes of {field.name}")
        elif field.name not in _SAID_ELSEWHERE and value != field.default:
            parts.append(f"{field.name.replace('_', ' ')} {value}")
    return ", ".join(parts)


def sync(step: steps.Step) -> str:
    """Its queue and its events, as further clauses."""
    parts = []
    if isinstance(step, steps.OnQueue) and step.queue.name:
        kind = "out-of-order queue" if step.queue.out_of_order else "queue"
        profiling = " with profiling" if step.queue.profiling else ""
        parts.append(f"on the {kind} {code_span(step.queue.name)}{profiling}")
    if isinstance(step, steps.OnQueue) and step.device and not isinstance(step, steps.Launch):
        parts.append(f"on device {step.device}")
    if isinstance(step, steps.Command | steps.Wait) and step.wait:
        parts.append(f"after {' and '.join(map(code_span, step.wait))}")
    if isinstance(step, steps.Command):
        parts += [f"with the event {code_span(step.event)}"] if step.event else []
        parts += [] if step.blocking else ["without waiting for it"]
    return "".join(f", {part}" for part in parts)
