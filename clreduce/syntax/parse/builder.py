"""Turns the parser's outline into our tree, counting tokens to give each node its span."""

from collections.abc import Callable
from typing import Any, Literal

from pycparser import c_ast

from clreduce.syntax import tree
from clreduce.syntax.language import KEYWORD_ROLES
from clreduce.syntax.parse import outline
from clreduce.syntax.parse.expressions import ExpressionBuilder, over
from clreduce.syntax.parse.stream import Stream
from clreduce.syntax.tree import Expression, Statement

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


class _Builder(ExpressionBuilder):
    def __init__(self, stream: Stream) -> None:
        super().__init__(stream)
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
        return over(tree.ExpressionStatement(inner, first=at, end=end + 1), inner)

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
        return over(node, condition, then, otherwise)

    def _switch(self, raw: Any, at: int) -> Statement:
        condition, body = self._headed(raw.cond, raw.stmt, at)
        return over(tree.Switch(condition, body, first=at, end=body.end), condition, body)

    def _while(self, raw: Any, at: int) -> Statement:
        condition, body = self._headed(raw.cond, raw.stmt, at)
        node = tree.Loop("while", None, condition, None, body, first=at, end=body.end)
        return over(node, condition, body)

    def _do(self, raw: Any, at: int) -> Statement:
        body = self._statement(raw.stmt, at + 1)
        condition = self._expression(raw.cond, body.end + 2)
        node = tree.Loop("do", None, condition, None, body, first=at, end=condition.end + 2)
        return over(node, body, condition)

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
        return over(node, start, condition, step, body)

    def _return(self, raw: Any, at: int) -> Statement:
        value, end = self._optional(raw.expr, at + 1)
        return over(tree.Return(value, first=at, end=end + 1), value)

    def _jump(self, raw: Any, at: int) -> Statement:
        keyword = _JUMPS[type(raw)]
        return tree.Jump(keyword, first=at, end=at + (3 if keyword == "goto" else 2))

    def _label(self, raw: outline.Label, at: int) -> Statement:
        if raw.values:
            value = self._chain("...", raw.values, at + 1)
            return over(tree.CaseLabel(value, first=at, end=value.end + 1), value)
        if self._texts[at] == "default":
            return tree.CaseLabel(None, first=at, end=at + 2)
        return tree.Label(self._texts[at], first=at, end=at + 2)

    def _assembly(self, raw: outline.Assembly, at: int) -> Statement:
        operands = [self._expression(operand, first) for first, operand in raw.operands]
        return over(tree.Assembly(first=at, end=raw.end), *operands)

    # Declarations

    def _declaration_or_function(self, raw: outline.Declaration, at: int) -> Statement:
        if raw.body is None:
            return self._declaration(raw)
        specifiers, declarator = self._specifiers(raw), self._declarator(raw.declarators[0])
        body = self._block(raw.body, declarator.end)
        node = tree.Function(specifiers, declarator, body, first=at, end=body.end)
        return over(node, specifiers, declarator, body)

    def _declaration(self, raw: outline.Declaration) -> tree.Declaration:
        specifiers = self._specifiers(raw)
        declarators = [self._declarator(declarator) for declarator in raw.declarators]
        node = tree.Declaration(specifiers, declarators, first=raw.first, end=raw.end)
        return over(node, specifiers, *declarators)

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
            owner.definition = over(tree.Enum(names, first=at, end=end), *names)
        else:
            items = self.statements(raw.decls, brace + 1)
            fields = [item for item in items if isinstance(item, tree.Declaration)]
            owner.definition = over(tree.Record(fields, first=at, end=end), *items)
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
                enumerators.append(over(node, value))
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
