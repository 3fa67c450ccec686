"""The half of the typer that reads declarations: it makes the symbols and gives them types."""

from abc import ABC, abstractmethod
from dataclasses import replace

from clreduce.syntax import limits, tree
from clreduce.syntax.language import KEYWORD_ROLES, TYPES
from clreduce.syntax.spelling import lay_out
from clreduce.syntax.typecheck.conversions import INT, converted, decayed, qualified
from clreduce.syntax.typecheck.folding import Values
from clreduce.syntax.typecheck.results import pointee
from clreduce.syntax.typecheck.scopes import Scopes, declared, use
from clreduce.syntax.types import (
    Array,
    FunctionType,
    Handle,
    Members,
    Pointer,
    Scalar,
    Struct,
    Type,
)

UNKNOWN = Handle("")
"""Stands in for the unknown type of a field or parameter, so that the others keep their places."""

_PLAIN_TYPES = ("void", "bool", "half", "float", "double")
_LASTING = ("static", "extern")


def _with_words(type: Type, words: frozenset[str]) -> Type:
    if not words:
        return type
    space = next((word for word in sorted(words) if KEYWORD_ROLES.get(word) == "space"), "")
    qualifiers = frozenset(word for word in words if KEYWORD_ROLES.get(word) == "qualifier")
    return qualified(Handle("pipe") if "pipe" in words else type, space, qualifiers)


def _keyword_type(words: list[str]) -> Type:
    for name in _PLAIN_TYPES:
        if name in words:
            return TYPES[name]
    if "_Bool" in words:
        return TYPES["bool"]
    name = next((name for name in ("char", "short", "long") if name in words), "int")
    return Scalar(f"u{name}" if "unsigned" in words else name)


def _is_shallow(type: Type | None) -> bool:
    for _ in range(limits.TYPE_DEPTH):
        type = type.returns if isinstance(type, FunctionType) else pointee(type)
        if type is None:
            return True
    return False


def _holding(values: list[int], choices: str) -> Scalar:
    """The first of these integer types that holds all the values."""
    types = [Scalar(name) for name in choices.split()]
    return next((t for t in types if all(converted(v, t) == v for v in values)), types[-1])


