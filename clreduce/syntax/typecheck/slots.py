"""Follows an initializer list through the object that it initialises, as C99 6.7.8 does."""

from clreduce.syntax.typecheck.conversions import qualified
from clreduce.syntax.types import Array, Scalar, Struct, Type, Vector


def _part(whole: Type | None, index: int) -> Type | None:
    """None past the end."""
    if isinstance(whole, Array):
        return whole.element if whole.length is None or index < whole.length else None
    if isinstance(whole, Struct):
        fields = whole.members.fields
        return qualified(fields[index][1], whole.space) if index < len(fields) else None
    if isinstance(whole, Vector):
        return whole.element
    return None if index else whole


def _fills(value: Type | None, slot: Type) -> bool:
    if isinstance(slot, Struct):
        return isinstance(value, Struct) and value.members is slot.members
    is_string = isinstance(value, Array) and isinstance(value.element, Scalar)
    return not isinstance(slot, Array) or (is_string and isinstance(slot.element, Scalar))


class Slots:
    def __init__(self, whole: Type | None) -> None:
        self._wholes = [whole]
        self._indexes = [0]
        self.length = 0
        """How many of the outermost parts the list has reached."""

    @property
    def current(self) -> Type | None:
        return _part(self._wholes[-1], self._indexes[-1])

    def restart(self) -> Type | None:
        """Goes back to the whole object, where a designator starts, and returns its type."""
        del self._wholes[1:], self._indexes[1:]
        return self._wholes[0]

    def choose(self, index: int) -> None:
        self._indexes[-1] = index

    def enter(self) -> Type | None:
        """Goes into the current part, and returns its type."""
        self._wholes.append(self.current)
        self._indexes.append(0)
        return self._wholes[-1]

    def fit(self, value: Type | None) -> None:
        """Goes past braces that were left out, down to a part that takes this value."""
        while (slot := self.current) and not _fills(value, slot):
            self.enter()

    def advance(self) -> None:
        self.length = max(self.length, self._indexes[0] + 1)
        while True:
            self._indexes[-1] += 1
            whole = self._wholes[-1]
            is_union = isinstance(whole, Struct) and whole.members.is_union
            if len(self._wholes) == 1 or (self.current and not is_union):
                return
            del self._wholes[-1], self._indexes[-1]
