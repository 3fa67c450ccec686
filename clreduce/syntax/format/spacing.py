"""Decides between which tokens a space goes, from the tokens alone."""

from clreduce.syntax.language import KEYWORD_ROLES, TYPES
from clreduce.syntax.lexer import DIGRAPHS, Token, would_melt

_TYPE_ROLES = ("type", "space", "qualifier", "tag")
_PREFIXES = frozenset(("+", "-", "*", "&", "!", "~", "++", "--"))
_NO_SPACE_BEFORE = frozenset((")", "]", ",", ";"))
_NO_SPACE_AFTER = frozenset(("(", "[", ".", "->"))


def _typedef_names(texts: list[str]) -> set[str]:
    names: set[str] = set()
    depth, opened = 0, None
    for before, text in zip(["", *texts], texts, strict=False):
        depth += (text == "{") - (text == "}")
        if text == "typedef":
            opened = depth
        elif depth == opened and text in (";", ",", "[") and before.isidentifier():
            names.add(before)
        if depth == opened and text == ";":
            opened = None
    return names


class Spacing:
    """`spaced[i]` says whether a space goes before token `i` of code without directives."""

    def __init__(self, tokens: list[Token]) -> None:
        self.texts = [DIGRAPHS.get(token.text, token.text) for token in tokens]
        self.casts: set[int] = set()
        """The `)` of each cast."""
        self._tokens = tokens
        self._types = _typedef_names(self.texts) | TYPES.keys()
        self._opened: list[int] = []
        self._braces = self._questions = 0
        self._after_operand = self._after_prefix = False
        self.spaced = [self._decide(index) for index in range(len(tokens))]

    def text(self, index: int) -> str:
        return self.texts[index] if 0 <= index < len(self.texts) else ""

    def is_scope(self, index: int) -> bool:
        """Whether the token is half of C++'s `::`."""
        pairs = (first for first in (index - 1, index) if self.text(first) == self.text(first + 1))
        return self.text(index) == ":" and any(
            self._tokens[first].end == self._tokens[first + 1].start for first in pairs
        )

    def _is_type(self, index: int) -> bool:
        text = self.text(index)
        is_tagged = KEYWORD_ROLES.get(self.text(index - 1)) == "tag"
        return is_tagged or text in self._types or KEYWORD_ROLES.get(text) in _TYPE_ROLES

    def _is_pointer(self, star: int) -> bool:
        """Whether the `*` after a name makes a pointer. The name may be a type from a header."""
        before = self.text(star - 2)
        last = star
        while self.text(last + 1) == "*":
            last += 1
        if self._is_type(star - 1) or self.text(last + 1) in (")", ","):
            return True
        if KEYWORD_ROLES.get(before) in ("space", "qualifier", "storage", "function"):
            return True
        if self._opened:
            return not self._braces and before in ("(", ",")
        return before in ("", ";", "}") or (before == "{" and self.text(star - 3) not in "={,")

    def _decide(self, index: int) -> bool:
        spaced = self._wants_space(index)
        self._note(index)
        tokens = self._tokens
        return spaced or (index > 0 and would_melt(tokens[index - 1].text, tokens[index].text))

    def _wants_space(self, index: int) -> bool:
        text, before = self.texts[index], self.text(index - 1)
        if text in _NO_SPACE_BEFORE or before in _NO_SPACE_AFTER or self._after_prefix:
            return False
        if index - 1 in self.casts:
            return False
        if text == "(":
            is_call = self._after_operand or KEYWORD_ROLES.get(before) in ("size", "attribute")
            return not is_call or self._is_type(index - 1)
        if self.is_scope(index) or self.is_scope(index - 1):
            return self.is_scope(index) and before != ":" and not before.isidentifier()
        if text == ":":
            is_width = self.text(index + 1)[:1].isdigit() and (
                self._is_type(index - 1) or self._is_type(index - 2)
            )
            return is_width or (self._questions > 0 and before != "?")
        if text in ("[", ".", "->", "++", "--"):
            return not self._after_operand
        return True

    def _note(self, index: int) -> None:
        text, kind = self.texts[index], self._tokens[index].kind
        follows_name = index > 0 and self._tokens[index - 1].kind == "name"
        is_pointer = text == "*" and follows_name and self._is_pointer(index)
        self._after_prefix = is_pointer or (text in _PREFIXES and not self._after_operand)
        answers = text == ":" and not self.is_scope(index)
        self._questions = max(self._questions + (text == "?") - answers, 0)
        self._braces += (text == "{") - (text == "}")
        if text == "(":
            self._opened.append(index)
        if text == ")" and self._opened:
            self._after_operand = self._closes_operand(self._opened.pop(), index)
        elif kind == "punct":
            self._after_operand = text == "]" or (text in ("++", "--") and self._after_operand)
        else:
            self._after_operand = KEYWORD_ROLES.get(text) not in ("statement", "size")

    def _closes_operand(self, opener: int, closer: int) -> bool:
        before = self.text(opener - 1)
        if before in ("if", "while", "for", "switch"):
            return False
        is_call = before.isidentifier() and KEYWORD_ROLES.get(before) != "statement"
        if not is_call and (self._is_type(opener + 1) or self.text(closer - 1) == "*"):
            self.casts.add(closer)
        return closer not in self.casts
