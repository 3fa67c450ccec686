"""The least that can be asked of a device. If that fails too, the case is not the cause."""

from dataclasses import replace

from clreduce.case.memory import Buffer
from clreduce.case.model import Case, Program
from clreduce.case.steps import Build, Launch, MemoryArgument
from clreduce.spirv.trivial import trivial_module
from clreduce.syntax.source import Source

_PROGRAM = Program("main", (Source("k.cl", "kernel void k(global int *out) { *out = 1; }\n"),))


def trivial_case(like: Case) -> Case:
    """On the case's first device, with no options. It is launched if the case launches."""
    context = like.context and replace(like.context, devices=like.context.devices[:1])
    modules = [trivial_module(module, ["k"]) for module in like.modules[:1]]
    program = Program("main", (), modules[0]) if modules else _PROGRAM
    if not like.launches:
        return Case((program,), (Build("main"),), context=context, compiler=like.compiler)
    launch = Launch("main", "k", (1,), arguments=(MemoryArgument("out"),))
    return Case((program,), (Build("main"), launch), (Buffer("out", "int", 1),), context)
