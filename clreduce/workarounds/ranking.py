"""Orders the full program's sites by how likely each is to be the trigger of the reduced kernel."""

from collections import defaultdict
from collections.abc import Sequence

from clreduce.case.model import Case
from clreduce.syntax.lexer import lex
from clreduce.workarounds.edits import Site, compatible

MOST_SITES = 300
"""In one candidate."""
Lines = frozenset[tuple[str, int]]


def lines_of(reduced: Case) -> Lines:
    """The user's lines of which something is left."""
    files = (file for program in reduced.programs for file in program.files)
    return frozenset(file.origin(token.start) for file in files for token in lex(file.text))


def widening(sites: Sequence[Site], cures: Sequence[Site], left: Lines) -> list[list[Site]]:
    """Ever larger sets of sites, each with the likeliest first.

    They are those from which a curing site of the reduced kernel stems, then those on its other
    lines, then those that look like a curing site, then all.
    """
    on_line = defaultdict(list)
    for site in sites:
        for place in site.origins:
            on_line[place[:2]].append((place.column, site))
    stems = [
        min(on_line[place[:2]], key=lambda each: abs(each[0] - place.column))[1]
        for place in (place for cure in cures for place in cure.origins)
        if on_line.get(place[:2])
    ]
    shapes = {cure.shape for cure in cures}
    alike = [site for site in sites if site.shape in shapes]
    near = [site for site in sites if any(place[:2] in left for place in site.origins)]
    near.sort(key=lambda site: site.shape not in shapes)
    sets: list[list[Site]] = []
    so_far: dict[Site, None] = {}
    for more in (stems, near, alike, sites):
        so_far |= dict.fromkeys(more)
        chosen = compatible(list(so_far)[:MOST_SITES])
        sets += [chosen] if chosen and chosen not in sets else []
    return sets
