"""Reads the user's modules, and refuses those that are damaged."""

from dataclasses import replace
from pathlib import Path

from clreduce.errors import InputError
from clreduce.spirv.decoding import MAGICS, Damaged, in_host_order
from clreduce.spirv.grammar import code_of
from clreduce.spirv.module import Module, Parts
from clreduce.spirv.requirements import Requirements
from clreduce.spirv.tools import assemble, lines_in, names_version, validate
from clreduce.text import read_text

BINARY, LISTING = ".spv", ".spvasm"
MOST_BYTES = 64 << 20
MOST_LISTING_BYTES = 8 * MOST_BYTES


def is_module(path: Path) -> bool:
    """By its name, or by its magic number, since tools dump modules under many names."""
    if not path.is_file():
        return False
    if path.suffix.lower() in (BINARY, LISTING):
        return True
    try:
        with path.open("rb") as file:
            return file.read(4) in MAGICS
    except OSError:
        return False


def read_module(path: Path) -> Module:
    try:
        with path.open("rb") as file:
            start = file.read(256)
            is_listing = start[:4] not in MAGICS and (
                path.suffix.lower() == LISTING or start.lstrip().startswith((b";", b"OpCapability"))
            )
            if path.stat().st_size > (most := MOST_LISTING_BYTES if is_listing else MOST_BYTES):
                raise _too_large(str(path), most)
            raw = b"" if is_listing else start + file.read(MOST_BYTES)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    where = str(path)
    text = read_text(path) if is_listing else ""
    module = module_from_listing(text, where) if is_listing else module_from(raw, where)
    if not module.parts.has_code:
        raise InputError(f"{path} holds no code. It may have been truncated.")
    return module.named(path.name, lines_in(text))


def module_from_listing(text: str, where: str) -> Module:
    module = module_from(assemble(text, where), where)
    if names_version(text):
        return module
    # The assembler would claim the newest version, which no OpenCL driver takes.
    parts = module.parts
    extensions = (each.string()[0] for each in parts.declarations if each.op == "Extension")
    versions = range(Requirements.of(parts).lowest_version(extensions), parts.header.version, 256)
    headers = (parts.header._replace(version=version) for version in versions)
    older = [module.with_parts(replace(parts, header=header)) for header in headers]
    return next((each for each in older if validate(each).is_valid), [*older, module][0])


def module_from(raw: bytes, where: str) -> Module:
    """`where` names the module in an error."""
    if len(raw) > MOST_BYTES:
        raise _too_large(where, MOST_BYTES)
    module = Module(in_host_order(raw))
    try:
        _check_whole(module.parts)
    except Damaged as damage:
        raise InputError(
            f"{where} is not a whole SPIR-V module: {damage}. It was truncated or damaged, or else "
            "its producer is at fault. Copy or make it again, as a binary file."
        ) from None
    capabilities = (
        each.operands[0] for each in module.parts.declarations if each.op == "Capability"
    )
    models = {module.parts.declarations[e.position].operands[0] for e in module.parts.entry_points}
    if (
        code_of("Capability", "Shader") in capabilities
        and code_of("ExecutionModel", "Kernel") not in models
    ):
        raise InputError(
            f"{where} is a shader, and no OpenCL module. For shaders, use spirv-reduce."
        )
    return module


def _too_large(where: str, most: int) -> InputError:
    return InputError(
        f"{where} has more than {most >> 20} MiB, which is the limit. Give only the module that "
        "holds the kernel; SYCL splits them with -fsycl-device-code-split=per_kernel."
    )


def _check_whole(parts: Parts) -> None:
    """A module that is cut between two instructions lacks what its first part names."""
    if not any(each.op == "MemoryModel" for each in parts.declarations):
        raise Damaged("it has no OpMemoryModel")
    for entry in parts.entry_points:
        if entry.function not in parts.function:
            raise Damaged(f"the function of the entry point {entry.name[:80]!r} is missing")
    for each in parts.instructions:
        if each.op == "FunctionCall" and each.operands[0] not in parts.function:
            raise Damaged(f"it calls the function %{each.operands[0]:d}, which is missing")
