"""Follows an instruction's layout, to tell its ids from its other words."""

from collections.abc import Iterator, Mapping, Sequence

from clreduce.spirv.grammar import Item, grammar

WORD, ID, UNKNOWN = range(3)
"""What an operand is."""


class Incomplete(Exception):
    """An instruction lacks an operand that its layout demands."""


class Layout:
    """One walk over the operands of one instruction."""

    def __init__(
        self, item: Item, words: Sequence[int], imports: Mapping[int, str], case_words: int = 1
    ) -> None:
        """`words` follow the type and result. `case_words` is the length of a switch's numbers."""
        self._words, self._imports, self._case_words = words, imports, case_words
        self._is_lost = False
        self.roles: list[int] = []
        self.items = [item]
        """The instruction, and each value of an enumeration or mask in it."""
        # After a value that we do not know, the walk cannot tell that an operand is missing.
        if len(words) < sum(
            k[-1] not in "?*" and k not in ("type", "result") for k in item.operands
        ):
            raise Incomplete
        self._follow(item.operands)
        # A decoration's further operands are literals, whatever the decoration.
        rest = WORD if item.name in ("Decorate", "MemberDecorate", "ExecutionMode") else UNKNOWN
        self.roles += [rest] * self._left

    @property
    def _left(self) -> int:
        return len(self._words) - len(self.roles)

    def _follow(self, kinds: Sequence[str]) -> None:
        for kind in kinds:
            if kind in ("type", "result") or self._is_lost:
                continue
            if kind.endswith("*"):
                while self._left and not self._is_lost:
                    self._take(kind[:-1])
            elif self._left or not kind.endswith("?"):
                self._take(kind.removesuffix("?"))

    def _add(self, *roles: int) -> int:
        if len(roles) > self._left:
            raise Incomplete
        self.roles += roles
        return self._words[len(self.roles) - 1]

    def _take(self, kind: str) -> None:
        match kind:
            case "id":
                self._add(ID)
            case "word":
                self._add(WORD)
            case "string":
                while b"\0" not in self._add(WORD).to_bytes(4):
                    pass
            case "case":
                self._add(*[WORD] * self._case_words, ID)
            case "member":
                self._add(ID, WORD)
            case "opcode":
                self._enter(grammar().instructions.by_code.get(self._add(WORD)))
            case "extended":
                name, number = self._imports.get(self._words[0], ""), self._add(WORD)
                if not name.startswith("NonSemantic."):  # All of whose operands are ids.
                    known = grammar().sets.get(name)
                    self._enter(known.by_code.get(number) if known else None)
                    self._is_lost = True
            case _ if kind in grammar().masks:
                for bit in _bits(self._add(WORD)):
                    self._enter(grammar().masks[kind].by_code.get(bit))
            case _:
                self._enter(grammar().enumerations[kind].by_code.get(self._add(WORD)))

    def _enter(self, item: Item | None) -> None:
        if item is None:
            self._is_lost = True
            self.items.append(UNKNOWN_ITEM)
        else:
            self.items.append(item)
            self._follow(item.operands)


UNKNOWN_ITEM = Item("", -1, "", (), (), (), 0)


def _bits(mask: int) -> Iterator[int]:
    return (1 << n for n in range(mask.bit_length()) if mask >> n & 1)
