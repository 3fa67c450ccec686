"""Barriers, and the functions of work-groups and sub-groups, in the terms of `collectives.h`."""

import re
from typing import NamedTuple

from clreduce.case.choices import Choices
from clreduce.instrument.modern.features import gives_truth, may_promote
from clreduce.instrument.modern.log import Kind, Log
from clreduce.instrument.modern.schedule import Schedule, waits
from clreduce.instrument.modern.spaces import address_of, by_space, space_of
from clreduce.instrument.rewrite import Rewrite, at
from clreduce.instrument.roles import element
from clreduce.syntax.language import SCALAR_SIZES
from clreduce.syntax.operands import called_builtin
from clreduce.syntax.spelling import size_of, spell
from clreduce.syntax.tree import Call, Node
from clreduce.syntax.typecheck.conversions import INT
from clreduce.syntax.typecheck.results import pointee
from clreduce.syntax.types import Scalar, Type

_FOLD = re.compile(r"(clustered_)?(reduce|scan_inclusive|scan_exclusive)_(\w+)")
_RESULTS = {"reduce": "__TOTAL", "scan_inclusive": "__INCLUSIVE", "scan_exclusive": "__EXCLUSIVE"}
_VOTES = {"all": "reduce_logical_and", "any": "reduce_logical_or"}


class _Exchange(NamedTuple):
    """A function that gives another work-item's `__x`. `__n` is its next argument."""

    source: str
    uniform: bool = False
    """Whether `__n` must be the same for all."""


_EXCHANGES = {
    "broadcast": _Exchange("__n", uniform=True),
    "broadcast_first": _Exchange("__cl2_first_active()"),
    "shuffle": _Exchange("__n"),
    "shuffle_xor": _Exchange("__LANE ^ __n"),
    "shuffle_up": _Exchange("__LANE - __n"),
    "shuffle_down": _Exchange("__LANE + __n"),
    "rotate": _Exchange("__ROTATED((int)__n, __LARGEST)", uniform=True),
    "clustered_rotate": _Exchange("__ROTATED((int)__n, __cluster)", uniform=True),
}
_ACTIVE_ONLY = re.compile(r"non_uniform|clustered|shuffle|rotate|ballot|elect|first")
"""These work on whichever work-items reach them. All others need the whole team."""


class Collectives:
    def __init__(self, log: Log, schedule: Schedule, choices: Choices) -> None:
        self._log, self._schedule = log, schedule
        self._truths, self._promotes = dict(choices.truths), choices.promotes
        self.largest_value = 16
        """In bytes, of those that work-items pass to each other."""

    def __call__(self, rewrite: Rewrite, node: Node, text: str) -> str:
        function = called_builtin(node)
        if not (function and isinstance(node, Call)):
            return text
        if waits(node):
            self.largest_value = max(self.largest_value, size_of(node.type) or 0)
            type = INT if self._promotes and may_promote(function, node) else node.type
            place = self._schedule.place(node)
            text = _Call(rewrite, node, function.name, type, self._log, place).text()
        elif "sub_group" in function.name:
            text = rewrite.joined(node, {node.callee: f"__cl2_{function.name}"})
        if gives_truth(function):
            return f"({text} * {self._truths.get(function.name, '__TRUE')})"
        return text


