"""Passes that take loops apart, and one that makes a loop of statements that are alike."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from clreduce.passes.source.statements import own_jumps
from clreduce.passes.support.code import Code
from clreduce.passes.support.plan import Part, Plan, Rewrite, copy, replace, reshape, span
from clreduce.passes.support.removal import is_listed, with_pragmas
from clreduce.syntax.tree import (
    Block,
    CaseLabel,
    Declaration,
    Expression,
    ExpressionStatement,
    Label,
    Literal,
    Loop,
    Name,
    Statement,
)

FEWEST_ALIKE = 4
MOST_MODELS = 3
LEAST_SHARE = 0.2
"""Of the program. A smaller run of statements is more likely just to be removed."""


def run_once(loop: Loop, with_step: bool = False) -> Plan:
    start: list[Part] = [loop.start] if loop.start else []
    after: list[Part] = [loop.step, ";"] if with_step and loop.step else []
    braces = isinstance(loop.start, Declaration) or (bool(start or after) and not is_listed(loop))
    plan = reshape(with_pragmas(loop), "{" if braces else "", *start, loop.body)
    if ending := (*after, "}") if braces else tuple(after):
        plan = Plan(plan.subject, (*plan.rewrites, Rewrite(range(loop.end, loop.end), ending)))
    return plan.along_with(replace(jump, ";") for jump in own_jumps(loop))


def reduce_loops(code: Code) -> Iterator[Plan]:
    """Runs a loop's body once, or keeps only its start, or makes it an `if`."""
    for loop in code.find(Loop):
        yield run_once(loop)
        if any(loop.find(Label)):
            continue
        if loop.start and not isinstance(loop.start, Declaration):
            yield reshape(with_pragmas(loop), loop.start)
        if loop.condition and loop.keyword != "do" and not loop.start and not own_jumps(loop):
            yield reshape(with_pragmas(loop), "if (", loop.condition, ")", loop.body)


def reduce_loop_clauses(code: Code) -> Iterator[Plan]:
    """Removes the step or the condition of a `for` that something else may end."""
    for loop in code.find(Loop):
        if loop.keyword != "for":
            continue
        if loop.condition and not loop.start and not loop.step:
            yield replace(range(loop.first, loop.body.first), "while (", loop.condition, ")")
        if loop.step:
            yield replace(loop.step)
        if loop.condition and (own_jumps(loop) or not code.case.launches):
            yield replace(loop.condition)


def unroll_loops(code: Code) -> Iterator[Plan]:
    """Writes a loop's body out twice."""
    for loop in code.find(Loop):
        if own_jumps(loop) or any(isinstance(n, Label | CaseLabel) for n in loop.walk()):
            continue
        start: list[Part] = [loop.start] if loop.start else []
        step: list[Part] = [loop.step, ";"] if loop.step else []
        yield replace(with_pragmas(loop), "{", *start, loop.body, *step, loop.body, "}")


def roll_into_loops(code: Code) -> Iterator[Plan]:
    """`f(1); f(2); f(3); f(4);` becomes a loop, for bugs that need much of the same thing."""
    for block in code.find(Block):
        for _, group in groupby(block.items, lambda item: (type(item), code.texts[item.first])):
            alike = list(group)
            much = alike[-1].end - alike[0].first > LEAST_SHARE * len(code.texts)
            if (
                len(alike) >= FEWEST_ALIKE
                and much
                and not isinstance(alike[0], Declaration | CaseLabel)
            ):
                yield from _rolled(code, alike)


def _rolled(code: Code, alike: list[Statement]) -> Iterator[Plan]:
    """One statement stands for all: one of the commonest shape, or one of the shortest."""
    shapes = {item: re.sub(r"\b\d\w*", "0", code.unit.text(item)) for item in alike}
    counts = Counter(shapes.values())
    distinct = {
        shape: item for item, shape in reversed(shapes.items()) if not any(item.find(Label))
    }
    models = sorted(distinct.values(), key=lambda item: (-counts[shapes[item]], len(span(item))))
    counter = code.fresh_name("i")
    variants = [
        (model, dict(_varying(code, model, alike, counter))) for model in models[:MOST_MODELS]
    ]
    if variants and (own := dict(_unshared(code, models[0], alike))):
        variants.insert(0, (models[0], variants[0][1] | own))
    for model, changes in variants:
        body = copy(model, changes)
        # Where time grows with the count, twice as many leave a margin to simplify the body.
        for count in (2 * len(alike), len(alike)):
            loop = f"for ( int {counter} = 0 ; {counter} < {count} ; {counter} ++ )"
            yield replace(range(alike[0].first, alike[-1].end), "\n#pragma unroll\n", loop, *body)


def _unshared(
    code: Code, model: Statement, alike: list[Statement]
) -> Iterator[tuple[range, list[Part]]]:
    """Drops from the model's blocks what most of the others do not have."""
    texts = ({code.unit.text(s) for s in item.find(ExpressionStatement)} for item in alike)
    counts = Counter(text for each in texts for text in each)
    for statement in model.find(ExpressionStatement):
        rare = 2 * counts[code.unit.text(statement)] <= len(alike)
        if rare and statement is not model and is_listed(statement):
            yield span(statement), []


def _varying(
    code: Code, model: Statement, alike: list[Statement], counter: str
) -> Iterator[tuple[range, list[Part]]]:
    """The counter replaces the model's first constant that differs in most of the others."""
    for node in model.find(Expression):
        if not isinstance(node, Literal | Name) or not isinstance(code.unit.constant(node), int):
            continue
        start = code.texts[model.first : node.first]
        same_start = (s for s in alike if code.texts[s.first : s.first + len(start)] == start)
        values = {_constant_at(code, s, len(start)) for s in same_start} - {None}
        if 2 * len(values) > len(alike):
            are_bits = all(value and value & (value - 1) == 0 for value in values)
            yield span(node), [f"( 1 << {counter} )" if are_bits else counter]
            return


def _constant_at(code: Code, statement: Statement, offset: int) -> int | None:
    for node in statement.find(Expression):
        if isinstance(node, Literal | Name) and node.first == statement.first + offset:
            value = code.unit.constant(node)
            return value if isinstance(value, int) else None
    return None
