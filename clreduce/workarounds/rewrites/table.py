"""All rewrites, in the order in which they are tried: small and free of cost first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from clreduce.syntax.unit import Unit
from clreduce.workarounds.rewrites import (
    attributes,
    barriers,
    control,
    copies,
    initialisers,
    values,
    variables,
)
from clreduce.workarounds.rewrites.plan import Plan


@dataclass(frozen=True)
class Rewrite:
    function: Callable[[Unit], Iterator[Plan]]
    change: str
    """A phrase for the reader. Only its backticks are markup."""
    is_last_resort: bool = False
    """It can cost much speed, even where a small launch does not show that."""

    @property
    def name(self) -> str:
        return self.function.__name__.replace("_", "-")


REWRITES = (
    Rewrite(values.cast_vector, "cast a vector before picking its components"),
    Rewrite(barriers.barrier_out_of_condition, "move a barrier out of a uniform condition"),
    Rewrite(barriers.barrier_after, "add a barrier after a branch or loop that holds one"),
    Rewrite(copies.copy_by_field, "copy a struct field by field"),
    Rewrite(copies.copy_by_byte, "copy a struct or union byte by byte"),
    Rewrite(copies.copy_by_volatile_byte, "copy a struct or union through `volatile` bytes"),
    Rewrite(values.volatile_selector, "make the selector of a `switch` or `if` `volatile`"),
    Rewrite(attributes.nounroll, "put `#pragma nounroll` on a loop"),
    Rewrite(attributes.noinline, "mark a function `noinline`"),
    Rewrite(variables.initialise_variable, "initialise a variable"),
    Rewrite(initialisers.initialiser_as_assignments, "write an initialiser as assignments"),
    Rewrite(variables.volatile_variable, "make a variable `volatile`"),
    Rewrite(variables.volatile_pointer, "make what a pointer points to `volatile`"),
    Rewrite(control.return_as_flag, "replace an early `return` by a flag"),
    Rewrite(control.goto_as_loop, "write a `goto` as a loop"),
    Rewrite(control.switch_as_ifs, "write a `switch` as `if`s"),
    Rewrite(control.condition_out_of_loop, "hoist a condition out of a loop"),
    Rewrite(barriers.barrier_before, "add a barrier before a branch or loop that holds one"),
    Rewrite(barriers.barrier_in_loop, "add a barrier at the top of a loop that holds one"),
    Rewrite(attributes.always_inline, "mark a function `always_inline`"),
    Rewrite(attributes.unroll, "put `#pragma unroll` on a loop"),
    Rewrite(copies.assign_by_lane, "assign a vector component by component"),
    Rewrite(values.temporary, "compute a subexpression into a temporary"),
    Rewrite(values.volatile_temporary, "compute a subexpression into a `volatile` temporary"),
    Rewrite(values.volatile_literal, "pass a subexpression through a `volatile` compound literal"),
    Rewrite(control.return_as_volatile_flag, "replace an early `return` by a `volatile` flag"),
    Rewrite(attributes.optnone, "mark a function `optnone`", is_last_resort=True),
)
