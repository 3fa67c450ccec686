"""Fills the templates of the output folder's files."""

import os
from contextlib import suppress
from functools import cache
from threading import Lock

import jinja2
from platformdirs import user_cache_path

from clreduce.report import literals, privacy

_FILTERS = (
    literals.c_lines,
    literals.c_numbers,
    literals.c_string,
    literals.code_span,
    literals.fenced,
    literals.prose,
    literals.python_block,
    literals.python_bytes,
    literals.python_numbers,
    literals.python_string,
    literals.remark,
    literals.sentence,
    literals.shell_word,
    literals.table_cell,
    privacy.scrubbed,
    privacy.without_home,
)
_compiling = Lock()
"""Otherwise each thread that needs a template would compile it."""


def render(template: str, /, **values: object) -> str:
    with _compiling:
        compiled = _environment().get_template(template + ".jinja")
    return compiled.render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("clreduce.report"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        bytecode_cache=_compiled_templates(),
    )
    environment.filters |= {function.__name__: function for function in _FILTERS}
    environment.add_extension("jinja2.ext.do")
    environment.tests["a"] = lambda value, *kinds: type(value).__name__ in kinds
    return environment


def _compiled_templates() -> jinja2.BytecodeCache | None:
    """Compiling them takes half a second. They hold nothing of the user's."""
    folder = user_cache_path("clreduce") / "templates"
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return jinja2.FileSystemBytecodeCache(str(folder)) if os.access(folder, os.W_OK) else None
