"""Changes what the C library's heap gives to a driver in this process. Linux only."""

import ctypes
from random import Random

_M_PERTURB = -6


def shift_heap(seed: int) -> None:
    """Takes some blocks for good, so that later ones lie elsewhere and have other neighbours."""
    malloc, random = ctypes.CDLL(None).malloc, Random(seed)
    for _ in range(256):
        malloc(random.randrange(1, 512))


def zero_new_blocks() -> None:
    """glibc fills them with the complement of this byte."""
    ctypes.CDLL(None).mallopt(_M_PERTURB, 255)
