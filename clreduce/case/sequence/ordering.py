"""Keeps a sequence of steps legal: what uses the same bytes is ordered, and nothing waits for ever.

A legal sequence gives the same result as its steps one after the other, however its queues run.
One walk finds each flaw and mends it, so that a refusal and a reduction follow the same rules.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cache, reduce
from itertools import count
from operator import or_
from typing import NamedTuple

from clreduce.case import steps
from clreduce.case.contents import size_of
from clreduce.case.memory import is_open_to_host, is_pointer, is_shared
from clreduce.case.model import Case
from clreduce.case.sequence.accesses import Access, accesses, memory_names, objects_of, whole_of
from clreduce.case.sequence.rules import violation
from clreduce.case.units import kernel_of
from clreduce.syntax.types import Handle, Pointer

_Lane = tuple[steps.Queue, int]
"""A queue on its device."""


class Flaw(NamedTuple):
    position: int
    text: str
    earlier: int | None = None
    """For a race, the position of the other step. The text then names the memory."""


def flaws(case: Case) -> list[Flaw]:
    return _Walk(case).flaws


def mended(case: Case) -> Case:
    """The case with the waits that it lacks, and without the steps that cannot be taken."""
    if all(isinstance(step, steps.ProgramStep) for step in case.steps):
        return case
    while (walk := _Walk(case)).flaws:
        case = replace(case, steps=tuple(walk.steps))
    return case


def gone_by_the_end(case: Case) -> set[str]:
    """The memory that the steps release for good."""
    counts: Counter[str] = Counter()
    for step in case.steps:
        if isinstance(step, steps.Retain | steps.Release):
            counts[step.memory] += 1 if isinstance(step, steps.Retain) else -1
    return {name for name, change in counts.items() if change < 0}


@dataclass(frozen=True)
class _Use:
    index: int
    access: Access


class _Walk:
    """A set of commands is an int, with a bit for each index in `steps`."""

    def __init__(self, case: Case) -> None:
        self.steps: list[steps.Step] = []
        self.flaws: list[Flaw] = []
        self._case, self._objects = case, objects_of(case)
        self._position = 0
        self._positions: list[int] = []
        self._seen_done = 0
        """What the host knows to have ended."""
        self._done_with: dict[int, int] = {}
        """For each command, what has ended once it has."""
        self._in_lane: dict[_Lane, int] = defaultdict(int)
        self._ahead: dict[_Lane, int] = defaultdict(int)
        """What the lane's next command waits for in any case."""
        self._events: dict[str, int] = {}
        self._unset = {s.event: 0 for s in case.steps if isinstance(s, steps.SetEvent)}
        """For each user event that is still open, the commands that wait for it."""
        self._events |= dict.fromkeys(self._unset, 0)
        self._names = {*self._unset}
        self._uses: dict[str, list[_Use]] = defaultdict(list)
        self._maps: list[_Use] = []
        self._stale: set[int] = set()
        """The maps whose bytes are undefined until the host has written them all."""
        self._references: Counter[str] = Counter()
        self._released: set[_Lane] = set()
        self._only_reads = cache(self._kernel_only_reads)
        for self._position, step in enumerate(case.steps):
            self._take(step)
        self._end()

    def _flaw(self, text: str, earlier: int | None = None) -> None:
        other = None if earlier is None else self._positions[earlier]
        self.flaws.append(Flaw(self._position, text, other))

    def _keep(self, step: steps.Step) -> None:
        self.steps.append(step)
        self._positions.append(self._position)

    def _take(self, step: steps.Step) -> None:
        if isinstance(step, steps.ProgramStep):
            self._keep(step)
            return
        if isinstance(step, steps.Launch) and (broken := violation(step, self._objects)):
            self._flaw(broken)
            step = replace(step, arguments=tuple(map(_from_the_start, step.arguments)))
        if isinstance(step, steps.Command | steps.Wait):
            step = self._with_known_events(step)
        if obstacle := violation(step, self._objects) or self._obstacle(step):
            self._flaw(obstacle)
        elif isinstance(step, steps.Command):
            self._enqueue(step)
        else:
            self._on_host(step)
            self._keep(step)

    def _with_known_events(self, step: steps.Command | steps.Wait) -> steps.Command | steps.Wait:
        for name in step.wait:
            if name not in self._events:
                self._flaw(f"No earlier command has the event '{name}', or it was released.")
                step = replace(step, wait=tuple(each for each in step.wait if each != name))
        if not isinstance(step, steps.Wait) and step.event in self._names:
            self._flaw(f"The event '{step.event}' exists already. Give each its own name.")
            return replace(step, event="")
        return step

    def _obstacle(self, step: steps.HostStep) -> str | None:
        for name in memory_names(step):
            if self._references[name] < 0:
                return f"'{name}' was released before."
        if isinstance(step, steps.OnQueue) and (step.queue, step.device) in self._released:
            return f"The queue '{step.queue.name}' was released before."
        match step:
            case steps.Wait(wait=()):
                return "It waits for no event."
            case steps.SetEvent() if step.event not in self._unset:
                return f"The event '{step.event}' was set before."
            case steps.ReleaseEvent() if step.event not in self._events.keys() - self._unset.keys():
                return f"There is no event '{step.event}', or it is still to be set."
            case steps.ReleaseQueue() if not step.queue.name:
                return "Only a queue with a name can be released."
            case steps.Unmap() if not self._map_ended_by(step):
                return f"'{step.memory}' is not mapped at byte {step.offset}."
            case steps.Store() | steps.Load() if not is_open_to_host(self._objects[step.memory]):
                access = accesses(step, self._objects)[0]
                if not self._map_around(access):
                    return f"Those bytes of '{step.memory}' are not mapped for that."
        return None

    def _enqueue(self, step: steps.Command) -> None:
        lane, reached = (step.queue, step.device), accesses(step, self._objects)
        if isinstance(step, steps.Unmap):
            reached = (self._end_map(step),)
        else:
            self._unmap_for(reached, step)
        before = self._seen_done | self._ahead[lane] | self._ended_with(step.wait)
        if isinstance(step, steps.Marker | steps.Barrier) and not step.wait:
            before |= self._in_lane[lane]
        for access in reached:
            for use in reversed(self._uses[self._whole(access)]):
                if not before >> use.index & 1 and self._races(use, access, step):
                    self._flaw(access.memory, use.index)
                    step = replace(step, wait=(*step.wait, *self._event_of(use.index)))
                    before |= self._done_with[use.index]
        if step.blocking:
            self._set_events_for(before | self._in_lane[lane], step.wait)
        index = len(self.steps)
        done = self._done_with[index] = before | 1 << index
        self._keep(step)
        self._in_lane[lane] |= done
        if isinstance(step, steps.Barrier) or not step.queue.out_of_order:
            self._ahead[lane] = done
        for name in self._unset.keys() & step.wait:
            self._unset[name] |= 1 << index
        if step.event:
            self._events[step.event] = done
            self._names.add(step.event)
        if isinstance(step, steps.Map):
            self._maps.append(_Use(index, reached[0]))
            self._stale |= {index} if step.access == "write_invalidate" else set()
        if step.blocking:
            self._seen_done |= done
        else:
            for access in reached:
                self._uses[self._whole(access)].append(_Use(index, access))

    def _on_host(self, step: steps.HostStep) -> None:
        match step:
            case steps.Finish():
                self._await(self._in_lane[step.queue, step.device])
            case steps.Wait():
                self._await(self._ended_with(step.wait), step.wait)
            case steps.SetEvent():
                del self._unset[step.event]
            case steps.ReleaseEvent():
                del self._events[step.event]
            case steps.ReleaseQueue():
                self._released.add((step.queue, step.device))
            case steps.Retain():
                self._references[step.memory] += 1
            case steps.Release():
                memory = self._objects[step.memory]
                if self._references[step.memory] == 0:
                    whole = Access(step.memory, True, 0, size_of(memory))
                    self._unmap_for((whole,), step)
                    # A `cl_mem` lives on until its commands have ended. Shared memory does not.
                    if is_shared(memory):
                        self._touch(whole, step)
                self._references[step.memory] -= 1
            case steps.Store() | steps.Load():
                for access in accesses(step, self._objects):
                    if mapped := self._map_around(access):
                        self._stale.discard(mapped.index)
                    self._touch(access, step)

    def _end(self) -> None:
        """The host then ends the open maps, and finishes the queues that it still has."""
        for mapped in self._maps:
            self._require_written(mapped)
        kept = (commands for lane, commands in self._in_lane.items() if lane not in self._released)
        finished = reduce(or_, kept, self._seen_done)
        for index in reversed(self._done_with):
            if not finished >> index & 1:
                self._flaw("A queue was released, and nothing waits for its commands.")
                self._block(index)
                finished |= self._done_with[index]

    def _ended_with(self, events: tuple[str, ...]) -> int:
        return reduce(or_, (self._events[name] for name in events), 0)

    def _await(self, commands: int, events: tuple[str, ...] = ()) -> None:
        self._set_events_for(commands, events)
        self._seen_done |= commands

    def _set_events_for(self, commands: int, events: tuple[str, ...]) -> None:
        for name, waiting in list(self._unset.items()):
            if waiting & commands or name in events:
                self._flaw(f"It waits for the user event '{name}', which only a later step sets.")
                self._take(steps.SetEvent(name))

    def _touch(self, access: Access, step: steps.Step) -> None:
        for use in reversed(self._uses[self._whole(access)]):
            if not self._seen_done >> use.index & 1 and self._races(use, access, step):
                self._flaw(access.memory, use.index)
                self._block(use.index)

    def _command(self, index: int) -> steps.Command:
        command = self.steps[index]
        assert isinstance(command, steps.Command)
        return command

    def _block(self, index: int) -> None:
        self.steps[index] = replace(self._command(index), blocking=True)
        self._seen_done |= self._done_with[index]

    def _event_of(self, index: int) -> tuple[str, ...]:
        """Empty where its event is released, and the host waits for the command instead."""
        name = self._command(index).event
        if not name:
            taken = self._names | {getattr(step, "event", "") for step in self._case.steps}
            name = next(name for n in count(1) if (name := f"event{n}") not in taken)
            self.steps[index] = replace(self._command(index), event=name)
            self._events[name] = self._done_with[index]
            self._names.add(name)
        if name not in self._events:
            self._block(index)
        return (name,) if name in self._events else ()

    def _whole(self, access: Access) -> str:
        return whole_of(self._objects[access.memory])[0]

    def _races(self, use: _Use, access: Access, step: steps.Step) -> bool:
        """Also for an open map. Reads never race, and neither do separate bytes on one queue."""
        earlier = self._command(use.index)
        is_elsewhere = isinstance(step, steps.Command) and (
            (step.queue, step.device) != (earlier.queue, earlier.device)
        )
        # The specification's appendix on shared objects: a `cl_mem` that one queue changes is
        # of no use to another, whichever bytes it wants.
        by_object = is_elsewhere and not is_pointer(self._objects[access.memory])
        (start, end), (other_start, other_end) = (
            self._stretch(each, by_object) for each in (use.access, access)
        )
        if (
            self._whole(use.access) != self._whole(access)
            or start >= other_end
            or other_start >= end
        ):
            return False
        return self._writes(earlier, use.access) or self._writes(step, access)

    def _stretch(self, access: Access, by_object: bool) -> tuple[int, int]:
        memory = self._objects[access.memory]
        start, end = (0, size_of(memory)) if by_object else (access.start, access.end)
        return whole_of(memory)[1] + start, whole_of(memory)[1] + end

    def _writes(self, step: steps.Step, access: Access) -> bool:
        is_launch = isinstance(step, steps.Launch)
        return access.writes and not (is_launch and self._only_reads(step, access.memory))

    def _kernel_only_reads(self, launch: steps.Launch, memory: str) -> bool:
        found = kernel_of(self._case, launch)
        if not found or len(found[1].parameters) != len(launch.arguments):
            return False
        return all(
            _is_read_only(parameter.declared_type)
            for parameter, argument in zip(found[1].parameters, launch.arguments, strict=True)
            if isinstance(argument, steps.MemoryArgument) and argument.name == memory
        )

    def _map_ended_by(self, step: steps.Unmap) -> _Use | None:
        starts = ((use, (use.access.memory, use.access.start)) for use in reversed(self._maps))
        return next((use for use, start in starts if start == (step.memory, step.offset)), None)

    def _map_around(self, access: Access) -> _Use | None:
        for use in reversed(self._maps):
            mapped = use.access
            is_inside = mapped.start <= access.start and access.end <= mapped.end
            is_allowed = access == mapped if use.index in self._stale else True
            if mapped.memory == access.memory and is_inside and access.writes <= mapped.writes:
                return use if is_allowed else None
        return None

    def _end_map(self, step: steps.Unmap) -> Access:
        mapped = self._map_ended_by(step)
        assert mapped
        self._maps.remove(mapped)
        self._require_written(mapped)
        # An unmap follows its map even where both only read.
        if not self._seen_done >> mapped.index & 1:
            before = self._ahead[step.queue, step.device] | self._ended_with(step.wait)
            if not before >> mapped.index & 1:
                self._flaw(step.memory, mapped.index)
                self._block(mapped.index)
        return mapped.access

    def _require_written(self, mapped: _Use) -> None:
        step = self._command(mapped.index)
        if mapped.index in self._stale and isinstance(step, steps.Map):
            self._flaw(f"A write_invalidate map of '{step.memory}' needs a store of all its bytes.")
            self.steps[mapped.index] = replace(step, access="write")

    def _unmap_for(self, reached: tuple[Access, ...], step: steps.Step) -> None:
        for mapped in reversed(self._maps[:]):
            if any(self._races(mapped, access, step) for access in reached):
                self._flaw(f"'{mapped.access.memory}' is still mapped.")
                self._enqueue(steps.Unmap(mapped.access.memory, mapped.access.start))


def _from_the_start(argument: steps.Argument) -> steps.Argument:
    return replace(argument, offset=0) if isinstance(argument, steps.MemoryArgument) else argument


def _is_read_only(type: object) -> bool:
    if isinstance(type, Pointer):
        return type.target.space == "constant" or "const" in type.target.qualifiers
    return isinstance(type, Handle) and not {"write_only", "read_write"} & set(type.qualifiers)
