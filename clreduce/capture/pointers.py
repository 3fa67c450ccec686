"""Refuses a recorded launch whose data holds pointers into shared memory."""

from collections.abc import Sequence
from functools import lru_cache

from clreduce.capture.recording import Call, Recording
from clreduce.case.importers.addresses import may_hold_address, refuse_addresses
from clreduce.case.importers.signature import Parameter


def refuse_stored_pointers(
    recording: Recording, launch: Call, parameters: Sequence[Parameter]
) -> None:
    extents = {*_allocations(recording, launch.entry.process)}
    shared = (each for each in launch.entry.arguments if each.address and each.length)
    extents |= {((each.address or 0) - each.offset, each.length) for each in shared}
    for given, parameter in zip(launch.entry.arguments, parameters, strict=True) if extents else ():
        if may_hold_address(parameter) and (given.before or given.bytes):
            raw = recording.blob(given.before) if given.before else bytes.fromhex(given.bytes or "")
            refuse_addresses(parameter, raw, extents)


@lru_cache(maxsize=4)
def _allocations(recording: Recording, process: int) -> list[tuple[int, int]]:
    made = (call.entry.made for call in recording.calls if call.entry.process == process)
    return [(each.address, each.length) for each in made if each and each.address]
