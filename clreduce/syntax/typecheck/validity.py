"""Our own check that a program is OpenCL C, since a compiler may crash before it would complain.

It lists only what is surely wrong, and what we could not read.
"""

from collections.abc import Callable, Iterator
from typing import Any

from clreduce.syntax import tree
from clreduce.syntax.language import KEYWORD_ROLES, TYPES, builtin, is_builtin
from clreduce.syntax.preprocess.view import View
from clreduce.syntax.typecheck.results import pointee
from clreduce.syntax.types import FunctionType, Scalar, Struct, Vector, Void


def problems_of(nodes: list[tree.Node], view: View, version: int | None) -> list[str]:
    """Each as `file:line: what`. `version` is that of OpenCL C, where the options name one."""
    checks = _Checks(view.texts, version).by_kind()
    found = [
        f"{view.where(node.first)}: {problem}"
        for node in nodes
        if type(node) in checks
        for problem in checks[type(node)](node)
    ]
    return view.problems + found


def _is_within(node: tree.Node, kinds: tuple[type[tree.Node], ...]) -> bool:
    return any(isinstance(outer, kinds) for outer in node.ancestors())


class _Checks:
    def __init__(self, texts: list[str], version: int | None) -> None:
        self._texts, self._version = texts, version

    def by_kind(self) -> dict[type, Callable[[Any], Iterator[str]]]:
        return {
            tree.Opaque: self._opaque,
            tree.Name: self._name,
            tree.Member: self._member,
            tree.Call: self._call,
            tree.Specifiers: self._specifiers,
            tree.Declaration: self._declaration,
            tree.Declarator: self._declarator,
            tree.Function: self._function,
            tree.Return: self._return,
            tree.Jump: self._jump,
            tree.Label: self._label,
            tree.CaseLabel: self._case,
        }

    def _opaque(self, node: tree.Opaque) -> Iterator[str]:
        shown = " ".join(self._texts[node.first : min(node.end, node.first + 8)])
        yield f"cannot parse '{shown}'"

    def _name(self, node: tree.Name) -> Iterator[str]:
        if node.symbol:
            return
        function = builtin(node.name)
        if not is_builtin(node.name):
            yield f"'{node.name}' is not declared"
        elif function and not isinstance(node.parent, tree.Call | tree.Parenthesized):
            yield f"'{node.name}' is a built-in function, and is not called"
        elif function and self._version and function.since > self._version:
            yield f"'{node.name}' needs a newer OpenCL C"

    def _member(self, node: tree.Member) -> Iterator[str]:
        whole = pointee(node.base.type) if node.arrow else node.base.type
        if isinstance(whole, Struct | Vector | Scalar) and not node.symbol and not node.type:
            yield f"there is no member '{node.name}'"

    def _call(self, node: tree.Call) -> Iterator[str]:
        symbol = node.callee.symbol if isinstance(node.callee, tree.Name) else None
        if symbol is None or symbol.role != "function" or is_builtin(symbol.name):
            return
        forms = [form for form in symbol.declarations if isinstance(form, tree.Declarator)]
        if not any(
            len(form.parameters or ()) == len(node.arguments) or self._texts[form.end - 2] == "..."
            for form in forms
        ):
            yield f"'{symbol.name}' is called with the wrong number of arguments"

    def _specifiers(self, node: tree.Specifiers) -> Iterator[str]:
        words = [self._texts[index] for index in node.base[:2]]
        if not words:
            yield "a declaration has no type"
        elif words[0] not in KEYWORD_ROLES and not node.symbol and words[0] not in TYPES:
            yield f"'{words[0]}' is not a type"
        elif len(words) > 1 and words[0] not in KEYWORD_ROLES:
            yield "a declaration has two types"

    def _declaration(self, node: tree.Declaration) -> Iterator[str]:
        base = node.specifiers.base
        is_tag = bool(base) and KEYWORD_ROLES.get(self._texts[base[0]]) == "tag"
        if not node.declarators and not is_tag:
            yield "a declaration declares nothing"
        is_function = node.declarators and all(d.parameters is not None for d in node.declarators)
        if "kernel" in node.specifiers.words and not is_function:
            yield "only a function can be a kernel"

    def _declarator(self, node: tree.Declarator) -> Iterator[str]:
        symbol = node.symbol
        if symbol is None or symbol.role not in ("variable", "parameter", "field", "enumerator"):
            return
        if isinstance(node.type, Void):
            yield f"'{symbol.name}' is void"
        is_global = node.parent is not None and isinstance(node.parent.parent, tree.Root)
        if symbol.declarations[0] is not node and not is_global:
            yield f"'{symbol.name}' is declared twice"

    def _function(self, node: tree.Function) -> Iterator[str]:
        type = node.declarator.type
        if node.is_kernel and isinstance(type, FunctionType) and type.returns != Void():
            yield f"the kernel '{node.name}' does not return void"
        if any(parameter.declarators[0].name_at is None for parameter in node.parameters):
            yield f"a parameter of '{node.name}' has no name"

    def _return(self, node: tree.Return) -> Iterator[str]:
        function = node.enclosing(tree.Function)
        type = function.declarator.type if function else None
        if not isinstance(type, FunctionType):
            return
        if node.value is None and type.returns != Void():
            yield "a return needs a value"
        elif node.value and type.returns == Void():
            yield "a void function returns a value"

    def _jump(self, node: tree.Jump) -> Iterator[str]:
        targets = (tree.Loop, tree.Switch) if node.keyword == "break" else (tree.Loop,)
        if node.label and not node.label.declarations:
            yield f"there is no label '{node.label.name}'"
        elif not node.label and not _is_within(node, targets):
            yield f"'{node.keyword}' is outside a loop"

    def _label(self, node: tree.Label) -> Iterator[str]:
        if node.symbol and node.symbol.declarations[0] is not node:
            yield f"the label '{node.name}' is declared twice"
        yield from self._marks_nothing(node)

    def _case(self, node: tree.CaseLabel) -> Iterator[str]:
        if not _is_within(node, (tree.Switch,)):
            yield "a case is outside a switch"
        yield from self._marks_nothing(node)

    def _marks_nothing(self, node: tree.Statement) -> Iterator[str]:
        if self._texts[node.end : node.end + 1] == ["}"]:
            yield "a label has no statement"
