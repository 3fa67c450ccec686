"""Splices, and the origins that survive them."""

from hypothesis import given, settings
from hypothesis import strategies as st

from clreduce.syntax.lexer import lex, token_texts
from clreduce.syntax.source import Excerpt, Source, Splice, spliced

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)
NUMBERED = Source("a.cl", "".join(f"x{line}-y{line}\n" for line in range(1, 9)))


def splice(source, old, *pieces, **more):
    start = source.text.index(old)
    return Splice(start, start + len(old), pieces, **more)


def test_neighbours_do_not_melt():
    source = Source("a.cl", "a-(b)")
    assert token_texts(spliced(source, [splice(source, "(b)", "-b")]).text) == ["a", "-", "-", "b"]


def test_a_covered_splice_has_no_effect():
    source = Source("a.cl", "f(g(1));")
    outer, inner = splice(source, "g(1)", "0"), splice(source, "1", "2")
    assert outer.covers(inner) and not inner.covers(outer)
    assert spliced(source, [inner, outer]).text == "f(0);"


def test_removing_the_last_items_removes_the_comma_before_them():
    source = Source("a.cl", "f(a, b, c)")
    splices = [splice(source, "b, "), splice(source, "c", ends_list=True)]
    assert spliced(source, splices).text == "f(a)"


def test_new_text_takes_the_origin_of_the_old_and_an_excerpt_keeps_its_own():
    header = Source("b.h", "\n\nmoved")
    result = spliced(NUMBERED, [splice(NUMBERED, "y5", "new", Excerpt(header, 2, 7))])
    assert result.origin(result.text.index("new")) == ("a.cl", 5)
    assert result.origin(result.text.index("moved")) == ("b.h", 3)


@seeded
@given(st.lists(st.dictionaries(st.integers(0, 23), st.sampled_from(["", "-", "z\n"])), max_size=3))
def test_each_token_keeps_its_line_through_rounds_of_splices(rounds):
    source = NUMBERED
    for changes in rounds:
        tokens = lex(source.text)
        expected = token_texts(" ".join(changes.get(i, t.text) for i, t in enumerate(tokens)))
        edits = [
            Splice(t.start, t.end, (changes[i],)) for i, t in enumerate(tokens) if i in changes
        ]
        source = spliced(source, edits)
        assert token_texts(source.text) == expected
    for token in lex(source.text):
        if token.text[0] in "xy":
            assert source.origin(token.start) == ("a.cl", int(token.text[1:]))
