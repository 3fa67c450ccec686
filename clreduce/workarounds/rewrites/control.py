"""Rewrites that spell the same control flow in another way."""

from collections.abc import Iterator
from itertools import pairwise

from clreduce.passes.support.places import POSTFIX, precedence
from clreduce.passes.support.removal import is_listed, returns_value
from clreduce.passes.support.scopes import can_move, declarator_of
from clreduce.syntax.tree import (
    Binary,
    Block,
    CaseLabel,
    Declaration,
    Function,
    If,
    Jump,
    Label,
    Loop,
    Name,
    Node,
    Return,
    Switch,
)
from clreduce.syntax.types import Scalar
from clreduce.syntax.unit import Unit
from clreduce.workarounds.rewrites.plan import Plan, Step, after, before, fresh, instead, plan
from clreduce.workarounds.rewrites.syntax import (
    declaration,
    declares_for_others,
    exits,
    followed,
    has_entry,
    is_stable,
    preceded,
    target_of,
    with_pragma,
)


def switch_as_ifs(unit: Unit) -> Iterator[Plan]:
    """`switch (a) { case 1: b; break; default: c; }` becomes `if (a == 1) { b; } else { c; }`."""
    for switch in unit.find(Switch):
        kind, body = switch.condition.type, switch.body
        arms = _arms(switch)
        if not (arms and isinstance(kind, Scalar)):
            continue
        # The labels are converted to the selector's promoted type.
        promoted = kind if kind.name in ("uint", "long", "ulong") else Scalar("int")
        chosen, declared = fresh("selector"), declaration(promoted, fresh("selector"))
        head = range(switch.first, body.first + 1)
        steps = [instead(head, f"{{ const {declared} = ", switch.condition, ";")]
        every = [label for labels, _ in arms for label in labels]
        entries: list[CaseLabel] = []
        for index, (labels, statements) in enumerate(arms):
            # An arm that runs on into the next lends that its labels.
            opening = "} if (" if entries else "} else if (" if index else "if ("
            entries += labels
            is_plain = all(label.value for label in entries)
            others = [label for label in every if label not in entries]
            test = _compared(chosen, promoted, entries if is_plain else others, is_plain)
            steps.append(instead(range(labels[0].first, labels[-1].end), opening, *test, ") {"))
            if statements and _is_break(statements[-1]):
                steps.append(instead(statements[-1]))
            if statements and isinstance(statements[-1], Jump | Return):
                entries = []
        yield plan(switch.first, "", *steps, before(body.end - 1, "} "))


def _arms(switch: Switch) -> list[tuple[list[CaseLabel], list[Node]]] | None:
    """None unless each arm is entered only at its top, and has no `break` before its end."""
    if not (isinstance(switch.body, Block) and switch.body.braces):
        return None
    arms: list[tuple[list[CaseLabel], list[Node]]] = []
    for item in switch.body.items:
        if isinstance(item, CaseLabel):
            arms += [] if arms and not arms[-1][1] else [([], [])]
            arms[-1][0].append(item)
            if isinstance(item.value, Binary) and item.value.operator == "...":
                return None
        elif not arms or has_entry(item):
            return None
        else:
            arms[-1][1].append(item)
    for _, statements in arms:
        last = statements[-1] if statements else None
        breaks = (jump for s in statements for jump in exits(s) if _is_break(jump))
        if any(jump is not last for jump in breaks) or declares_for_others(statements):
            return None
    return arms


def _is_break(node: Node) -> bool:
    return isinstance(node, Jump) and node.keyword == "break"


def _compared(name: str, kind: Scalar, labels: list[CaseLabel], equal: bool) -> list[str | Node]:
    parts: list[str | Node] = []
    for value in filter(None, (label.value for label in labels)):
        is_bare = precedence(value) == POSTFIX and value.type in (kind, Scalar("int"))
        parts += [" || " if equal else " && ", name, " == " if equal else " != "]
        parts += [value] if is_bare else [f"({kind.name})(", value, ")"]
    return parts[1:] or ["1"]


def return_as_flag(unit: Unit) -> Iterator[Plan]:
    """`if (c) return; a;` becomes `bool done = false; if (c) done = true; if (!done) { a; }`."""
    return _flags(unit, "bool")


def return_as_volatile_flag(unit: Unit) -> Iterator[Plan]:
    """The same with a flag that the optimiser cannot turn back into a jump."""
    return _flags(unit, "volatile bool")


