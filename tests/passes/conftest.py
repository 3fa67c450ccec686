import pytest

from clreduce.oracle.reference import Simulator


@pytest.fixture(scope="session")
def simulator():
    with Simulator(1) as simulator:
        yield simulator
