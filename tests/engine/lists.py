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


class Log:
    def __init__(self, trail=None):
        self.outcomes, self.broken, self.trail = [], [], trail

    def decided(self, outcome):
        self.outcomes.append(outcome)
        if self.trail and outcome.is_best:
            self.trail.add(outcome.candidate.case)

    def waiting(self):
        pass

    def pass_broke(self, name, error):
        self.broken.append(name)


REMOVE = Pass("remove", lambda case: [(number, ()) for number in case], hope=8)


def search(case, fails, passes=(REMOVE,), jobs=1, log=None, **more):
    def test(candidate, cancel):
        return INTERESTING if fails(candidate) else "no"

    return Search(Lists(), passes, test, log or Log(), jobs, **more).run(tuple(case))
