"""The types of OpenCL C. Typedefs are resolved, and an enum is its integer type."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Type:
    """Qualifiers take no part in equality, so `const int` equals `int`."""

    space: str = field(default="", compare=False)
    """`global`, `local`, `constant`, `private` or `generic`; empty where none is written."""
    qualifiers: frozenset[str] = field(default=frozenset(), compare=False)
    """Such as `const`, `volatile`, `restrict` and `read_only`, without leading underscores."""


@dataclass(frozen=True)
class Void(Type):
    pass


@dataclass(frozen=True)
class Scalar(Type):
    name: str
    """bool, char, uchar, short, ushort, int, uint, long, ulong, half, float or double."""

    @property
    def is_float(self) -> bool:
        return self.name in ("half", "float", "double")

    @property
    def is_signed(self) -> bool:
        """Whether this is a signed integer type."""
        return self.name in ("char", "short", "int", "long")


@dataclass(frozen=True)
class Vector(Type):
    element: Scalar
    width: int


@dataclass(frozen=True)
class Pointer(Type):
    target: Type


@dataclass(frozen=True)
class Array(Type):
    element: Type
    length: int | None


@dataclass(eq=False)
class Members:
    """What a struct or union holds. It is filled in late, as a struct may point to itself."""

    is_union: bool
    spelling: str
    """How to name the type: `struct S`, or its typedef if it has no tag, or empty."""
    fields: list[tuple[str, Type]] = field(default_factory=list)
    size: int | None = None
    """In bytes. None while it is incomplete, and where attributes change its layout."""
    alignment: int | None = None


@dataclass(frozen=True)
class Struct(Type):
    members: Members


@dataclass(frozen=True)
class FunctionType(Type):
    returns: Type
    parameters: tuple[Type, ...]


@dataclass(frozen=True)
class Handle(Type):
    """A built-in type with no visible inside: `image2d_t`, `sampler_t`, `event_t`, `atomic_int`."""

    name: str
