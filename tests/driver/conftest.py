import pytest

from tests.driver.examples import quick_driver


@pytest.fixture(scope="session")
def pocl():
    with quick_driver(jobs=2) as driver:
        yield driver


@pytest.fixture(scope="session")
def oclgrind():
    switches = {
        "OCLGRIND_DATA_RACES": "1",
        "OCLGRIND_UNINITIALIZED": "1",
        "OCLGRIND_MAX_ERRORS": "2",
    }
    with quick_driver("oclgrind", switches) as driver:
        yield driver
