"""An application's commands as the steps of a case, with its own queues, events and releases."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import count

from clreduce.capture import schema
from clreduce.capture.history import MOST_BYTES
from clreduce.capture.memories import plain_argument, reference_to
from clreduce.capture.objects import Catalogue
from clreduce.capture.pointers import refuse_stored_pointers
from clreduce.capture.recording import Call, Recording
from clreduce.capture.replay import Programs, context_in
from clreduce.capture.transfers import Transfers, Translation
from clreduce.case import steps
from clreduce.case.memory import Memory
from clreduce.case.model import Context
from clreduce.case.steps import Step
from clreduce.errors import InputError

_BARRIERS = ("clEnqueueBarrier", "clEnqueueBarrierWithWaitList", "clEnqueueWaitForEvents")
_FREES = ("clReleaseMemObject", "clSVMFree", "clMemFreeINTEL", "clMemBlockingFreeINTEL")
_COUNTED = {"clRetain": 1, "clRelease": -1}


@dataclass(frozen=True)
class Line:
    call: Call
    steps: tuple[Step, ...] = ()
    seen: bytes | None = None
    """What the application found in the target of the last step."""
    problem: str = ""
    """Why the call has no steps, though it may have changed the memory that it names."""


def stream_of(recording: Recording, call: Call) -> tuple[int, Context] | None:
    """The process and the devices. Calls that share them can be in one case."""
    entry = call.entry
    if entry.queue:
        earlier = reversed(recording.calls[: recording.calls.index(call) + 1])
        queues = (c.entry for c in earlier if c.name == schema.QUEUE and c.entry.queue)
        found = (q for q in queues if (q.process, q.queue) == (entry.process, entry.queue))
        entry = next(found, entry)
    elif not entry.context:
        earlier = reversed(recording.calls[: recording.calls.index(call)])
        entry = next(
            (c.entry for c in earlier if c.entry.process == entry.process and c.entry.context),
            entry,
        )
    return (entry.process, context_in(entry)) if entry.context else None


def last_commands(recording: Recording) -> list[Call]:
    """The last one that succeeded, in each stream."""
    queues: dict[tuple[int, str], Context] = {}
    last: dict[tuple[int, Context], Call] = {}
    for call in recording.calls:
        key = call.entry.process, call.entry.queue
        if call.name == schema.QUEUE and call.entry.queue:
            queues[key] = context_in(call.entry)
        elif key in queues and call.status == 0 and call.name.startswith("clEnqueue"):
            last[call.entry.process, queues[key]] = call
    return list(last.values())


def _first_that_fits(calls: Sequence[Call]) -> int:
    """The lines hold the host's bytes. Equal ones are held once, but each rectangle has a copy."""
    total, counted = 0, set[str]()
    for position in reversed(range(len(calls))):
        entry = calls[position].entry
        if entry.data not in counted or any(each.numbers for each in entry.operands):
            total += schema.blob_size(entry.data)
            counted.add(entry.data)
        if total > MOST_BYTES:
            return position + 1
    return 0


