"""The memory objects that recorded calls name, with the names and types that kernels give them."""

from collections import defaultdict
from itertools import count

from clreduce.capture import schema
from clreduce.capture.memories import placed
from clreduce.case.check import check_object
from clreduce.case.contents import check_size, flat_type, size_of, storage_type
from clreduce.case.importers.images import image_from
from clreduce.case.importers.signature import Parameter, elements
from clreduce.case.layout import dtype_of
from clreduce.case.memory import Buffer, Memory, SubBuffer
from clreduce.case.sequence.accesses import whole_of
from clreduce.errors import InputError


class Catalogue:
    """Tell it of all kernels' arguments and all copies first. An object is made on demand."""

    def __init__(self) -> None:
        self.objects: dict[str, Memory] = {}
        self._names: dict[int, str] = {}
        self._wishes: dict[int, str] = {}
        self._types: dict[int, set[str]] = defaultdict(set)
        self._partners: dict[int, list[int]] = defaultdict(list)
        self._numbers = count(1)

    def passed_as(self, given: schema.Argument, parameter: Parameter) -> None:
        if given.memory is not None:
            self._wishes.setdefault(given.memory, parameter.name)
            self._types[_root(given)] |= {parameter.type} if parameter.type else set()

    def copied(self, source: schema.Argument, target: schema.Argument) -> None:
        if source.memory is not None and target.memory is not None:
            self._partners[_root(source)].append(_root(target))
            self._partners[_root(target)].append(_root(source))

    def __getitem__(self, given: schema.Argument) -> Memory:
        if given.memory is None:
            raise InputError(
                "it uses memory from graphics interop or an extension, which cannot be captured."
            )
        if given.memory not in self._names:
            made = self._made(given, self._unused(self._wishes.get(given.memory), "memory"))
            self._names[given.memory], self.objects[made.name] = made.name, made
        return self.objects[self._names[given.memory]]

    def host_array(self, size: int, like: Memory, start: int) -> Buffer:
        """For bytes of `like` from `start` on. They are compared as the values that they are."""
        name, offset = whole_of(like)
        whole = self.objects[name]
        type = "uchar" if isinstance(whole, SubBuffer) else storage_type(whole)
        type = "uchar" if (offset + start) % dtype_of(type).itemsize else type
        check_size(size, "an array of the host's")
        array = Buffer(self._unused(None, "array"), *elements(type, size), allocation="host")
        self.objects[array.name] = array
        return array

    def _made(self, given: schema.Argument, name: str) -> Memory:
        if given.parent is not None:
            whole = schema.Argument(memory=given.parent, length=given.parent_length)
            if not 0 < given.length <= size_of(self[whole]) - given.offset:
                raise InputError(f"the sub-buffer '{name}' does not lie within its parent.")
            return SubBuffer(name, self[whole].name, given.offset, given.length)
        if given.image is not None:
            made = placed(
                image_from(name, given.image, given.region, given.order, given.channel), given
            )
        else:
            made = placed(Buffer(name, *elements(self._type(_root(given)), given.length)), given)
        check_object(made)
        return made

    def _type(self, root: int) -> str | None:
        """What no kernel gets has the scalars of what it is copied from or to."""
        reached = [root]
        for each in reached:
            if types := self._types[each]:
                (type, *others) = types
                return None if others else type if each == root else flat_type(type)
            reached += [
                other for other in dict.fromkeys(self._partners[each]) if other not in reached
            ]
        return None

    def _unused(self, wish: str | None, stem: str) -> str:
        name = wish
        while name is None or name in self.objects:
            name = f"{wish}_{next(self._numbers)}" if wish else f"{stem}{next(self._numbers)}"
        return name


def _root(given: schema.Argument) -> int:
    return (given.memory or 0) if given.parent is None else given.parent
