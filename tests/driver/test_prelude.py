"""With the short prelude, a program finds each built-in however it comes to name it."""

import pytest

from tests.driver.examples import built

PASTE = "#define JOIN(a, b) a##b\n"


@pytest.mark.parametrize(
    ("before", "name", "options"),
    [
        ("", "popcount", ""),
        ("", "pop\\\ncount", ""),
        ("", "F", "-DF=popcount"),
        (PASTE, "JOIN(pop, count)", ""),
        ("", "_cl_popcount", ""),
    ],
)
def test_a_built_in_is_declared(pocl, before, name, options):
    assert pocl.mode.short_prelude
    text = f"{before}kernel void k(global int4 *o) {{ *o = {name}(*o); }}"
    seen = pocl.run(built(text, options=options), timeout=30)
    assert (seen.outcome, seen.log) == ("ok", "")


def test_a_header_outside_the_case_may_name_any(pocl, tmp_path):
    (tmp_path / "far.h").write_text("#define F popcount")
    text = f'#include "{tmp_path}/far.h"\nkernel void k(global int4 *o) {{ *o = F(*o); }}'
    assert pocl.run(built(text), timeout=30).outcome == "ok"
