"""The spelling of arguments."""

import struct

import numpy as np
import pytest

from clreduce.case.arguments.specs import describe, parse_argument, parse_sizes
from clreduce.case.memory import Buffer, Data, Image, SubBuffer
from clreduce.case.model import Case
from clreduce.case.steps import LocalMemory, MemoryArgument, Sampler, Value
from clreduce.errors import InputError


def ints(*numbers):
    return Data(struct.pack(f"{len(numbers)}i", *numbers))


def parsed(spec, folder=None):
    argument, memory = parse_argument(spec, "a", folder, {"struct Pair": "{char,int}"}.get)
    assert memory is None or argument == MemoryArgument(memory.name)
    return memory or argument


SPELT = {
    "int=-3": Value("int", ints(-3).raw),
    "float=0.1": Value("float", struct.pack("f", 0.1)),
    "float=hex:0100c07f": Value("float", bytes.fromhex("0100c07f")),
    "float3=1.0,-0.0,inf": Value("float3", struct.pack("4f", 1, -0.0, np.inf, 0)),
    "{char,int}=1,2": Value("{char,int}", ints(1, 2).raw),
    "int[64]=random": Buffer("a", "int", 64, "random"),
    "int[3]=1,2,3": Buffer("a", "int", 3, ints(1, 2, 3)),
    "int[500]=7": Buffer("a", "int", 500, ints(*[7] * 500)),
    "int2[2]=1,2": Buffer("a", "int2", 2, ints(1, 2, 1, 2)),
    "read_only int[1]=ones": Buffer("a", "int", 1, "ones", "read_only"),
    "&b[128:192]": SubBuffer("a", "b", 128, 64),
    "image1d_t[2]:R:SIGNED_INT32=4,5": Image(
        "a", "image1d_t", (2,), "R", "SIGNED_INT32", ints(4, 5)
    ),
    "local:256": LocalMemory(256),
    "null": MemoryArgument(None),
    "sampler:normalized,repeat,linear": Sampler(True, "repeat", "linear"),
}


@pytest.mark.parametrize("spec", SPELT)
def test_describing_gives_the_spec_back(spec):
    argument, memory = parse_argument(spec, "a", None)
    assert (memory or argument) == SPELT[spec]
    assert describe(argument, Case((), (), (memory,))) == spec


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        (" INT [ 64 ] = Random ", "int[64]=random"),
        ("int[64]", "int[64]=zeros"),
        ("int[] = {1, 2, 3,}", "int[3]=1,2,3"),
        ("unsigned int=3u", "uint=3"),
        ("cl_int=0xFFFFFFFD", "int=-3"),
        ("float=0.1f", "float=0.1"),
        ("float=0x1.8p1f", "float=3"),
        ("double=0.1f", "double=0.10000000149011612"),
        ("float=010.5", "float=10.5"),
        ("float4=2", "float4=2,2,2,2"),
        ("struct Pair={1, 2}", "{char,int}=1,2"),
        ("{ char, int }[2]", "{char,int}[2]=zeros"),
        ("Local: float4[16]", "local:256"),
        ("sampler", "sampler:clamp,nearest"),
        ("image2d[8x4]", "image2d_t[8,4]:RGBA:FLOAT=zeros"),
        ("image2d_t[8,4]:cl_r:unorm_int8", "image2d_t[8,4]:R:UNORM_INT8=zeros"),
    ],
)
def test_other_spellings_mean_the_same(typed, clean):
    assert parsed(typed) == parsed(clean)


def test_files(tmp_path):
    (tmp_path / "my data.bin").write_bytes(ints(1, 2, 3, 4).raw)
    np.save(tmp_path / "big.npy", np.asfortranarray([[1, 2], [3, 4]], ">i4"))
    for spec in "int[4]=@my data.bin", "int[]=@my data.bin", "@big.npy", "int[4]=@big.npy":
        assert parsed(spec, tmp_path) == Buffer("a", "int", 4, ints(1, 2, 3, 4))
    assert parsed("int2[]=@big.npy", tmp_path).count == 2
    assert parsed("int4=@my data.bin", tmp_path) == Value("int4", ints(1, 2, 3, 4).raw)


