"""Atomic operations and fences. One work-item runs at a time, so plain accesses are atomic."""

from clreduce.instrument.modern.features import is_c11_atomic
from clreduce.instrument.modern.log import Kind, Log
from clreduce.instrument.modern.spaces import address_of, by_space, space_of
from clreduce.instrument.rewrite import Rewrite, at
from clreduce.syntax.language import ATOMIC_VALUES
from clreduce.syntax.operands import called_builtin
from clreduce.syntax.tree import Call, Expression, Node
from clreduce.syntax.typecheck.results import pointee
from clreduce.syntax.types import Handle, Scalar

_OPERANDS = {"load": 0, "flag_test_and_set": 0, "flag_clear": 0, "compare_exchange": 2}
_FENCE_ORDERS = {
    "mem_fence": "__ACQ_REL",
    "read_mem_fence": "__ACQUIRE",
    "write_mem_fence": "__RELEASE",
}
_MODE = "__order << 8 | __scope << 16"


class Atomics:
    def __init__(self, log: Log) -> None:
        self._log = log

    def __call__(self, rewrite: Rewrite, node: Node, text: str) -> str:
        function = called_builtin(node)
        if not (function and isinstance(node, Call) and node.arguments):
            return text
        if function.group == "fence":
            return self._fence(rewrite, node, function.name)
        if is_c11_atomic(function):
            name = function.name.removeprefix("atomic_").removesuffix("_explicit")
            return self._operation(rewrite, node, name) or text
        if function.group == "atomic" and function.since < 200:
            return self._old(rewrite, node)
        return text

    def _fence(self, rewrite: Rewrite, node: Call, name: str) -> str:
        given = [f"({rewrite[each]})" for each in node.arguments]
        flags, order, scope = [*given, _FENCE_ORDERS.get(name), "__WORK_GROUP"][:3]
        start = f"uint __flags = {flags}, __order = {order}, __scope = {scope};"
        return (
            f"({{ {start} {self._log.event(Kind.FENCE, node.first, '__flags', _MODE)} (void)0; }})"
        )

    def _old(self, rewrite: Rewrite, node: Call) -> str:
        """Those of OpenCL C 1.2 are relaxed, and Oclgrind runs them."""
        pointer = node.arguments[0]
        address = address_of("__p", space_of(pointer.type))
        event = self._log.event(Kind.UPDATE, node.first, address, "sizeof *__p | __DEVICE << 16")
        call = rewrite.joined(node, {pointer: "__p"})
        return (
            f"({{ __auto_type __p = ({rewrite[pointer]}); {at(node.first)}"
            f"__auto_type __old = {call}; {event} __cl2_pause(); __old; }})"
        )

    def _operation(self, rewrite: Rewrite, node: Call, name: str) -> str | None:
        pointer, *rest = node.arguments
        held = pointee(pointer.type)
        if not (isinstance(held, Handle) and held.name in ATOMIC_VALUES):
            return None
        type, space = ATOMIC_VALUES[held.name], space_of(pointer.type)
        count = _OPERANDS.get(name.removesuffix("_strong").removesuffix("_weak"), 1)
        operands, modes = rest[:count], [f"({rewrite[each]})" for each in rest[count:]]
        start = f"ulong __a = {address_of(rewrite[pointer], space)};"
        if count == 2:
            expected = operands[0]
            start += f"ulong __e = {address_of(rewrite[expected], space_of(expected.type))};"
        start += f"{type} __x = ({rewrite[operands[-1]] if operands else int('set' in name)});"
        orders = ["__order", "__failure"][: max(count, 1)]
        values = [*(modes or ["__SEQ_CST"] * len(orders)), "__DEVICE"]
        names = zip([*orders, "__scope"], values, strict=False)
        start += "".join(f"uint {name} = {value};" for name, value in names)
        access = _Access(self._log, node.first, type, space)
        if name == "init":
            event = self._log.event(Kind.WRITE, node.first, "__a", f"sizeof({type})")
            return f"({{ {start} if (__a >> 48) {{ {event} }} {access.store('__x')} (void)0; }})"
        private = "an atomic operation on private memory is undefined"
        start += self._log.forbid("__a && __IN_PRIVATE(__a)", node.first, "bad argument", private)
        body, result = access.compare(name, operands[0]) if count == 2 else access.plain(name)
        return f"({{ {start} {body} __cl2_pause(); {result}; }})"


class _Access:
    """Statements on the object at `__a`."""

    def __init__(self, log: Log, token: int, type: str, space: str | None) -> None:
        self._log, self._token, self._type, self._space = log, token, type, space

    def _at(self, address: str, space: str | None, rest: str = "") -> str:
        return by_space(address, space, lambda s, number: f"*({s} {self._type} *){number} {rest}")

    def _load(self) -> str:
        return f"{at(self._token)} {self._type} __old = {self._at('__a', self._space)};"

    def store(self, value: str) -> str:
        return f"{at(self._token)} {self._at('__a', self._space, f'= {value}')};"

    def _event(self, kind: Kind) -> str:
        return self._log.event(kind, self._token, "__a", f"sizeof({self._type}) | {_MODE}")

    def _forbid(self, condition: str, message: str) -> str:
        return self._log.forbid(condition, self._token, "bad argument", message)

    def plain(self, name: str) -> tuple[str, str]:
        """The statements, and then the value."""
        if name == "load":
            check = self._forbid("__ONLY_FOR_WRITES(__order)", "a load cannot release")
            return check + self._load() + self._event(Kind.LOAD), "__old"
        if name in ("store", "flag_clear"):
            acquires = "__order == __ACQUIRE || __order == __ACQ_REL"
            check = self._forbid(acquires, "a store cannot acquire")
            return check + self.store("__x") + self._event(Kind.STORE), "(void)0"
        new = ""
        if name.startswith("fetch_"):
            operation = name.removeprefix("fetch_").upper()
            new = (
                f"__x = __{'FETCH_' if Scalar(self._type).is_float else ''}{operation}(__old, __x);"
            )
        body = self._load() + new + self.store("__x") + self._event(Kind.UPDATE)
        return body, "(bool)__old" if name == "flag_test_and_set" else "__old"

    def compare(self, name: str, expected: Expression) -> tuple[str, str]:
        space, size = space_of(expected.type), f"sizeof({self._type})"
        check = self._forbid(
            "__ONLY_FOR_WRITES(__failure) || __failure > __order",
            "the order for failure may neither release nor be stronger than that for success",
        )
        read, written = (
            f"if (__e >> 48) {{ {self._log.event(kind, self._token, '__e', size)} }}"
            for kind in (Kind.READ, Kind.WRITE)
        )
        bits = "as_ulong" if self._type in ("long", "ulong", "double") else "as_uint"
        weak = "&& !__cl2_fails_anyway()" if name.endswith("weak") else ""
        return (
            f"{check} {read} {self._load()}"
            f"bool __same = {bits}(__old) == {bits}({self._at('__e', space)}) {weak};"
            f"if (__same) {{ {self.store('__x')} {self._event(Kind.UPDATE)} }}"
            f"else {{ __order = __failure; {self._event(Kind.LOAD)}"
            f"{self._at('__e', space, '= __old')}; {written} }}"
        ), "__same"
