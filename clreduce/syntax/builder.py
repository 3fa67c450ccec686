"""Turns the parser's outline into our tree, counting tokens to give each node its span."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

from pycparser import c_ast

from clreduce.syntax import outline, tree
from clreduce.syntax.arithmetic import read_literal
from clreduce.syntax.language import KEYWORD_ROLES
from clreduce.syntax.stream import Stream
from clreduce.syntax.tree import Expression, Node, Statement

N = TypeVar("N", bound=Node)
_WORD_ROLES = ("storage", "function", "space", "qualifier")
_JUMPS: dict[type, Literal["break", "continue", "goto"]] = {
    c_ast.Break: "break",
    c_ast.Continue: "continue",
    c_ast.Goto: "goto",
}


def build(items: list[Any], stream: Stream) -> tree.Root:
    """The tree without parents, types or symbols. Its spans are positions in the stream."""
    statements = _Builder(stream).statements(items, 0)
    return tree.Root(statements, first=0, end=len(stream.texts), children=list(statements))


def _over(node: N, *children: Node | None) -> N:
    node.children = [child for child in children if child is not None]
    return node


class _Builder:
    """Each method takes a part of the outline and the position `at` which it starts."""

    def __init__(self, stream: Stream) -> None:
        self._texts, self._partners = stream.texts, stream.partners
        self._expressions: dict[type, Callable[[Any, int], Expression]] = {
            outline.Leaf: self._leaf,
            outline.Strings: lambda raw, at: tree.Literal(None, first=at, end=raw.end),
            outline.Skipped: self._opaque,
            outline.Parentheses: self._parentheses,
            outline.VectorLiteral: self._vector_literal,
            c_ast.UnaryOp: self._unary,
            c_ast.BinaryOp: self._binary,
            c_ast.ExprList: self._commas,
            c_ast.Assignment: self._assignment,
            c_ast.TernaryOp: self._conditional,
            c_ast.FuncCall: self._call,
            c_ast.ID: self._leaf,
            c_ast.ArrayRef: self._index,
            c_ast.StructRef: self._member,
            c_ast.Cast: self._cast,
            c_ast.CompoundLiteral: self._compound_literal,
            c_ast.InitList: self._initializer_list,
            c_ast.NamedInitializer: self._designated,
        }
        self._statements: dict[type, Callable[[Any, int], Statement]] = {
            outline.Skipped: self._opaque,
            outline.Declaration: self._declaration_or_function,
            outline.Label: self._label,
            outline.Marked: self._marked,
            outline.Assembly: self._assembly,
            c_ast.Compound: self._block,
            c_ast.If: self._if,
            c_ast.Switch: self._switch,
            c_ast.While: self._while,
            c_ast.DoWhile: self._do,
            c_ast.For: self._for,
            c_ast.Return: self._return,
            c_ast.Pragma: lambda _, at: tree.Pragma(first=at, end=at + 1),
            **dict.fromkeys(_JUMPS, self._jump),
        }

    # Expressions

    def _expression(self, raw: Any, at: int) -> Expression:
        return self._expressions[type(raw)](raw, at)

    def _optional(self, raw: Any, at: int) -> tuple[Expression | None, int]:
        """An expression that may be left out, and its end."""
        node = None if raw is None else self._expression(raw, at)
        return node, node.end if node else at

    def _list(self, raws: list[Any], at: int) -> list[Expression]:
        items = []
        for raw in raws:
            items.append(self._expressions[type(raw)](raw, at))
            at = items[-1].end + 1
        return items

    def _opaque(self, raw: outline.Skipped, at: int) -> tree.Opaque:
        return tree.Opaque(first=at, end=raw.end)

    def _leaf(self, _: Any, at: int) -> Expression:
        text = self._texts[at]
        if literal := read_literal(text):
            return tree.Literal(literal.value, first=at, end=at + 1, type=literal.type)
        return tree.Name(text, first=at, end=at + 1)

    def _parentheses(self, raw: outline.Parentheses, at: int) -> Expression:
        if isinstance(raw.inner, c_ast.Compound):
            body = self._block(raw.inner, at + 1)
            return tree.StatementExpression(body, first=at, end=body.end + 1, children=[body])
        inner = self._expression(raw.inner, at + 1)
        return tree.Parenthesized(inner, first=at, end=inner.end + 1, children=[inner])

    def _unary(self, raw: Any, at: int) -> Expression:
        if raw.op in ("p++", "p--"):
            inner = self._expression(raw.expr, at)
            return _over(tree.Unary(raw.op[1:], inner, True, first=at, end=inner.end + 1), inner)
        if isinstance(raw.expr, outline.Declaration):
            name = self._declaration(raw.expr)
            return _over(
                tree.SizeOf(raw.op.strip("_").lower(), name, first=at, end=name.end + 1), name
            )
        inner = self._expression(raw.expr, at + 1)
        if raw.op in KEYWORD_ROLES:
            return _over(
                tree.SizeOf(raw.op.strip("_").lower(), inner, first=at, end=inner.end), inner
            )
        return tree.Unary(raw.op, inner, first=at, end=inner.end, children=[inner])

    def _binary(self, raw: Any, at: int) -> Expression:
        left = self._expression(raw.left, at)
        right = self._expression(raw.right, left.end + 1)
        return tree.Binary(raw.op, left, right, first=at, end=right.end, children=[left, right])

    def _chain(self, operator: str, raws: list[Any], at: int) -> Expression:
        left, *rest = self._list(raws, at)
        for right in rest:
            left = _over(tree.Binary(operator, left, right, first=at, end=right.end), left, right)
        return left

    def _commas(self, raw: Any, at: int) -> Expression:
        return self._chain(",", raw.exprs, at)

    def _assignment(self, raw: Any, at: int) -> Expression:
        target, value = both = self._list([raw.lvalue, raw.rvalue], at)
        return tree.Assignment(raw.op, target, value, first=at, end=value.end, children=[*both])

    def _conditional(self, raw: Any, at: int) -> Expression:
        condition = self._expression(raw.cond, at)
        then, colon = self._optional(raw.iftrue, condition.end + 1)
        otherwise = self._expression(raw.iffalse, colon + 1)
        node = tree.Conditional(condition, then, otherwise, first=at, end=otherwise.end)
        return _over(node, condition, then, otherwise)

    def _call(self, raw: Any, at: int) -> Expression:
        callee = self._expression(raw.name, at)
        raws = raw.args.exprs if raw.args else []
        # `__builtin_astype(x, T)` has a type among its children, though not among its arguments.
        types = [self._declaration(r) for r in raws[-1:] if isinstance(r, outline.Declaration)]
        arguments = self._list(raws[: len(raws) - len(types)], callee.end + 1)
        node = tree.Call(callee, arguments, first=at, end=self._partners[callee.end] + 1)
        return _over(node, callee, *arguments, *types)

    def _index(self, raw: Any, at: int) -> Expression:
        base, index = self._list([raw.name, raw.subscript], at)
        return tree.Index(base, index, first=at, end=index.end + 1, children=[base, index])

    def _member(self, raw: Any, at: int) -> Expression:
        base = self._expression(raw.name, at)
        node = tree.Member(base, raw.field.name, raw.type == "->", first=at, end=base.end + 2)
        return _over(node, base)

    def _cast(self, raw: Any, at: int) -> Expression:
        to = self._declaration(raw.to_type)
        operand = self._expression(raw.expr, to.end + 1)
        return tree.Cast(to, operand, first=at, end=operand.end, children=[to, operand])

    def _vector_literal(self, raw: outline.VectorLiteral, at: int) -> Expression:
        to = self._declaration(raw.type_name)
        items = self._list(raw.items.exprs, to.end + 2)
        return _over(tree.VectorLiteral(to, items, first=at, end=items[-1].end + 1), to, *items)

    def _compound_literal(self, raw: Any, at: int) -> Expression:
        to = self._declaration(raw.type)
        items = self._initializer_list(raw.init, to.end + 1)
        return _over(tree.CompoundLiteral(to, items, first=at, end=items.end), to, items)

    def _initializer_list(self, raw: Any, at: int) -> tree.InitializerList:
        items = self._list(raw.exprs, at + 1)
        return tree.InitializerList(items, first=at, end=self._partners[at] + 1, children=[*items])

    def _designated(self, raw: Any, at: int) -> Expression:
        path: list[Expression | int] = []
        position = at
        for step in raw.name:
            if isinstance(step, c_ast.ID):
                path.append(position + 1)
                position += 2
            else:
                (index,) = (child for _, child in step.children())
                path.append(self._expression(index, position + 1))
                position = self._partners[position] + 1
        value = self._expression(raw.expr, position + 1)
        indexes = [step for step in path if isinstance(step, Expression)]
        return _over(tree.Designated(value, path, first=at, end=value.end), *indexes, value)

    # Statements

    def _statement(self, raw: Any, at: int) -> Statement:
        return self._statements.get(type(raw), self._expression_statement)(raw, at)

    def statements(self, raws: list[Any], at: int) -> list[Statement]:
        items = []
        for raw in raws:
            items.append(self._statement(raw, at))
            at = items[-1].end
        return items

    def _expression_statement(self, raw: Any, at: int) -> Statement:
        inner, end = self._optional(None if isinstance(raw, c_ast.EmptyStatement) else raw, at)
        return _over(tree.ExpressionStatement(inner, first=at, end=end + 1), inner)

    def _block(self, raw: Any, at: int) -> tree.Block:
        items = self.statements(raw.block_items or [], at + 1)
        return tree.Block(items, first=at, end=self._partners[at] + 1, children=[*items])

    def _marked(self, raw: outline.Marked, at: int) -> Statement:
        items = self.statements(raw.items, at)
        return tree.Block(items, braces=False, first=at, end=items[-1].end, children=[*items])

    def _headed(self, condition: Any, body: Any, at: int) -> tuple[Expression, Statement]:
        """The parts of `keyword (condition) body`."""
        head = self._expression(condition, at + 2)
        return head, self._statement(body, head.end + 1)

    def _if(self, raw: Any, at: int) -> Statement:
        condition, then = self._headed(raw.cond, raw.iftrue, at)
        otherwise = None if raw.iffalse is None else self._statement(raw.iffalse, then.end + 1)
        node = tree.If(condition, then, otherwise, first=at, end=(otherwise or then).end)
        return _over(node, condition, then, otherwise)

    def _switch(self, raw: Any, at: int) -> Statement:
        condition, body = self._headed(raw.cond, raw.stmt, at)
        return _over(tree.Switch(condition, body, first=at, end=body.end), condition, body)

    def _while(self, raw: Any, at: int) -> Statement:
        condition, body = self._headed(raw.cond, raw.stmt, at)
        node = tree.Loop("while", None, condition, None, body, first=at, end=body.end)
        return _over(node, condition, body)

    def _do(self, raw: Any, at: int) -> Statement:
        body = self._statement(raw.stmt, at + 1)
        condition = self._expression(raw.cond, body.end + 2)
        node = tree.Loop("do", None, condition, None, body, first=at, end=condition.end + 2)
        return _over(node, body, condition)

    def _for(self, raw: Any, at: int) -> Statement:
        start: Statement | None = None
        if isinstance(raw.init, c_ast.DeclList):
            start = self._declaration(raw.init.decls[0])
        elif raw.init is not None:
            start = self._expression_statement(raw.init, at + 2)
        condition, end = self._optional(raw.cond, start.end if start else at + 3)
        step, end = self._optional(raw.next, end + 1)
        body = self._statement(raw.stmt, end + 1)
        node = tree.Loop("for", start, condition, step, body, first=at, end=body.end)
        return _over(node, start, condition, step, body)

    def _return(self, raw: Any, at: int) -> Statement:
        value, end = self._optional(raw.expr, at + 1)
        return _over(tree.Return(value, first=at, end=end + 1), value)

    def _jump(self, raw: Any, at: int) -> Statement:
        keyword = _JUMPS[type(raw)]
        return tree.Jump(keyword, first=at, end=at + (3 if keyword == "goto" else 2))

    def _label(self, raw: outline.Label, at: int) -> Statement:
        if raw.values:
            value = self._chain("...", raw.values, at + 1)
            return _over(tree.CaseLabel(value, first=at, end=value.end + 1), value)
        if self._texts[at] == "default":
            return tree.CaseLabel(None, first=at, end=at + 2)
        return tree.Label(self._texts[at], first=at, end=at + 2)

    def _assembly(self, raw: outline.Assembly, at: int) -> Statement:
        operands = [self._expression(operand, first) for first, operand in raw.operands]
        return _over(tree.Assembly(first=at, end=raw.end), *operands)

    # Declarations

    def _declaration_or_function(self, raw: outline.Declaration, at: int) -> Statement:
        if raw.body is None:
            return self._declaration(raw)
        specifiers, declarator = self._specifiers(raw), self._declarator(raw.declarators[0])
        body = self._block(raw.body, declarator.end)
        node = tree.Function(specifiers, declarator, body, first=at, end=body.end)
        return _over(node, specifiers, declarator, body)

    def _declaration(self, raw: outline.Declaration) -> tree.Declaration:
        specifiers = self._specifiers(raw)
        declarators = [self._declarator(declarator) for declarator in raw.declarators]
        node = tree.Declaration(specifiers, declarators, first=raw.first, end=raw.end)
        return _over(node, specifiers, *declarators)

    def _specifiers(self, raw: outline.Declaration) -> tree.Specifiers:
        node = tree.Specifiers(frozenset(), [], first=raw.first, end=raw.specifiers_end)
        types, at = iter(raw.types), raw.first
        while at < node.end:
            text, end = self._texts[at], at + 1
            if KEYWORD_ROLES.get(text) in _WORD_ROLES:
                node.words |= {text.strip("_")}
            else:
                end = self._type_specifier(next(types), at, node)
                node.base += range(at, end)
            at = end
        return node

    def _type_specifier(self, raw: Any, at: int, owner: tree.Specifiers) -> int:
        """Gives the owner its children, and returns where this specifier ends."""
        if isinstance(raw, c_ast.IdentifierType):
            return at + 1
        if isinstance(raw, c_ast.TypeOf):
            inner: Any = raw.expr
            is_type = isinstance(inner, outline.Declaration)
            child = self._declaration(inner) if is_type else self._expression(inner, at + 2)
            owner.children.append(child)
            return child.end + 1
        brace = at + (2 if raw.name else 1)
        if (raw.values if isinstance(raw, c_ast.Enum) else raw.decls) is None:
            return brace
        end = self._partners[brace] + 1
        if isinstance(raw, c_ast.Enum):
            names = self._enumerators(raw.values.enumerators, brace + 1)
            owner.definition = _over(tree.Enum(names, first=at, end=end), *names)
        else:
            items = self.statements(raw.decls, brace + 1)
            fields = [item for item in items if isinstance(item, tree.Declaration)]
            owner.definition = _over(tree.Record(fields, first=at, end=end), *items)
        owner.children.append(owner.definition)
        return end

    def _enumerators(self, raws: list[Any], at: int) -> list[tree.Declarator]:
        enumerators = []
        for raw in raws:
            end = at + 1
            if isinstance(raw, c_ast.Enumerator):
                value = None if raw.value is None else self._expression(raw.value, at + 2)
                end = value.end if value else end
                node = tree.Declarator(at, [], None, value, first=at, end=end)
                enumerators.append(_over(node, value))
            at = end + (self._texts[end] == ",")
        return enumerators

    def _declarator(self, raw: outline.Declarator) -> tree.Declarator:
        name = raw.innermost
        name_at = name.coord if name.declname else None
        node = tree.Declarator(name_at, [], None, None, first=raw.first, end=raw.shape_end)
        shape = raw.shape
        while shape is not name:
            step = self._derivation(shape)
            node.derivations.append(step)
            if isinstance(step, list):
                node.children += step
                if shape is raw.shape:
                    node.parameters = step
            elif not isinstance(step, frozenset):
                node.dimensions.append(step)
                node.children += [step] if step else []
            shape = shape.type
        if raw.initializer is not None:
            node.initializer = self._expression(raw.initializer, raw.shape_end + 1)
            node.children.append(node.initializer)
            node.end = node.initializer.end
        return node

    def _derivation(self, shape: Any) -> tree.Derivation:
        if isinstance(shape, c_ast.PtrDecl):
            return frozenset(word.strip("_") for word in shape.quals)
        if isinstance(shape, c_ast.ArrayDecl):
            if shape.dim is None or isinstance(shape.dim, c_ast.ID):
                return None
            return self._expression(shape.dim, shape.coord + 1 + len(shape.dim_quals))
        raws = shape.args.params if shape.args else []
        parameters = [self._declaration(r) for r in raws if isinstance(r, outline.Declaration)]
        spelt = [self._texts[p.first : p.end] for p in parameters[:2]]
        return [] if spelt == [["void"]] else parameters
