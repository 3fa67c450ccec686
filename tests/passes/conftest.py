import pytest

from clreduce.oracle.checkers.oclgrind.runner import Oclgrind


@pytest.fixture(scope="session")
def oclgrind():
    with Oclgrind(1) as oclgrind:
        yield oclgrind
