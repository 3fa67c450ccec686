"""Prints a parsed program anew, with rules that may put other text in each node's place.

The text is for Oclgrind alone, so rules freely use clang's statement expressions and `__auto_type`.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from importlib.resources import files

from clreduce.instrument.roles import evaluated, is_component, is_lane_by_arrow
from clreduce.syntax.language import builtin
from clreduce.syntax.lexer import is_pragma
from clreduce.syntax.operands import bare
from clreduce.syntax.source import Mark, Source
from clreduce.syntax.tree import (
    Binary,
    Expression,
    Function,
    Index,
    Member,
    Node,
    Statement,
    Symbol,
)
from clreduce.syntax.unit import Unit

Rule = Callable[["Rewrite", Node, str], str]
"""Gives a node's new text from its text so far. Its children have been through all rules."""

_PLACE = re.compile("\0([0-9]+)\0")


def prelude(*names: str) -> str:
    """The text of some of our headers."""
    folder = files(__package__).joinpath("prelude")
    return "".join(folder.joinpath(f"{name}.h").read_text() for name in names)


def at(token: int) -> str:
    """What follows is blamed on this token's line."""
    return f"\0{token}\0"


def opening(block: str, text: str) -> str:
    """Puts text first inside a block's braces. New braces would displace a kernel's locals."""
    before, _, rest = block.partition("{")
    return f"{before}{{ {text} {rest}"


def beside(declarator: Node, name: str, value: str, cleanup: str = "") -> str:
    """One more declarator, for the sake of its initialiser. It fits any type and address space."""
    attribute = f"__attribute__((cleanup({cleanup})))" if cleanup else ""
    return f", *private *__{name}{declarator.first} {attribute} = (private void *)({value})"


class Rewrite:
    """One printing of a unit. Rules see only the code that is evaluated as the kernel runs."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.nodes = list(evaluated(unit))
        self.packs = any("pack" in t and _is_packing(t) for t in unit.view.texts)
        """Whether a pointer to a field might promise an alignment that the field lacks."""
        self._tokens = [_token(text) for text in unit.view.texts]
        self._texts: dict[Node, str] = {}
        # A variable called `length` or `__a` would hide what the rules' own text refers to.
        for symbol in unit.symbols:
            clashes = symbol.name.startswith("__") or builtin(symbol.name)
            if clashes and symbol.role in ("variable", "parameter"):
                for token in symbol.mentions:
                    self._tokens[token] += "_of_user"

    def name(self, symbol: Symbol) -> str:
        return self._tokens[symbol.mentions[0]]

    def __getitem__(self, node: Node) -> str:
        return self._texts.get(node) or " ".join(self._tokens[node.first : node.end])

    def joined(self, node: Node, instead: Mapping[Node, str]) -> str:
        """The node's own tokens around its children, some of which get another text."""
        parts, position = [], node.first
        for child in node.children:
            if child.first >= position:
                parts += self._tokens[position : child.first]
                parts.append(instead.get(child) or self[child])
                position = child.end
        return " ".join(parts + self._tokens[position : node.end])

    def operands(self, node: Binary) -> str:
        """Declarations of `__a` and `__b`."""
        return f"__auto_type __a = ({self[node.left]}); __auto_type __b = ({self[node.right]});"

    def place(self, target: Expression) -> tuple[str, str] | None:
        """Declarations that evaluate an lvalue once, and an lvalue that may then be repeated."""
        target = bare(target)
        if isinstance(target, Member | Index) and is_component(target):
            found = self.place(target.base)
            if found is None:
                return None
            if isinstance(target, Member):
                return found[0], f"{found[1]}.{target.name}"
            return f"{found[0]} __auto_type __lane = ({self[target.index]});", f"{found[1]}[__lane]"
        if is_lane_by_arrow(target) and isinstance(target, Member):
            return f"__auto_type __place = ({self[target.base]});", f"(*__place).{target.name}"
        return self.pointer_to(target, self[target], "__place"), "(*__place)"

    def pointer_to(self, target: Expression, text: str, name: str) -> str:
        """Declares a pointer to an lvalue, which promises no more alignment than that has."""
        if not (self.packs and any(target.find(Member))):
            return f"__auto_type {name} = &({text});"
        loose = f"typedef __typeof__(*{name}_as_is) __attribute__((aligned(1))) {name}_type;"
        return f"__auto_type {name}_as_is = &({text}); {loose} {name}_type *{name} = {name}_as_is;"

    def source(self, rules: Iterable[Rule]) -> Source:
        """One file, which knows the user's line for each statement and each `at`."""
        rules = list(rules)
        for node in reversed(self.nodes):
            text = self.joined(node, {})
            for rule in rules:
                text = rule(self, node, text)
            self._texts[node] = at(node.first) + text if isinstance(node, Statement) else text
        for function in self.unit.find(Function):
            self._texts[function] = self.joined(function, {})
        return self._marked(at(0) + self.joined(self.unit.root, {}))

    def _marked(self, text: str) -> Source:
        parts = _PLACE.split(text)
        marks, offset = [], 0
        for token, line in zip(parts[1::2], parts[2::2], strict=True):
            marks.append(Mark(offset, *self.unit.view.origin(int(token))))
            offset += len(line) + 1
        return Source(self.unit.view.name, "\n".join(parts[2::2]) + "\n", tuple(marks))


def preceded(source: Source, text: str) -> Source:
    moved = tuple(mark._replace(offset=mark.offset + len(text)) for mark in source.marks)
    return Source(source.name, text + source.text, moved)


def _is_packing(text: str) -> bool:
    return text.strip("_") == "packed" or is_pragma(text)


def _token(text: str) -> str:
    if is_pragma(text):
        # A loop's pragma would no longer stand before its loop, and is only a hint.
        kept = re.match(r'(#\s*pragma\s|_Pragma\s*\(\s*")\s*(OPENCL|pack)', text)
        return f"\n{text}\n" if kept else ""
    return {"<%": "{", "%>": "}"}.get(text) or text.replace("\0", r"\000")
