"""The least module that can be asked of a driver: each kernel writes one number."""

from collections.abc import Sequence
from itertools import count

from clreduce.spirv.grammar import code_of
from clreduce.spirv.instructions import Function, Id, Instruction, string_words
from clreduce.spirv.module import Header, Module, Parts
from clreduce.spirv.requirements import FIRST_VERSION


def trivial_module(like: Module, kernels: Sequence[str]) -> Module:
    """It has the other's name and size of pointers."""
    ids = map(Id, count(1))
    void, number, pointer, signature, one = (next(ids) for _ in range(5))
    entries, functions = [], []
    for name in kernels:
        kernel, out, label = next(ids), next(ids), next(ids)
        model = code_of("ExecutionModel", "Kernel")
        entries.append(Instruction("EntryPoint", operands=(model, kernel, *string_words(name))))
        body = [
            Instruction("Function", void, kernel, (0, signature)),
            Instruction("FunctionParameter", pointer, out),
            Instruction("Label", id=label),
            Instruction("Store", operands=(out, one)),
            Instruction("Return"),
            Instruction("FunctionEnd"),
        ]
        functions.append(Function(body))
    declarations = [
        *(
            Instruction("Capability", operands=(code_of("Capability", c),))
            for c in ("Addresses", "Kernel")
        ),
        next(each for each in like.parts.declarations if each.op == "MemoryModel"),
        *entries,
        Instruction("TypeVoid", id=void),
        Instruction("TypeInt", 0, number, (32, 0)),
        Instruction("TypePointer", 0, pointer, (code_of("StorageClass", "CrossWorkgroup"), number)),
        Instruction("TypeFunction", 0, signature, (void, pointer)),
        Instruction("Constant", number, one, (1,)),
    ]
    return like.with_parts(Parts(Header(FIRST_VERSION, 0, next(ids), 0), declarations, functions))
