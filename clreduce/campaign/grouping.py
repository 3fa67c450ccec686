"""Says which inputs of a campaign show the same bug: by signature, then by reduced kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path

from clreduce.case.model import Case
from clreduce.graphs import graph_of, reachable
from clreduce.oracle.signature import Signature, differ_in_optimiser, same_bug_of_two_inputs
from clreduce.spirv.summary import code_in, telling_code_in
from clreduce.syntax.language import TYPES, builtin, is_builtin
from clreduce.syntax.lexer import token_texts
from clreduce.workdir.state import Job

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
        if case.is_all_spirv:
            telling = (name for module in case.modules for name in telling_code_in(module))
            return Shape(frozenset(telling), tuple(n for m in case.modules for n in code_in(m)))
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
    is_unconfirmed: bool = False

    @cached_property
    def shape(self) -> Shape | None:
        return Shape.of(self.reduced) if self.reduced else None

    @property
    def is_telling(self) -> bool:
        """Whether the signature names a place in the driver. That of wrong output does not."""
        return any(signature.names_place for signature in self.job.criteria.signatures)


def grouped(findings: Sequence[Finding], by_kernel: bool) -> list[list[Finding]]:
    """The largest group first, and in each the smallest input."""
    same = _same_failure if by_kernel else _same_signature
    # Most of a large campaign's findings are twins, and one of those can stand for the rest.
    firsts: dict[object, int] = {}
    pairs = []
    for index, each in enumerate(findings):
        traits = each.job.setup.context, each.job.criteria.signatures, each.shape
        pairs.append((firsts.setdefault(traits, index), index))
    pairs += combinations(firsts.values(), 2)
    edges = [(a, b) for a, b in pairs if same(findings[a], findings[b])]
    graph = graph_of([*edges, *((b, a) for a, b in edges)])
    groups, placed = [], set[int]()
    for index in range(len(findings)):
        if index not in placed:
            placed |= (members := reachable(graph, [index]))
            group = (findings[i] for i in sorted(members))
            groups.append(sorted(group, key=lambda each: each.job.tokens_before))
    return sorted(groups, key=len, reverse=True)


def _symptoms(finding: Finding) -> tuple[object, list[Signature]]:
    context = finding.job.setup.context
    signatures = [s.symptom for s in finding.job.criteria.signatures]
    return context and (context.platform, context.version), signatures


def _same_signature(one: Finding, other: Finding) -> bool:
    if _symptoms(one) != _symptoms(other):
        return False
    pairs = zip(one.job.criteria.signatures, other.job.criteria.signatures, strict=True)
    return all(same_bug_of_two_inputs(a, b) for a, b in pairs)


def _same_failure(one: Finding, other: Finding) -> bool:
    if one.is_telling and _same_signature(one, other):
        return True
    if not (one.shape and other.shape and _symptoms(one) == _symptoms(other)):
        return False
    pairs = zip(one.job.criteria.signatures, other.job.criteria.signatures, strict=True)
    if any(differ_in_optimiser(*pair) for pair in pairs):
        return False
    # Stacks that differ speak for two bugs, and only a near copy outweighs that.
    if not one.shape.constructs or (one.is_telling and other.is_telling):
        return one.shape.outline == other.shape.outline
    return one.shape.constructs == other.shape.constructs
