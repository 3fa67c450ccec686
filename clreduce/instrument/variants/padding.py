"""Which bytes of a type hold no value, and whether a program can see them."""

from collections.abc import Iterable, Iterator

from clreduce.instrument.roles import is_component, stored_by, whole_of
from clreduce.syntax.spelling import alignment_of, size_of
from clreduce.syntax.tree import Cast, Expression, Node
from clreduce.syntax.typecheck.conversions import decayed
from clreduce.syntax.types import Array, Pointer, Struct, Type, Vector, Void
from clreduce.syntax.unit import Unit

_MOST_BYTES = 1 << 12


def padding_of(type: Type | None) -> list[int]:
    """The offsets of those bytes. A union, and a type whose layout is unknown, have none."""
    size = size_of(type)
    if not isinstance(type, Array | Struct | Vector) or size is None or size > _MOST_BYTES:
        return []
    return sorted(set(range(size)).difference(_held(type, 0)))


def _held(type: Type, start: int) -> Iterator[int]:
    size = size_of(type) or 0
    if isinstance(type, Array) and (step := size_of(type.element)):
        for offset in range(start, start + size, step):
            yield from _held(type.element, offset)
    elif isinstance(type, Struct) and not type.members.is_union:
        end = 0
        for _, field in type.members.fields:
            end += -end % (alignment_of(field) or 1)
            yield from _held(field, start + end)
            end += size_of(field) or 0
    else:
        is_short = isinstance(type, Vector) and type.width == 3
        yield from range(start, start + (size * 3 // 4 if is_short else size))


def padded_stores(nodes: Iterable[Node]) -> dict[Node, Expression]:
    """Each store to an object with padding, with that object. A store to a lane is one too."""
    found = {}
    for node in nodes:
        whole = stored_by(node)
        while whole and is_component(whole):
            whole = whole_of(whole)
        if whole and padding_of(whole.type):
            found[node] = whole
    return found


def shows_padding(unit: Unit) -> bool:
    """Whether a pointer or a union gives memory with padding a second type."""
    for cast in unit.find(Cast):
        source = cast.operand.type and decayed(cast.operand.type)
        if not (isinstance(cast.type, Pointer) and isinstance(source, Pointer)):
            continue
        targets = cast.type.target, source.target
        if targets[0] != targets[1] and any(map(padding_of, targets)):
            return True
    types = {symbol.type for symbol in unit.symbols}
    unions = (t for t in types if isinstance(t, Struct) and t.members.is_union)
    fields = (field for union in unions for _, field in union.members.fields)
    return Pointer(Void()) in types or any(map(padding_of, fields))
