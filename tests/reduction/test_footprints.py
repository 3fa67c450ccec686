"""What the failure needs is known by the places of tokens, which edits move."""

from clreduce.case.edit import apply
from clreduce.passes.listing import edits_of
from clreduce.reduction.footprints import followed, removed_by
from tests.passes.offers import ENTRIES, case_of

CASE = case_of("kernel void k(global int *o, int n) { o[0] = 1; if (n) o[1] = n * 7; }")


def edit_that_loses(name, lost, kept):
    def text(edit):
        return apply(CASE, [edit]).programs[0].text()

    return next(e for e in edits_of(ENTRIES[name], CASE) if lost not in text(e) and kept in text(e))


def spelt(case, parts):
    return "".join(case.programs[0].text()[part % 2**32] for part in sorted(parts))


def test_an_edit_removes_its_tokens_but_not_those_that_it_keeps():
    assert spelt(CASE, removed_by(CASE, edit_that_loses("keep-one-operand", "7", "= n"))) == "*7"
    assert spelt(CASE, removed_by(CASE, edit_that_loses("keep-one-branch", "if", "7"))) == "in"


def test_tokens_are_followed_through_an_edit_before_them_and_end_with_their_own_removal():
    needed = removed_by(CASE, edit_that_loses("keep-one-operand", "7", "= n"))
    before = edit_that_loses("remove-statements", "o[0]", "7")
    moved = [new for places in followed(CASE, [before], needed).values() for new in places]
    assert set(moved) != needed and spelt(apply(CASE, [before]), moved) == "*7"
    around = edit_that_loses("remove-statements", "if", "o[0]")
    assert not any(followed(CASE, [around], needed).values())
