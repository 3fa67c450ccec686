"""Orders the full program's sites by how likely each is to be the trigger of the reduced kernel."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from clreduce.case.model import Case
from clreduce.syntax.lexer import lex
from clreduce.workarounds.edits import Site, compatible

MOST_SITES = 300
"""In one candidate."""
_MOST_LEVELS = 2
Lines = frozenset[tuple[str, int]]


def lines_of(reduced: Case) -> Lines:
    """The user's lines of which something is left."""
    files = (file for program in reduced.programs for file in program.files)
    return frozenset(file.origin(token.start) for file in files for token in lex(file.text))


def widening(sites: Sequence[Site], helpful: Sequence[Site], left: Lines) -> list[list[Site]]:
    """Ever larger sets of sites, each with the likeliest first.

    They are those from which a curing site of the reduced kernel stems, then those on its other
    lines, then those that look like a curing site, then all. Without a curing site, all come
    first.
    """
    shapes = {each.shape for each in helpful}
    stems = list(_stems(sites, helpful))
    alike = [site for site in sites if site.shape in shapes]
    near = [site for site in sites if any(place[:2] in left for place in site.origins)]
    near.sort(key=lambda site: site.shape not in shapes)
    likely = [*stems, *near, *alike]
    everywhere = _set_of([*likely, *sites])
    # Of sites that overlap, as `a.b` and `a.b.c` do, a set holds one. The others get a turn too.
    inner: list[list[Site]] = []
    taken = set(everywhere)
    while len(inner) < _MOST_LEVELS and (rest := [site for site in likely if site not in taken]):
        inner.append(_set_of([*rest, *likely]))
        taken.update(inner[-1])
    if helpful:
        sets = [_set_of(stems), _set_of([*stems, *near]), _set_of(likely), *inner, everywhere]
    else:
        sets = [everywhere, *inner]
    return [each for at, each in enumerate(sets) if each and each not in sets[:at]]


def _set_of(sites: list[Site]) -> list[Site]:
    return compatible(list(dict.fromkeys(sites))[:MOST_SITES])


def _stems(sites: Sequence[Site], helpful: Sequence[Site]) -> Iterator[Site]:
    on_line = defaultdict(list)
    for site in sites:
        for place in site.origins:
            on_line[place[:2]].append((place.column, site))
    for each in helpful:
        for file, line, column in each.origins:
            ranks = {(s.shape != each.shape, abs(at - column)): s for at, s in on_line[file, line]}
            yield from [ranks[min(ranks)]] if ranks else []
