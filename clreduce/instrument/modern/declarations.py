"""Declares the functions of work-groups and sub-groups, of which Oclgrind's headers lack some."""

import re
from collections.abc import Iterator

from clreduce.case.model import Program
from clreduce.syntax.language import SCALAR_SIZES, TYPES, WIDTHS, builtin
from clreduce.syntax.types import Scalar

_NAME = re.compile(r"\b\w*(?:sub|work)_group_\w+")
_SCALARS = [name for name in SCALAR_SIZES if name not in ("bool", "half")]
_INTEGERS = [name for name in _SCALARS if not Scalar(name).is_float]
_VECTORS = [f"{name}{width}" for name in _SCALARS for width in WIDTHS]
_BLOCK_TYPES = {"uc": "uchar", "us": "ushort", "ul": "ulong"}
# By the end of the name: the parameters, and the types for which T stands.
_FORMS = {
    r"^get_.*|_elect": ("void", ["int"]),
    r"^sub_group_barrier": ("cl_mem_fence_flags", ["int"]),
    r"_all|_any|(?<!clustered)_(reduce|scan_\w+)_logical_\w+": ("int", ["int"]),
    r"^intel_sub_group_shuffle_(up|down)": ("T, T, uint", _SCALARS + _VECTORS),
    r"^intel_sub_group_(shuffle|shuffle_xor|broadcast)": ("T, uint", _SCALARS + _VECTORS),
    r"^sub_group_broadcast": ("T, uint", _SCALARS),
    r"_clustered_rotate": ("T, int, uint", _SCALARS),
    r"_rotate": ("T, int", _SCALARS),
    r"group_(reduce|scan_\w+)_(and|or|xor)": ("T", _INTEGERS),
    r"group_(reduce|scan_\w+)_(add|mul|min|max)": ("T", _SCALARS),
}


def declarations_for(program: Program) -> str:
    """Only for the names in the program's text. To declare a function again is harmless."""
    texts = [file.text for file in program.files if "_group_" in file.text]
    names = sorted({name for text in texts for name in _NAME.findall(text)})
    forms = (form for name in names for form in _forms(name))
    lines = [f"{form} __attribute__((overloadable));" for form in forms]
    if any("memory_scope_all_devices" in file.text for file in program.files):
        lines.append("#define memory_scope_all_devices memory_scope_all_svm_devices")
    return "".join(f"{line}\n" for line in lines)


def _forms(name: str) -> Iterator[str]:
    function = builtin(name)
    if function is None or not (function.group == "collective" or "sub_group" in name):
        return
    if block := re.fullmatch(r"intel_sub_group_block_(read|write)(?:_(\w\w))?(\d*)", name):
        scalar = _BLOCK_TYPES.get(block[2], "uint")
        for space in ("global", "local"):
            read = f"{scalar}{block[3]} {name}(const {space} {scalar} *)"
            write = f"void {name}({space} {scalar} *, {scalar}{block[3]})"
            yield read if block[1] == "read" else write
        return
    for ending, (parameters, types) in _FORMS.items():
        if re.search(f"(?:{ending})$", name):
            for type in types:
                returns = function.returns if function.returns in TYPES else type
                yield f"{returns} {name}({parameters.replace('T', type)})"
            return
