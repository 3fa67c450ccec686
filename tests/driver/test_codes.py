import pyopencl
import pytest

from clreduce.driver.codes import error_code, error_name
from clreduce.errors import InputError


def test_names_agree_with_pyopencl():
    for name, code in vars(pyopencl.status_code).items():
        if name.isupper() and code > -1000:
            assert (error_name(code), error_code(name)) == (f"CL_{name}", code)


@pytest.mark.parametrize("text", ["CL_INVALID_OPERATION", "invalid_Operation", "-59", " 59"])
def test_a_code_has_many_spellings(text):
    assert error_code(text) == -59


def test_a_vendors_own_code_stays_a_number():
    assert error_name(error_code("-9999")) == "-9999"


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(InputError, match="CL_INVALID_KERNEL_DEFINITION"):
        error_code("CL_INVALID_KERNEL_DEFINTION")
