"""Whether a case is free of undefined behaviour, and whether the spec forbids a difference."""

from clreduce.oracle.reference.comparison import differences, expecting, unmet
from clreduce.oracle.reference.compiler import Compilation, compile_on
from clreduce.oracle.reference.faults import Fault
from clreduce.oracle.reference.oclgrind import Gap, Simulation
from clreduce.oracle.reference.simulator import Judgement, Simulator
from clreduce.oracle.reference.tolerance import Difference, Tolerance

__all__ = [
    "Compilation",
    "Difference",
    "Fault",
    "Gap",
    "Judgement",
    "Simulation",
    "Simulator",
    "Tolerance",
    "compile_on",
    "differences",
    "expecting",
    "unmet",
]
