import pytest

from clreduce.oracle.checkers.oclgrind.runner import Oclgrind
from tests import faults


@pytest.fixture(scope="session")
def oclgrind():
    with Oclgrind(1) as oclgrind:
        yield oclgrind


@pytest.fixture
def fault(monkeypatch):
    def inject(name, **settings):
        for variable, value in faults.environment(name, **settings).items():
            monkeypatch.setenv(variable, value)

    return inject