def test_a_numpy_file_is_known_by_its_content(tmp_path):
    with (tmp_path / "in.bin").open("wb") as file:
        np.save(file, np.int32([1, 2]))
    assert parsed("int[]=@in.bin", tmp_path).contents == ints(1, 2)
    with pytest.raises(InputError, match="holds int, not float"):
        parsed("float[]=@in.bin", tmp_path)

    (tmp_path / "0123456789abcdef.bin").write_bytes(raw := (tmp_path / "in.bin").read_bytes())
    for spec in "uchar[]=@in.bin", "int[]=@0123456789abcdef.bin":
        assert parsed(spec, tmp_path).contents.raw == raw


def test_the_array_of_an_image_goes_row_by_row(tmp_path):
    def image(shape):
        np.save(tmp_path / "in.npy", np.arange(60, dtype="f4").reshape(shape))
        return parsed("image2d_t[5,3]=@in.npy", tmp_path)

    for shape in (3, 5, 4), (1, 3, 5, 4), (3, 20), (15, 4), (60,):
        assert image(shape).contents.raw == np.arange(60, dtype="f4").tobytes()
    for shape in (5, 3, 4), (4, 3, 5), (5, 12):
        with pytest.raises(InputError, match=r"the image needs \(3, 5, 4\)"):
            image(shape)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("3", "not an argument"),
        ("int=", "not an argument"),
        ("flaot=1", "type 'flaot' is unknown"),
        ("int=1.5", "not a number of type int"),
        ("float=1,5", "2 numbers, but has room for 1"),
        ("uchar=256", "out of range for uchar"),
        ("int=010", "Write 10 for the decimal number, or 8 for the octal one"),
        ("long[]=1,-0644L", "-644 for the decimal number, or -420"),
        ("float=010", "or 8 for"),
        ("int[]=1,000", "Write 0 for the decimal number.$"),
        ("int[]=(1,2)(3,4)", "not a number"),
        ("float=1e-50", "out of range for float"),
        ("int[]=@list.dat", "is text"),
        ("{int,float}[]=@swapped.npy", "not {int,float}"),
        ("sampler:nearest,linear", "both nearest and linear"),
        ("uint=-1", "out of range"),
        ("half=1e9", "out of range"),
        ("int[4]=zero", "zeros, ones, range and random"),
        ("int[4]=1,2", "room for 4"),
        ("int[0]", "positive whole number"),
        ("int[]", "needs a length"),
        ("int[999999999999]=1", "limit is 2 GiB"),
        ("int[400000000]=1", "may fill 512 MiB"),
        ("int[4]=@none.bin", "there is no file"),
        pytest.param(f"@{'x' * 300}.npy", "there is no file", id="long name"),
        ("int[4]=@raw.bin", "takes 16 bytes, but the data has 6"),
        ("int[]=@list.csv", "is text"),
        ("@raw.bin", "only a .npy file tells its type"),
        ("@objects.npy", "plain numbers"),
        ("@cut.npy", "plain numbers"),
        ("float[2]=@doubles.npy", "holds double, not float"),
        ("image2d_t[8]", r"image2d_t\[8,8\]"),
        ("image2d_t[8,8]:RBGA", "no channel order"),
        ("sampler:cubic", "Choose from"),
        ("read_only int=1", "only a buffer or an image"),
    ],
)
def test_a_bad_spec_says_what_is_wrong(tmp_path, spec, message):
    (tmp_path / "raw.bin").write_bytes(bytes(6))
    (tmp_path / "list.csv").write_text("1,2\n")
    np.save(tmp_path / "objects.npy", np.array([{}], object), allow_pickle=True)
    (tmp_path / "list.dat").write_text("1 2 3 4\n")
    np.save(tmp_path / "swapped.npy", np.zeros(2, "f4,i4"))
    np.save(tmp_path / "doubles.npy", np.zeros(2))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "doubles.npy").read_bytes()[:-1])
    with pytest.raises(InputError, match=message):
        parsed(spec, tmp_path)


def test_sizes():
    assert parse_sizes("64,8") == parse_sizes(" 64 X 8 ") == parse_sizes("(64, 8)") == (64, 8)
    for text in "", "0", "-1", "1,2,3,4", "1.5", "1,024", "0x40":
        with pytest.raises(InputError, match="positive whole numbers"):
            parse_sizes(text)
