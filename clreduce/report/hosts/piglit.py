"""A result as a piglit program test, which a driver's maintainer can keep as a regression test."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from clreduce.case import contents
from clreduce.case.layout import built_in, dtype_of
from clreduce.case.memory import Buffer, Image, SubBuffer
from clreduce.case.model import Case, Expectation
from clreduce.case.sequence.effort import needs_version_2
from clreduce.case.steps import (
    Argument,
    Build,
    CreateKernel,
    Launch,
    LocalMemory,
    MemoryArgument,
    Sampler,
    Value,
)
from clreduce.driver.observation import Observation
from clreduce.oracle.compare.buffers import MAX_RIGHT_VALUES, MAX_STRETCHES
from clreduce.oracle.failure import Failure
from clreduce.oracle.predicates import KINDS

PIGLIT_FILE = "piglit.cl"
_MOST_VALUES = 1024
"""In one line. piglit's regular expressions take seconds for more."""
_ORDERS = "R", "A", "INTENSITY", "LUMINANCE", "RG", "RA", "RGBA", "ARGB", "BGRA"


class _DoesNotFit(Exception):
    """piglit has no way to say this."""


def piglit_test(case: Case, failure: Failure, observation: Observation | None = None) -> str | None:
    """None where the failure or the host's steps are more than a piglit test can express.

    Wrong output needs the failing run with its outputs, unless the case expects whole buffers.
    """
    try:
        lines = [
            *_config(case, failure),
            *_test(case, failure, observation.outputs if observation else {}),
        ]
    except _DoesNotFit:
        return None
    return "\n".join(["/*!", *lines, "!*/", "", case.programs[0].files[0].text])


def _require(condition: object) -> None:
    if not condition:
        raise _DoesNotFit


def _config(case: Case, failure: Failure) -> Iterator[str]:
    build, *rest = case.steps
    _require(not needs_version_2(case))
    _require(KINDS[failure.signature.kind].fits_piglit and len(case.programs) == 1)
    _require(not case.context or len(case.context.devices) == 1)
    _require(len(case.launches) <= 1 and all(isinstance(s, CreateKernel | Launch) for s in rest))
    source, *headers = case.programs[0].files
    # piglit takes everything up to the file's last `!*/` for its configuration.
    _require(not headers and "!*/" not in source.text)
    if not isinstance(build, Build) or re.search(r"[#\r\n]|\*/|/\*|\\\s*$", build.options):
        raise _DoesNotFit
    kernels = {step.kernel for step in rest if isinstance(step, CreateKernel | Launch)}
    _require(len(kernels) <= 1 and all(map(str.isidentifier, kernels)))
    yield "[config]"
    yield f"name: {failure.signature.kind} {failure.signature.call}".rstrip()
    if build.options.strip():
        yield f"build_options: {build.options}"
    if any(isinstance(memory, Image) for memory in case.memory):
        yield "need_image_support: true"
    if not case.launches:
        # In [config], piglit takes any name that holds "null" for no name.
        _require(not any("null" in name or "NULL" in name for name in kernels))
        yield from (f"kernel_name: {name}" for name in kernels)


def _test(case: Case, failure: Failure, seen: Mapping[str, bytes]) -> Iterator[str]:
    is_wrong_output = KINDS[failure.signature.kind].compares_values
    _require(not is_wrong_output or (case.expectations and not case.expected_text))
    for launch in case.launches:
        names = [a.name for a in launch.arguments if isinstance(a, MemoryArgument) and a.name]
        _require(len(set(names)) == len(names))
        _require(all(expectation.memory in names for expectation in case.expectations))
        yield from ("", "[test]", f"name: {launch.kernel}", f"kernel_name: {launch.kernel}")
        yield f"dimensions: {len(launch.global_size)}"
        yield f"global_size: {_sizes(launch.global_size, 1)}"
        yield f"local_size: {_sizes(launch.local_size, 1)}"
        if launch.offset:
            yield f"global_offset: {_sizes(launch.offset, 0)}"
        for index, argument in enumerate(launch.arguments):
            yield from _argument(index, argument, case, seen)


def _sizes(sizes: tuple[int, ...], rest: int) -> str:
    return " ".join(map(str, (*sizes, rest, rest)[:3])) if sizes else "NULL"


