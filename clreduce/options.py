"""What users can say about a job. Each field is the command line's option of that name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from clreduce.errors import InputError
from clreduce.system import usable_cores

if TYPE_CHECKING:
    from clreduce.driver.observation import Observation


@dataclass(frozen=True, kw_only=True)
class Options:
    predicates: Sequence[str | Callable[["Observation"], object]] = ()
    """All must hold. None given is `auto`, or what a `case.toml` says."""
    device: str | None = None
    compiler: str | None = None
    """An offline compiler's command, which is under test in place of a device."""
    build_for: Sequence[int] = ()
    reference: str | None = None
    reference_options: str = ""
    options: str = ""
    """Build options, `-I` and `-D` among them."""
    kernel: str | None = None
    global_size: Sequence[int] = ()
    local_size: Sequence[int] = ()
    args: Sequence[str] = ()
    expect: Sequence[str] = ()
    ulps: int | None = None
    atol: float = 0.0
    allow_undefined: bool = False
    repeat: int | None = None
    out: str | Path | None = None
    jobs: int | None = None
    timeout: float | None = None
    max_time: float | None = None
    memory_limit: int | None = None
    """In MB."""
    keep_names: bool = False
    skip_passes: Sequence[str] = ()
    vendor: str | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        for name in ("predicates", "args", "expect", "skip_passes"):
            if isinstance(getattr(self, name), str):
                raise InputError(f"'{name}' takes a list, such as [{getattr(self, name)!r}].")
        for name in ("repeat", "jobs", "timeout", "max_time", "memory_limit"):
            if (value := getattr(self, name)) is not None and not 0 < value < 1e9:
                raise InputError(f"--{name.replace('_', '-')} must be above 0, and is {value}.")
        if not (self.ulps or 0) >= 0 or not self.atol >= 0:
            raise InputError("--ulps and --atol cannot be negative.")
        if self.scheduler and any(map(callable, self.predicates)):
            raise InputError("A cluster's workers need a function by its name: FILE.py:FUNCTION.")

    @property
    def skipped(self) -> set[str]:
        names = (name for names in self.skip_passes for name in names.split(","))
        return {name.strip().lower().replace("_", "-") for name in names}

    @property
    def cores(self) -> int:
        return self.jobs or usable_cores()

    @property
    def names_launch(self) -> bool:
        return bool(self.kernel or self.global_size or self.local_size or self.args)
