"""Turns a module's bytes into instructions, from which the same bytes can be written again."""

import sys
from array import array
from collections.abc import Iterator, Sequence
from functools import cache

from clreduce.spirv.grammar import Item, grammar
from clreduce.spirv.instructions import Function, Id, Instruction, Reference
from clreduce.spirv.operands import ID, WORD, Incomplete, Layout

MAGIC = 0x07230203
MAGICS = MAGIC.to_bytes(4, "little"), MAGIC.to_bytes(4, "big")
HEADER_WORDS = 5
_HIGHEST_BOUND = 1 << 31


class Damaged(Exception):
    """The bytes are no whole module. The message is a clause that says why."""


def in_host_order(raw: bytes) -> bytes:
    """OpenCL takes a module only in the host's byte order."""
    if raw[:4] == MAGIC.to_bytes(4, sys.byteorder) or raw[:4] not in MAGICS or len(raw) % 4:
        return raw
    (words := array("I", raw)).byteswap()
    return words.tobytes()


def decode(raw: bytes) -> tuple[Sequence[int], list[Instruction], list[Function]]:
    """The header after the magic number, the declarations and the functions."""
    if raw[:4] not in MAGICS:
        raise Damaged("it does not begin with SPIR-V's magic number")
    if len(raw) % 4 or len(raw) < 4 * HEADER_WORDS:
        raise Damaged(f"its {len(raw):,} bytes end within {'a word' if raw[20:] else 'the header'}")
    words = array("I", in_host_order(raw))
    if words[1] & 0xFFFF00FF != 0x10000:
        raise Damaged(f"its header gives the version as {words[1]:#010x}")
    if words[3] > _HIGHEST_BOUND:
        raise Damaged(f"its header claims {words[3]:,} ids")
    groups: list[list[Instruction]] = [[]]
    is_open = False
    for each in _Decoder(words).instructions():
        if each.op in ("Function", "FunctionEnd"):
            if is_open == (each.op == "Function"):
                raise Damaged("its OpFunction and OpFunctionEnd do not pair up")
            is_open = not is_open
            groups += [[]] if is_open else []
        groups[-1].append(each)
    if is_open:
        raise Damaged("it ends within a function")
    return words[1:HEADER_WORDS], groups[0], [Function(g) for g in groups[1:]]


@cache
def _shape(code: int) -> tuple[Item | None, bool, bool, range]:
    """Whether it has a type and a result, and the numbers of operands at which all are ids."""
    item = grammar().instructions.by_code.get(code)
    kinds = item.operands if item else ()
    rest = [kind for kind in kinds if kind not in ("type", "result")]
    needed = [kind for kind in rest if kind[-1] not in "?*"]
    most = 1 << 16 if rest[len(needed) :] == ["id*"] else len(needed)
    counts = range(len(needed), most + 1) if set(needed) <= {"id"} else range(0)
    return item, "type" in kinds, "result" in kinds, counts


class _Ids(dict[int, Id]):
    """One object for each id, which halves the memory of a large module."""

    def __init__(self, bound: int) -> None:
        self._bound = bound

    def __missing__(self, word: int) -> Id:
        if not 0 < word < self._bound:
            raise Damaged(f"it uses the id {word}, and its header allows 1 to {self._bound - 1}")
        self[word] = found = Id(word)
        return found


class _Decoder:
    def __init__(self, words: "array[int]") -> None:
        self._words, self._ids = words, _Ids(words[3])
        self._defined: dict[int, Instruction] = {}
        self._imports: dict[int, str] = {}

    def instructions(self) -> Iterator[Instruction]:
        words, found, at = self._words, [], HEADER_WORDS
        while at < len(words):
            count, code = divmod(words[at], 1 << 16)
            if count == 0:
                raise Damaged(f"the instruction at byte {4 * at:,} has the length 0")
            if at + count > len(words):
                raise Damaged(f"it ends within the instruction at byte {4 * at:,}")
            try:
                each = self._instruction(code, words[at + 1 : at + count])
            except Incomplete:
                raise Damaged(f"the instruction at byte {4 * at:,} lacks an operand") from None
            if each.id and self._defined.setdefault(each.id, each) is not each:
                raise Damaged(f"the id {each.id:d} is defined again at byte {4 * at:,}")
            if each.op == "ExtInstImport":
                self._imports[each.id] = each.string()[0]
            found.append(each)
            at += count
        return (self._with_result(each) if each.op.isdigit() else each for each in found)

    def _instruction(self, code: int, words: Sequence[int]) -> Instruction:
        item, has_type, has_result, only_ids = _shape(code)
        if item is None:
            return Instruction(str(code), operands=tuple(map(Reference, words)))
        ids, rest = self._ids, words[has_type + has_result :]
        if len(words) < has_type + has_result:
            raise Incomplete
        if len(rest) in only_ids:
            operands: tuple[int, ...] = tuple(map(ids.__getitem__, rest))
        else:
            case_words = self._words_in(rest[0]) if item.name == "Switch" and rest else 1
            roles = Layout(item, rest, self._imports, case_words).roles
            operands = tuple(
                word if role == WORD else ids[word] if role == ID else Reference(word)
                for word, role in zip(rest, roles, strict=True)
            )
        result = ids[words[has_type]] if has_result else 0
        return Instruction(item.name, ids[words[0]] if has_type else 0, result, operands)

    def _words_in(self, value: int) -> int:
        definition = self._defined.get(value)
        kind = self._defined.get(definition.type) if definition else None
        return 2 if kind and kind.op == "TypeInt" and kind.operands[0] > 32 else 1

    def _with_result(self, unknown: Instruction) -> Instruction:
        """An id that nothing else defines is its result, if it stands where results do."""
        words = unknown.operands
        first = self._defined.get(words[0]) if words else None
        is_typed = (
            first is not None and not first.type and first.op.startswith(("Type", *"0123456789"))
        )
        result = words[is_typed] if len(words) > is_typed else 0
        if result in self._defined or not 0 < result < self._words[3]:
            return unknown
        kind = self._ids[words[0]] if is_typed else 0
        found = Instruction(unknown.op, kind, self._ids[result], words[1 + is_typed :])
        self._defined[result] = found
        return found
