"""Teaches pycparser OpenCL C, and to go on after an error. Only this module uses its private API.

The result is pycparser's own tree, with the nodes of `outline` where that tree would lose tokens.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from pycparser import c_ast, c_lexer
from pycparser.c_parser import CParser, ParseError

from clreduce.syntax import limits
from clreduce.syntax.language import KEYWORD_ROLES, KEYWORD_SINCE, TYPES
from clreduce.syntax.lexer import is_pragma, kind_of
from clreduce.syntax.parse import outline
from clreduce.syntax.parse.stream import Stream
from clreduce.syntax.typecheck.arithmetic import read_literal
from clreduce.syntax.types import Vector


class _Token(NamedTuple):
    type: str
    value: str


# A keyword of OpenCL C poses as one of C that may stand in the same places.
_POSES = {
    "function": "INLINE",
    "space": "CONST",
    "qualifier": "CONST",
    "type": "INT",
    "size": "SIZEOF",
    "typeof": "TYPEOF",
    "attribute": "STRAY",
    "assembly": "ASM",
    "other": "ID",
}
_FIXED = {token.literal: token.tok_type for token in c_lexer._fixed_tokens} | {
    "__builtin_astype": "__BUILTIN_VA_ARG",
    "__builtin_convertvector": "__BUILTIN_VA_ARG",
}
# Any number passes for a character, since pycparser looks no closer at those.
_NUMBER = "CHAR_CONST"
_LEAVES = frozenset(("ID", _NUMBER))
_CLOSERS = frozenset(("RPAREN", "RBRACKET", "RBRACE", None))
_AFTER_OPERAND = _CLOSERS | {"COMMA", "SEMI"}
_BEFORE_OPERAND = frozenset(("LPAREN", "LBRACKET", "COMMA", "EQUALS", "RETURN"))
_POSTFIXES = frozenset(("LPAREN", "LBRACKET", "PERIOD", "ARROW", "PLUSPLUS", "MINUSMINUS"))

# pycparser's scopes map each name to whether it is a type. We also need to know the vectors.
_TYPE, _VECTOR = 1, 2
_BUILT_IN = {name: _VECTOR if isinstance(type, Vector) else _TYPE for name, type in TYPES.items()}


def outline_of(stream: Stream, version: int) -> list[Any]:
    """The program's top-level items, read as this version of OpenCL C."""
    return _Parser(stream, version).items()


def _token_type(text: str, version: int) -> str:
    role = KEYWORD_ROLES.get(text)
    if role and KEYWORD_SINCE.get(text, 0) <= version:
        return _POSES.get(role, text.upper())
    if text in _FIXED:
        return str(_FIXED[text])
    if is_pragma(text):
        return "PPPRAGMA"
    kind = kind_of(text)
    if kind in ("number", "char") and read_literal(text):
        return _NUMBER
    return {"name": "ID", "string": "STRING_LITERAL"}.get(kind, "STRAY")


def _tokens(stream: Stream, version: int) -> list[_Token]:
    known = {text: _Token(_token_type(text, version), text) for text in set(stream.texts)}
    tokens = [known[text] for text in stream.texts]
    before = ""
    for at, ((type, text), after) in enumerate(zip(tokens, [*tokens[1:], (None,)], strict=False)):
        if type == "ID":
            # Only a type can stand here, so a type that we do not know costs no more than its name.
            is_type = after[0] == "ID" or (after[0] == "TIMES" and before == "CONST")
            if is_type and before not in ("STRUCT", "UNION", "ENUM"):
                tokens[at] = _Token("TYPEID", text)
        elif text in "()[]{}" and at not in stream.partners:
            tokens[at] = _Token("STRAY", text)
        elif text == "^" and before == "LPAREN" and after[0] in ("ID", "RPAREN", "CONST"):
            tokens[at] = _Token("TIMES", text)  # A block is declared like a function pointer.
        before = type
    return tokens