class Declarations(ABC):
    def __init__(self, texts: list[str], version: int) -> None:
        self.texts, self._version = texts, version
        self.scopes = Scopes()
        self.values: Values = {}
        self.parameter_scopes: dict[tree.Declarator, dict[str, tree.Symbol]] = {}
        self._reshaped: set[tree.Symbol | None] = set()
        """Typedefs whose attributes may change where a field of that type lies."""

    @abstractmethod
    def visit(self, node: tree.Node) -> None: ...

    @abstractmethod
    def initialise(self, initializer: tree.Expression, type: Type | None) -> Type | None:
        """Types an initializer. Returns the object's type, with an array's length filled in."""

    def integer(self, node: tree.Node | None) -> int | None:
        found = self.values.get(node) if node else None
        return found.value if found and isinstance(found.value, int) else None

    def declaration(
        self,
        node: tree.Declaration,
        role: tree.Role = "variable",
        members: Members | None = None,
    ) -> Type | None:
        """Returns the type of its last declarator."""
        self.specifiers(node.specifiers, stands_alone=not node.declarators and not members)
        role = "typedef" if "typedef" in node.specifiers.words else role
        for child in node.children[1:]:
            if isinstance(child, tree.Declarator):
                self.declarator(child, node.specifiers, role, members)
            else:
                self.visit(child)
        return node.declarators[-1].type if node.declarators else None

    def specifiers(self, node: tree.Specifiers, stands_alone: bool = False) -> None:
        for child in node.children:
            if child is not node.definition:
                self.visit(child)
        base = self._base_type(node, stands_alone)
        node.type = base and _with_words(base, node.words)

    def _base_type(self, node: tree.Specifiers, stands_alone: bool) -> Type | None:
        word = self.texts[node.base[0]] if node.base else "int"
        role = KEYWORD_ROLES.get(word)
        if node.definition and node.definition.first != node.base[0]:
            self.visit(node.definition)  # Two types are named, so neither counts.
            return None
        if role == "tag":
            return self._tagged(node, stands_alone)
        if role == "typeof":
            operand = next(
                c for c in node.children if isinstance(c, tree.Expression | tree.Declaration)
            )
            return (
                operand.declarators[0].type
                if isinstance(operand, tree.Declaration)
                else operand.type
            )
        if role == "type":
            return _keyword_type([self.texts[index] for index in node.base])
        symbol = self.scopes.find(word)
        if symbol is None or symbol.role != "typedef":
            return None if symbol else TYPES.get(word)
        node.symbol = symbol
        use(symbol, node, node.base[0])
        return symbol.type

    def _tagged(self, node: tree.Specifiers, stands_alone: bool) -> Type | None:
        keyword, name, definition = (
            self.texts[node.base[0]],
            self.texts[node.base[1]],
            node.definition,
        )
        members = Members(keyword == "union", "" if name == "{" else f"{keyword} {name}")
        type: Type | None = INT if keyword == "enum" else Struct(members)
        if name != "{":
            known = None if definition or stands_alone else self.scopes.find(name, "tag")
            symbol = node.symbol = known or self.scopes.declare(name, "tag")
            if definition:
                definition.symbol = symbol
                declared(symbol, definition, node.base[1])
            else:
                use(symbol, node, node.base[1])
            is_again = definition and len(symbol.declarations) > 1
            type = symbol.type = type if is_again else symbol.type or type
        if isinstance(definition, tree.Enum):
            type = self._enumerate(definition)
            if node.symbol:
                node.symbol.type = type
        elif definition:
            self._fill(definition, type.members if isinstance(type, Struct) else members)
        return type

    def _enumerate(self, node: tree.Enum) -> Type:
        value: int | None = -1
        symbols = []
        for child in node.children:
            for inner in child.children if isinstance(child, tree.Declarator) else [child]:
                self.visit(inner)
            if isinstance(child, tree.Declarator) and child.name_at is not None:
                following = None if value is None else value + 1
                value = self.integer(child.initializer) if child.initializer else following
                symbol = child.symbol = self.scopes.declare(self.texts[child.name_at], "enumerator")
                symbol.value, symbol.type = value, _holding([value or 0], "int uint long ulong")
                declared(symbol, child, child.name_at)
                symbols.append(symbol)
        # As in clang and GCC, an enum is unsigned if it can be, and so are its largest values.
        whole = _holding([symbol.value or 0 for symbol in symbols], "uint int ulong long")
        for enumerator, symbol in zip(node.enumerators, symbols, strict=True):
            enumerator.type = symbol.type = INT if symbol.type == INT else whole
        return whole

    def _fill(self, node: tree.Record, members: Members) -> None:
        for child in node.children:
            if not isinstance(child, tree.Declaration):
                self.visit(child)
                continue
            self.declaration(child, "field", members)
            inner = child.specifiers.type
            if not child.declarators and isinstance(inner, Struct) and not inner.members.spelling:
                members.fields.append(("", inner))
                self.scopes.fields[members] |= self.scopes.fields[inner.members]
        parts = [part for field in node.fields for part in (field, *field.children)]
        has_attributes = any(self._attribute_words(part) for part in (node, *parts))
        is_reshaped = any(field.specifiers.symbol in self._reshaped for field in node.fields)
        has_opaque = any(isinstance(child, tree.Opaque) for child in node.children)
        if not (has_attributes or is_reshaped or has_opaque):
            lay_out(members)

    def _attribute_words(self, *nodes: tree.Node) -> set[str]:
        found = (c for node in nodes for c in node.children if isinstance(c, tree.Attribute))
        return {text.strip("_") for a in found for text in self.texts[a.first : a.end]}

    def declarator(
        self,
        node: tree.Declarator,
        specifiers: tree.Specifiers,
        role: tree.Role,
        members: Members | None = None,
    ) -> None:
        type = specifiers.type
        for child in node.children:
            if child is not node.initializer and not isinstance(child, tree.Declaration):
                self.visit(child)
        for step in reversed(node.derivations):
            type = self._derived(type, step, node)
        if role == "typedef":
            type = self._aliased(type, node, specifiers)
        if role == "variable" and type and self._is_in_global_memory(type, specifiers):
            type = qualified(type, "global")
        node.type = decayed(type) if role == "parameter" and isinstance(type, Array) else type
        if node.name_at is not None:
            name = self.texts[node.name_at]
            if members:
                symbol = self.scopes.field(members, name)
                members.fields.append((name, node.type or UNKNOWN))
            else:
                is_function = role == "variable" and node.parameters is not None
                symbol = self.scopes.declare(name, "function" if is_function else role)
            node.symbol, symbol.type = symbol, node.type
            declared(symbol, node, node.name_at)
            if role == "typedef" and (
                specifiers.symbol in self._reshaped or self._attribute_words(node, specifiers)
            ):
                self._reshaped.add(symbol)
        if node.initializer:
            node.type = self.initialise(node.initializer, node.type)
            if specifiers.base and self.texts[specifiers.base[0]] == "__auto_type":
                node.type = node.initializer.type and decayed(node.initializer.type)
            if node.symbol:
                node.symbol.type = node.type

    def _is_in_global_memory(self, type: Type, specifiers: tree.Specifiers) -> bool:
        """From OpenCL C 2.0 on, a variable that outlives the kernel is global by default."""
        lasts = self.scopes.at_program_scope or not specifiers.words.isdisjoint(_LASTING)
        is_data = not isinstance(type, FunctionType) and type != TYPES["sampler_t"]
        return self._version >= 200 and lasts and is_data and not type.space

    def _aliased(
        self, type: Type | None, node: tree.Declarator, specifiers: tree.Specifiers
    ) -> Type | None:
        attributes = self._attribute_words(node, specifiers)
        if isinstance(type, Struct) and specifiers.definition:
            if node.name_at is not None and not type.members.spelling:
                type.members.spelling = self.texts[node.name_at]
            if attributes:
                type.members.size = type.members.alignment = None
        is_known = not attributes & {"ext_vector_type", "vector_size"} and _is_shallow(type)
        return type if is_known else None

    def _derived(
        self, inner: Type | None, step: tree.Derivation, owner: tree.Declarator
    ) -> Type | None:
        if isinstance(step, frozenset):
            return inner and _with_words(Pointer(inner), step)
        if not isinstance(step, list):
            array = inner and Array(inner, self.integer(step))
            return (
                array and inner and replace(array, space=inner.space, qualifiers=inner.qualifiers)
            )
        self.scopes.open()
        parameters = [self.declaration(parameter, "parameter") or UNKNOWN for parameter in step]
        self.parameter_scopes[owner] = self.scopes.close()
        return inner and FunctionType(inner, tuple(parameters))
