"""Intel's CPU runtime, which `./check` installs beside the project's environment."""

import sys
from pathlib import Path

import pytest


def intel():
    """The folder to give as OCL_ICD_VENDORS."""
    vendors = Path(sys.prefix, "intel/vendors")
    if not vendors.is_dir():
        pytest.skip("Intel's CPU runtime is not installed: run ./check on x86-64")
    return vendors
