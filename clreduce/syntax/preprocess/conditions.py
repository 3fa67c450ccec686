"""Decides an `#if`, once its macros have been expanded."""

from clreduce.syntax.language import CONSTANT_TYPES, constant_value
from clreduce.syntax.lexer import kind_of
from clreduce.syntax.typecheck.arithmetic import (
    PRECEDENCE,
    Number,
    apply_binary,
    apply_unary,
    number,
    read_literal,
)
from clreduce.syntax.typecheck.conversions import LONG, ULONG, common

_ZERO = Number(0, LONG)


class _MalformedError(Exception):
    pass


def holds(tokens: list[str]) -> bool | None:
    """Whether the condition is true. None if it is no integer expression."""
    condition = _Condition(tokens)
    try:
        result = condition.choice()
        condition.expect("")
    except (_MalformedError, RecursionError):
        return None
    return bool(result.value)


def _widened(result: Number | None) -> Number:
    """The preprocessor computes in 64 bits. A division by zero may be on a path not taken."""
    if result is None:
        return _ZERO
    return Number(result.value, ULONG if result.type == ULONG else LONG)


class _Condition:
    def __init__(self, tokens: list[str]) -> None:
        self._left = ["", *reversed(tokens)]

    def expect(self, token: str) -> None:
        if self._left.pop() != token:
            raise _MalformedError

    def choice(self) -> Number:
        condition = self._binary(1)
        if self._left[-1] != "?":
            return condition
        self.expect("?")
        then = self.choice()
        self.expect(":")
        otherwise = self.choice()
        chosen = then if condition.value else otherwise
        return _widened(number(chosen.value, common(then.type, otherwise.type)))

    def _binary(self, lowest: int) -> Number:
        left = self._operand()
        while (level := PRECEDENCE.get(self._left[-1], 0)) >= lowest:
            symbol = self._left.pop()
            left = _widened(apply_binary(symbol, left, self._binary(level + 1)))
        return left

    def _operand(self) -> Number:
        token = self._left.pop()
        if token in ("+", "-", "!", "~"):
            return _widened(apply_unary(token, self._operand()))
        if token == "(":
            inner = self.choice()
            self.expect(")")
            return inner
        if token in CONSTANT_TYPES:
            value = constant_value(token)
            literal = number(token != "NULL" if value is None else value, CONSTANT_TYPES[token])
            return _widened(literal)
        if kind_of(token) == "name":
            return _ZERO
        literal = read_literal(token)
        if literal is None or literal.type.is_float:
            raise _MalformedError
        return Number(literal.value, ULONG) if "u" in token.lower()[-3:] else _widened(literal)
