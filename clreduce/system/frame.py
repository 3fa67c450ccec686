"""One frame of a native stack."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Frame:
    library: str
    """The file's name without its folder. Empty where the code lies in no file."""
    offset: int
    symbol: str = ""
    in_kernel: bool = False
    """Whether this is code that the driver generated from the case's source."""
