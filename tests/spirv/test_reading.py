"""Modules are read and written byte for byte, and damaged ones are refused."""

import subprocess
from array import array
from dataclasses import replace
from pathlib import Path

import pytest

from clreduce.case.edit import apply
from clreduce.errors import InputError
from clreduce.passes.listing import edits_of
from clreduce.passes.spirv.tidying import finishing_touches
from clreduce.spirv import reading
from clreduce.spirv.reading import is_module, module_from, read_module
from clreduce.spirv.tools import listing, validate
from tests.spirv.assembly import ENTRIES, case_of, text_of, with_module, without_unused

FOLDER = Path(__file__).parents[2] / "kernels/spirv-mul-extended"
BIG = (FOLDER / "big.spv").read_bytes()


def swapped(raw):
    (words := array("I", raw)).byteswap()
    return words.tobytes()


def assembled(module):
    """By the command in the listing's head."""
    text = listing(module)
    command = text.partition("Assemble with: ")[2].partition("\n")[0].split()
    return subprocess.check_output([*command, "-o", "-", "-"], input=text.encode())


@pytest.mark.parametrize("raw", [BIG, swapped(BIG)], ids=["little", "big"])
def test_either_byte_order_is_read(raw):
    module = module_from(raw, "big.spv")
    assert module.with_parts(module.parts).raw == module.raw == BIG
    assert [entry.name for entry in module.parts.entry_points][:2] == ["planMoves", "advance"]
    assert validate(module).is_valid


def test_a_module_that_is_cut_anywhere_is_refused(tmp_path):
    raw = read_module(FOLDER / "minimal.spvasm").raw
    for size in range(len(raw)):
        (tmp_path / "cut.spv").write_bytes(raw[:size])
        with pytest.raises(InputError, match="truncated"):
            read_module(tmp_path / "cut.spv")


@pytest.mark.parametrize(
    ("raw", "why"),
    [
        (BIG.replace(b"\n", b"\r\n"), "is not a whole SPIR-V module"),
        (BIG[:20] + bytes(4) + BIG[24:], "byte 20 has the length 0"),
        (BIG[:12] + (9).to_bytes(4, "little") + BIG[16:], "its header allows 1 to 8"),
        (b"kernel void k() {}", "magic number"),
    ],
    ids=range(4),
)
def test_damage_is_named(raw, why):
    with pytest.raises(InputError, match=why):
        module_from(raw, "k.spv")


def test_a_module_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.spv").open("wb") as file:
        file.write(BIG)
        file.truncate(reading.MOST_BYTES + 4)
    with pytest.raises(InputError, match="more than 64 MiB"):
        read_module(tmp_path / "huge.spv")


def test_a_listing_is_read_however_it_was_saved(tmp_path):
    text = (FOLDER / "minimal.spvasm").read_text()
    (path := tmp_path / "my kernel.SPVASM").write_bytes(
        b"\xef\xbb\xbf; caf\xe9\r\n" + text.replace("\n", "\r\n").encode()
    )
    module = read_module(path)
    assert module == read_module(FOLDER / "minimal.spvasm")
    assert (len(module.raw), module.parts.header.version) == (188, 0x10000)
    path.write_text(text.replace("OpReturn", "OpRetrun"))
    with pytest.raises(InputError, match=r"my kernel\.SPVASM:13: .*OpRetrun"):
        read_module(path)


def test_a_dumped_module_is_known_by_its_magic_number(tmp_path):
    (tmp_path / "dump.bin").write_bytes(BIG)
    assert is_module(tmp_path / "dump.bin") and not is_module(FOLDER / "source.cl")


def test_the_listing_of_a_tidied_module_gives_the_same_bytes():
    case = with_module(case_of(), module_from(BIG, "big.spv"))
    assert assembled(case.modules[0])[20:] == BIG[20:]
    for touch in finishing_touches(rename=True):
        case = touch(case)
    assert assembled(case.modules[0]) == case.modules[0].raw
    assert "--preserve-numeric-ids" not in listing(case.modules[0])


def test_an_unknown_instruction_stays_as_it_is_with_all_that_it_may_use():
    case = case_of(
        "%a = OpIMul %uint %n %c7; %b = OpBitFieldSExtract %uint %a %c1 %c2; OpStore %o %b"
    )
    known = (6 << 16 | 202).to_bytes(4, "little")
    raw = case.modules[0].raw.replace(known, (6 << 16 | 9999).to_bytes(4, "little"))
    case = without_unused(with_module(case, module_from(raw, "k.spv")))
    module, start = case.modules[0], raw.index((6 << 16 | 9999).to_bytes(4, "little"))
    assert "does not know" in validate(module).unchecked
    assert list(edits_of(ENTRIES["remove-dead-code"], case)) == []
    assert list(edits_of(ENTRIES["remove-capabilities"], case)) == []
    for touch in finishing_touches(rename=True):
        assert raw[start : start + 24] in touch(case).modules[0].raw
    assert assembled(module)[20:] == module.raw[20:]
    # It goes whole, and its result becomes 0.
    removed = apply(case, list(edits_of(ENTRIES["remove-instructions"], case))[1:2])
    assert validate(removed.modules[0]).is_valid


def test_the_null_index_of_clang_is_valid_whatever_the_age_of_the_tools():
    declarations = (
        "%null = OpConstantNull %uint; %box = OpTypeStruct %uint; %to = OpTypePointer Function %box"
    )
    body = "%v = OpVariable %to Function; %p = OpAccessChain %private %v %null"
    assert validate(case_of(body, declarations=declarations).modules[0]).is_valid


def test_missing_tools_are_named_with_their_command(tmp_path, monkeypatch):
    module = replace(module_from(BIG, "big.spv"), raw=BIG[:8] + b"new!" + BIG[12:])
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"`spirv-val`.*apt install spirv-tools"):
        validate(module)


def test_a_shader_is_refused():
    text = text_of().replace("OpEntryPoint Kernel", "OpCapability Shader\nOpEntryPoint GLCompute")
    with pytest.raises(InputError, match="is a shader"):
        reading.module_from_listing(text, "k.spvasm")
