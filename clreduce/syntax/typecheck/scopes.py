"""Which symbol each name means, at the point that a walk over the tree has reached."""

from collections import defaultdict

from clreduce.syntax.tree import Node, Role, Symbol
from clreduce.syntax.types import Members


def _key(name: str, role: Role) -> str:
    """Tags have names of their own, apart from those of variables, functions and typedefs."""
    return f"struct {name}" if role == "tag" else name


class Scopes:
    def __init__(self) -> None:
        self.symbols: list[Symbol] = []
        self.fields: defaultdict[Members, dict[str, Symbol]] = defaultdict(dict)
        self.fields_named: defaultdict[str, list[Symbol]] = defaultdict(list)
        self.labels: dict[str, Symbol] = {}
        self._visible: defaultdict[str, list[Symbol]] = defaultdict(list)
        self._levels: list[dict[str, Symbol]] = [{}]

    @property
    def at_program_scope(self) -> bool:
        return len(self._levels) == 1

    def open(self, inherited: dict[str, Symbol] | None = None) -> None:
        """Starts a scope, which for a function's body goes on from that of its parameters."""
        self._levels.append(inherited or {})
        for key, symbol in self._levels[-1].items():
            self._visible[key].append(symbol)

    def close(self) -> dict[str, Symbol]:
        level = self._levels.pop()
        for key in level:
            self._visible[key].pop()
        return level

    def find(self, name: str, role: Role = "variable") -> Symbol | None:
        visible = self._visible.get(_key(name, role))
        return visible[-1] if visible else None

    def find_here(self, name: str, role: Role) -> Symbol | None:
        return self._levels[-1].get(_key(name, role))

    def new(self, name: str, role: Role) -> Symbol:
        """A symbol that no scope holds."""
        self.symbols.append(Symbol(name, role))
        return self.symbols[-1]

    def declare(self, name: str, role: Role) -> Symbol:
        """The symbol of this name in the innermost scope, which is made if there is none."""
        symbol = self.find_here(name, role)
        if symbol is None:
            outer = self.find(name, role)
            is_again = outer and role == outer.role == "function"
            symbol = outer if outer and is_again else self.new(name, role)
            self._levels[-1][_key(name, role)] = symbol
            self._visible[_key(name, role)].append(symbol)
        return symbol

    def label(self, name: str) -> Symbol:
        if name not in self.labels:
            self.labels[name] = self.new(name, "label")
        return self.labels[name]

    def field(self, members: Members, name: str) -> Symbol:
        symbol = self.fields[members][name] = self.new(name, "field")
        self.fields_named[name].append(symbol)
        return symbol


def use(symbol: Symbol, node: Node, token: int) -> None:
    if not symbol.uses or symbol.uses[-1] is not node:
        symbol.uses.append(node)
    symbol.mentions.append(token)


def declared(symbol: Symbol, node: Node, token: int) -> None:
    symbol.declarations.append(node)
    symbol.mentions.append(token)