def _flags(unit: Unit, kind: str) -> Iterator[Plan]:
    done = fresh("done")
    for leaving in unit.find(Return):
        function = leaving.enclosing(Function)
        if not function or any(function.find(Label)):
            continue
        result = declaration(getattr(function.declarator.type, "returns", None), fresh("result"))
        if returns_value(function) != bool(leaving.value) or not result:
            continue
        path = [leaving, *(node for node in leaving.ancestors() if function.body.contains(node))]
        is_inside = any(isinstance(node, Loop | Switch) for node in path)
        if leaving.parent is function.body or not all(map(_is_control, path[1:])):
            continue
        setting: list[str | Node] = [f"{done} = true;", " break;" if is_inside else ""]
        declared, steps = f"{kind} {done} = false;", []
        if leaving.value:
            setting = [fresh("result"), " = ", leaving.value, "; ", *setting]
            declared += f" {result};"
            # Replacing the brace keeps a second such plan out of this function.
            steps.append(instead(function.body.end - 1, f"return {fresh('result')};\n}}"))
        is_several = (is_inside or leaving.value) and not is_listed(leaving)
        steps += preceded(path[-2], declared)
        steps.append(instead(leaving, *(["{ ", *setting, " }"] if is_several else setting)))
        for inner, outer in pairwise(path):
            breakable = any(isinstance(node, Loop | Switch) for node in inner.ancestors())
            if isinstance(inner, Loop | Switch) and breakable:
                steps += followed(inner, f"if ({done}) break;")
            elif isinstance(outer, Block) and not breakable and inner is not outer.items[-1]:
                rest = range(inner.end, outer.items[-1].end)
                steps += [before(rest, f"if (!{done}) {{\n"), after(rest, "\n}")]
        yield plan(leaving.first, "", *steps)


def _is_control(node: Node) -> bool:
    return isinstance(node, Block | If | Loop | Switch)


def goto_as_loop(unit: Unit) -> Iterator[Plan]:
    """`again: a; if (c) goto again;` becomes `for (;;) { a; if (c) continue; break; }`.

    A jump forwards becomes a `break` out of `do { } while (0)`.
    """
    for label in unit.find(Label):
        block, uses = label.parent, label.symbol.uses if label.symbol else []
        if not (isinstance(block, Block) and uses and all(map(block.contains, uses))):
            continue
        holders = [item for item in block.items if any(map(item.contains, uses))]
        is_backwards = holders[0].first > label.first
        if is_backwards != (holders[-1].first > label.first):
            continue
        start, end = (
            (label.end, holders[-1].end) if is_backwards else (holders[0].first, label.first)
        )
        region: list[Node] = [item for item in block.items if start <= item.first < end]
        if not _may_become_loop(region, uses, "continue" if is_backwards else "break"):
            continue
        steps: list[Step] = [instead(u, "continue;" if is_backwards else "break;") for u in uses]
        if is_backwards:
            steps += [instead(label, "for (;;) {"), after(region[-1], "\nbreak; }")]
        else:
            steps += [before(with_pragma(region[0]), "do {\n"), instead(label, "} while (0);")]
        yield plan(label.first, is_backwards, *steps)


def _may_become_loop(region: list[Node], gotos: list[Node], keyword: str) -> bool:
    catchers = (Loop, Switch) if keyword == "break" else (Loop,)
    inner = (node for goto in gotos for node in goto.ancestors() if isinstance(node, catchers))
    leaving = (jump for item in region for jump in exits(item) if isinstance(jump, Jump))
    # A variable keeps its value across a jump back, but not across the turns of a loop.
    declared = (d for item in region if isinstance(item, Declaration) for d in item.declarators)
    return not (
        any(node.first >= region[0].first for node in inner)
        or any(jump.keyword != "goto" and target_of(jump) for jump in leaving)
        or any(map(has_entry, region))
        or declares_for_others(region)
        or (keyword == "continue" and not all(each.initializer for each in declared))
    )


def condition_out_of_loop(unit: Unit) -> Iterator[Plan]:
    """`for (;;) if (c) a; else b;` becomes `if (c) for (;;) a; else for (;;) b;`."""
    for branch in unit.find(If):
        loop, condition = branch.enclosing(Loop), branch.condition
        if loop is None or has_entry(loop) or unit.constant(condition) is not None:
            continue
        if not (is_stable(condition, loop) and can_move(condition, loop) and _is_safe(condition)):
            continue
        if any("static" in each.specifiers.words for each in loop.find(Declaration)):
            continue
        whole = with_pragma(loop)
        copy = range(whole.start, branch.first), branch.then, range(branch.end, whole.stop)
        taken = (copy[0], " ", copy[1], "\n", copy[2]) if copy[2] else (copy[0], " ", copy[1])
        steps = [
            before(whole, "if (", condition, ") {\n", *taken, "\n} else {\n"),
            after(whole, "\n}"),
        ]
        if branch.otherwise:
            steps.append(instead(range(branch.first, branch.otherwise.first)))
        else:
            steps.append(instead(branch, "" if is_listed(branch) else ";"))
        yield plan(branch.first, "", *steps)


def _is_safe(condition: Node) -> bool:
    """Whether it may be computed where the loop would not have come to it."""
    for node in condition.walk():
        if isinstance(node, Name) and node.symbol and node.symbol.role == "variable":
            if declarator_of(node.symbol).initializer is None:
                return False
        elif isinstance(node, Binary) and node.operator in ("+", "-", "*", "/", "%"):
            may_overflow = not isinstance(node.type, Scalar) or node.type.is_signed
            if may_overflow or node.operator in "/%":
                return False
    return True
