from tests.oracle.conftest import oclgrind

__all__ = ["oclgrind"]
