"""The kinds of undefined behaviour that guards find, and how a guard reports one."""

import re
from enum import Enum

from clreduce.instrument.rewrite import at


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


_ALL = list(Hazard)
# A guard fails by writing here. Oclgrind reports the line, and the address tells the hazard.
_NOWHERE = 0xFA17 << 48
DEFINITIONS = f"#define __NOWHERE {_NOWHERE:#x}UL\n" + "".join(
    f"#define __{hazard.name} {number}\n" for number, hazard in enumerate(_ALL, 1)
)


def forbid(condition: str, hazard: Hazard, token: int) -> str:
    """A statement that fails, at the token's line, if the condition holds."""
    return f"{at(token)} if ({condition}) __FAIL(__{hazard.name});"


def hazard_in(headline: str) -> Hazard | None:
    """The hazard, if this report of Oclgrind's is that of a failed guard."""
    match = re.match(r"Invalid write of size 1 at global memory address (0x\w+)", headline)
    number = int(match[1], 16) - _NOWHERE if match else 0
    return _ALL[number - 1] if 0 < number <= len(_ALL) else None
