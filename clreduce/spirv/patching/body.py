"""Mends one function after its instructions were replaced."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain

from clreduce.spirv.effects import DIVISIONS, SHIFTS, needed
from clreduce.spirv.flow import Dominance, in_flow_order, reversed_edges
from clreduce.spirv.instructions import (
    BRANCHES,
    LINES,
    MERGES,
    Function,
    Id,
    Instruction,
    Reference,
    targets_of,
)
from clreduce.spirv.patching.pool import Pool, one, zero
from clreduce.spirv.types import NOTHING, is_data, lane_of, number_of

Replacements = Mapping[int, tuple[Instruction, ...]]


@dataclass
class Changes:
    """What has happened to the module, as far as any function must know."""

    pool: Pool
    imports: Mapping[int, str]
    aliases: dict[int, int] = field(default_factory=dict)
    gone: dict[int, int] = field(default_factory=dict)
    """With their types. That is 0 where nothing can stand in."""
    lost_parameters: dict[int, set[int]] = field(default_factory=dict)
    """For each function, their positions."""
    new_results: dict[int, int] = field(default_factory=dict)
    """The functions that now return nothing, with that type."""

    def resolved(self, value: int) -> int:
        passed: set[int] = set()
        while value in self.aliases and value not in passed:
            passed.add(value)
            value = self.aliases[value]
        # A chain may be as long as a function, so it is followed only once.
        self.aliases.update(dict.fromkeys(passed - {value}, value))
        return value

    def stand_in(self, kind: int) -> Id | None:
        kind = self.resolved(kind)
        return zero(kind, self.pool.declare) if is_data(self.pool.declared, kind) else None


def mended(function: Function, replaced: Replacements, changes: Changes, sweeps: bool) -> Function:
    body = _Body(function, replaced, changes)
    body.mend_values()
    has_changed_flow = body.has_new_flow
    while body.has_new_flow:
        body.mend_flow()
        body.mend_values()
    if body.join_blocks(every=sweeps and has_changed_flow):
        body.mend_values()
    instructions = list(body.instructions())
    if sweeps:
        used = {word for each in function.instructions for word in each.references}
        instructions = needed(instructions, changes.imports, function.definitions.keys() - used)
    return Function(instructions)


class _Body:
    def __init__(self, function: Function, replaced: Replacements, changes: Changes) -> None:
        self._changes, self._pool = changes, changes.pool
        self._head: list[Instruction] = []
        self._tail: list[Instruction] = []
        self._blocks: dict[int, list[Instruction]] = {}
        """Without their labels."""
        self._joined: set[int] = set()
        self._dominance: Dominance | None = None
        self._home: dict[int, int] = {}
        """The block of each result, where dominance is to be checked."""
        self._types: dict[int, int] = {}
        self._fill(function, replaced)
        self.has_new_flow = self._edges() != function.edges

    def _fill(self, function: Function, replaced: Replacements) -> None:
        ends = {block.last: label for label, block in function.blocks.items()}
        # A block that a patch has split is left from its last piece.
        last_pieces: dict[int, int] = {}
        variables, current, label = [], self._head, 0
        for position, old in enumerate(function.instructions):
            new = replaced.get(position, (old,))
            if old.op == "Label" and not new:
                self._joined.add(old.id)
                new = (old,)
            elif position in replaced and old.id and all(each.id != old.id for each in new):
                self._changes.gone[old.id] = old.type
            for each in new:
                if each.op == "Label":
                    label, current = each.id, self._blocks.setdefault(each.id, [])
                elif each.op == "FunctionEnd":
                    current = self._tail = [each]
                elif each.op == "FunctionParameter":
                    self._head.append(each)
                elif each.op == "Variable" and position in replaced:
                    variables.append(each)
                else:
                    current.append(self._with_signature(each))
            if position in ends and ends[position] != label:
                last_pieces[ends[position]] = label
        for block in self._blocks.values():
            while block and block[-1].op in LINES:
                block.pop()
            block += [] if block else [Instruction("Unreachable")]
            block[:0], variables = variables, []
        self._rename_sources(last_pieces)

    def _rename_sources(self, names: Mapping[int, int]) -> None:
        for block in self._blocks.values() if names else ():
            block[:] = (e.renamed(lambda n: names.get(n, n)) if e.op == "Phi" else e for e in block)

    def _edges(self) -> dict[int, list[int]]:
        return {label: targets_of(block[-1]) for label, block in self._blocks.items()}

    def instructions(self) -> Iterator[Instruction]:
        first, *rest = self._head
        parameters = (Id(each.type) for each in rest if each.op == "FunctionParameter")
        wanted = Instruction("TypeFunction", operands=(Id(first.type), *parameters))
        if self._pool.declared.get(first.operands[1], NOTHING)._replace(id=0) != wanted:
            first = first.with_operands(first.operands[0], self._pool.declare(wanted))
        yield from (first, *rest)
        for label, block in self._blocks.items():
            yield from (Instruction("Label", id=Id(label)), *block)
        yield from self._tail

    def mend_values(self) -> None:
        """A phi may use what comes after it, so this goes on until nothing more is lost."""
        gone, count = self._changes.gone, -1
        self._head = [each.renamed(self._changes.resolved) for each in self._head]
        self._head = [e for e in self._head if e.op != "Line" or e.operands[0] not in gone]
        while count != len(gone):
            count = len(gone)
            for label, block in chain(self._blocks.items(), [(0, self._tail)]):
                block[:] = filter(None, [self._mended(each, label) for each in block])
                block += [Instruction("Unreachable")] if label and not block else []

    def _is_missing(self, value: int, label: int) -> bool:
        if value in self._changes.gone:
            return True
        home = self._home.get(value)
        return bool(self._dominance and home and not self._dominance.dominates(home, label))

    def _mended(self, each: Instruction, label: int) -> Instruction | None:
        changes = self._changes
        references = each.references
        if not self._home and all(
            n not in changes.gone and n not in changes.aliases for n in references
        ):
            return each
        operands, sources = list(each.operands), (*each.operands, 0)
        kind = each.type and changes.resolved(each.type)
        is_lost = kind in changes.gone
        for position, word in enumerate(each.operands):
            if type(word) is Reference:
                is_lost |= word in changes.gone or word in changes.aliases
            elif type(word) is Id:
                value: int | None = changes.resolved(word)
                where = sources[position | 1] if each.op == "Phi" else label
                if value and self._is_missing(value, where):
                    value = self._stand_in(
                        each, changes.gone.get(value) or self._types.get(value, 0)
                    )
                is_lost |= value is None
                operands[position] = Id(value or 0)
        if is_lost:
            changes.gone.update({each.id: kind} if each.id else {})
            return self._leaving() if each.op in (*BRANCHES, "ReturnValue") else None
        new = each._replace(type=kind, operands=tuple(operands))
        return each if new == each else self._made_safe(each, new)

    def _stand_in(self, user: Instruction, kind: int) -> Id | None:
        if user.op == "ReturnValue":
            return zero(self._head[0].type, self._pool.declare)
        return self._changes.stand_in(kind)

    def _with_signature(self, each: Instruction) -> Instruction:
        changes = self._changes
        if each.op == "ReturnValue" and self._head[0].id in changes.new_results:
            return Instruction("Return")
        if each.op != "FunctionCall":
            return each
        callee, *arguments = each.operands
        if callee in changes.new_results:
            changes.gone[each.id] = each.type
            each = each._replace(type=changes.new_results[callee], id=self._pool.new_id())
        if lost := changes.lost_parameters.get(callee):
            each = each.with_operands(
                callee, *(a for n, a in enumerate(arguments) if n not in lost)
            )
        return each

    def _made_safe(self, old: Instruction, new: Instruction) -> Instruction:
        """New constants bring in no division by zero, oversized shift or loop without end."""
        declared, declare = self._pool.declared, self._pool.declare
        if new.op == "BranchConditional" and new.operands[0] != old.operands[0]:
            if (truth := number_of(declared, new.operands[0])) is not None:
                self.has_new_flow = True
                return Instruction("Branch", operands=(new.operands[2 - bool(truth)],))
        elif (new.op in DIVISIONS or new.op in SHIFTS) and new.operands[1] != old.operands[1]:
            first, second = new.operands[:2]
            number = number_of(declared, second)
            if new.op in DIVISIONS and number == 0:
                return new.with_operands(first, one(new.type, declared, declare))
            widths = lane_of(declared, new.type).operands[:1]
            if new.op in SHIFTS and number and (number,) >= widths:
                return new.with_operands(first, one(declared[second].type, declared, declare))
        return new

    def _leaving(self) -> Instruction:
        self.has_new_flow = True
        kind = self._head[0].type
        if self._pool.declared.get(kind, NOTHING).op == "TypeVoid":
            return Instruction("Return")
        return Instruction("ReturnValue", operands=(zero(kind, self._pool.declare),))

    def mend_flow(self) -> None:
        entry = next(iter(self._blocks))
        self._end_endless_loops(entry)
        order = in_flow_order(self._edges(), [entry])
        for label in self._blocks.keys() - set(order):
            self._changes.gone.update(
                (each.id, each.type) for each in self._blocks[label] if each.id
            )
        self._blocks = {label: self._blocks[label] for label in order}
        self.has_new_flow = False
        self._dominance = Dominance(edges := self._edges(), entry)
        sources = reversed_edges(edges)
        for label, block in self._blocks.items():
            phis = (self._phi(each, sources[label]) if each.op == "Phi" else each for each in block)
            block[:] = filter(None, phis)
            if len(block) > 1 and block[-2].op in MERGES and not self._fits(block[-2], block[-1]):
                del block[-2]
            self._home.update((each.id, label) for each in block if each.id)
            self._types.update((each.id, each.type) for each in block if each.id)

    def _end_endless_loops(self, entry: int) -> None:
        """The last block of each returns."""
        edges = self._edges()
        sources, order = reversed_edges(edges), in_flow_order(edges, [entry])
        for label in [*(label for label in order if not edges[label]), *reversed(order)]:
            if label in sources and edges[label]:
                self._blocks[label][-1] = self._leaving()
            for ending in in_flow_order(sources, [label]):
                del sources[ending]

    def _fits(self, hint: Instruction, terminator: Instruction) -> bool:
        labels = hint.operands[:2] if hint.op == "LoopMerge" else hint.ids
        kinds = BRANCHES - {"Branch" if hint.op == "SelectionMerge" else "Switch"}
        return terminator.op in kinds and all(label in self._blocks for label in labels)

    def _phi(self, phi: Instruction, sources: list[int]) -> Instruction | None:
        values = dict(zip(phi.operands[1::2], phi.operands[::2], strict=False))
        pairs = [(values.get(s) or self._changes.stand_in(phi.type), Id(s)) for s in sources]
        if not pairs or any(value is None for value, _ in pairs):
            self._changes.gone[phi.id] = phi.type
            return None
        return phi.with_operands(*(word or 0 for pair in pairs for word in pair))

    def join_blocks(self, every: bool) -> bool:
        """Says if any were joined."""
        if not (every or self._joined):
            return False
        sources = reversed_edges(self._edges())
        names: dict[int, int] = {}
        hinted = {
            n for block in self._blocks.values() for e in block if e.op in MERGES for n in e.ids
        }
        # A block comes before those that it dominates, so each joins the first of its chain.
        for label in list(self._blocks):
            while (block := self._blocks.get(label)) and block[-1].op == "Branch":
                target = block[-1].operands[0]
                is_wanted = (every or target in self._joined) and target in self._blocks
                is_hinted = target in hinted or any(each.op in MERGES for each in block[-2:])
                if not is_wanted or is_hinted or target == label or len(sources[target]) > 1:
                    break
                rest = self._blocks.pop(target)
                self._changes.aliases.update(
                    (e.id, e.operands[0]) for e in rest if e.op == "Phi" and e.operands
                )
                block[-1:] = (each for each in rest if each.op != "Phi")
                names[target] = label
        self._rename_sources(names)
        self._dominance, self._home = None, {}
        return bool(names)
