"""The other ways in which a driver dies of the input's bug, as learned during the search.

Code that reads freed memory crashes in one of several places, or aborts, by what lies there. To
refuse such candidates would lose good edits at random. So the search goes on from them. But none
is saved as the best case, unless it shows the pinned crash too.
"""

from dataclasses import dataclass, field

from clreduce.case.model import Case
from clreduce.case.order import key
from clreduce.oracle.predicates.crash import Crash
from clreduce.oracle.run import Run
from clreduce.oracle.signature import Signature, same_bug


def other_crash(run: Run, pinned: Signature) -> Signature | None:
    """The run's crash, if that is in the pinned call and in the driver, but not the pinned one."""
    if not (pinned.kind == Crash.kind and pinned.has_driver_frames):
        return None
    seen = Crash("crash").match(run)
    is_near = seen and seen.call == pinned.call and seen.has_driver_frames
    return seen if seen and is_near and not same_bug(pinned, seen) else None


@dataclass
class OtherCrashes:
    known: set[Signature] = field(default_factory=set)
    """Each was shown by a case that showed the pinned crash in another run."""
    may_pass: bool = True
    """If not, they only tell that one run with the pinned crash proves little."""
    _keys: set[str] = field(default_factory=set)

    def lets_pass(self, case: Case, seen: Signature) -> bool:
        if passes := self.may_pass and any(same_bug(known, seen) for known in [*self.known]):
            self._keys.add(key(case))
        return passes

    def has_let_pass(self, case: Case) -> bool:
        return bool(self._keys) and key(case) in self._keys
