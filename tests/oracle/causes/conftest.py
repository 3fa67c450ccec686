import pytest

from clreduce.driver.devices import select
from clreduce.driver.pool import Driver


@pytest.fixture(scope="session")
def pocl():
    with Driver(select("pocl 3.0"), 1) as driver:
        yield driver
