"""Fits what the user said about arguments and right values to a kernel's signature."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from clreduce.case.arguments.datafiles import read_data
from clreduce.case.arguments.expected import expectations_of
from clreduce.case.arguments.fitting import element_of, misfit, retyped
from clreduce.case.arguments.specs import parse_argument
from clreduce.case.contents import initial_bytes, scalar_type
from clreduce.case.contents import size_of as bytes_in
from clreduce.case.layout import SCALARS, built_in, dtype_of
from clreduce.case.memory import Buffer, Data, Image, Memory
from clreduce.case.model import Case, Expectation
from clreduce.case.steps import Argument
from clreduce.errors import InputError
from clreduce.options import Options
from clreduce.oracle.compare.tolerance import Tolerance
from clreduce.passes.support.scopes import parameter_symbol
from clreduce.syntax.options import user_path
from clreduce.syntax.spelling import layout
from clreduce.syntax.tree import Declaration, Function
from clreduce.syntax.unit import Unit
from clreduce.text import read_text

PRINTED = "stdout"


def parameter_name(parameter: Declaration, index: int) -> str:
    symbol = parameter_symbol(parameter)
    return symbol.name if symbol else f"argument{index}"


def given_arguments(
    unit: Unit, kernel: Function | None, specs: Sequence[str]
) -> Iterator[tuple[Argument, Memory | None]]:
    """Without the kernel, which we may have failed to parse, they are taken on trust."""

    def resolve(name: str) -> str | None:
        named = (s for s in unit.symbols if s.role in ("typedef", "tag") and s.type)
        kind = next((s.type for s in named if s.name == name.split()[-1]), None)
        return layout(kind) if kind else None

    if kernel and len(specs) != len(kernel.parameters):
        raise InputError(
            f"The kernel {kernel.name}({', '.join(map(unit.text, kernel.parameters))}) has "
            f"{len(kernel.parameters)} parameters, and --arg is given {len(specs)} times. "
            "Give one for each, or none to have them inferred."
        )
    for index, spec in enumerate(specs):
        name = parameter_name(kernel.parameters[index], index) if kernel else f"argument{index}"
        argument, memory = parse_argument(spec, name, Path.cwd(), resolve)
        if kernel is None:
            yield argument, memory
            continue
        kind = kernel.parameters[index].declared_type
        try:
            memory = _with_vectors(spec, memory, element_of(kind))
            problem = misfit(kind, spec, argument, memory)
        except InputError as error:
            problem = str(error)
        if problem:
            raise InputError(
                f"--arg '{spec[:80]}' does not fit parameter {index + 1} of {kernel.name}, "
                f"'{unit.text(kernel.parameters[index])}'. {problem}"
            )
        yield argument, retyped(kind, memory)


def _with_vectors(spec: str, memory: Memory | None, element: str | None) -> Memory | None:
    """Reads the rows of a NumPy array as the vectors that the kernel takes."""
    file = spec.partition("@")[2].strip()
    known = built_in(element or "")
    is_array = file.lower().endswith(".npy")
    if not (is_array and known and isinstance(memory, Buffer) and memory.type in SCALARS):
        return memory
    if known[1] == 1 or memory.type.removeprefix("u") != known[0].removeprefix("u"):
        return memory
    type, data = read_data(user_path(file), f"{memory.type}{known[1]}")
    count, rest = divmod(len(data.raw), dtype_of(type).itemsize)
    return (
        memory if rest or known[1] != 3 else replace(memory, type=type, count=count, contents=data)
    )


def with_expectations(case: Case, options: Options) -> Case:
    """Adds each `NAME=VALUES`, where NAME is a buffer's parameter or `stdout`."""
    tolerance = Tolerance(options.ulps, options.atol)
    printed = ""
    for spec in options.expect:
        name, equals, values = (part.strip() for part in spec.partition("="))
        outputs = {m.name: m for m in case.memory if isinstance(m, Buffer | Image)}
        if not equals and len(outputs) == 1:
            name, values = next(iter(outputs)), name
        if name.lower() == PRINTED:
            printed += _text(values)
            case = replace(case, expected_text=printed)
        elif name in outputs:
            right = _expectations(outputs[name], values, tolerance)
            case = replace(case, expectations=(*case.expectations, *right))
        else:
            raise InputError(
                f"--expect '{spec[:60]}' names no output. Write NAME=1,2,3 or NAME=@FILE, "
                f"where NAME is one of: {', '.join([*outputs, PRINTED])}."
            )
    return case


def _text(values: str) -> str:
    text = read_text(user_path(values[1:])) if values.startswith("@") else values + "\n"
    return text + "\n" if text and not text.endswith("\n") else text


def _expectations(
    memory: Buffer | Image, values: str, tolerance: Tolerance
) -> Iterator[Expectation]:
    kind = memory.type if isinstance(memory, Buffer) else scalar_type(memory)
    _, right = parse_argument(f"{kind}[]={values}", memory.name, Path.cwd())
    assert isinstance(right, Buffer)
    if bytes_in(right) > bytes_in(memory):
        raise InputError(f"--expect gives more values than '{memory.name}' holds.")
    for exact in expectations_of(memory.name, kind, Data(initial_bytes(right))):
        near = replace(exact, ulps=tolerance.steps, absolute=tolerance.absolute)
        yield near if dtype_of(exact.type).kind == "f" else exact
