"""Writes spirv.toml from Khronos's machine-readable grammar of SPIR-V.

    python grammars/derive_spirv.py /usr/include/spirv/unified1

The source is include/spirv/unified1/*.grammar.json of https://github.com/KhronosGroup/SPIRV-Headers,
which Debian and conda-forge package as `spirv-headers`.
"""

import hashlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

CORE = "spirv.core.grammar.json"
SETS = {
    "OpenCL.std": "extinst.opencl.std.100.grammar.json",
    "OpenCL.DebugInfo.100": "extinst.opencl.debuginfo.100.grammar.json",
}
KINDS = {
    "IdResultType": "type",
    "IdResult": "result",
    "IdRef": "id",
    "IdScope": "id",
    "IdMemorySemantics": "id",
    "LiteralInteger": "word",
    "LiteralFloat": "word",
    "LiteralString": "string",
    "LiteralContextDependentNumber": "word*",
    "LiteralExtInstInteger": "extended",
    "LiteralSpecConstantOpInteger": "opcode",
    "PairLiteralIntegerIdRef": "case",
    "PairIdRefLiteralInteger": "member",
    "PairIdRefIdRef": "id",
}
HEAD = """\
# The layout of SPIR-V's instructions. Do not edit: derive_spirv.py writes this file.
#
# Derived from the grammar of SPIR-V {version} in KhronosGroup/SPIRV-Headers (MIT licence,
# copyright The Khronos Group Inc.), whose {core} has the SHA-256
# {digest}.
#
# operands: `type`, `result`, `id`, `word`, `string`, or the name of an enumeration or mask below.
#   `case` is a number and a label, and `member` an id and a word. `extended` and `opcode` choose
#   the layout of the rest. `?` marks what is optional, and `*` what repeats.
# needs: the capabilities of which one must be declared. A capability implies those that it needs.
# extensions: those of which one must be declared before the version `since`, which is 1.0 where
#   it is not given and "none" where only an extension will do.
"""


def _entry(name: str, code: int, item: dict[str, Any]) -> str:
    operands = item.get("operands") or item.get("parameters", ())
    fields = {
        "code": code,
        "group": item.get("class", "").replace("@exclude", ""),
        "operands": " ".join(
            KINDS.get(each["kind"], each["kind"]) + each.get("quantifier", "") for each in operands
        ),
        "needs": " ".join(item.get("capabilities", ())),
        "extensions": " ".join(item.get("extensions", ())),
        "since": item.get("version", "1.0").lower().replace("1.0", ""),
    }
    given = ", ".join(
        f"{key} = {json.dumps(value)}" for key, value in fields.items() if value != ""
    )
    return f"{name} = {{ {given} }}"


def _instructions(heading: str, grammar: dict[str, Any]) -> Iterator[str]:
    yield f"\n[{heading}]"
    for item in grammar["instructions"]:
        yield _entry(item["opname"].removeprefix("Op"), item["opcode"], item)
    for kind in grammar.get("operand_kinds", ()):
        if section := {"ValueEnum": "enumerations", "BitEnum": "masks"}.get(kind["category"]):
            yield f"\n[{section}.{kind['kind']}]"
            for item in kind["enumerants"]:
                yield _entry(item["enumerant"], int(str(item["value"]), 0), item)


def derive(folder: Path) -> str:
    raw = (folder / CORE).read_bytes()
    core = json.loads(raw)
    version = f"{core['major_version']}.{core['minor_version']} revision {core['revision']}"
    lines = [*_instructions("instructions", core)]
    for name, file in SETS.items():
        lines += _instructions(f'sets."{name}"', json.loads((folder / file).read_bytes()))
    head = HEAD.format(version=version, core=CORE, digest=hashlib.sha256(raw).hexdigest())
    return head + "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("spirv.toml").write_text(derive(Path(sys.argv[1])), encoding="utf-8")
