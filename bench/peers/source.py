"""Measures a peer's result: its size in tokens, and whether it is valid OpenCL C."""

import json
import re
import subprocess

SYNTAX_CHECK = (
    "clang",
    "-x",
    "cl",
    "-fsyntax-only",
    "-Werror=implicit-int",
    "-Werror=implicit-function-declaration",
)

_LEXEME = re.compile(
    r"""
    //[^\n]* | /\*.*?\*/
    | ( "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'
      | \.?\d(?:[eEpP][+-]|[\w.])* | \w+
      | \.\.\. | <<=? | >>=? | -> | \+\+ | -- | && | \|\| | \#\# | [-+*/%&|^<>=!]= | \S )
    """,
    re.VERBOSE | re.DOTALL,
)


def count_tokens(text: str) -> int:
    """C tokens before preprocessing, without comments."""
    return sum(1 for token in _LEXEME.findall(text.replace("\\\n", "")) if token)


def is_valid(text: str) -> bool:
    """Whether clang accepts the text and finds a kernel with a body in it."""
    clang = subprocess.run(
        [*SYNTAX_CHECK, "-Xclang", "-ast-dump=json", "-"], input=text.encode(), capture_output=True
    )
    nodes = json.loads(clang.stdout)["inner"] if clang.returncode == 0 else ()
    kinds = ({part.get("kind") for part in node.get("inner", ())} for node in nodes)
    # Newer versions have the second name.
    return any("CompoundStmt" in k and k & {"OpenCLKernelAttr", "DeviceKernelAttr"} for k in kinds)
