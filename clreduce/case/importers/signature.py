"""Gives bytes the types that the kernel's signature has for them."""

from dataclasses import dataclass
from typing import Literal

from clreduce.case.contents import flat_type
from clreduce.case.layout import dtype_of
from clreduce.case.memory import Contents, Data
from clreduce.case.model import Case
from clreduce.case.steps import Launch, Value
from clreduce.case.units import kernel_of
from clreduce.syntax.spelling import layout
from clreduce.syntax.tree import Declaration
from clreduce.syntax.types import Array, Handle, Pointer


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Literal["buffer", "local", "value", "handle", "unknown"] = "unknown"
    """A handle is an image, a sampler or the like."""
    type: str | None = None
    """The layout of the value, or of what the pointer points to, if it has one."""
    handle: str = ""
    """A handle's type, such as `image1d_t`."""
    is_const: bool = False


def parameters_of(case: Case, program: str, kernel: str) -> list[Parameter] | None:
    """None where the kernel's definition is not found."""
    found = kernel_of(case, Launch(program, kernel, (1,)))
    return found and [_parameter(each, index) for index, each in enumerate(found[1].parameters)]


def parameters_for(case: Case, program: str, kernel: str, count: int) -> list[Parameter]:
    """The parameters of a kernel that is known to have `count` of them."""
    found = parameters_of(case, program, kernel)
    if found is not None and len(found) == count:
        return found
    return [Parameter(f"arg{index}") for index in range(count)]


def _parameter(declaration: Declaration, index: int) -> Parameter:
    declarator = declaration.declarators[0] if declaration.declarators else None
    name = declarator.symbol.name if declarator and declarator.symbol else f"arg{index}"
    match declarator.type if declarator else None:
        case Pointer(target) | Array(target):
            element = layout(target)
            if element and isinstance(target, Array):
                element = f"{{{element}}}"
            if target.space == "local":
                return Parameter(name, "local", element)
            is_const = target.space == "constant" or "const" in target.qualifiers
            return Parameter(name, "buffer", element, is_const=is_const)
        case Handle() as handle:
            return Parameter(name, "handle", handle=handle.name)
        case None:
            return Parameter(name)
        case type:
            return Parameter(name, "value", layout(type))


def elements(type: str | None, size: int) -> tuple[str, int]:
    """A buffer's type and count: `type` if it divides the size, else its scalar, else bytes."""
    for candidate in (type, flat_type(type)) if type else ():
        count, rest = divmod(size, dtype_of(candidate).itemsize)
        if not rest:
            return candidate, count
    return "uchar", size


def typed_value(type: str | None, raw: bytes) -> Value:
    fits = type is not None and dtype_of(type).itemsize == len(raw)
    return Value(type if type and fits else f"{{uchar[{len(raw)}]}}", raw)


def as_contents(raw: bytes) -> Contents:
    return "zeros" if raw.count(0) == len(raw) else Data(raw)
