"""The capabilities, extensions and version that a module's instructions need."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from clreduce.spirv.grammar import NEVER, Item, grammar, name_of, version_word
from clreduce.spirv.instructions import Instruction
from clreduce.spirv.module import Parts
from clreduce.spirv.operands import UNKNOWN_ITEM, Incomplete, Layout

FIRST_VERSION = version_word("1.0")
_BY_WIDTH = {
    ("TypeInt", 8): ("Int8",),
    ("TypeInt", 16): ("Int16",),
    ("TypeInt", 64): ("Int64",),
    ("TypeFloat", 16): ("Float16", "Float16Buffer"),
    ("TypeFloat", 64): ("Float64",),
}
_NON_SEMANTIC = Item("", 0, "", (), (), ("SPV_KHR_non_semantic_info",), version_word("1.6"))


def _needing(*capabilities: str) -> Item:
    return Item("", 0, "", (), capabilities, (), FIRST_VERSION)


def implied_by(capabilities: Iterable[str]) -> set[str]:
    known = grammar().enumerations["Capability"].by_name
    found = set(capabilities) & known.keys()
    implied = {need for name in found for need in known[name].needs}
    return found | implied_by(implied) if implied else found


@dataclass(frozen=True)
class Requirements:
    items: frozenset[Item]
    """All instructions and values in the module, but for its capabilities."""
    capabilities: tuple[str, ...]
    """Those that it declares. An unknown one has no name."""

    @staticmethod
    def of(parts: Parts) -> "Requirements":
        declared = [each for each in parts.declarations if each.op == "Capability"]
        others = (each for each in parts.instructions if each.op != "Capability")
        return Requirements(
            frozenset(item for each in others for item in _items_in(each, parts)),
            tuple(name_of("Capability", each.operands[0]) for each in declared),
        )

    @property
    def are_known(self) -> bool:
        return UNKNOWN_ITEM not in self.items

    def are_met_by(self, capabilities: Iterable[str]) -> bool:
        """Whether these give all that the declared ones give."""
        before, after = implied_by(self.capabilities), implied_by(capabilities)
        needs = (set(item.needs) for item in self.items)
        return all(after & each or not before & each for each in needs)

    @property
    def _with_capabilities(self) -> list[Item]:
        known = grammar().enumerations["Capability"].by_name
        return [*self.items, *(known[name] for name in self.capabilities if name)]

    def needs_extension(self, name: str, version: int) -> bool:
        items = self._with_capabilities
        return any(name in item.extensions and item.since > version for item in items)

    def lowest_version(self, extensions: Iterable[str]) -> int:
        given = set(extensions)
        core = (item.since for item in self._with_capabilities if given.isdisjoint(item.extensions))
        return max([FIRST_VERSION, *(since for since in core if since != NEVER)])


def _items_in(each: Instruction, parts: Parts) -> Iterator[Item]:
    item = grammar().instructions.by_name.get(each.op)
    if item is None or not each.is_understood:
        yield UNKNOWN_ITEM
        return
    try:
        yield from (
            [item] if each.op == "Switch" else Layout(item, each.operands, parts.imports).items
        )
    except Incomplete:
        yield UNKNOWN_ITEM
    yield from _unlisted(each, parts)


def _unlisted(each: Instruction, parts: Parts) -> Iterator[Item]:
    """The rules that the specification gives only in words."""
    if needs := _BY_WIDTH.get((each.op, *each.operands[:1])):  # type: ignore[arg-type]
        yield _needing(*needs)
    elif each.op == "TypeInt" and each.operands[0] != 32:
        yield UNKNOWN_ITEM
    elif each.op == "TypeVector" and each.operands[1] > 4:
        yield _needing("Vector16")
    elif each.op == "TypeImage":
        yield _needing("ImageBasic")
        yield _needing("ImageReadWrite") if each.operands[7:] == (2,) else _needing()
    elif each.op == "ExtInstImport" and each.string()[0].startswith("NonSemantic."):
        yield _NON_SEMANTIC
    kind = parts.declared.get(each.type)
    lane = parts.declared.get(kind.operands[0]) if kind and kind.op == "TypeVector" else kind
    if lane and (lane.op, lane.operands[:1]) == ("TypeFloat", (16,)):
        yield _needing("Float16")
    if each.op.startswith("Atomic"):
        yield _needing("Int64Atomics") if _has_long(parts) else _needing()
        if each.op.endswith("EXT") and lane and lane.op == "TypeFloat":
            what = "Add" if "Add" in each.op else "MinMax"
            yield _needing(f"AtomicFloat{lane.operands[0]}{what}EXT")


def _has_long(parts: Parts) -> bool:
    return any(each.op == "TypeInt" and each.operands[0] == 64 for each in parts.declared.values())
