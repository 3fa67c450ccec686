"""The keys of the JSON files that we store. Folders that users have must always open.

These classes are separate from those that the code works with, so that renaming one of those
changes no file. A change here needs a new version, and a step in `migrations.py`.
"""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=0, lt=2**62)]
Runs = Annotated[int, Meta(gt=0, lt=10**9)]
Seconds = Annotated[float, Meta(gt=0, lt=1e12)]
Amount = Annotated[float, Meta(ge=0)]


class Stored(Struct, forbid_unknown_fields=True):
    pass


class Context(Stored):
    platform: str
    version: str
    devices: Annotated[tuple[Count, ...], Meta(min_length=1)]


class Tolerance(Stored):
    ulps: Count | None
    absolute: Amount


class Setup(Stored):
    context: Context | None
    reference: Context | None
    reference_options: str
    tolerance: Tolerance


class Miscompile(Stored):
    output: str | None
    needs_optimiser: bool | None
    others: tuple[str | None, ...] = ()


class Signature(Stored):
    kind: str
    call: str
    detail: str
    frames: tuple[str, ...]
    message: str
    miscompile: Miscompile | None
    symbols: tuple[str, ...]


class Validity(Stored):
    compiler: Literal["Oclgrind", "the device"] | None
    problems: tuple[str, ...]


class Repeats(Stored):
    rate: Annotated[float, Meta(gt=1e-9, le=1)]
    fixed: Runs | None


class Limits(Stored):
    call: Seconds
    reference: Seconds
    memory: Count | None


class Criteria(Stored):
    signatures: tuple[Signature, ...]
    validity: Validity
    policy: Literal["clean", "clean where checked", "ends", "any"]
    repeats: Repeats
    limits: Limits
    strict_limits: Limits
    gaps: tuple[str, ...] | None
    other_stacks: tuple[Signature, ...]
    allow_undefined: bool
    is_in_doubt: bool
    has_other_cause: bool


class Rate(Stored):
    failures: Count
    runs: Runs


class Job(Stored):
    identity: str
    input_name: str
    predicates: tuple[str, ...]
    setup: Setup
    criteria: Criteria
    rate: Rate
    tokens_before: Count
    notes: tuple[str, ...]
    guessed: bool
    keep_names: bool
    skipped: tuple[str, ...]
    vendor: str | None
    control_fails: bool


class State(Stored):
    """`.resume/state.json`."""

    job: Job
    settled: str | None
    finished: bool
    doubts: tuple[str, ...]
    evidence: tuple[str, ...]
    driver_runs: Count
    seconds: Amount
    passes: dict[str, dict[str, Count]]
    refusals: dict[str, tuple[Count, str]]


class Options(Stored):
    predicates: Sequence[str]
    device: str | None
    compiler: str | None
    build_for: Sequence[int]
    reference: str | None
    reference_options: str
    options: str
    kernel: str | None
    global_size: Sequence[int]
    local_size: Sequence[int]
    args: Sequence[str]
    expect: Sequence[str]
    ulps: int | None
    atol: float
    allow_undefined: bool
    repeat: int | None
    out: None
    jobs: int | None
    timeout: float | None
    max_time: float | None
    memory_limit: int | None
    keep_names: bool
    skip_passes: Sequence[str]
    vendor: str | None
    scheduler: None


class BatchRequest(Stored):
    """`.batch.json`: the command, for `resume` to repeat."""

    directory: str
    inputs: tuple[str, ...]
    options: Options
    everything: bool


class Result(Stored):
    """`result.json`, which docs/commands.md describes. It has no version, as it only gains keys."""

    status: str
    predicate: str
    signature: str | None
    tokens_before: int
    tokens_after: int
    bytes_before: int | None
    bytes_after: int | None
    candidates: int
    driver_runs: int
    seconds: float
    message: str
    stopped_by: str | None
    device: str | None
    passes: dict[str, dict[str, int]]
    time: dict[str, dict[str, float]]
    busy: float
    evidence: tuple[str, ...]
    workarounds: tuple[object, ...] = ()
    """Only `clreduce workaround` fills it."""


class Outcome(Struct):
    """What a batch reads back from a `result.json` of any release."""

    status: str
    message: str
