"""The same case with other choices wherever the specification gives a device one."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

from clreduce.case.model import Case
from clreduce.case.moves import with_large_groups, with_sources
from clreduce.case.steps import Sampler
from clreduce.case.units import unit_of
from clreduce.instrument.rewrite import Rewrite, Rule, preceded, prelude
from clreduce.instrument.variants.freedoms import (
    Reversal,
    interleave,
    is_atomic,
    may_interleave_unseen,
    move_objects,
    narrow_literal,
    resize,
)
from clreduce.instrument.variants.rounding import Rounding
from clreduce.instrument.variants.samplers import LINEAR, NORMALISED, Samplers
from clreduce.instrument.variants.table import CHOICES, OPEN_VALUES, Excuses, OpenValue, cited
from clreduce.instrument.variants.values import Values, sample_count
from clreduce.oracle.checkers.device_choices import is_scheduled, other_choices
from clreduce.oracle.compare.modes import modes_of
from clreduce.syntax.tree import Call, Node, Opaque

_ORDERS = ("(n - 1 - i)", "((i + 1) % n)", "((i + n / 2) % n)")
_ABOUT_GROUPS = {
    "local", "__local", "barrier", "work_group_barrier", "get_local_id", "get_local_size",
    "get_group_id", "get_num_groups", "get_local_linear_id", "get_enqueued_local_size",
}  # fmt: skip


@dataclass(frozen=True)
class Choice:
    """One freedom, and the runs that use it in other ways than `baseline` does."""

    reason: str
    """What a change in the output shows that the output depends on."""
    excuses: Excuses
    baseline: Case
    others: Iterable[Case]
    is_about_values: bool = False
    """Whether a fault in one of the others is the kernel's. The rest upset Oclgrind's checks."""


class Variants:
    """Lists only those that the case's code could tell apart."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._units = units = {p.name: unit_of(case, p.name) for p in case.programs}
        self._words = {word for unit in units.values() for word in unit.view.texts}
        self._modes = modes_of(case)
        flags = frozenset(_sampler_flags(case))
        self._samplers = {name: Samplers(unit, flags) for name, unit in units.items()}
        self._values = {n: Values(units[n], self._modes, self._samplers[n]) for n in units}
        matters = any(values.matters for values in self._values.values())
        self.noting = self._with_values((), 0) if matters else None
        """The case with the reference's own values, which notes the open ones that it meets."""

    def _with_values(self, chosen: Collection[OpenValue], sample: int) -> Case:
        sources = {name: values.source(chosen, sample) for name, values in self._values.items()}
        return with_sources(self._case, sources)

    def open_values(self, met: frozenset[OpenValue], doubtful: bool = False) -> Iterator[Choice]:
        """For the entries that a run of `noting` has met."""
        met = met.union(*(values.macros for values in self._values.values()))
        chosen = [entry for entry in OPEN_VALUES if entry in met and entry.doubtful == doubtful]
        if not (chosen and self.noting):
            return
        reason = " or ".join(dict.fromkeys(cited(entry.what, entry.section) for entry in chosen))
        is_free = doubtful or any(entry.any for entry in chosen)
        others = (self._with_values(chosen, sample) for sample in range(sample_count(chosen)))
        yield Choice(reason, "scalars" if is_free else "nearby", self.noting, others, True)

    def choices(self, noted: Case | None) -> Iterator[Choice]:
        """The rest. `noted` is `noting`, if that has run and so may serve as a baseline."""
        has_floats = any(values.has_floats for values in self._values.values())
        # Wrapped products are not contracted, so their results differ from the plain ones.
        plain = self._case if has_floats else noted or self._case
        for name, others in self._whole_program():
            yield _choice(name, plain, others)
        for (reason, gradual), same in groupby(other_choices(self._case), lambda each: each[1:]):
            cases = [each[0] for each in same]
            yield Choice(reason, "nearby" if gradual else "buffers", plain, cases)
        if has_floats:
            yield from self._roundings(noted or self._case)

    def untried(self) -> str:
        """What no rerun tries, although the output may depend on it."""
        if any(unit.find(Opaque) for unit in self._units.values()):
            return "some of the code does not parse, so the choices in it were not tried"
        sizes = ((each.global_size, each.local_size) for each in self._case.launches)
        several = any(whole != group for whole, group in sizes)
        fixed = "wait_group_events" in self._words or (several and self._minds_groups())
        unseen = fixed and any(map(may_interleave_unseen, self._units.values()))
        if unseen and not is_scheduled(self._case):
            return "not every order of its atomic operations was tried"
        return ""

    def _minds_groups(self) -> bool:
        return not self._words.isdisjoint(_ABOUT_GROUPS)

    def _whole_program(self) -> Iterator[tuple[str, Iterable[Case]]]:
        if "single constants" in self._modes and (narrow := self._if_changed(narrow_literal)):
            yield "constants", [narrow]
        if not is_scheduled(self._case):
            yield from self._schedules()
        reversals = {name: Reversal(unit) for name, unit in self._units.items()}
        reversed, changed = self._rewritten(reversals)
        if changed:
            is_complete = sum(each.operands for each in reversals.values()) == 2
            yield "two_operands" if is_complete else "operands", [reversed]
        for name, rule in (("sizes", resize), ("addresses", move_objects)):
            if case := self._if_changed(rule):
                yield name, [case]

    def _rewritten(self, rule: Rule | Mapping[str, Rule], order: str = "") -> tuple[Case, bool]:
        """The case under the rule, or under one for each program, and whether that changed it."""
        sources, changed = {}, False

        def watched(rewrite: Rewrite, node: Node, text: str) -> str:
            nonlocal changed
            new = applied(rewrite, node, text)
            changed |= new != text
            return new

        header = f"#define __ORDER(i, n) {order}\n" if order else ""
        header += prelude("state", "freedoms")
        for name, unit in self._units.items():
            applied = rule[name] if isinstance(rule, Mapping) else rule
            sources[name] = preceded(Rewrite(unit).source([watched]), header)
        return with_sources(self._case, sources), changed

    def _if_changed(self, rule: Rule) -> Case | None:
        case, changed = self._rewritten(rule)
        return case if changed else None

    def _schedules(self) -> Iterator[tuple[str, Iterable[Case]]]:
        if self._minds_groups() and (enlarged := with_large_groups(self._case)) != self._case:
            yield "groups", [enlarged]
        if any(any(map(is_atomic, unit.find(Call))) for unit in self._units.values()):
            yield "atomics", self._orders()

    def _orders(self) -> Iterator[Case]:
        for order in _ORDERS:
            yield self._rewritten(_unchanged, order)[0]
        # A wait for a copy is a barrier too, which our own would disturb.
        if "wait_group_events" not in self._words:
            case, _ = self._rewritten(interleave)
            yield with_large_groups(case, even_if_given=not self._minds_groups())

    def _roundings(self, baseline: Case) -> Iterator[Choice]:
        all_of = [Rounding(self._units[n], self._modes, self._samplers[n]) for n in self._units]
        if any(rounding.rounds for rounding in all_of):
            each = zip(*(rounding.sources() for rounding in all_of), strict=True)
            sources = (dict(zip(self._units, some, strict=True)) for some in each)
            yield _choice("rounding", baseline, (with_sources(self._case, s) for s in sources))


def _choice(name: str, baseline: Case, others: Iterable[Case]) -> Choice:
    entry = CHOICES[name]
    return Choice(cited(entry.what, entry.section), entry.excuses, baseline, others)


def _sampler_flags(case: Case) -> Iterator[str]:
    for argument in (argument for launch in case.launches for argument in launch.arguments):
        if isinstance(argument, Sampler):
            yield from [LINEAR] if argument.filter == "linear" else []
            yield from [NORMALISED] if argument.normalized else []


def _unchanged(_: Rewrite, __: Node, text: str) -> str:
    return text
