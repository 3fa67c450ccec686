"""Tags a pointer with where it comes from: a field, a sub-buffer, a volatile object.

The tag lies in spare bits of the address, so it follows the pointer through memory and calls. It is
taken off wherever the address itself counts.
"""

from clreduce.instrument.conversions import converted_to
from clreduce.instrument.guards.accesses import takes_stretch
from clreduce.instrument.guards.bindings import Bindings, parameters_of
from clreduce.instrument.guards.restrict import Promises, is_entry
from clreduce.instrument.guards.survey import Survey, classes_of, is_qualified
from clreduce.instrument.rewrite import Rewrite, opening
from clreduce.instrument.roles import (
    element,
    is_automatic,
    is_constant,
    is_indirect,
    is_lvalue,
    is_pointer,
    union_of,
    use_of,
)
from clreduce.syntax.operands import called_builtin
from clreduce.syntax.spelling import size_of
from clreduce.syntax.tree import Binary, Cast, Expression, Function, Member, Name, Node, Symbol
from clreduce.syntax.typecheck.results import pointee
from clreduce.syntax.types import Pointer, Scalar, Struct

_MAX_PRIVATE_BYTES = 1 << 18
"""The tag of a private address lies above this."""
_OF_TWO_POINTERS = ("<", ">", "<=", ">=", "==", "!=", "-")

RESTRICT = "the promise of restrict"
_FIELDS = "pointers that leave a struct's field"
_SUB_BUFFERS = "pointers that leave a sub-buffer"
_VOLATILE = "plain pointers to volatile objects"


class Provenance:
    def __init__(
        self, rewrite: Rewrite, survey: Survey, bindings: Bindings, promises: Promises
    ) -> None:
        self._survey, where = survey, rewrite.unit.view.where
        places = (n for n in survey.expressions if isinstance(n, Name | Member) and n.symbol)
        taken = [node for node in places if use_of(node) == "address" and is_lvalue(node)]
        self._fields = {n for n in taken if isinstance(n, Member) and self._may_be_left(n)}
        self._volatile = {
            node
            for node in taken
            if survey.drops_volatile and node.symbol and is_qualified(node.symbol.type, "volatile")
        }
        self._extents = {
            each: found for each in bindings.memory if (found := bindings.extents(each))
        }
        self.gaps = [
            (RESTRICT, f"the pointer at {where(node.first)} lies in an object, or a jump passes it")
            for node in promises.unwatched
        ]
        for symbol, extents in list(self._extents.items()):
            function = symbol.declarations[0].enclosing(Function)
            if len(dict(extents)) < len(extents) or not (function and is_entry(function)):
                self.gaps.append((_SUB_BUFFERS, f"'{symbol.name}' gets several at one offset"))
                del self._extents[symbol]
        if promises.numbers and (lost := next(filter(_loses_tag, survey.expressions), None)):
            self.gaps.append((RESTRICT, f"a pointer is made anew at {where(lost.first)}"))
            promises.numbers.clear()
        needs = {
            RESTRICT: promises.numbers,
            _FIELDS: self._fields,
            _SUB_BUFFERS: self._extents,
            _VOLATILE: self._volatile,
        }
        wanted = [what for what, places in needs.items() if places]
        obstacle = _obstacle(rewrite, survey) if wanted else None
        self.gaps += [(what, obstacle) for what in wanted if obstacle]
        self.tags = bool(wanted) and not obstacle

    def _may_be_left(self, field: Member) -> bool:
        if union_of(field) or is_constant(field.base) or not (field.type and size_of(field.type)):
            return False
        spaces = self._survey.spaces_of(field.type)
        converted = any(spaces & self._survey.spaces_of(pun.source) for pun in self._survey.puns)
        return converted or bool(spaces & self._survey.moving)

    def tag(self, rewrite: Rewrite, node: Node, text: str) -> str:
        if isinstance(node.parent, Function):
            bounded = (each for each in parameters_of(node.parent) if each in self._extents)
            return opening(text, "".join(self._bound(rewrite, each) for each in bounded))
        if not (isinstance(node, Expression) and (node in self._fields or node in self._volatile)):
            return text
        size, classes = ("sizeof *__p", classes_of(node.type)) if node in self._fields else (0, 0)
        flags = f"{classes} | __IS_VOLATILE" if node in self._volatile else classes
        narrow = f"__narrow((private ulong *)&__p, {size}, {flags});"
        return f"(*({{ {rewrite.pointer_to(node, text, '__p')} {narrow} __p; }}))"

    def _bound(self, rewrite: Rewrite, parameter: Symbol) -> str:
        name = rewrite.name(parameter)
        extents = sorted(self._extents[parameter])
        sizes = "".join(f"(uint)(ulong){name} == {start} ? {size} : " for start, size in extents)
        return f"__confine((private ulong *)&{name}, {sizes}0);"

    def untag(self, _: Rewrite, node: Node, text: str) -> str:
        if not (isinstance(node, Expression) and is_pointer(node)):
            return text
        if _shows_address(node):
            change = "__UNTAG(__p);"
        elif _leaves_field(node):
            change = "__widen((private ulong *)&__p);"
        else:
            return text
        return text if is_constant(node) else f"({{ __auto_type __p = ({text}); {change} __p; }})"


def _obstacle(rewrite: Rewrite, survey: Survey) -> str | None:
    """Why a tagged pointer could reach code that does not take the tag off."""
    if not survey.is_whole:
        return "some of the code is linked in, or did not parse"
    unknown = next((n for n in survey.expressions if is_indirect(n) and n.type is None), None)
    if unknown:
        return f"the type at {rewrite.unit.view.where(unknown.first)} is unknown"
    sizes = (size_of(symbol.type) or 0 for symbol in survey.exposed if is_automatic(symbol))
    return (
        "a private variable is too large" if max(sizes, default=0) >= _MAX_PRIVATE_BYTES else None
    )


def _loses_tag(node: Expression) -> bool:
    if function := called_builtin(node):
        return function.name.startswith("to_")
    is_cast = isinstance(node, Cast) and isinstance(node.operand.type, Scalar)
    return is_cast and isinstance(node.type, Pointer) and not is_constant(node)


def _shows_address(pointer: Expression) -> bool:
    parent = pointer.parent
    if isinstance(parent, Binary) and parent.operator in _OF_TWO_POINTERS:
        return is_pointer(parent.left) and is_pointer(parent.right)
    if parent and (function := called_builtin(parent)):
        return not takes_stretch(function)
    return isinstance(converted_to(pointer), Scalar)


def _leaves_field(pointer: Expression) -> bool:
    """The first field leads back to its struct, and chars may cover all of an object."""
    to = converted_to(pointer)
    if not isinstance(to, Pointer) or to.target == pointee(pointer.type):
        return False
    return isinstance(to.target, Struct) or element(to.target) in (Scalar("char"), Scalar("uchar"))
