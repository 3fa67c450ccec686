"""A program with guards for the undefined behaviour that Oclgrind lets through."""

from dataclasses import dataclass

from clreduce.instrument.guards import arithmetic, indeterminate, pointers
from clreduce.instrument.guards.accesses import Accesses
from clreduce.instrument.guards.bindings import Bindings
from clreduce.instrument.guards.builtins import Builtins, is_local_atomic
from clreduce.instrument.guards.flow import Barriers, Returns
from clreduce.instrument.guards.hazards import DEFINITIONS
from clreduce.instrument.guards.lanes import keep_lanes_apart
from clreduce.instrument.guards.objects import Objects
from clreduce.instrument.guards.provenance import Provenance
from clreduce.instrument.guards.restrict import Promises, is_entry
from clreduce.instrument.guards.sequencing import Sequencing
from clreduce.instrument.guards.survey import Survey
from clreduce.instrument.guards.unchecked import unchecked_in
from clreduce.instrument.rewrite import Rewrite, Rule, opening, preceded, prelude
from clreduce.syntax.operands import called_builtin
from clreduce.syntax.source import Source
from clreduce.syntax.tree import Call, Declarator, Expression, Function, Node
from clreduce.syntax.types import Scalar, Vector
from clreduce.syntax.unit import Unit

_ORIGINS = 16381
"""A prime, as the table is hashed, and as many as a tag of 14 bits can number."""
_MARKS = 131071


@dataclass(frozen=True)
class Guarded:
    source: Source
    gaps: tuple[tuple[str, str], ...]
    """What has no guard, and why. Each kind is named once."""


def guarded(
    unit: Unit, bindings: Bindings, zeroed: frozenset[Node] = frozenset(), is_module: bool = False
) -> Guarded:
    """`zeroed` are some of the `beginnings` of unset values, which then give zeros.

    In the translation of a module, memory has no type, and an unset value may be copied.
    """
    rewrite = Rewrite(unit)
    survey, promises = Survey(rewrite, bindings), Promises(rewrite, bindings)
    if is_module:
        survey.puns, survey.retyped = [], set()
    sequencing, objects = Sequencing(rewrite), Objects(rewrite, survey)
    provenance = Provenance(rewrite, survey, bindings, promises)
    count = len(promises.numbers) if provenance.tags else 0
    watches = objects.has_entries or provenance.tags or bool(survey.retyped)
    accesses = Accesses(survey, watches, count > 0)
    # An unset scalar is reported as it is read, and so never gets into a lane.
    follows_lanes = any(
        not (isinstance(node, Declarator) and isinstance(node.type, Scalar))
        for node in indeterminate.beginnings(unit, bindings)
    )
    tagging: list[Rule] = [promises, provenance.tag] if provenance.tags else []
    # Rules that rebuild a node from its children come before those that wrap its text. A later
    # rule's opening of a function runs earlier.
    rules: list[Rule] = [
        arithmetic.guard_operator,
        arithmetic.guard_negation,
        arithmetic.guard_increment,
        arithmetic.guard_compound_assignment,
        Builtins(accesses, follows_lanes),
        *([keep_lanes_apart] if follows_lanes else []),
        indeterminate.Beginnings(bindings, zeroed),
        indeterminate.demand_fields,
        pointers.guard_null,
        pointers.guard_pointer_order,
        Barriers(unit),
        Returns(unit),
        objects,
        *tagging,
        accesses,
        sequencing,
        *([] if is_module else [indeterminate.demand_value]),
        sequencing.check,
        accesses.follow,
        *([provenance.untag] if provenance.tags else []),
        indeterminate.hide_constant,
        pointers.guard_index,
        indeterminate.unset_padding,
        _begin_kernel,
    ]
    settings = {
        "__TAGS": int(provenance.tags),
        "__MARKS": int(count > 0 or bool(survey.retyped)),
        "__PROMISES": count,
        "__ORIGIN_COUNT": _ORIGINS,
        "__MARK_COUNT": _MARKS,
        "__ITEMS": bindings.largest_group,
    }
    header = DEFINITIONS + "".join(f"#define {name} {n}\n" for name, n in settings.items())
    header += prelude("tables", "state", "guards", "marks", "provenance", "objects")
    header += prelude("images") if _calls(unit, "image") else ""
    gaps = dict(reversed([*provenance.gaps, *unchecked_in(unit, survey, bindings)]))
    return Guarded(preceded(rewrite.source(rules), header), tuple(sorted(gaps.items())))


def misleads_oclgrind(unit: Unit) -> bool:
    """Whether Oclgrind, without the guards, might take for unset a value that is not."""
    return (
        _calls(unit, "image")
        or any((f := called_builtin(c)) and is_local_atomic(c, f) for c in unit.find(Call))
        or any(
            isinstance(node.type, Vector) or indeterminate.is_folded_to_poison(unit, node)
            for node in unit.find(Expression)
        )
    )


def _calls(unit: Unit, group: str) -> bool:
    return any(f.group == group for f in filter(None, map(called_builtin, unit.find(Call))))


def _begin_kernel(_: Rewrite, node: Node, text: str) -> str:
    is_body = isinstance(node.parent, Function) and is_entry(node.parent)
    return opening(text, "__begin_kernel();") if is_body else text
