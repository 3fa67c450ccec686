import pytest

from clreduce.oracle.reference import Simulator


@pytest.fixture(scope="session")
def simulator():
    with Simulator(2) as simulator:
        yield simulator
