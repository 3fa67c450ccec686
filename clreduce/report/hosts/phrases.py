"""A report's words for the steps that are neither about programs nor launches."""

from collections.abc import Iterator, Sequence
from dataclasses import fields

from clreduce.case import steps
from clreduce.case.arguments.spelling import spell_memory
from clreduce.case.memory import Data, allocation_of, is_shared
from clreduce.case.model import Case
from clreduce.case.sequence.accesses import memory_names
from clreduce.driver.opencl.calls import Call, main_call
from clreduce.report.literals import code_span

_SAID_ELSEWHERE = ("memory", "source", "target", "queue", "wait", "event", "blocking", "device")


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


def allocations(case: Case) -> list[str]:
    """One line, unless the launches' arguments show all memory already."""
    is_shown = all(isinstance(step, steps.ProgramStep | steps.Launch) for step in case.steps)
    if not case.memory or (is_shown and not any(map(is_shared, case.memory))):
        return []
    return ["The creation of " + ", ".join(code_span(spell_memory(each)) for each in case.memory)]


def circumstances(case: Case) -> Iterator[str]:
    """What a title should say of the memory and the queues."""
    kinds = {allocation_of(memory)[:3] for memory in case.memory}
    passed = (argument for launch in case.launches for argument in launch.arguments)
    has_offset = any(isinstance(each, steps.MemoryArgument) and each.offset for each in passed)
    for kind in sorted(kinds & {"svm", "usm"}):
        yield f"with {'a pointer into the middle of ' if has_offset else ''}{kind.upper()} memory"
    commands = [step for step in case.steps if isinstance(step, steps.Command)]
    lanes = {step.event: (step.queue, step.device) for step in commands}
    if any(
        lanes.get(e, (s.queue, s.device)) != (s.queue, s.device) for s in commands for e in s.wait
    ):
        yield "after an event of another queue"
    if any(step.queue.out_of_order for step in commands):
        yield "on an out-of-order queue"
