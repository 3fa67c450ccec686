"""A space in which cases are tuples of numbers, so that the engine is tested without a driver."""

from clreduce.engine.search import INTERESTING, Search
from clreduce.engine.space import Measured, Pass


class Lists:
    """An edit is a number and what takes its place."""

    def measure(self, case):
        return Measured(case, len(case), (len(case), case), repr(case))

    def apply(self, case, edits):
        new = dict(edits)
        return tuple(item for number in case for item in new.get(number, (number,)))

    def compatible(self, chosen, offers):
        taken = {number for number, _ in chosen}
        for offer in offers:
            if offer[0] not in taken:
                taken.add(offer[0])
                yield offer

    def identity(self, case, edit):
        return repr(edit)

    def removed(self, case, edit):
        return frozenset([edit[0]]) - set(edit[1])

    def followed(self, case, edits, parts):
        new = dict(edits)
        return {part: new.get(part, [part]) for part in parts}


class Log:
    def __init__(self, history=None):
        self.outcomes, self.broken, self.history = [], [], history

    def decided(self, outcome):
        self.outcomes.append(outcome)
        if self.history and outcome.is_best:
            self.history.add(outcome.candidate.case)

    def pass_broke(self, name, error):
        self.broken.append(name)


REMOVE = Pass("remove", lambda case: [(number, ()) for number in case], hope=8)


def search(case, fails, passes=(REMOVE,), jobs=1, log=None, **more):
    def test(candidate, cancel):
        return INTERESTING if fails(candidate) else "no"

    return to_the_end(Lists(), passes, test, tuple(case), log or Log(), jobs, **more)


def to_the_end(space, passes, test, case, log, jobs, **more):
    search = Search(space, passes, test, log.pass_broke, jobs, **more)
    for outcome in filter(None, search.outcomes(case)):
        log.decided(outcome)
        case = outcome.candidate.case if outcome.is_best else case
    return case