class _Call:
    """One call. Between `__cl2_wait` and `__cl2_pass` all that take part are at this call."""

    def __init__(
        self, rewrite: Rewrite, node: Call, name: str, type: Type | None, log: Log, place: str
    ) -> None:
        self._rewrite, self._node, self._name, self._log = rewrite, node, name, log
        self._type, self._place = type, place
        self._arguments = [f"({rewrite[each]})" for each in node.arguments]
        self._sub = int("sub_group" in name)
        self._team = "sub-group" if self._sub else "work-group"

    def text(self) -> str:
        name = re.sub(r"^(intel_)?(work|sub)_group_(non_uniform_)?", "", self._name)
        if fold := _FOLD.fullmatch(_VOTES.get(name, name)):
            return self._fold(*fold.groups())
        if name in ("shuffle_up", "shuffle_down") and self._name.startswith("intel"):
            return self._shuffle_of_two(name)
        if name in _EXCHANGES:
            return self._exchange(_EXCHANGES[name])
        if name.startswith("block_"):
            return self._block(name.startswith("block_write"))
        return {
            "barrier": self._barrier,
            "wait_group_events": self._wait_for_copies,
            "elect": lambda: self._around("", "int __r = __LANE == __cl2_first_active();"),
            "ballot": self._ballot,
            "inverse_ballot": self._inverse_ballot,
            "all_equal": self._all_equal,
        }[name]()

    def _forbid(self, condition: str, message: str, kind: str = "bad argument") -> str:
        return self._log.forbid(condition, self._node.first, kind, message)

    def _same(self, value: str, what: str, kind: str = "bad argument") -> str:
        message = f"{what} of {self._name} must be the same in the whole {self._team}"
        return self._forbid(f"!__cl2_agrees({self._sub}, {value})", message, kind)

    def _around(self, before: str, during: str, after: str = "__r;") -> str:
        if not _ACTIVE_ONLY.search(self._name):
            message = f"only some work-items of the {self._team} reach {self._name} together"
            whole = f"!__cl2_is_whole({self._sub})"
            during = self._forbid(whole, message, "barrier divergence") + during
        wait = f"__cl2_wait({self._place}, {self._sub});"
        return f"({{ {before} {wait} {at(self._node.first)} {during} __cl2_pass(); {after} }})"

    def _offer(self, type: Type | None, position: int = 0) -> str:
        return f"{spell(type)} __x = {self._arguments[position]};"

    def _cluster(self) -> tuple[str, str]:
        """Its declaration and its check."""
        if "clustered" not in self._name:
            return "", ""
        given = self._rewrite.unit.constant(self._node.arguments[-1])
        wrong = "1" if given is None else "popcount(__given) != 1 || __given > __LARGEST"
        message = "a cluster's size must be a constant power of two, and fit a sub-group"
        start = f"uint __given = {self._arguments[-1]}, __cluster = __given ? __given : 1;"
        return start, self._forbid(wrong, message)

    def _fold(self, clustered: str | None, result: str, operation: str) -> str:
        type = INT if operation.startswith("logical") else self._type
        start, check = self._cluster()
        start = self._offer(type) + start + ("__x = !!__x;" if "logical" in operation else "")
        size = "__cluster" if clustered else "__ALL"
        scalar = type if isinstance(type, Scalar) else INT
        return self._folded(
            start, check, scalar.name, _combination(operation, scalar), size, result
        )

    def _folded(self, start: str, check: str, type: str, how: str, size: str, result: str) -> str:
        fold = f"__FOLD({self._sub}, {type}, {size}, {how});"
        take = f"{type} __r; __cl2_take(&__r, sizeof __r, {_RESULTS[result]}({self._sub}, {size}));"
        return self._around(f"{start} __OFFER({self._sub}, __x, 0);", check + fold + take)

    def _ballot(self) -> str:
        own = "(__cl2_get_sub_group_eq_mask() & -(uint)!!__p)"
        start = f"int __p = {self._arguments[0]}; uint4 __x = {own};"
        return self._folded(start, "", "uint4", "__OR, 0, __EXACTLY", "__ALL", "reduce")

    def _inverse_ballot(self) -> str:
        same = self._same("as_ulong(__x.lo) * 0x9E3779B97F4A7C15UL + as_ulong(__x.hi)", "the value")
        own = "int __r = __cl2_sub_group_ballot_bit_extract(__x, __LANE);"
        return self._around(f"uint4 __x = {self._arguments[0]};", same + own)

    def _all_equal(self) -> str:
        type = self._node.arguments[0].type
        name = type.name if isinstance(type, Scalar) and type.name != "bool" else "int"
        take = f"{name} __r; __TAKE(1, __r, __cl2_first_active(), 0);"
        first = self._around("__OFFER(1, __y, 0);", take)
        start = f"{name} __y = {self._arguments[0]}; int __x = __y == {first};"
        return self._folded(start, "", "int", "__AND, 1, __EXACTLY", "__ALL", "reduce")

    def _exchange(self, exchange: _Exchange) -> str:
        start, check = self._cluster()
        start = self._offer(self._type) + start
        if self._sub:
            start += f"ulong __n = (uint){[*self._arguments, '0'][1]};"
            beyond = "__n >= __SUB_GROUP_SIZE"
        else:
            ids = [*self._arguments[1:], "0", "0"][:3]
            start += "".join(f"ulong __n{axis} = {id};" for axis, id in enumerate(ids))
            start += "ulong __n = __n0 + get_local_size(0) * (__n1 + get_local_size(1) * __n2);"
            beyond = " || ".join(f"__n{axis} >= get_local_size({axis})" for axis in range(3))
        check += self._same("__n", "the second argument") if exchange.uniform else ""
        if not _ACTIVE_ONLY.search(self._name):
            check += self._forbid(beyond, f"the {self._team} has no such work-item")
        take = f"{spell(self._type)} __r; __TAKE({self._sub}, __r, {exchange.source}, 0);"
        return self._around(f"{start} __OFFER({self._sub}, __x, 0);", check + take)

    def _shuffle_of_two(self, name: str) -> str:
        """Intel's shift through two values for each work-item, as through one row twice as long."""
        type = spell(self._type)
        start = f"{self._offer(self._type)} {type} __y = {self._arguments[1]};"
        start += f"ulong __n = (uint){self._arguments[2]}; __OFFER(1, __x, 0); __OFFER(1, __y, 1);"
        index = "__LANE + __n" if name == "shuffle_down" else "__LANE + __LARGEST - __n"
        lane = "__i < 2 * __LARGEST ? __i % __LARGEST : __ALL"
        take = f"ulong __i = {index}; {type} __r; __TAKE(1, __r, {lane}, __i >= __LARGEST);"
        return self._around(start, take)

    def _block(self, writes: bool) -> str:
        pointer, token = self._node.arguments[0], self._node.first
        space, scalar = space_of(pointer.type), element(pointee(pointer.type)) or INT
        width = re.sub(r"\D", "", self._name)
        start = f"ulong __a = {address_of(self._arguments[0], space)};"
        start += f"{scalar.name}{width} __r{f' = {self._arguments[1]}' if writes else ''};"
        alignment = 16 if writes or space == "local" else 4
        message = f"{self._name} needs an address that is a multiple of {alignment}"
        checks = self._same("__a", "the pointer")
        checks += self._forbid(f"__a % {alignment}", message, "misaligned access")
        checks += self._forbid(
            "__SUB_GROUP_SIZE < __LARGEST", f"{self._name} needs a full sub-group"
        )
        own, size = f"((private {scalar.name} *)&__r)[__i]", SCALAR_SIZES[scalar.name]
        there = f"*{by_space('__b', space, lambda s, number: f'({s} {scalar.name} *){number}')}"
        event = self._log.event(Kind.WRITE if writes else Kind.READ, token, "__b", str(size))
        loop = (
            f"for (int __i = 0; __i < {width or 1}; __i++) {{"
            f"ulong __b = __a + (__LANE + __i * __LARGEST) * {size}; {event} {at(token)}"
            f"{f'{there} = {own}' if writes else f'{own} = {there}'}; }}"
        )
        return self._around(start, checks + loop, "" if writes else "__r;")

    def _barrier(self) -> str:
        scope = [*self._arguments, "__SUB_GROUP_SCOPE" if self._sub else "__WORK_GROUP"][1]
        start = f"uint __flags = {self._arguments[0]}, __scope = {scope};"
        # The guards put a hash of the way here into spare bits of the flags.
        same = self._same("__flags | (ulong)__scope << 32", "the arguments", "barrier divergence")
        arrive, leave = (
            self._log.event(kind, self._node.first, "__flags", f"__scope << 16 | {self._sub}")
            for kind in (Kind.ARRIVE, Kind.LEAVE)
        )
        return self._around(start, same + arrive, leave + "(void)0;")

    def _wait_for_copies(self) -> str:
        """Oclgrind's own wait is a barrier, which all must reach at once."""
        call = f"{at(self._node.first)} {self._rewrite.joined(self._node, {})};"
        event = self._log.event(Kind.COPIED, self._node.first)
        return self._around(
            "", "bool __all = __cl2_is_whole(0);", f"if (__all) {call} {event} (void)0;"
        )


def _combination(operation: str, type: Scalar) -> str:
    """The last arguments of `__FOLD`: the operator, its identity, and the bound of its error."""
    name = operation.removeprefix("logical_")
    bits = 8 * SCALAR_SIZES[type.name]
    if type.is_float:
        identity = {"min": "INFINITY", "max": "-INFINITY", "mul": "1"}.get(name, "0")
        if name in ("min", "max"):
            return f"__FETCH_{name.upper()}, {identity}, __EXACTLY"
        return f"__{name.upper()}, {identity}, __{name.upper()}_ROUNDING"
    least = 1 << bits - 1 if type.is_signed else 0
    truths = operation.startswith("logical")
    number = {"min": least - 1, "max": least, "mul": 1, "and": 1 if truths else -1}.get(name, 0)
    return f"__{name.upper()}, {number % (1 << bits)}UL, __EXACTLY"
