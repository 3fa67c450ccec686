"""Damaged kernels, for the lexer, the formatter, the preprocessor and the parser."""

import itertools
import random
from collections.abc import Iterator
from pathlib import Path

from clreduce.errors import InputError
from clreduce.syntax.format.formatter import formatted, protected
from clreduce.syntax.language import KEYWORDS
from clreduce.syntax.lexer import directives, lex, token_texts
from clreduce.syntax.source import Source
from clreduce.syntax.spelling import layout, size_of, spell
from clreduce.syntax.tree import Node
from clreduce.syntax.unit import Unit, parse

KERNELS = Path(__file__).resolve().parents[2] / "kernels"
RARE_SYNTAX = r"""
#define CAT(a, ...) a ## __VA_ARGS__ #a
#if defined(X) || __has_include("h.h") && (1 ? 2u : -1) > 0
#include "h.h"
#elif 0
#endif
typedef float4 V; enum E { A = 1 << 2, B } e; struct S; void (^block)(int);
typedef struct __attribute__((packed)) S { union { int a; char b[B]; }; struct S *next; } T;
T t[] = {[1].b = "ab" "c", {.a = 'x'}, 1, 0}; int (*rows(int, T *const))[3];
// clreduce: keep
__attribute__((aligned(sizeof(T)))) constant int kept = __LINE__;
// clreduce: end
kernel void k(global V *restrict o, pipe int p, __typeof__(e) q) <%
  _Pragma("unroll") for (int i = 0; ; ) l: switch (i) { case 1 ... 3: goto l; default: break; }
  do o<:0:>.hi = (V)(1.f, 0x1p3h, (float2)(2)).s01 ?: ({ 1; }); while (vec_step(V) / (int){0});
  asm volatile("" : "=r"(q) : "r"(__builtin_astype(o->x, int))); vload4(0, o); upsample(q, 1);
%>
"""
PIECES = [
    *sorted(KEYWORDS),
    *token_texts(RARE_SYNTAX),
    *(f"\n#{word} " for word in ("if", "ifdef", "else", "endif", "define", "undef", "pragma")),
    *("\n", "\\\n", "\\", '"', "'", "/*", "*/", "//", "%:", "\udce9", "é", "\f", "1e999", "CAT("),
    *("\n// clreduce: keep\n", "\n// clreduce: end\n", "__attribute__((x))", "\n#pragma x\n"),
]


def damaged(text: str, chance: random.Random) -> str:
    for _ in range(chance.choice((1, 1, 2, 4, 12))):
        tokens = lex(text) or lex(";")
        first, other = chance.randrange(len(tokens)), chance.randrange(len(tokens))
        last = min(first + chance.choice((0, 0, 1, 3, 20)), len(tokens) - 1)
        start, end = tokens[first].start, chance.choice((tokens[first].start, tokens[last].end))
        copy = text[tokens[other].start :][: chance.randrange(40)]
        piece = chance.choice(PIECES)
        new = chance.choice(("", copy, piece, f" {piece} ", f" {tokens[other].text} "))
        text = text[:start] + new + text[end:]
    return text


def check_text(source: Source) -> None:
    texts = token_texts(source.text)
    assert [token.text for token in lex(source.text)] == texts, "the two lexers differ"
    tidy = formatted(source)
    assert token_texts(tidy.text) == texts, "formatting changed the tokens"
    before, after = ([len(line.tokens) for line in directives(s.text)] for s in (source, tidy))
    assert before == after, "formatting changed the directives"
    assert all(source.text[a:b] in tidy.text for a, b in protected(source.text)), "lost a region"


def check_tree(unit: Unit) -> None:
    texts = unit.view.texts
    for node in unit.find(Node):
        edges = [node.first, *(at for c in node.children for at in (c.first, c.end)), node.end]
        assert edges == sorted(edges), f"the children of a {type(node).__name__} overlap"
        excerpt = unit.excerpt(node)
        assert excerpt is None or excerpt.start < excerpt.end, "an excerpt is empty"
    for symbol in unit.symbols:
        assert {texts[index] for index in symbol.mentions} == {symbol.name}, "a mention is off"
        spell(symbol.type), size_of(symbol.type), layout(symbol.type)
    assert len(unit.graph) == len(unit.root.items), "the graph misses an item"
    assert all(":" in problem for problem in unit.problems), "a problem has no place"


def check(text: str) -> None:
    """Raises unless the front end keeps all its promises on this text."""
    source = Source("main.cl", text)
    check_text(source)
    try:
        unit = parse([source, Source("h.h", "#pragma once\nint h;")], "-DX -cl-std=CL2.0")
    except InputError:
        return
    check_tree(unit)
    unit.view.expanded()


def inputs(seed: int) -> Iterator[str]:
    """An endless run of damaged kernels, half of them from the one that is full of rare syntax."""
    chance = random.Random(seed)
    kernels = [path.read_text() for path in sorted(KERNELS.glob("*/*.cl"))]
    small = [text for text in kernels if len(text) < 10_000]
    seeds = itertools.cycle(text for kernel in small for text in (kernel, RARE_SYNTAX))
    return (damaged(text, chance) for text in seeds)
