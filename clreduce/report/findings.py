"""What a reduction found out, as the report needs it."""

from dataclasses import dataclass
from typing import Literal

from clreduce.case.model import Case
from clreduce.driver.observation import Observation
from clreduce.oracle.failure import Failure, Rate


@dataclass(frozen=True)
class Workaround:
    """A change that was tried, and whether the failure went away."""

    change: str
    """A phrase such as "build with `-cl-opt-disable`". Only its backticks are markup."""
    helps_result: bool
    helps_original: bool | None = None
    """None where it was not tried on the input."""


@dataclass(frozen=True)
class CompilerFacts:
    """About the failure of an offline compiler."""

    version: str
    output: str
    failing_pass: str = ""
    levels: tuple[tuple[str, bool], ...] = ()
    """Each lower optimisation level, and whether the kernel compiles at it."""
    part: str = ""
    """Which of clang's `front end`, `optimiser` and `back end` fails, where that is known."""
    ir: str = ""
    """What goes into that part."""


@dataclass(frozen=True)
class UserScript:
    """A predicate of the user's."""

    path: str
    """Of its copy in the output folder."""
    text: str | None
    """None for a binary or a very long file, which is not copied."""
    function: str = ""
    output: str = ""
    """What it prints for the result."""


@dataclass(frozen=True)
class Findings:
    case: Case
    failure: Failure
    observation: Observation | None
    """A failing run of `case`. None where a script decided and no driver ran."""
    input_name: str
    tokens_before: int
    rate_before: Rate | None = None
    rate_after: Rate | None = None
    reference: str | None = None
    """The device that gave the right answers."""
    checked: tuple[str, ...] = ()
    """Sentences on what was checked for undefined behaviour and validity."""
    doubts: tuple[str, ...] = ()
    """Why a difference in the outputs is unconfirmed. The report then asks, and does not accuse."""
    cause: str = ""
    """What is at fault in place of the driver, as a clause."""
    notes: tuple[str, ...] = ()
    """Sentences that the reader must not miss, such as that the kernel never ends."""
    warnings: str = ""
    """A compiler's warnings about the result."""
    confirmed: str = ""
    """A sentence on how the result was confirmed."""
    backtrace: str | None = None
    """A debugger's."""
    workarounds: tuple[Workaround, ...] = ()
    vendor: str | None = None
    """Whose tracker the report is for. None chooses by the platform."""
    interrupted: bool = False
    sent: Case | None = None
    """What the report and the archive hold, where that is less than `case`."""
    own_data: tuple[str, ...] = ()
    """The parts of the data that still come from the user."""
    compiler: CompilerFacts | None = None
    scripts: tuple[UserScript, ...] = ()


@dataclass(frozen=True)
class Verdict:
    """Whether a result fails on one device."""

    platform: str
    device: str
    driver_version: str
    result: Literal["affected", "unaffected", "not tested"]
    detail: str = ""
