"""The kinds of undefined behaviour that guards find, and how a guard reports one."""

import re
from enum import Enum

from clreduce.instrument.rewrite import at

UNINITIALISED = "uninitialised value"
REACHES = "an unset value reaches"
"""Begins the message about one that ends up in an output."""


class Hazard(Enum):
    """A kind, and what to tell the user."""

    OVERFLOW = "signed overflow", "the result does not fit its signed type"
    VECTOR_INDEX = "index out of range", "the vector has no such lane"
    ARRAY_INDEX = "index out of range", "the array has no such element"
    PIXEL = "index out of range", "the image has no such pixel"
    CLAMP = "bad argument", "clamp's lower bound is above its upper one"
    MUL24 = "bad argument", "a factor of mul24 or mad24 needs more than 24 bits"
    SMOOTHSTEP = "bad argument", "smoothstep needs edge0 < edge1, and no NaN"
    MIX = "bad argument", "mix needs a weight from 0 to 1"
    EXTREME = "bad argument", "min and max are undefined for NaN, unlike fmin and fmax"
    NO_RETURN = "missing return", "the function ends without a value, and its caller uses one"
    UNSEQUENCED = "unsequenced access", "one expression changes an object and also uses it"
    NULL = "null pointer", "a null pointer is taken to point to an object"
    UNRELATED = "unrelated pointers", "pointers into different objects are ordered or subtracted"
    DANGLING = "dangling pointer", "the variable that it points to has gone out of scope"
    CONST = "write to const", "the variable was declared const"
    ALIASING = "strict aliasing", "the object has another type; use as_type or a union"
    ALIGNMENT = "misaligned access", "the variable is not declared with the alignment of this type"
    UNALIGNED = "misaligned access", "the address is not a multiple of what this function needs"
    STRIDE = "bad argument", "the stride of an asynchronous copy is 0"
    RESTRICT = (
        "broken restrict",
        "an object is changed, and reached both through a restrict or constant pointer and past it",
    )
    FIELD = "invalid access", "a pointer to a struct's field has left that field"
    SUB_BUFFER = "invalid access", "a pointer into a sub-buffer has left it"
    VOLATILE = "volatile access", "a volatile object is reached through a plain pointer"
    FORMAT = "bad image access", "this function is not the one for the image's channel type"
    NO_FILTER = "bad sampler", "the sampler is not made of an addressing mode and a filter mode"
    REPEAT = "bad sampler", "a sampler that repeats needs normalised coordinates"
    INTEGER_FILTER = "bad sampler", "read_imagei and read_imageui need CLK_FILTER_NEAREST"
    INTEGER_PLACE = "bad sampler", "integer coordinates must not be normalised or filtered"
    NO_ADDRESSING = "index out of range", "the read leaves the image, with CLK_ADDRESS_NONE"
    ENDLESS_PLACE = "bad image access", "a coordinate is infinite or NaN"
    ENDLESS_PIXEL = "bad image access", "the linear filter meets a pixel that is infinite or NaN"
    DIVISION = "division by zero", "SPIR-V leaves an integer division by zero undefined"
    NOSIGNEDWRAP = "signed overflow", "the instruction is NoSignedWrap, and overflows"
    NOUNSIGNEDWRAP = "unsigned overflow", "the instruction is NoUnsignedWrap, and overflows"
    UNALIGNED_ACCESS = "misaligned access", "the pointer lacks the alignment that the access needs"
    UNREACHABLE = "unreachable code", "OpUnreachable is reached"
    ASSUMPTION = "false assumption", "the condition of OpAssumeTrueKHR is false"
    UNSET_READ = UNINITIALISED, "a value is used that was never set"
    UNSET_FIELD = UNINITIALISED, f"{REACHES} a buffer, in a field of a struct"
    UNSET_X = UNINITIALISED, f"{REACHES} an image, in lane x of the colour"
    UNSET_Y = UNINITIALISED, f"{REACHES} an image, in lane y of the colour"
    UNSET_Z = UNINITIALISED, f"{REACHES} an image, in lane z of the colour"
    UNSET_W = UNINITIALISED, f"{REACHES} an image, in lane w of the colour"


class Limit(Enum):
    """What the guards find that they cannot check as the kernel runs, and why."""

    TYPES_FULL = "strict aliasing", "too much memory is reached through converted pointers"
    PROMISES_FULL = "the promise of restrict", "too much memory is reached through such pointers"
    ORIGINS_FULL = "where pointers come from", "too many different fields are pointed at"
    UNSET_LANES = "the arguments of built-in functions", "too many have lanes that are unset"
    TWO_SAMPLERS = (
        "the samplers of an image",
        "one has normalised coordinates and another has not, which OpenCL C forbids",
    )


_ALL: list[Limit | Hazard] = [*Limit, *Hazard]
# A guard fails by writing to nowhere, or by reading the state at an index that is unset. Oclgrind
# reports the line, and the address tells what failed.
_NOWHERE = 0xFA17 << 48
_UNSET = 0x1FA00
_SIGNALS = (
    (re.compile(r"Invalid write of size 1 at global memory address (0x\w+)"), _NOWHERE),
    (re.compile(r"Uninitialized address used to read from constant .* 0x\w+(\w{8})$"), _UNSET),
)
WITHDRAWN = re.compile(
    rf"^Invalid write of size 1 at global memory address (0x{_NOWHERE >> 48:x}\w+)\n(?:\t.*\n)+\s*"
    r"Uninitialized address used to write to global memory address \1\n",
    re.MULTILINE,
)
"""The two reports of a guard that fails only for an unset value."""
DEFINITIONS = f"#define __NOWHERE {_NOWHERE:#x}UL\n#define __UNSET {_UNSET}\n" + "".join(
    f"#define __{each.name} {number}\n" for number, each in enumerate(_ALL, 1)
)


def report(hazard: Hazard) -> str:
    """A statement that fails, and needs none of the guards' definitions."""
    return f"*(global char *){_NOWHERE + 1 + _ALL.index(hazard):#x}UL = 0;"


def forbid(condition: str, hazard: Hazard, token: int) -> str:
    """A statement that fails, at the token's line, if the condition holds."""
    return f"{at(token)} if ({condition}) __FAIL(__{hazard.name});"


def forbid_if_set(condition: str, hazard: Hazard, token: int) -> str:
    """Like `forbid`, but not where the condition stems from an unset value."""
    return f"{at(token)} __FAIL_IF_SET({condition}, __{hazard.name});"


def demand(value: str, hazard: Hazard, token: int) -> str:
    """A statement that fails, at the token's line, if the scalar is unset."""
    return f"{at(token)} __DEMAND({value}, __{hazard.name});"


def signal_in(headline: str) -> Hazard | Limit | None:
    """What a guard meant, if this report of Oclgrind's is that of a guard."""
    for pattern, base in _SIGNALS:
        match = pattern.match(headline)
        if match and 0 < (number := int(match[1], 16) - base) <= len(_ALL):
            return _ALL[number - 1]
    return None