class _Parser(CParser):  # type: ignore[misc]
    def __init__(self, stream: Stream, version: int) -> None:
        super().__init__()
        self._list: list[Any] = [*_tokens(stream, version), None, None, None]
        self._types: list[str | None] = [token and token.type for token in self._list]
        self._partners = stream.partners
        self._at = 0
        self._scopes: list[dict[str, int]] = [_BUILT_IN, {}]
        self._scope_stack = self._scopes
        self._ever_types = set(_BUILT_IN)
        self._type_names: dict[int, outline.Declaration] = {}

    def items(self) -> list[Any]:
        items = []
        while self._types[self._at] is not None:
            items.append(self._or_skipped(self._item))
        return items

    # Reading from a list, in place of pycparser's buffered stream, halves the time of a parse.

    def _peek(self, k: int = 1) -> Any:
        token = self._list[self._at + k - 1]
        if token and token.value in self._ever_types and token.type == "ID":
            return _Token("TYPEID", token.value) if self._is_type_in_scope(token.value) else token
        return token

    def _peek_type(self, k: int = 1) -> str | None:
        type = self._types[self._at + k - 1]
        return self._peek(k).type if type == "ID" else type

    def _advance(self) -> Any:
        token = self._peek()
        if token is None:
            raise ParseError
        self._at += 1
        return token

    def _accept(self, token_type: str) -> Any:
        return self._advance() if self._types[self._at] == token_type else None

    def _mark(self) -> int:
        return self._at

    def _reset(self, mark: int) -> None:
        self._at = mark

    def _tok_coord(self, tok: Any) -> Any:
        """The position of the token read last, which for a declarator's name is that name."""
        return self._at - 1

    # Going on after an error

    def _or_skipped(self, rule: Callable[[], Any]) -> Any:
        first, depth = self._at, len(self._scopes)
        try:
            return rule()
        except ParseError:
            del self._scopes[depth:]
        self._at = first
        while True:
            at, type = self._at, self._types[self._at]
            self._at = max(self._partners.get(at, at), at) + 1
            ends_body = type == "LBRACE" and self._types[at - 1] == "RPAREN"
            if type == "SEMI" or ends_body or self._types[self._at] in (*_CLOSERS, "PPPRAGMA"):
                return outline.Skipped(self._at)

    def _parse_assignment_expression(self) -> Any:
        first, types = self._at, self._types
        if types[first + 1] in _AFTER_OPERAND and self._peek_type() in _LEAVES:
            self._at += 1
            return outline.LEAF
        if types[first - 1] not in _BEFORE_OPERAND or types[first] in _AFTER_OPERAND:
            return super()._parse_assignment_expression()
        depth = len(self._scopes)
        try:
            expression = super()._parse_assignment_expression()
            if types[self._at] in _AFTER_OPERAND or types[self._at] == "COLON":
                return expression
        except ParseError:
            del self._scopes[depth:]
        self._at = first
        while types[self._at] not in _AFTER_OPERAND:
            self._at = self._partners.get(self._at, self._at) + 1
        return outline.Skipped(self._at)

    # Declarations. pycparser's own rules would split `int a, b;` and forget where its parts were.

    def _item(self) -> Any:
        if self._types[self._at] in ("SEMI", "PPPRAGMA") or self._peek().value == "_Static_assert":
            return self._parse_statement()
        return self._declaration(may_define=True)

    def _parse_declaration(self) -> Any:
        return [self._declaration()]

    def _parse_struct_declaration(self) -> Any:
        if self._types[self._at] in ("SEMI", "PPPRAGMA"):
            return [self._parse_statement()]
        return [self._or_skipped(self._field)]

    def _field(self) -> outline.Declaration:
        return self._declaration(in_scope=False)

    def _specifiers(self) -> outline.Declaration:
        first = self._at
        found, _, _ = self._parse_specifiers(allow_storage_and_function=True)
        declaration = outline.Declaration(first, self._at, found["type"] if found else [])
        declaration.is_typedef = bool(found and "typedef" in found["storage"])
        return declaration

    def _declaration(self, may_define: bool = False, in_scope: bool = True) -> outline.Declaration:
        declaration = self._specifiers()
        if self._at == declaration.first and not (may_define and self._peek_type(2) == "LPAREN"):
            raise ParseError
        while declaration.declarators or self._types[self._at] != "SEMI":
            declarator = outline.Declarator(self._at, self._parse_declarator(), self._at)
            declaration.declarators.append(declarator)
            if in_scope:
                self._declare(declaration, declarator)
            is_function = isinstance(declarator.shape, c_ast.FuncDecl)
            if may_define and is_function and self._types[self._at] == "LBRACE":
                declaration.body = self._body(declarator.shape.args)
                return declaration
            if self._accept("EQUALS"):
                declarator.initializer = self._parse_initializer()
            if not self._accept("COMMA"):
                break
            may_define = False
        self._expect("SEMI")
        declaration.end = self._at
        return declaration

    def _declare(self, declaration: outline.Declaration, declarator: outline.Declarator) -> None:
        name = declarator.innermost.declname
        if declaration.is_typedef:
            self._ever_types.add(name)
            self._scopes[-1][name] = _VECTOR if self._is_vector(declaration, declarator) else _TYPE
        elif name:
            self._scopes[-1][name] = 0

    def _is_vector(self, declaration: outline.Declaration, declarator: outline.Declarator) -> bool:
        named: Any = declaration.types[0] if declaration.types else None
        if declarator.shape is not declarator.innermost:
            return False
        is_name = isinstance(named, c_ast.IdentifierType)
        return is_name and self._is_type_in_scope(named.names[0]) == _VECTOR

    def _body(self, parameters: Any) -> Any:
        self._push_scope()
        for parameter in parameters.params if parameters else ():
            if isinstance(parameter, outline.Declaration):
                self._declare(parameter, parameter.declarators[0])
        body = self._parse_compound_statement(new_scope=False)
        self._pop_scope()
        return body

    def _single(self, may_be_named: bool) -> outline.Declaration:
        declaration = self._specifiers()
        first = self._at
        if first == declaration.first:
            raise ParseError
        if may_be_named:
            shape, _ = self._parse_any_declarator(True, typeid_paren_as_abstract=True)
        else:
            shape = self._parse_abstract_declarator_opt()
        shape = shape or c_ast.TypeDecl(None, None, None, None)
        declaration.declarators.append(outline.Declarator(first, shape, self._at))
        declaration.end = self._at
        return declaration

    def _parse_parameter_declaration(self) -> Any:
        return self._single(may_be_named=True)

    def _parse_type_name(self) -> Any:
        # pycparser backtracks over type names, which would be exponential in nested ones.
        first = self._at
        if first not in self._type_names:
            self._type_names[first] = self._single(may_be_named=False)
        self._at = self._type_names[first].end
        return self._type_names[first]

    def _parse_identifier_list(self) -> NoReturn:
        """OpenCL C has no parameters without types."""
        raise ParseError

    def _type_modify_decl(self, decl: Any, modifier: Any) -> Any:
        whole = part = super()._type_modify_decl(decl, modifier)
        for _ in range(limits.TYPE_DEPTH):
            part = part.type
            if isinstance(part, c_ast.TypeDecl):
                return whole
        raise ParseError

    def _parse_array_decl_common(self, base_type: Any, coord: Any = None) -> Any:
        bracket = self._at
        array = super()._parse_array_decl_common(base_type, coord)
        array.coord = bracket
        return array

    # Statements

    def _parse_block_item(self) -> Any:
        item = self._or_skipped(super()._parse_block_item)
        return item if isinstance(item, list) else [item]

    def _parse_statement(self) -> Any:
        if self._types[self._at] != "ASM":
            return super()._parse_statement()
        self._advance()
        while self._types[self._at] in ("CONST", "INLINE", "GOTO"):
            self._advance()
        self._expect("LPAREN")
        operands = []
        while not self._accept("RPAREN"):
            if self._accept("LPAREN"):
                operands.append((self._at, self._parse_expression()))
                self._expect("RPAREN")
            else:
                self._at = self._partners.get(self._at, self._at) + 1
        self._expect("SEMI")
        return outline.Assembly(operands, self._at)

    def _parse_labeled_statement(self) -> Any:
        values = []
        if self._advance().type == "CASE":
            values.append(self._parse_constant_expression())
            if self._accept("ELLIPSIS"):
                values.append(self._parse_constant_expression())
        self._expect("COLON")
        return outline.Label(values)

    def _parse_pragmacomp_or_statement(self) -> Any:
        items: list[Any] = []
        while not items or isinstance(items[-1], outline.Label | c_ast.Pragma):
            if self._types[self._at] in _CLOSERS:
                raise ParseError
            items.append(self._or_skipped(self._parse_statement))
        return outline.Marked(items) if len(items) > 1 else items[0]

    # Expressions

    def _parse_expression(self) -> Any:
        if self._types[self._at] == "COLON" and self._types[self._at - 1] == "CONDOP":
            return None  # a ?: b
        return super()._parse_expression()

    def _parse_cast_expression(self) -> Any:
        if self._types[self._at + 1] not in _POSTFIXES and self._peek_type() in _LEAVES:
            self._at += 1
            return outline.LEAF
        return super()._parse_cast_expression()

    def _starts_vector_literal(self) -> bool:
        """Whether `(int4)(` is next. Unlike a cast, it binds more tightly than a `.x` after it."""
        first = self._at
        after = self._partners[first] + 1
        if self._types[after] != "LPAREN" or not self._starts_declaration(self._peek(2)):
            return False
        if self._starts_declaration(self._peek(after - first + 2)):
            return False
        self._at += 1
        type_name = self._parse_type_name()
        self._at = first
        return self._is_vector(type_name, type_name.declarators[0])

    def _try_parse_paren_type_name(self) -> Any:
        if self._types[self._at] != "LPAREN" or not self._starts_declaration(self._peek(2)):
            return None
        return None if self._starts_vector_literal() else super()._try_parse_paren_type_name()

    def _parse_primary_expression(self) -> Any:
        if self._peek_type() in _LEAVES:
            self._at += 1
            return outline.LEAF
        if self._types[self._at] == "STRING_LITERAL":
            while self._accept("STRING_LITERAL"):
                pass
            return outline.Strings(self._at)
        if self._types[self._at] != "LPAREN":
            return super()._parse_primary_expression()
        if not self._starts_vector_literal():
            return outline.Parentheses(super()._parse_primary_expression())
        self._advance()
        type_name = self._parse_type_name()
        self._expect("RPAREN")
        self._expect("LPAREN")
        items = self._parse_argument_expression_list()
        self._expect("RPAREN")
        return outline.VectorLiteral(type_name, items)
