"""All that is fixed from the input, and that a candidate must live up to."""

from dataclasses import dataclass
from typing import Literal

from clreduce.engine.repeats import Repeats
from clreduce.oracle.run import Limits
from clreduce.oracle.signature import Signature
from clreduce.oracle.validity import Validity

Policy = Literal["clean", "clean where checked", "ends", "any"]
"""On undefined behaviour: what Oclgrind must find when it runs a candidate's launches."""


@dataclass(frozen=True)
class Criteria:
    signatures: tuple[Signature, ...]
    """One for each predicate."""
    validity: Validity
    policy: Policy
    repeats: Repeats
    limits: Limits
    strict_limits: Limits
    """Those under which a result is confirmed."""
    gaps: tuple[str, ...] | None = None
    """If the policy is `clean where checked`: what may go unchecked. None is everything."""
    other_stacks: tuple[Signature, ...] = ()
    """Where else the input crashed, as a driver that uses freed memory now and then does."""
    allow_undefined: bool = False
    is_in_doubt: bool = False
    """The input's wrong output is unconfirmed, so that of a candidate may be too."""
    has_other_cause: bool = False
    """The user asked for a failure that is not the driver's fault."""
