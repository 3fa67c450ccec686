"""Says which inputs of a campaign show the same bug: by signature, then by reduced kernel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path

import networkx as nx

from clreduce.case.model import Case
from clreduce.driver.frames import IN_KERNEL
from clreduce.oracle.failure import Signature
from clreduce.oracle.signatures import same_bug
from clreduce.reduction.state import Job
from clreduce.syntax.language import TYPES, builtin, is_builtin
from clreduce.syntax.lexer import token_texts

_SAME_THING = {"while": "for", "do": "for", "work_group_barrier": "barrier"}
_STATEMENTS = {"if", "switch", "for", "return", "goto", "struct", "union", "volatile", "asm"}


@dataclass(frozen=True)
class Shape:
    """What a reduced kernel is made of. All of it is needed, or it would have been removed."""

    constructs: frozenset[str]
    """Kinds of statement, and built-in functions other than `get_global_id` and its like."""
    outline: tuple[str, ...]
    """The tokens, with all names alike, all types and all numbers."""

    @staticmethod
    def of(case: Case) -> "Shape":
        text = "\n".join(file.text for program in case.programs for file in program.files)
        tokens = [_SAME_THING.get(token, token) for token in token_texts(text)]
        calls = {token for token in tokens if builtin(token) and not token.startswith("get_")}
        return Shape(frozenset(calls | _STATEMENTS.intersection(tokens)), (*map(_masked, tokens),))


def _masked(token: str) -> str:
    if token in TYPES:
        return "TYPE"
    if token[0].isdigit():
        return "0"
    return "name" if token.isidentifier() and not is_builtin(token) else token.removeprefix("__")


@dataclass(frozen=True)
class Finding:
    """An input that fails."""

    input: str
    folder: Path
    job: Job
    reduced: Case | None = None

    @cached_property
    def shape(self) -> Shape | None:
        return Shape.of(self.reduced) if self.reduced else None

    @property
    def is_telling(self) -> bool:
        """Whether the signature names a place in the driver. That of wrong output does not."""
        signatures = self.job.charge.signatures
        return any(s.message or s.frames not in ((), (IN_KERNEL,)) for s in signatures)


def grouped(findings: Sequence[Finding], by_kernel: bool) -> list[list[Finding]]:
    """The largest group first, and in each the smallest input."""
    graph: nx.Graph[int] = nx.empty_graph(len(findings))
    same = _same_bug if by_kernel else _same_signature
    # Most of a large campaign's findings are twins, and one of those can speak for the rest.
    speakers: dict[object, int] = {}
    for index, each in enumerate(findings):
        traits = each.job.setup.context, each.job.charge.signatures, each.shape
        speaker = speakers.setdefault(traits, index)
        graph.add_edges_from([(speaker, index)] * same(findings[speaker], each))
    pairs = combinations(speakers.values(), 2)
    graph.add_edges_from((a, b) for a, b in pairs if same(findings[a], findings[b]))
    groups = (
        sorted((findings[i] for i in sorted(members)), key=lambda each: each.job.tokens_before)
        for members in nx.connected_components(graph)
    )
    return sorted(groups, key=len, reverse=True)


def _symptoms(finding: Finding) -> tuple[object, list[Signature]]:
    context = finding.job.setup.context
    signatures = [replace(s, frames=()) for s in finding.job.charge.signatures]
    return context and (context.platform, context.version), signatures


def _same_signature(one: Finding, other: Finding) -> bool:
    if _symptoms(one) != _symptoms(other) or one.is_telling != other.is_telling:
        return False
    # An unsteady stack is pinned by fewer frames, so either signature may be the looser one.
    pairs = zip(one.job.charge.signatures, other.job.charge.signatures, strict=True)
    return all(same_bug(a, b) or same_bug(b, a) for a, b in pairs)


def _same_bug(one: Finding, other: Finding) -> bool:
    if one.is_telling and _same_signature(one, other):
        return True
    if not (one.shape and other.shape and _symptoms(one) == _symptoms(other)):
        return False
    # Stacks that differ speak for two bugs, and only a near copy outweighs that.
    if not one.shape.constructs or (one.is_telling and other.is_telling):
        return one.shape.outline == other.shape.outline
    return one.shape.constructs == other.shape.constructs
