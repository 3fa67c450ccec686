"""Brings a stored document of an earlier version to the next one."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from clreduce.workdir import schema

Document = dict[str, Any]


def _state_1_to_2(state: Document) -> Document:
    job = dict(state["job"])
    criteria = dict(job.pop("charge"))
    criteria |= {"policy": criteria.pop("conduct"), "other_stacks": []}
    criteria["signatures"] = [
        s | {"miscompile": None, "symbols": []} for s in criteria["signatures"]
    ]
    # That release did not ask who is to blame in these ways, so only the result is asked now.
    criteria |= {"is_in_doubt": True, "has_other_cause": True}
    criteria["allow_undefined"] = any("--allow-undefined" in note for note in job["notes"])
    del job["driver_macros"]  # The driver is asked anew.
    # Notes reach the report, and those of version 1 quoted the input's names and faults.
    notes = [re.sub(r" \(.*\)(?=\.)| '.*?'", "", note) for note in job["notes"]]
    job |= {"criteria": criteria, "notes": notes, "guessed": False}
    # Edits that were refused under other checks get another chance.
    return state | {"job": job, "refusals": {}, "doubts": [], "evidence": []}


def _batch_1_to_2(request: Document) -> Document:
    return request | {"options": dict(request["options"], compiler=None)}


STEPS: dict[type[schema.Stored], Sequence[Callable[[Document], Document]]] = {
    schema.State: [_state_1_to_2],
    schema.BatchRequest: [_batch_1_to_2],
}
"""For each kind of document, from version 1 on. The version now is one more than their number."""
