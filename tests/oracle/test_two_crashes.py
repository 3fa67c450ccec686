"""In a kernel that holds two real crashes, neither passes for the other."""

from clreduce.case.moves import with_options
from clreduce.driver.devices import select
from clreduce.engine.repeats import Repeats
from clreduce.engine.search import INTERESTING
from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from clreduce.oracle.judge import BEHAVES, Charge, Judge
from clreduce.oracle.lab import Lab, Limits, Setup, Trial
from clreduce.oracle.predicates.crash import Crash
from clreduce.oracle.signatures import LAUNCH
from clreduce.oracle.validity import Validity
from tests.oracle.examples import SECONDS, example


def test_each_crash_is_refused_in_the_search_for_the_other():
    at_launch = example("two-crashes")
    at_build = with_options(at_launch, "-D TAIL=1")
    limits, crash = Limits(SECONDS, SECONDS), Crash("crash")
    with Oclgrind(1) as oclgrind, Lab(Setup(select("portable")), 1, oclgrind) as lab:

        def judge_of(case, call):
            # The crash at the launch reads freed memory, and once in a while gets away with it.
            seen = next(filter(None, (crash.look(Trial(case, lab, limits)) for _ in range(5))))
            assert seen.call == call
            validity = Validity("Oclgrind", ())
            return Judge(lab, [crash], Charge((seen,), validity, "any", Repeats(), limits, limits))

        of_build, of_launch = judge_of(at_build, "clBuildProgram"), judge_of(at_launch, LAUNCH)
        assert of_build(at_build) == INTERESTING
        assert of_build(at_launch) == BEHAVES
        assert of_launch(at_build) == BEHAVES
