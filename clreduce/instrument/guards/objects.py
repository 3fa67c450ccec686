"""Keeps a table of the private variables that pointers can reach, with their types and lives."""

from collections import defaultdict

from clreduce.instrument.guards.flow import is_entered_plainly
from clreduce.instrument.guards.survey import Survey, classes_of, is_qualified
from clreduce.instrument.rewrite import Rewrite, beside, opening
from clreduce.instrument.roles import is_automatic, parts_of
from clreduce.syntax.tree import Block, Function, Node, Symbol
from clreduce.syntax.types import Struct


class Objects:
    def __init__(self, rewrite: Rewrite, survey: Survey) -> None:
        self._all = bool(survey.puns or survey.retyped)
        self._frames: dict[Node, int] = defaultdict(int)
        self._entries: dict[Node, str] = defaultdict(str)
        """For a declarator, and for a body those of its function's parameters."""
        self._frames_die = False
        for symbol, name in survey.exposed.items():
            function = name.enclosing(Function)
            if function and (symbol.role == "parameter" or is_automatic(symbol)):
                self._frames_die |= not function.is_kernel
                self._enter(symbol, rewrite.name(symbol), function.body)

    @property
    def has_entries(self) -> bool:
        return bool(self._entries)

    def _enter(self, symbol: Symbol, name: str, body: Block) -> None:
        declarator, is_parameter = symbol.declarations[0], symbol.role == "parameter"
        scope = body if is_parameter else (declarator.parent or body).parent or body
        mortal = scope is not body and is_entered_plainly(declarator, scope)
        const = is_qualified(symbol.type, "const")
        if not (mortal or const or self._all):
            return
        self._frames[body] += 1
        flags = [str(classes_of(symbol.type))]
        if const:
            flags.append("__IS_CONST")
        if any(isinstance(t, Struct) and t.members.is_union for t in parts_of(symbol.type)):
            flags.append("__HAS_UNION")
        traits = f"{' | '.join(flags)}, __alignof__({name})"
        entry = f"__enter((ulong)&{name}, {traits}, &__frame[{self._frames[body]}])"
        if is_parameter:
            self._entries[body] += f"{entry};"
        else:
            self._entries[declarator] = beside(
                declarator, "entry", entry, "__expire" if mortal else ""
            )

    def __call__(self, _: Rewrite, node: Node, text: str) -> str:
        entries = self._entries.get(node, "")
        if not isinstance(node.parent, Function):
            return text + entries
        prologue = "__quarantine();" if node.parent.is_kernel and self._frames_die else ""
        if size := self._frames.get(node):
            prologue += f"ulong __frame[{size + 1}] __attribute__((cleanup(__leave))) = {{{size}}};"
        return opening(text, prologue + entries)