def _argument(
    index: int, argument: Argument, case: Case, seen: Mapping[str, bytes]
) -> Iterator[str]:
    match argument:
        case Value(type, raw):
            type = type if built_in(type) else _type_of_size(len(raw))
            yield f"arg_in: {index} {type} {_values(raw, type, repeats=False)}"
        case LocalMemory(size):
            # piglit can only ask for as much local memory as one vector takes.
            yield f"arg_in: {index} {_type_of_size(1 << (size - 1).bit_length())} NULL"
        case Sampler(normalized, addressing, filter):
            modes = f"addressing_mode {addressing} filter_mode {filter}"
            yield f"arg_in: {index} sampler normalized_coords {int(normalized)} {modes}"
        case MemoryArgument(None):
            yield f"arg_in: {index} buffer char[1] NULL"
        case MemoryArgument(str(name)):
            memory = case.memory_object(name)
            if isinstance(memory, SubBuffer):
                raise _DoesNotFit
            expected = [part for part in case.expectations if part.memory == name]
            yield from _memory(index, memory, expected, seen.get(name, b""))


def _type_of_size(size: int) -> str:
    types = "uchar", "ushort", "uint", "ulong", "ulong2", "ulong4", "ulong8", "ulong16"
    for type in types:
        if dtype_of(type).itemsize == size:
            return type
    raise _DoesNotFit


def _memory(
    index: int, memory: Buffer | Image, expected: list[Expectation], seen: bytes
) -> Iterator[str]:
    raw, scalar = contents.initial_bytes(memory), contents.storage_type(memory)
    scalar = expected[0].type if expected else scalar if built_in(scalar) else "uchar"
    _require(len(raw) % dtype_of(scalar).itemsize == 0)
    if isinstance(memory, Buffer):
        head, tail = f"buffer {scalar}[{len(raw) // dtype_of(scalar).itemsize}]", ""
    else:
        head, scalar, tail = _image(memory)
    # piglit writes to no image that it reads back.
    if isinstance(memory, Buffer) or not (expected or memory.access == "write_only"):
        yield f"arg_in: {index} {head} {_values(raw, scalar)}{tail}"
    else:
        _require(expected)
    if expected:
        right, tolerance = _right_values(len(raw), expected, seen)
        yield f"arg_out: {index} {head} {_values(right, scalar)}{tail}{tolerance}"


def _image(image: Image) -> tuple[str, str, str]:
    """What precedes the values, their type, and what follows them."""
    _require(image.kind == "image2d_t" and image.order in _ORDERS)
    _require(not re.search("565|555|101010", image.channel))
    channels, scalar = contents.CHANNEL_COUNTS[image.order], contents.scalar_type(image)
    tail = (
        f" image_type 2d image_width {image.shape[0]} image_height {image.shape[1]}"
        f" image_channel_order {image.order} image_channel_data_type {image.channel}"
    )
    return f"image {scalar}{channels if channels > 1 else ''}", scalar, tail


def _right_values(size: int, parts: list[Expectation], seen: bytes) -> tuple[bytes, str]:
    """piglit checks a whole buffer with one tolerance, so every value must be known."""
    known = sum(len(part.values.raw) for part in parts)
    count = known // dtype_of(parts[0].type).itemsize
    # Expectations list the wrong values. Unless the list was cut, the rest of `seen` is right.
    lists_all = count < MAX_RIGHT_VALUES and len(parts) < MAX_STRETCHES and len(seen) == size
    _require((known == size or lists_all) and len({part.type for part in parts}) == 1)
    whole = bytearray(seen or size)
    for part in parts:
        whole[part.offset : part.offset + len(part.values.raw)] = part.values.raw
    right = bytes(whole)
    ulps, absolute = max(p.ulps for p in parts), max(p.absolute for p in parts)
    dtype = dtype_of(parts[0].type)
    if dtype.kind != "f":
        return right, f" tolerance {int(absolute)}" if absolute >= 1 else ""
    # Where NaN or an infinity is expected, piglit accepts any number.
    _require(any(np.isfinite(np.frombuffer(part.values.raw, dtype)).any() for part in parts))
    # piglit has no absolute tolerance for floats, and a test must not fail a driver that is right.
    values = np.abs(np.frombuffer(right, dtype))
    steps = np.spacing(values[np.isfinite(values) & (values > 0)]).astype(float)
    ulps = max(ulps, int(np.ceil(absolute / steps.min(initial=np.inf))))
    _require(ulps < 1 << (np.finfo(dtype).nmant // 2))
    return right, f" tolerance {ulps} ulp" if ulps else ""


def _values(raw: bytes, type: str, repeats: bool = True) -> str:
    scalar, width = built_in(type) or (type, 1)
    numbers = np.frombuffer(raw, dtype_of(scalar))[: 3 if width == 3 else None]
    repeated = repeats and len(numbers) > 1 and raw == raw[: numbers.itemsize] * len(numbers)
    numbers = numbers[:1] if repeated else numbers
    _require(len(numbers) <= _MOST_VALUES)
    # piglit makes nonsense of a half that is subnormal or infinite.
    if scalar == "half":
        _require(not np.any((numbers != 0) & (abs(numbers) < 2**-14) | np.isinf(numbers)))
    return ("repeat " if repeated else "") + " ".join(map(repr, numbers.tolist()))
