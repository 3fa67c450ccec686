"""The same case with other choices wherever the spec gives a device one."""

from collections.abc import Iterator
from dataclasses import dataclass

from clreduce.case.model import Case
from clreduce.case.moves import with_large_groups, with_sources
from clreduce.case.steps import Sampler
from clreduce.case.units import unit_of
from clreduce.instrument.rewrite import Rewrite, Rule, preceded, prelude
from clreduce.instrument.variants.freedoms import Reversal, interleave, is_atomic, move_objects
from clreduce.instrument.variants.rounding import Rounding
from clreduce.oracle.compare.comparison import options_in
from clreduce.syntax.tree import Literal, Node
from clreduce.syntax.types import Scalar

_ORDERS = ("(n - 1 - i)", "((i + 1) % n)", "((i + n / 2) % n)")
_ABOUT_GROUPS = {
    "local", "__local", "barrier", "work_group_barrier", "get_local_id", "get_local_size",
    "get_group_id", "get_num_groups", "get_local_linear_id", "get_enqueued_local_size",
}  # fmt: skip


@dataclass(frozen=True)
class Variant:
    case: Case
    reason: str
    """What a change in its output shows that the output depends on."""
    gradual: bool = False
    """Whether the size of a change bounds what other devices may do."""


class Variants:
    """Lists only those that the case's code could tell apart."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._units = {program.name: unit_of(case, program.name) for program in case.programs}
        self._words = {word for unit in self._units.values() for word in unit.view.texts}
        self._options = options_in(case)

    def __iter__(self) -> Iterator[Variant]:
        yield from self._as_the_device_reads_it()
        yield from self._schedules()
        yield from self._if_changed("the order in which operands are evaluated", None)
        yield from self._if_changed("addresses or sizes that differ by device", move_objects)
        yield from self._roundings()

    def _rewritten(self, rule: Rule | None, order: str = "i") -> tuple[Case, bool]:
        """The case under the rule, or else under `Reversal`, and whether that changed anything."""
        sources, changed = {}, False

        def watched(rewrite: Rewrite, node: Node, text: str) -> str:
            nonlocal changed
            new = applied(rewrite, node, text)
            changed |= new != text
            return new

        for name, unit in self._units.items():
            rewrite = Rewrite(unit)
            applied = rule or Reversal(rewrite)
            header = f"#define __ORDER(i, n) {order}\n" + prelude("state", "freedoms")
            sources[name] = preceded(rewrite.source([watched]), header)
        return with_sources(self._case, sources), changed

    def _if_changed(self, reason: str, rule: Rule | None) -> Iterator[Variant]:
        case, changed = self._rewritten(rule)
        if changed:
            yield Variant(case, reason)

    def _as_the_device_reads_it(self) -> Iterator[Variant]:
        single = "-cl-single-precision-constant" in self._options
        if single or any(unit.view.tested_macros for unit in self._units.values()):
            case, _ = self._rewritten(_narrow_literal if single else _unchanged)
            yield Variant(case, "macros or options that differ by device", gradual=True)

    def _schedules(self) -> Iterator[Variant]:
        minds_groups = not self._words.isdisjoint(_ABOUT_GROUPS)
        if minds_groups and (enlarged := with_large_groups(self._case)) != self._case:
            yield Variant(enlarged, "the size of work-groups, which the launch leaves open")
        if not any(any(map(is_atomic, unit.root.walk())) for unit in self._units.values()):
            return
        reason = "the order of atomic operations"
        for order in _ORDERS:
            yield Variant(self._rewritten(_unchanged, order)[0], reason)
        # A wait for a copy is a barrier too, which our own would disturb.
        if "wait_group_events" not in self._words:
            case, _ = self._rewritten(interleave)
            yield Variant(with_large_groups(case, even_if_given=not minds_groups), reason)

    def _roundings(self) -> Iterator[Variant]:
        arguments = (argument for launch in self._case.launches for argument in launch.arguments)
        filters = "CLK_FILTER_LINEAR" in self._words or any(
            isinstance(argument, Sampler) and argument.filter == "linear" for argument in arguments
        )
        all_of = {
            name: Rounding(unit, self._options, filters) for name, unit in self._units.items()
        }
        if any(rounding.matters for rounding in all_of.values()):
            rounds = any(rounding.rounds for rounding in all_of.values())
            for sources in zip(*(each.sources(rounds) for each in all_of.values()), strict=True):
                case = with_sources(self._case, dict(zip(all_of, sources, strict=True)))
                yield Variant(case, "rounding errors", gradual=True)


def _unchanged(_: Rewrite, __: Node, text: str) -> str:
    return text


def _narrow_literal(_: Rewrite, node: Node, text: str) -> str:
    """Oclgrind ignores `-cl-single-precision-constant`."""
    is_float = isinstance(node, Literal) and isinstance(node.type, Scalar) and node.type.is_float
    return f"((float){text})" if is_float else text
