"""Passes over structs and arrays."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clreduce.passes.spirv.graph import Draft, Graph, Site
from clreduce.passes.spirv.indexes import LITERAL_INDEXES, Index, indexes_in
from clreduce.passes.spirv.types import fixed_types, one_at_a_time
from clreduce.spirv.instructions import Id
from clreduce.spirv.patching.patch import Patch
from clreduce.spirv.patching.pool import constant
from clreduce.spirv.types import CHAINS, number_of

_MAKING = ("ConstantComposite", "SpecConstantComposite", "CompositeConstruct")
_MOVING = frozenset(
    {"Load", "Phi", "Select", "Undef", "ConstantNull", "CopyObject", "CompositeInsert", *_MAKING}
    | {"CompositeExtract", "Function", "FunctionCall", "FunctionParameter"}
)
"""Their results may be of any type."""


class _Aggregate(NamedTuple):
    site: Site
    indexed: list[tuple[Site, list[Index]]]
    made: list[Site]

    @property
    def used(self) -> set[int | None]:
        return {index.value for _, indexes in self.indexed for index in indexes}


def _aggregates(graph: Graph, op: str) -> Iterator[_Aggregate]:
    """Those of which we know all uses."""
    found = {s.instruction.id: _Aggregate(s, [], []) for s in graph.declarations(op)}
    fixed = fixed_types(graph, behind_pointers=True)
    for site in graph.everything() if found else ():
        each = site.instruction
        if each.op.startswith("Member"):
            fixed.add(each.operands[0])
        elif each.op in _MAKING and each.type in found:
            found[each.type].made.append(site)
        elif each.op not in _MOVING:
            fixed.add(each.type)
        indexes = list(indexes_in(graph, each))
        for kind in {index.into for index in indexes} & found.keys():
            found[kind].indexed.append((site, [i for i in indexes if i.into == kind]))
    return (aggregate for kind, aggregate in found.items() if kind not in fixed)


def _keeping(graph: Graph, aggregate: _Aggregate, kept: Sequence[int], draft: Draft) -> Patch:
    """Of its members, only these are left."""
    for site in aggregate.made:
        draft.put(
            site, site.instruction.with_operands(*(site.instruction.operands[n] for n in kept))
        )
    for site, indexes in aggregate.indexed:
        words = list(site.instruction.operands)
        for position, _, value in indexes:
            if value is not None and (new := kept.index(value) if value in kept else 0) != value:
                kind = graph.type_of(words[position]) if site.instruction.op in CHAINS else 0
                words[position] = _number(graph, kind, new, draft) if kind else new
        draft.put(site, site.instruction.with_operands(*words))
    return one_at_a_time(draft, f"{aggregate.site.name} {len(kept)} {kept[-1]}")


def _number(graph: Graph, kind: int, number: int, draft: Draft) -> Id:
    return constant(kind, number, graph.declared, draft.declare)


def remove_members(graph: Graph) -> Iterator[Patch]:
    """Removes the members of a struct that no index selects: all of them, or one."""
    for struct in _aggregates(graph, "TypeStruct"):
        members = struct.site.instruction.operands
        unused = [n for n in range(len(members)) if n not in struct.used]
        for gone in dict.fromkeys(
            [tuple(unused[len(unused) == len(members) :]), *zip(unused[:16])]
        ):
            if gone and (kept := [n for n in range(len(members)) if n not in gone]):
                draft = Draft()
                draft.put(
                    struct.site, struct.site.instruction.with_operands(*(members[n] for n in kept))
                )
                yield _keeping(graph, struct, kept, draft)


def shorten_arrays(graph: Graph) -> Iterator[Patch]:
    """Cuts an array down to one element, to those that constants select, or to half."""
    for array in _aggregates(graph, "TypeArray"):
        element, size = array.site.instruction.operands[:2]
        length = number_of(graph.declared, size) or 0
        selected = 1 + max(filter(None, array.used), default=0)
        for shorter in sorted(n for n in {1, selected, length // 2} if 0 < n < length):
            draft = Draft()
            new = _number(graph, graph.type_of(size), shorter, draft)
            draft.put(array.site, array.site.instruction.with_operands(element, new))
            yield _keeping(graph, array, range(shorter), draft)


def unwrap_aggregates(graph: Graph) -> Iterator[Patch]:
    """A struct with one member, or an array of one element, becomes that."""
    for aggregate in (*_aggregates(graph, "TypeStruct"), *_aggregates(graph, "TypeArray")):
        kind, draft = aggregate.site.instruction, Draft()
        is_array = kind.op == "TypeArray"
        if (number_of(graph.declared, kind.operands[1]) if is_array else len(kind.operands)) != 1:
            continue
        draft.alias(aggregate.site, kind.operands[0])
        for site in aggregate.made:
            draft.alias(site, site.instruction.operands[0])
        for site, indexes in aggregate.indexed:
            each, gone = site.instruction, {index.position for index in indexes}
            words = [word for n, word in enumerate(each.operands) if n not in gone]
            if len(words) == (LITERAL_INDEXES[each.op][1] if each.op in LITERAL_INDEXES else 1):
                draft.alias(site, words[0])
            else:
                draft.put(site, each.with_operands(*words))
        yield one_at_a_time(draft, aggregate.site.name)
