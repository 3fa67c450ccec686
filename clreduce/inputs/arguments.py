"""Fits what the user said about arguments and right values to a kernel's signature."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from clreduce.case.arguments.specs import parse_argument
from clreduce.case.contents import initial_bytes, scalar_type
from clreduce.case.contents import size_of as bytes_in
from clreduce.case.layout import dtype_of, scalars_in
from clreduce.case.memory import Buffer, Data, Image, Memory
from clreduce.case.model import Case, Expectation
from clreduce.case.steps import Argument, LocalMemory, MemoryArgument, Sampler, Value
from clreduce.errors import InputError
from clreduce.options import Options
from clreduce.oracle.compare.tolerance import Tolerance
from clreduce.passes.support.scopes import parameter_symbol
from clreduce.syntax.spelling import layout, size_of
from clreduce.syntax.tree import Declaration, Function
from clreduce.syntax.types import Handle, Pointer, Scalar, Type, Vector
from clreduce.syntax.unit import Unit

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
        if kernel and (wanted := _misfit(kernel.parameters[index].declared_type, argument, memory)):
            raise InputError(
                f"--arg '{spec}' does not fit parameter {index + 1} of {kernel.name}, "
                f"'{unit.text(kernel.parameters[index])}'. It needs {wanted}."
            )
        yield argument, memory


def _misfit(kind: Type | None, argument: Argument, memory: Memory | None) -> str | None:
    """What the parameter needs, if this argument is not that."""
    if isinstance(kind, Pointer) and kind.target.space == "local":
        return None if isinstance(argument, LocalMemory) else "local memory, such as local:256"
    if isinstance(kind, Pointer):
        fits = isinstance(argument, MemoryArgument) and not isinstance(memory, Image)
        return None if fits else f"a buffer, such as {layout(kind.target) or 'uchar'}[64]=zeros"
    if isinstance(kind, Handle) and kind.name == "sampler_t":
        return None if isinstance(argument, Sampler) else "a sampler, such as sampler:nearest"
    if isinstance(kind, Handle) and kind.name.startswith("image"):
        fits = isinstance(argument, MemoryArgument) and getattr(memory, "kind", None) in (
            None,
            kind.name,
        )
        return None if fits and not isinstance(memory, Buffer) else f"an {kind.name}"
    size = size_of(kind) if kind else None
    if kind is None or size is None:
        return None
    fits = isinstance(argument, Value) and len(argument.raw) == size
    if (
        isinstance(argument, Value)
        and isinstance(kind, Scalar | Vector)
        and argument.type[0] != "{"
    ):
        element = kind if isinstance(kind, Scalar) else kind.element
        fits = fits and element.is_float == (
            next(scalars_in(dtype_of(argument.type)))[1].kind == "f"
        )
    return None if fits else f"a value of type {layout(kind) or f'{{uchar[{size}]}}'}"


def with_expectations(case: Case, options: Options) -> Case:
    """Adds each `NAME=VALUES`, where NAME is a buffer's parameter or `stdout`."""
    tolerance = Tolerance(options.ulps, options.atol)
    for spec in options.expect:
        name, equals, values = (part.strip() for part in spec.partition("="))
        outputs = {m.name: m for m in case.memory if isinstance(m, Buffer | Image)}
        if not equals and len(outputs) == 1:
            name, values = next(iter(outputs)), name
        if name.lower() == PRINTED:
            case = replace(case, expected_text=_text(values))
        elif name in outputs:
            right = _expectation(outputs[name], values, tolerance)
            case = replace(case, expectations=(*case.expectations, right))
        else:
            raise InputError(
                f"--expect '{spec[:60]}' names no output. Write NAME=1,2,3 or NAME=@FILE, "
                f"where NAME is one of: {', '.join([*outputs, PRINTED])}."
            )
    return case


def _text(values: str) -> str:
    if not values.startswith("@"):
        return values + "\n"
    try:
        return Path(values[1:]).read_text(encoding="utf-8-sig", errors="surrogateescape")
    except OSError as problem:
        raise InputError(f"Cannot read {values[1:]}: {problem.strerror}.") from None


def _expectation(memory: Buffer | Image, values: str, tolerance: Tolerance) -> Expectation:
    kind = memory.type if isinstance(memory, Buffer) else scalar_type(memory)
    _, right = parse_argument(f"{kind}[]={values}", memory.name, Path.cwd())
    assert isinstance(right, Buffer)
    scalar = "uchar" if kind.startswith("{") else kind.rstrip("0123456789")
    exact = Expectation(memory.name, scalar, Data(initial_bytes(right)))
    if len(exact.values.raw) > bytes_in(memory):
        raise InputError(f"--expect gives more values than '{memory.name}' holds.")
    is_float = dtype_of(scalar).kind == "f"
    return replace(exact, ulps=tolerance.steps, absolute=tolerance.absolute) if is_float else exact
