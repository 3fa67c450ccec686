"""The table of all passes. Within a stage, those that have not run yet go in this order."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from clreduce.case.edit import Edit
from clreduce.case.model import Case
from clreduce.engine.space import Stage
from clreduce.passes.experiment import buffers, command, host, launches, sequence, sharing
from clreduce.passes.source import (
    aggregates,
    arrays,
    builtins,
    declarations,
    execution,
    expressions,
    functions,
    loops,
    modern,
    parameters,
    pointers,
    statements,
    types,
    variables,
    vectors,
)
from clreduce.passes.spirv.graph import Graph
from clreduce.passes.support.code import Code
from clreduce.passes.support.plan import Plan
from clreduce.passes.text import blind, groups, preprocessing, unread
from clreduce.spirv.patching.patch import Patch

SourcePass = Callable[[Code], Iterable[Plan | Edit]]
ExperimentPass = Callable[[Case], Iterable[Edit]]
ModulePass = Callable[[Graph], Iterable[Patch | Edit]]
ALL = 1e6
"""The hope of a pass whose edits are worth trying all at once."""


@dataclass(frozen=True)
class Entry:
    function: SourcePass | ExperimentPass | ModulePass
    stage: Stage = Stage.MAIN
    hope: float = 1
    grows: bool = False
    reads: Literal["tree", "text", "experiment", "module"] = "tree"
    needs_trace: bool = False
    removes: bool = False
    """It drops code without an equivalent, so it skips what the failure is known to need."""
    is_safe: bool = False
    """Few failures mind its edits, which need no test of their own until one does."""
    keeps_meaning: bool = False
    """A compiler hardly sees its edits, so one that loses the failure is cause for suspicion."""

    @property
    def name(self) -> str:
        return self.function.__name__.replace("_", "-")

    @property
    def summary(self) -> str:
        return (self.function.__doc__ or "").splitlines()[0]


PASSES = (
    Entry(host.remove_steps, Stage.OPENING, reads="experiment"),
    Entry(sequence.run_in_order, Stage.OPENING, reads="experiment"),
    Entry(sequence.fold_transfers, Stage.OPENING, reads="experiment"),
    Entry(sharing.use_plain_buffers, Stage.OPENING, reads="experiment"),
    Entry(sequence.simplify_queues, Stage.OPENING, reads="experiment"),
    Entry(host.simplify_steps, Stage.OPENING, reads="experiment"),
    Entry(command.remove_flags, Stage.OPENING, hope=4, reads="experiment"),
    Entry(launches.shrink_launches, Stage.OPENING, reads="experiment"),
    Entry(declarations.remove_much_unreachable_code, Stage.OPENING, removes=True, is_safe=True),
    Entry(
        preprocessing.expand_everything, Stage.OPENING, grows=True, reads="text", keeps_meaning=True
    ),
    Entry(groups.shrink_groups_with_constants, Stage.OPENING, reads="text"),
    Entry(declarations.keep_one_kernel, Stage.OPENING),
    Entry(host.remove_devices, Stage.OPENING, reads="experiment"),
    Entry(buffers.shrink_large_memory, Stage.OPENING, hope=4, reads="experiment"),
    Entry(loops.roll_into_loops, Stage.OPENING),
    Entry(unread.remove_unread_statements, hope=2, reads="text", removes=True),
    Entry(unread.remove_unread_names, reads="text", removes=True),
    Entry(declarations.remove_functions, hope=16, removes=True, is_safe=True),
    Entry(execution.remove_idle_code, hope=ALL, needs_trace=True, removes=True, is_safe=True),
    Entry(functions.promote_to_kernel),
    Entry(aggregates.remove_unused_fields, hope=ALL, removes=True, is_safe=True),
    Entry(statements.remove_statements, hope=4, removes=True),
    Entry(expressions.remove_parentheses, hope=ALL, keeps_meaning=True),
    Entry(expressions.fold_constants, hope=ALL, keeps_meaning=True),
    Entry(statements.unwrap_blocks, hope=ALL, keeps_meaning=True),
    Entry(statements.split_commas, hope=ALL, keeps_meaning=True),
    Entry(types.resolve_enums, hope=ALL, keeps_meaning=True),
    Entry(types.resolve_typedefs, hope=ALL, keeps_meaning=True),
    Entry(unread.resolve_unread_types, reads="text"),
    Entry(unread.unwrap_unread_blocks, reads="text"),
    Entry(unread.extract_unread_kernels, reads="text"),
    Entry(unread.simplify_unread_operands, reads="text"),
    Entry(unread.remove_unread_items, reads="text", removes=True),
    Entry(execution.replace_prefixes, needs_trace=True, removes=True),
    Entry(execution.straighten_control, hope=8, needs_trace=True, removes=True),
    Entry(execution.replace_by_values, hope=16, needs_trace=True, removes=True),
    Entry(declarations.replace_symbols_by_constants, hope=2, removes=True),
    Entry(execution.replace_by_work_item_ids, needs_trace=True),
    Entry(statements.keep_one_branch, hope=2, removes=True),
    Entry(loops.reduce_loops, hope=2),
    Entry(declarations.remove_parameters, hope=4, removes=True),
    Entry(expressions.replace_by_constants, hope=2, removes=True),
    Entry(expressions.keep_one_operand, hope=2, removes=True),
    Entry(execution.replace_by_last_values, hope=2, needs_trace=True, removes=True),
    Entry(arrays.shrink_initializers, hope=4),
    Entry(arrays.remove_dimensions, hope=4, needs_trace=True),
    Entry(declarations.remove_with_dependants, removes=True),
    Entry(declarations.empty_functions, removes=True),
    Entry(declarations.keep_only_initializers, hope=4, removes=True, is_safe=True),
    Entry(declarations.remove_prototypes, hope=ALL, keeps_meaning=True),
    Entry(declarations.remove_labels, hope=2, is_safe=True),
    Entry(variables.propagate_copies, is_safe=True),
    Entry(functions.inline_functions, is_safe=True),
    Entry(functions.merge_functions),
    Entry(types.remove_qualifiers, hope=8, is_safe=True),
    Entry(types.remove_attributes, hope=2),
    Entry(statements.reduce_switches, removes=True),
    Entry(aggregates.remove_fields, removes=True),
    Entry(aggregates.split_structs, hope=2, is_safe=True),
    Entry(aggregates.unwrap_structs, is_safe=True),
    Entry(aggregates.move_definitions, is_safe=True),
    Entry(arrays.shrink_arrays, hope=2, needs_trace=True),
    Entry(arrays.remove_initializers, removes=True),
    Entry(parameters.pass_constants, removes=True),
    Entry(functions.return_nothing),
    Entry(pointers.remove_pointer_levels, removes=True),
    Entry(variables.merge_variables),
    Entry(variables.forward_stores),
    Entry(variables.initialize_at_declaration),
    Entry(expressions.replace_by_variables, removes=True),
    Entry(expressions.simplify_operators, removes=True),
    Entry(expressions.store_instead_of_load),
    Entry(loops.reduce_loop_clauses),
    Entry(builtins.simplify_builtins, hope=2),
    Entry(modern.simplify_modern_builtins, hope=4),
    Entry(modern.remove_atomic_types),
    Entry(builtins.simplify_printf),
    Entry(vectors.simplify_vector_literals),
    Entry(vectors.narrow_vectors),
    Entry(vectors.simplify_swizzles),
    Entry(pointers.change_address_spaces),
    Entry(types.simplify_types, hope=2),
    Entry(expressions.simplify_literals, hope=4),
    Entry(host.remove_options, reads="experiment"),
    Entry(sequence.simplify_commands, hope=2, reads="experiment"),
    Entry(sequence.shrink_transfers, hope=2, reads="experiment"),
    Entry(sharing.shrink_offsets, reads="experiment"),
    Entry(buffers.shrink_memory, hope=4, reads="experiment"),
    Entry(buffers.use_patterns, hope=4, reads="experiment"),
    Entry(buffers.zero_data, reads="experiment"),
    Entry(launches.simplify_arguments, hope=2, reads="experiment"),
    Entry(preprocessing.resolve_conditionals, hope=ALL, reads="text"),
    Entry(preprocessing.remove_directives, hope=ALL, reads="text"),
    Entry(preprocessing.inline_headers, reads="text"),
    Entry(declarations.remove_unreachable_code, Stage.ALONG, removes=True, is_safe=True),
    Entry(declarations.remove_unused, Stage.ALONG, removes=True, is_safe=True),
    Entry(preprocessing.expand_macros, Stage.DETOUR, grows=True, reads="text"),
    Entry(functions.inline_long_functions, Stage.DETOUR, grows=True),
    Entry(variables.propagate_long_copies, Stage.DETOUR, grows=True),
    Entry(variables.lift_assignments, Stage.DETOUR, grows=True),
    Entry(loops.unroll_loops, Stage.DETOUR, grows=True),
    Entry(parameters.make_parameters, Stage.LAST),
    Entry(variables.join_declarations, Stage.LAST, hope=ALL, is_safe=True),
    Entry(expressions.increment_instead_of_store, Stage.BLIND, hope=2),
    Entry(command.lower_optimisation, Stage.LAST, reads="experiment"),
    Entry(blind.remove_chunks, Stage.BLIND, reads="text", removes=True),
    Entry(blind.remove_brackets, Stage.BLIND, reads="text", removes=True),
    Entry(blind.remove_lines, Stage.BLIND, reads="text", removes=True),
    Entry(blind.remove_tokens, Stage.BLIND, reads="text", removes=True),
    Entry(blind.remove_comments, Stage.BLIND, hope=ALL, reads="text"),
)
