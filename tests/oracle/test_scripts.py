"""A predicate script runs however it was saved."""

import pytest

from clreduce import Options, reduce, run
from tests.reduction.stops import KERNEL, Listener, script

SHELL = 'test -e "$(dirname "$0")/big.cl" || exit 1\ngrep -q WANTED "$1"\n'
PYTHON = "#!/usr/bin/env python3\nimport sys\nsys.exit('WANTED' not in open(sys.argv[1]).read())\n"


@pytest.mark.parametrize(
    "text", [SHELL, f"#!/bin/sh\n{SHELL}", f"#! /bin/bash -e\n{SHELL}", PYTHON]
)
@pytest.mark.parametrize("saved", [{}, {"encoding": "utf-8-sig"}, {"newline": "\r\n"}])
def test_a_script_as_an_editor_saved_it(tmp_path, text, saved):
    (tmp_path / "big.cl").write_text(KERNEL)
    (path := tmp_path / "my test").touch(0o700)
    for wanted, kind in ("4711", "script"), ("absent", None):
        path.write_text(text.replace("WANTED", wanted), **saved)
        assert run(tmp_path / "big.cl", Options(predicates=[str(path)])).kind == kind


def test_a_script_that_never_holds_is_no_device(tmp_path):
    (tmp_path / "big.cl").write_text(KERNEL)
    options = Options(predicates=[script(tmp_path, "false")], out=tmp_path / "out", repeat=2)
    reduce(tmp_path / "big.cl", options, listener := Listener())
    assert listener.said.startswith("No such failure yet. Running")
