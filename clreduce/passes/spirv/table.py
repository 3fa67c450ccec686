"""The table of the passes over modules. Within a stage, the untried ones go in this order."""

from clreduce.engine.space import Stage
from clreduce.passes.spirv import (
    aggregates,
    blocks,
    declarations,
    functions,
    instructions,
    parameters,
    types,
    variables,
)
from clreduce.passes.table import ALL, Entry

MODULE_PASSES = tuple(
    Entry(function, stage, hope, grows=stage == Stage.DETOUR, reads="module")
    for function, stage, hope in (
        (functions.remove_uncalled_functions, Stage.OPENING, ALL),
        (functions.remove_entry_points, Stage.OPENING, ALL),
        (declarations.remove_all_debug_information, Stage.OPENING, 1),
        (functions.remove_callees, Stage.MAIN, ALL),
        (instructions.remove_effects, Stage.MAIN, ALL),
        (instructions.remove_dead_code, Stage.MAIN, ALL),
        (declarations.remove_names, Stage.MAIN, ALL),
        (declarations.remove_decorations, Stage.MAIN, ALL),
        (declarations.remove_hints, Stage.MAIN, ALL),
        (blocks.keep_one_edge, Stage.MAIN, 8),
        (functions.inline_single_calls, Stage.MAIN, ALL),
        (variables.forward_stored_values, Stage.MAIN, ALL),
        (instructions.remove_instructions, Stage.MAIN, 32),
        (parameters.drop_parameters, Stage.MAIN, ALL),
        (declarations.remove_unused_declarations, Stage.MAIN, ALL),
        (instructions.store_early, Stage.MAIN, 1),
        (instructions.use_operands, Stage.MAIN, 4),
        (blocks.return_early, Stage.MAIN, 2),
        (blocks.run_loops_once, Stage.MAIN, 2),
        (instructions.use_zeros, Stage.MAIN, 2),
        (instructions.use_ones, Stage.MAIN, 2),
        (blocks.remove_unreachable_blocks, Stage.MAIN, ALL),
        (blocks.join_blocks, Stage.MAIN, ALL),
        (blocks.bypass_blocks, Stage.MAIN, 2),
        (blocks.remove_cases, Stage.MAIN, 1),
        (parameters.drop_results, Stage.MAIN, ALL),
        (functions.promote_to_entry_point, Stage.MAIN, 1),
        (variables.remove_global_variables, Stage.MAIN, 2),
        (variables.freeze_constants, Stage.MAIN, ALL),
        (variables.zero_constants, Stage.MAIN, ALL),
        (parameters.retype_parameters, Stage.MAIN, ALL),
        (instructions.use_earlier_values, Stage.MAIN, 2),
        (aggregates.remove_members, Stage.MAIN, 1),
        (aggregates.shorten_arrays, Stage.MAIN, 1),
        (aggregates.unwrap_aggregates, Stage.MAIN, 1),
        (types.narrow_vector_types, Stage.MAIN, 1),
        (types.use_32_bits, Stage.MAIN, 1),
        (variables.simplify_constants, Stage.MAIN, 4),
        (declarations.remove_debug_information, Stage.MAIN, 32),
        (declarations.remove_capabilities, Stage.MAIN, ALL),
        (declarations.remove_extensions, Stage.MAIN, ALL),
        (functions.inline_short_functions, Stage.DETOUR, 1),
        (parameters.make_arguments, Stage.LAST, 1),
        (declarations.lower_version, Stage.LAST, 1),
    )
)
