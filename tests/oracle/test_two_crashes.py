"""In a kernel that holds two real crashes, neither passes for the other."""

from clreduce.case.moves import with_options
from clreduce.driver.devices import select
from clreduce.engine.repeats import Repeats
from clreduce.engine.search import INTERESTING
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.criteria import Criteria
from clreduce.oracle.oracle import BEHAVES, Oracle
from clreduce.oracle.predicates.crash import Crash
from clreduce.oracle.run import Limits, Run
from clreduce.oracle.runners import Runners, Setup
from clreduce.oracle.signature import LAUNCH
from clreduce.oracle.validity import Validity
from tests.oracle.examples import SECONDS, example


def test_each_crash_is_refused_in_the_search_for_the_other():
    at_launch = example("two-crashes")
    at_build = with_options(at_launch, "-D TAIL=1")
    limits, crash = Limits(SECONDS, SECONDS), Crash("crash")
    with Oclgrind(1) as oclgrind, Runners(Setup(select("portable")), 1, oclgrind) as runners:

        def oracle_of(case, call):
            # The crash at the launch reads freed memory, and once in a while gets away with it.
            seen = next(filter(None, (crash.match(Run(case, runners, limits)) for _ in range(5))))
            assert seen.call == call
            validity = Validity("Oclgrind", ())
            return Oracle(
                runners, [crash], Criteria((seen,), validity, "any", Repeats(), limits, limits)
            )

        of_build, of_launch = oracle_of(at_build, "clBuildProgram"), oracle_of(at_launch, LAUNCH)
        assert of_build.verdict(at_build) == INTERESTING
        assert of_build.verdict(at_launch) == BEHAVES
        assert of_launch.verdict(at_build) == BEHAVES