class Transcript:
    """The calls of one stream that succeeded, and then `last`, whatever became of it."""

    def __init__(self, recording: Recording, last: Call) -> None:
        if not (stream := stream_of(recording, last)):
            raise InputError("its recording does not say which devices it used.")
        self.recording, (self._process, self.context) = recording, stream
        self.catalogue = Catalogue()
        self._programs = Programs(recording, self.context)
        self._transfers = Transfers(self.catalogue)
        self._queues: dict[str, tuple[steps.Queue, int] | None] = {}
        """By their addresses. None is a queue of other devices."""
        self._plain: set[int] = set()
        self._events: dict[str, str] = {}
        self.open_events: dict[str, None] = {}
        """The user events that are still to be set."""
        self._references: Counter[tuple[str, str]] = Counter()
        self._numbers = {"queue": count(2), "event": count(1)}
        earlier = recording.calls[: recording.calls.index(last)]
        calls = [c for c in earlier if c.entry.process == self._process and c.status in (0, None)]
        first = _first_that_fits(calls)
        self.omitted = sum(call.name.startswith("clEnqueue") for call in calls[:first])
        """How many of the oldest commands have no lines, for the size of the later ones."""
        calls = [call for call in calls[:first] if call.name == schema.QUEUE] + calls[first:]
        self._blob = cache(recording.blob)
        self._learn_types([*calls, last])
        self.lines = [line for call in (*calls, last) if (line := self._line(call))]

    def memory(self, given: schema.Argument) -> Memory:
        return self.catalogue[given]

    def _learn_types(self, calls: Sequence[Call]) -> None:
        for call in calls:
            if call.is_launch:
                with suppress(InputError):  # The call's own line will have the problem.
                    parameters = self._programs.parameters(call)
                    for pair in zip(call.entry.arguments, parameters, strict=True):
                        self.catalogue.passed_as(*pair)
            elif len(named := [each for each in call.entry.operands if each.memory]) == 2:
                self.catalogue.copied(*named)

    def _line(self, call: Call) -> Line | None:
        entry = call.entry
        if call.name == schema.QUEUE and entry.queue:
            self._describe_queue(entry)
            return None
        if call.is_about_program or (entry.queue and not self._queues.get(entry.queue)):
            return None
        if entry.made:
            return Line(call) if context_in(entry) == self.context else None
        try:
            if not call.name.startswith("clEnqueue"):
                return Line(call, tuple(self._host_steps(call)))
            return self._enqueued(call, self._command(call))
        except InputError as problem:
            return Line(call, problem=str(problem))
        except (ValueError, IndexError):
            return Line(call, problem="its line in the recording is damaged.")

    def _describe_queue(self, entry: schema.Entry) -> None:
        if self._queues.get(entry.queue):
            return
        self._queues[entry.queue] = None
        if context_in(entry) == self.context and set(entry.devices) & set(self.context.devices):
            device = self.context.devices.index(entry.devices[0])
            queue = steps.Queue()
            if entry.properties & 3 or device in self._plain:
                name = f"queue{next(self._numbers['queue'])}"
                queue = steps.Queue(name, bool(entry.properties & 1), bool(entry.properties & 2))
            self._plain |= set() if queue.name else {device}
            self._queues[entry.queue] = queue, device

    def _command(self, call: Call) -> Translation:
        if call.is_launch:
            return Translation(self._launch(call))
        data = self._blob(call.entry.data) if call.entry.data else None
        other = steps.Barrier if call.name in _BARRIERS else steps.Marker
        return self._transfers.translation(call.entry, data) or Translation(other(blocking=False))

    def _launch(self, call: Call) -> steps.Launch:
        parameters = self._programs.parameters(call)
        arguments = tuple(
            plain_argument(given, parameter)
            if given.memory is None
            else reference_to(self.catalogue[given], given)
            for given, parameter in zip(call.entry.arguments, parameters, strict=True)
        )
        refuse_stored_pointers(self.recording, call, parameters)
        return replace(self._programs.launch(call), arguments=arguments, blocking=False)

    def _enqueued(self, call: Call, found: Translation) -> Line:
        entry = call.entry
        queue, device = self._lane(entry)
        wait, event = self._known(entry.wait), self._new_event(entry.event)
        command = replace(found.command, queue=queue, device=device, wait=wait, event=event)
        return Line(call, (*found.before, command, *found.after), found.seen)

    def _lane(self, entry: schema.Entry) -> tuple[steps.Queue, int]:
        return self._queues.get(entry.queue) or (steps.Queue(), 0)

    def _known(self, addresses: Sequence[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._events[a] for a in addresses if a in self._events))

    def _new_event(self, address: str) -> str:
        if address:
            self._events[address] = f"event{next(self._numbers['event'])}"
            del self._references["event", address]
        return self._events.get(address, "")

    def _host_steps(self, call: Call) -> Iterator[steps.Step]:
        entry, name = call.entry, call.name
        if name in ("clFlush", "clFinish"):
            yield (steps.Flush if name == "clFlush" else steps.Finish)(*self._lane(entry))
        elif name == "clWaitForEvents" and (events := self._known(entry.wait)):
            yield steps.Wait(events)
        elif name == "clCreateUserEvent":
            self.open_events |= {self._new_event(entry.event): None} if entry.event else {}
        elif name == "clSetUserEventStatus":
            self.open_events.pop(self._events.get(entry.event, ""), None)
            yield from map(steps.SetEvent, self._known([entry.event]))
        elif name in ("clRetainMemObject", *_FREES) and entry.operands[0].memory is not None:
            kind = steps.Release if name in _FREES else steps.Retain
            yield kind(self.catalogue[entry.operands[0]].name)
        elif name.endswith("Event") and self._is_gone(name, "event", entry.event):
            yield from map(steps.ReleaseEvent, self._known([entry.event]))
            self._events.pop(entry.event, None)
        elif name.endswith("Queue") and self._is_gone(name, "queue", entry.queue):
            queue, device = self._lane(entry)
            del self._queues[entry.queue], self._references["queue", entry.queue]
            yield from [steps.ReleaseQueue(queue, device)] if queue.name else []

    def _is_gone(self, name: str, kind: str, address: str) -> bool:
        """Of an event's or a queue's references, only the last one is a step."""
        self._references[kind, address] += sum(n for v, n in _COUNTED.items() if name.startswith(v))
        return bool(address) and self._references[kind, address] < 0
