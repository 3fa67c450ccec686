"""Reduces modules of 5 MB with a simulated crash at build time: `python -m bench.spirv.scale`."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from bench.running import KERNELS, record
from bench.spirv.building import built
from bench.spirv.cases import reduced
from clreduce.spirv.grammar import code_of
from clreduce.spirv.instructions import Function, Id, Instruction, string_words
from clreduce.spirv.module import Module
from clreduce.spirv.reading import read_module
from tests.spirv import faults

BYTES = 5_000_000
NEEDS = ("SRem", "FDiv")


def copies(module: Module, one_kernel: bool) -> Module:
    """Only the middle copy of the functions has the `OpSRem` that the fault needs.

    With `one_kernel`, each copy's first kernel calls that of the next, and no other is an entry.
    """
    parts, bound = module.parts, module.parts.header.bound
    own = {id_ for function in parts.functions for id_ in function.definitions}
    count = BYTES // (4 * sum(len(function.words) for function in parts.functions)) + 1
    first = parts.entry_points[0]

    def name(number: int, id_: int) -> Id:
        return Id(id_ + number * bound if id_ in own else id_)

    def copied(each: Instruction, number: int) -> list[Instruction]:
        new = each.renamed(lambda id_: name(number, id_))
        if each.op == "SRem" and number != count // 2:
            return [new._replace(op="UMod")]
        if each.op == "EntryPoint":
            kernel, end = each.string(2)
            spelt = string_words(f"{kernel}{number}")
            is_kept = not one_kernel or (number, kernel) == (0, first.name)
            return [new.with_operands(*new.operands[:2], *spelt, *new.operands[end:])] * is_kept
        is_linkage = each.op == "Decorate" and each.operands[1] == linkage
        is_stray = each.op == "ExecutionMode" and one_kernel
        return [] if is_stray or (is_linkage and each.operands[0] in own) else [new]

    def body(function: Function, number: int) -> Function:
        code = [new for each in function.instructions for new in copied(each, number)]
        if one_kernel and function.id == first.function and number + 1 < count:
            arguments = (name(number, each.id) for each in function.parameters)
            operands = (name(number + 1, function.id), *arguments)
            call = Instruction("FunctionCall", code[0].type, Id(count * bound + number), operands)
            code.insert(max(n for n, each in enumerate(code) if each.op == "Return"), call)
        return Function(code)

    linkage = code_of("Decoration", "LinkageAttributes")
    declarations = [
        new
        for each in parts.declarations
        for number in range(1 if own.isdisjoint(each.ids) else count)
        for new in copied(each, number)
    ]
    functions = [body(function, number) for number in range(count) for function in parts.functions]
    header = parts.header._replace(bound=count * bound + count)
    return module.with_parts(
        replace(parts, header=header, declarations=declarations, functions=functions)
    )


def main(shapes: Annotated[list[str] | None, typer.Argument()] = None, jobs: int = 2) -> None:
    for shape in shapes or ("many-kernels", "one-kernel"):
        is_one = shape == "one-kernel"
        source = built(KERNELS / "switch-local-pointers/big.cl", "-O0" if is_one else "-O2")
        assert source, "clang has no SPIR-V back end: set CLANG"
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "large.spv")).write_bytes(copies(read_module(source), is_one).raw)
            environment = faults.environment(*NEEDS, crash="clBuildProgram")
            record("spirv.json", f"5 MB, {shape}", reduced(path, environment, "--jobs", str(jobs)))


if __name__ == "__main__":
    typer.run(main)
