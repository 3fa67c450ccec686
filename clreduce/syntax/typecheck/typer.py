"""Walks the tree once, to give each name its symbol and each expression its type and value."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from clreduce.syntax import tree
from clreduce.syntax.language import CONSTANT_TYPES, builtin
from clreduce.syntax.operands import bare, is_null
from clreduce.syntax.typecheck import results
from clreduce.syntax.typecheck.arithmetic import characters
from clreduce.syntax.typecheck.conversions import INT, ULONG, decayed, qualified
from clreduce.syntax.typecheck.declarations import Declarations
from clreduce.syntax.typecheck.folding import folded
from clreduce.syntax.typecheck.scopes import declared, use
from clreduce.syntax.typecheck.slots import Slots
from clreduce.syntax.types import Array, FunctionType, Pointer, Scalar, Struct, Type, Vector, Void

_STRING_ELEMENT = Scalar("char", space="constant")


def _value(type: Type | None) -> Type | None:
    return type and decayed(type)


class Typer(Declarations):
    def __init__(self, texts: list[str], version: int) -> None:
        super().__init__(texts, version)
        self._walkers: dict[type, Callable[[Any], object]] = {
            tree.Declaration: self.declaration,
            tree.Function: self._function,
            tree.Block: self._block,
            tree.Loop: self._scoped,
            tree.Label: self._label,
            tree.Jump: self._jump,
            tree.Opaque: self._opaque,
            tree.Attribute: self._attribute,
            tree.CompoundLiteral: self._compound_literal,
        }
        self._rules: dict[type, Callable[[Any], Type | None]] = {
            tree.Literal: lambda node: node.type or self._string(node),
            tree.Name: self._name,
            tree.Parenthesized: lambda node: node.inner.type,
            tree.Unary: lambda node: results.unary_result(node.operator, node.operand.type),
            tree.Binary: lambda n: results.binary_result(n.operator, n.left.type, n.right.type),
            tree.Assignment: lambda node: _value(node.target.type),
            tree.Conditional: self._conditional,
            tree.Call: self._call,
            tree.Index: lambda node: results.index_result(node.base.type, node.index.type),
            tree.Member: self._member,
            tree.Cast: lambda node: _value(node.to.declared_type),
            tree.VectorLiteral: lambda node: _value(node.to.declared_type),
            tree.SizeOf: lambda node: INT if node.operator == "vec_step" else ULONG,
            tree.StatementExpression: self._last_value,
        }
        """Each gives the type of an expression whose children have theirs."""

    def visit(self, node: Any) -> None:
        rule = self._rules.get(type(node))
        if rule is None:
            self._walkers.get(type(node), self._children)(node)
            return
        for child in node.children:
            self.visit(child)
        node.type = rule(node)
        if value := folded(node, self.values):
            self.values[node] = value

    def _children(self, node: tree.Node) -> None:
        for child in node.children:
            self.visit(child)

    # Statements

    def _scoped(self, node: tree.Node, inherited: dict[str, tree.Symbol] | None = None) -> None:
        self.scopes.open(inherited)
        self._children(node)
        self.scopes.close()

    def _block(self, node: tree.Block) -> None:
        (self._scoped if node.braces else self._children)(node)

    def _function(self, node: tree.Function) -> None:
        self.specifiers(node.specifiers)
        self.declarator(node.declarator, node.specifiers, "variable")
        self._scoped(node.body, self.parameter_scopes[node.declarator])
        self.scopes.labels = {}

    def _label(self, node: tree.Label) -> None:
        node.symbol = self.scopes.label(node.name)
        declared(node.symbol, node, node.first)

    def _jump(self, node: tree.Jump) -> None:
        if node.keyword == "goto":
            node.label = self.scopes.label(self.texts[node.end - 2])
            use(node.label, node, node.end - 2)

    def _opaque(self, node: tree.Node) -> None:
        for index in range(node.first, node.end):
            text, before = self.texts[index], self.texts[index - 1] if index else ""
            found: list[tree.Symbol | None]
            if before in (".", "->"):
                found = [*self.scopes.fields_named.get(text, ())]
            elif before == "goto" and text.isidentifier():
                found = [self.scopes.label(text)]
            else:
                is_tag = before in ("struct", "union", "enum")
                found = [self.scopes.find(text, "tag" if is_tag else "variable")]
            for symbol in filter(None, found):
                use(symbol, node, index)

    def _attribute(self, node: tree.Attribute) -> None:
        """In `__attribute__((aligned(N)))` only N can be the program's."""
        depth = 0
        for index in range(node.first, node.end):
            text = self.texts[index]
            depth += (text == "(") - (text == ")")
            is_tag = self.texts[index - 1] in ("struct", "union", "enum")
            if depth > 2 and (symbol := self.scopes.find(text, "tag" if is_tag else "variable")):
                use(symbol, node, index)

    # Expressions

    def _string(self, node: tree.Literal) -> Type:
        texts = (text for text in self.texts[node.first : node.end] if text.endswith('"'))
        length = sum(len(characters(text)) for text in texts) + 1
        return Array(_STRING_ELEMENT, length, space="constant")

    def _name(self, node: tree.Name) -> Type | None:
        symbol = node.symbol = self.scopes.find(node.name)
        if symbol is None:
            return CONSTANT_TYPES.get(node.name)
        use(symbol, node, node.first)
        return symbol.type

    def _conditional(self, node: tree.Conditional) -> Type | None:
        sides = node.then or node.condition, node.otherwise
        targets = [results.pointee(side.type) for side in sides if not is_null(side)]
        type = results.choice_result(node.condition.type, *(side.type for side in sides))
        if isinstance(type, Pointer) and len({each.space for each in targets if each}) > 1:
            return Pointer(replace(type.target, space=""))  # Only a generic pointer fits both.
        return type

    def _last_value(self, node: tree.StatementExpression) -> Type | None:
        last = node.body.items[-1] if node.body.items else None
        if isinstance(last, tree.ExpressionStatement) and last.expression:
            return _value(last.expression.type)
        return Void()

    def _call(self, node: tree.Call) -> Type | None:
        callee, last = bare(node.callee), node.children[-1]
        if isinstance(last, tree.Declaration):
            return _value(last.declared_type)
        arguments = [argument.type for argument in node.arguments]
        if isinstance(callee, tree.Name) and callee.symbol is None:
            function = builtin(callee.name)
            return results.call_result(function, arguments) if function else None
        if isinstance(callee, tree.Name) and callee.symbol and callee.symbol.declarations[1:]:
            return _overload(callee.symbol, arguments)
        type = callee.type.target if isinstance(callee.type, Pointer) else callee.type
        return decayed(type.returns) if isinstance(type, FunctionType) else None

    def _member(self, node: tree.Member) -> Type | None:
        whole = results.pointee(node.base.type) if node.arrow else node.base.type
        if isinstance(whole, Vector):
            return results.swizzle_result(whole, node.name)
        symbol = node.symbol = self._field(whole, node, node.end - 1)
        if symbol is None or symbol.type is None or whole is None:
            return None
        return qualified(symbol.type, whole.space, whole.qualifiers)

    def _field(self, whole: Type | None, node: tree.Node, token: int) -> tree.Symbol | None:
        name = self.texts[token]
        if isinstance(whole, Struct):
            found = [symbol] if (symbol := self.scopes.fields[whole.members].get(name)) else []
        else:
            found = self.scopes.fields_named.get(name, []) if whole is None else []
        for symbol in found:
            use(symbol, node, token)
        return found[0] if len(found) == 1 else None

    # Initializers

    def _compound_literal(self, node: tree.CompoundLiteral) -> None:
        node.type = self.initialise(node.initializer, self.declaration(node.to))

    def initialise(self, initializer: tree.Expression, type: Type | None) -> Type | None:
        if isinstance(initializer, tree.InitializerList):
            length: int | None = self._items(initializer, type)
        else:
            self.visit(initializer)
            length = initializer.type.length if isinstance(initializer.type, Array) else None
        if isinstance(type, Array) and type.length is None:
            type = replace(type, length=length)
        if isinstance(initializer, tree.InitializerList):
            initializer.type = type
        return type

    def _items(self, node: tree.InitializerList, whole: Type | None) -> int:
        slots = Slots(whole)
        for item in node.items:
            value = self._designate(item, slots) if isinstance(item, tree.Designated) else item
            if isinstance(value, tree.InitializerList):
                self.initialise(value, slots.current)
            else:
                self.visit(value)
                slots.fit(value.type)
            item.type = value.type
            slots.advance()
        return slots.length

    def _designate(self, node: tree.Designated, slots: Slots) -> tree.Expression:
        for depth, step in enumerate(node.path):
            whole = slots.enter() if depth else slots.restart()
            if isinstance(step, int):
                self._field(whole, node, step)
                names = [n for n, _ in whole.members.fields] if isinstance(whole, Struct) else []
                name = self.texts[step]
                slots.choose(names.index(name) if name in names else len(names))
            else:
                self.visit(step)
                slots.choose(max(self.integer(step) or 0, 0))
        return node.value


def _overload(function: tree.Symbol, arguments: list[Type | None]) -> Type | None:
    """What a function with several declarations returns: they differ if it is `overloadable`."""
    types = [node.type for node in function.declarations if isinstance(node, tree.Declarator)]
    forms = [type for type in types if isinstance(type, FunctionType)]
    given = tuple(map(_value, arguments))
    fitting = [form for form in forms if form.parameters == given] or forms
    if fitting and all(form.returns == fitting[0].returns for form in fitting):
        return decayed(fitting[0].returns)
    return None
