"""Applies any number of patches whose claims do not overlap."""

from collections import defaultdict
from collections.abc import Sequence

from clreduce.spirv.instructions import NOTES, Function, Instruction
from clreduce.spirv.module import Parts
from clreduce.spirv.patching import declarations as head
from clreduce.spirv.patching.body import Changes, mended
from clreduce.spirv.patching.liveness import reached, unused_in, uses_in
from clreduce.spirv.patching.patch import Patch
from clreduce.spirv.patching.pool import Pool


def patched(parts: Parts, patches: Sequence[Patch]) -> Parts:
    work = _Work(parts)
    for patch in patches:
        work.add(patch)
    work.keep_one_entry_point()
    return work.finished(sweeps=any(patch.sweeps for patch in patches))


class _Work:
    def __init__(self, parts: Parts) -> None:
        self._parts, self._header = parts, parts.header
        self._pool = Pool(parts.declared, parts.header.bound)
        self._changes = Changes(self._pool, parts.imports)
        self._replaced: dict[int, dict[int, tuple[Instruction, ...]]] = defaultdict(dict)
        self._notes: list[Instruction] = []

    def add(self, patch: Patch) -> None:
        ids: dict[int, int] = defaultdict(self._pool.new_id)

        def name(word: int) -> int:
            return ids[word] if word < 0 else word

        for each in patch.declared:
            if each.op in NOTES:
                self._notes.append(each.renamed(name))
            else:
                ids[each.id] = self._pool.declare(each._replace(id=0).renamed(name))
        for (function, position), new in patch.replaced.items():
            self._replaced[function][position] = tuple(each.renamed(name) for each in new)
        for old, alias in patch.aliases.items():
            # Two patches could each put one phi in the place of the other.
            if self._changes.resolved(name(alias)) != old:
                self._changes.aliases[old] = name(alias)
        self._header = self._header._replace(**patch.header)

    def keep_one_entry_point(self) -> None:
        """Each may go, but not all."""
        entries, replaced = self._parts.entry_points, self._replaced[0]
        if entries and all(replaced.get(entry.position) == () for entry in entries):
            del replaced[entries[-1].position]

    def finished(self, sweeps: bool) -> Parts:
        parts, changes, pool = self._parts, self._changes, self._pool
        for function in self._replaced.keys() - {0}:
            self._note_signature(parts.function[function])
        declarations = self._declarations()
        pool.start_again({each.id: each for each in declarations if each.id})
        changed = {*changes.gone, *changes.aliases, *changes.lost_parameters, *changes.new_results}
        functions = [
            mended(each, self._replaced[each.id], changes, sweeps)
            if each.id in self._replaced or not each.needs.isdisjoint(changed)
            else each
            for each in parts.functions
            if each.id not in changed or each.id not in changes.gone
        ]
        declarations += pool.added
        if self._notes:
            declarations = head.with_notes(declarations, self._notes)
        uses = uses_in(declarations, functions)
        live = reached(uses, [*unused_in(parts), *([] if sweeps else parts.function)])
        functions = [each for each in functions if each.id in live]
        lost = self._lost(functions) | (uses.keys() | parts.declared.keys()) - live
        declarations = list(
            head.without_mentions(declarations, lost, pool.declared, self._header.version)
        )
        header = self._header._replace(bound=pool.bound)
        return Parts(header, declarations, functions)

    def _note_signature(self, function: Function) -> None:
        replaced, changes = self._replaced[function.id], self._changes
        first = replaced.get(0, function.instructions[:1])
        if not first:
            changes.gone[function.id] = 0
        elif first[0].type != function.instructions[0].type:
            changes.new_results[function.id] = first[0].type
        removed = {
            function.instructions[position].id for position, new in replaced.items() if not new
        }
        if lost := {n for n, each in enumerate(function.parameters) if each.id in removed}:
            changes.lost_parameters[function.id] = lost

    def _declarations(self) -> list[Instruction]:
        old, replaced, changes = self._parts.declarations, self._replaced[0], self._changes
        for position, new in replaced.items():
            if (each := old[position]).id and not new:
                changes.gone[each.id] = 0 if each.op == "Variable" else each.type
        result = [each for n, one in enumerate(old) for each in replaced.get(n, (one,))]
        result += self._pool.added
        if any(replaced.values()) or not changes.aliases.keys().isdisjoint(self._parts.declared):
            result = head.with_aliases(result, changes)
        return head.without_dependants(result, changes)

    def _lost(self, functions: Sequence[Function]) -> set[int]:
        """The ids that were defined within functions, or were to be, and now are not."""
        before, after = set(self._parts.functions), set(functions)
        old = {word for each in before - after for word in each.definitions}
        old.update(note.operands[0] for note in self._notes)
        return old.difference(*(each.definitions for each in after - before))
