"""Uses of optional features that no single word shows, named as in `grammars/features.toml`."""

import re
from collections.abc import Iterator

from clreduce.syntax import tree
from clreduce.syntax.language import ATOMIC_VALUES
from clreduce.syntax.operands import called_builtin, called_function, clothed
from clreduce.syntax.options import language_version
from clreduce.syntax.types import Array, FunctionType, Handle, Pointer, Scalar, Type
from clreduce.syntax.unit import Unit

_HALF = Scalar("half")
_ORDERED = re.compile(r"atomic_(fetch|load|store|exchange|compare_exchange|flag)\w*")
_ARGUMENTS_WITH_SCOPE = {"load": 3, "flag": 3, "compare_exchange": 6}
_BLOCK = re.compile(r"\( \^ \w+ \) \(|[=,(] \^ [{(]")


def constructs(unit: Unit, item: tree.Node) -> Iterator[tuple[str, tree.Node]]:
    has_generic = language_version(unit.options) >= 200
    for node in item.walk():
        names = [*_declared(node), *_atomic(unit, node)]
        if isinstance(node, tree.Expression) and node.type == _HALF and _is_evaluated(node):
            names.append("a half value")
        if has_generic and any(_becomes_generic(*pair) for pair in _conversions(node)):
            names.append("a generic pointer")
        yield from ((name, node) for name in names)
    if _BLOCK.search(unit.text(item)):
        yield "a block", item


def _declared(node: tree.Node) -> Iterator[str]:
    if not isinstance(node, tree.Declarator) or not node.symbol:
        return
    kind, declaration = node.type, node.parent
    while isinstance(kind, Array):
        kind = kind.element
    if kind is None or node.symbol.role not in ("variable", "parameter"):
        return
    if kind == _HALF:
        yield "a half value"
    if isinstance(kind, Handle) and kind.name.startswith("image"):
        if "read_write" in kind.qualifiers:
            yield "a read_write image"
        if kind.name == "image3d_t" and kind.qualifiers & {"write_only", "read_write"}:
            yield "a 3D image that it writes"
    elif isinstance(declaration, tree.Declaration) and kind != Handle("sampler_t"):
        lasts = (
            isinstance(declaration.parent, tree.Root) or "static" in declaration.specifiers.words
        )
        # Some compilers take a const variable without an address space for a constant.
        if lasts and (kind.space == "global" or not (kind.space or "const" in kind.qualifiers)):
            yield "a global variable"


def _is_evaluated(node: tree.Expression) -> bool:
    outer = clothed(node).parent
    takes_address = isinstance(outer, tree.Unary) and outer.operator == "&"
    return not takes_address and node.enclosing(tree.SizeOf) is None


def _atomic(unit: Unit, node: tree.Node) -> Iterator[str]:
    function = called_builtin(node)
    if not (function and isinstance(node, tree.Call) and node.arguments):
        return
    target = _target(node.arguments[0].type)
    if ordered := _ORDERED.fullmatch(function.name):
        if not function.name.endswith("_explicit"):
            yield "an atomic with the default order"
        if len(node.arguments) < _ARGUMENTS_WITH_SCOPE.get(ordered[1], 4):
            yield "an atomic with the default scope"
        if re.search(r"memory_order_(acq|release)", unit.text(node)):
            yield "an atomic that acquires or releases"
        value = ATOMIC_VALUES.get(target.name) if isinstance(target, Handle) else None
        if ordered[1] == "fetch" and value in ("float", "double"):
            yield "atomic arithmetic on floats"
    elif function.name.startswith("atom_") and target in (Scalar("long"), Scalar("ulong")):
        is_extended = function.name[5:] in ("min", "max", "and", "or", "xor")
        yield "a 64-bit atomic min, max, and, or or xor" if is_extended else "a 64-bit atomic"


def _conversions(node: tree.Node) -> Iterator[tuple[Type | None, Type | None]]:
    """The types that the node converts from and to."""
    if isinstance(node, tree.Declarator) and node.initializer:
        yield node.initializer.type, node.type
    elif isinstance(node, tree.Assignment):
        yield node.value.type, node.target.type
    elif isinstance(node, tree.Cast):
        yield node.operand.type, node.type
    elif isinstance(node, tree.Return) and node.value and (owner := node.enclosing(tree.Function)):
        if isinstance(owner.declarator.type, FunctionType):
            yield node.value.type, owner.declarator.type.returns
    elif isinstance(node, tree.Call) and (callee := called_function(node)):
        # Which overload is meant we cannot tell.
        bodies = sum(isinstance(form.parent, tree.Function) for form in callee.declarations)
        if isinstance(callee.type, FunctionType) and bodies <= 1:
            yield from zip((a.type for a in node.arguments), callee.type.parameters, strict=False)


def _becomes_generic(source: Type | None, target: Type | None) -> bool:
    before, after = _target(source), _target(target)
    if not (before and after and isinstance(target, Pointer)):
        return False
    return before.space in ("global", "local") and not after.space


def _target(kind: Type | None) -> Type | None:
    if isinstance(kind, Array):
        return kind.element
    return kind.target if isinstance(kind, Pointer) else None
