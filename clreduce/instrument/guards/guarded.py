"""A program with guards for the undefined behaviour that Oclgrind lets through."""

from clreduce.instrument.guards import arithmetic, indeterminate, objects, pointers
from clreduce.instrument.guards.arguments import guard_arguments
from clreduce.instrument.guards.flow import Barriers, Returns
from clreduce.instrument.guards.hazards import DEFINITIONS
from clreduce.instrument.guards.sequencing import Sequencing
from clreduce.instrument.rewrite import Rewrite, Rule, preceded, prelude
from clreduce.syntax.source import Source
from clreduce.syntax.unit import Unit


def guarded(unit: Unit) -> Source:
    rewrite = Rewrite(unit)
    sequencing = Sequencing(rewrite)
    # Rules that rebuild a node from its children come before those that wrap its text.
    rules: list[Rule] = [
        arithmetic.guard_operator,
        arithmetic.guard_negation,
        arithmetic.guard_increment,
        arithmetic.guard_compound_assignment,
        guard_arguments,
        indeterminate.unset_fourth_lane,
        pointers.guard_null,
        pointers.guard_pointer_order,
        Barriers(unit),
        Returns(unit),
        indeterminate.forget_last_turn,
        objects.Objects(rewrite),
        sequencing,
        indeterminate.demand_value,
        sequencing.check,
        pointers.guard_index,
        indeterminate.unset_padding,
    ]
    return preceded(rewrite.source(rules), DEFINITIONS + prelude("state", "guards", "objects"))
