"""A kernel reads the values that the user wrote, or a message names both types."""

import json

import numpy as np
import pytest

from clreduce.case.contents import initial_bytes
from clreduce.case.memory import Buffer, Data
from clreduce.case.model import Case, Context, Program
from clreduce.case.steps import Build, Launch, MemoryArgument
from clreduce.case.storage.store import read_case, write_case
from clreduce.errors import InputError
from clreduce.inputs.arguments import given_arguments, with_expectations
from clreduce.options import Options
from clreduce.syntax.source import Source
from clreduce.syntax.unit import parse

TYPES = "typedef struct { int a; float b; } Pair; typedef struct { float x, y; } Point;\n"
ROWS = np.arange(1, 13, dtype=np.float32).reshape(4, 3)
PADDED = np.pad(ROWS, ((0, 0), (0, 1)))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arrays = {
        "doubles": np.array([1.0, 2.0]),
        "longs": np.array([1, 2], np.int64),
        "bytes": np.ones(4, np.uint8),
        "rows": ROWS,
        "padded": PADDED,
        "flat": ROWS.ravel(),
        "negative": np.array([1, -1], np.int32),
    }
    for name, array in arrays.items():
        np.save(f"{name}.npy", array)
    (tmp_path / "raw.bin").write_bytes(PADDED.tobytes())


def source(parameter):
    return f"{TYPES}kernel void k({parameter} p) {{}}\n"


def from_flag(parameter, spec):
    unit = parse([Source("k.cl", source(parameter))])
    ((_, memory),) = given_arguments(unit, unit.kernels[0], [spec])
    return memory


def from_file(folder, text, spec, more=""):
    (folder / "kernel.cl").write_text(text)
    (folder / "case.toml").write_text(
        f'kernel = "k"\nglobal = 1\nargs = {json.dumps(spec)}\n{more}'
    )
    return read_case(folder)


@pytest.mark.parametrize(
    ("parameter", "spec", "message"),
    [
        ("global float *", "@doubles.npy", "holds double, where the kernel reads float"),
        ("global float4 *", "double[4]=ones", "double.*float4"),
        ("global int *", "@longs.npy", "long.*int"),
        ("global uchar *", "@longs.npy", "long.*uchar"),
        ("global float *", "@bytes.npy", "uchar.*float"),
        ("constant float *", "int[2]=1,2", "int.*float"),
        ("global float *", "int[2]=zeros", "int.*float"),
        ("global uint *", "@negative.npy", "int.*uint: -1 would become 4294967295"),
        ("global float3 *", "float[6]=1,2,3,4,5,6", "float.*float3"),
        ("global uchar3 *", "uchar[6]=1,2,3,4,5,6", "uchar.*uchar3"),
        ("global float3 *", "@flat.npy", "float3"),
        ("global float *", "float3[2]=1,2,3,4,5,6", "float3.*float"),
        ("global Pair *", "{float,int}[1]=1,2", "{float,int}.*{int,float}"),
        ("global Pair *", "int[2]=1,2", "int.*{int,float}"),
        ("int", "uint=4000000000", "uint.*int: 4000000000 would become -294967296"),
        ("uchar2", "char2=1,-1", "char2.*uchar2: -1 would become 255"),
        ("long", "int2=1,2", "int2.*long"),
        ("float", "double=1", "double.*float"),
        ("float4", "float3=1,2,3", "float3.*float4"),
        ("Pair", "{float,int}=1,2", "{float,int}.*{int,float}"),
        ("Pair", "long=1", "long.*{int,float}"),
        ("global int *", "int=1", "needs a buffer"),
    ],
)
def test_a_misfit_is_refused_with_both_types(tmp_path, parameter, spec, message):
    with pytest.raises(InputError, match=message):
        from_flag(parameter, spec)
    with pytest.raises(InputError, match=message):
        from_file(tmp_path, source(parameter), spec)


@pytest.mark.parametrize(
    ("parameter", "spec"),
    [
        ("int", "uint=7"),
        ("float3", "float4=1,2,3,0"),
        ("Pair", "{uchar[8]}=hex:0100000000000000"),
        ("global float *", "uchar[]=@raw.bin"),
        ("global float3 *", "float3[]=@raw.bin"),
        ("global float4 *", "float[8]=range"),
        ("global float *", "@rows.npy"),
        ("global Point *", "float2[1]=1,2"),
        ("global Pair *", "{uint,float}[1]=1,2"),
        ("global void *", "@doubles.npy"),
        ("global int *", "null"),
    ],
)
def test_the_same_values_and_raw_bytes_are_taken(tmp_path, parameter, spec):
    memory, case = from_flag(parameter, spec), from_file(tmp_path, source(parameter), spec)
    assert [*map(initial_bytes, case.memory)] == ([initial_bytes(memory)] if memory else [])


@pytest.mark.parametrize(
    "spec", ["@rows.npy", "float[]=@rows.npy", "float3[4]=@rows.npy", "@padded.npy"]
)
def test_rows_of_three_are_padded(spec):
    assert from_flag("global float3 *", spec) == Buffer("p", "float3", 4, Data(PADDED.tobytes()))


def test_rows_of_three_are_no_vectors_of_four():
    with pytest.raises(InputError, match="float3, not float4"):
        from_flag("global float4 *", "@rows.npy")


def test_results_are_shown_with_the_kernels_signedness():
    assert from_flag("global int *", "uint[2]=zeros") == Buffer("p", "int", 2)


def test_a_type_that_the_device_chooses_is_not_refused(tmp_path):
    chosen = "#ifdef __NV\n#define T double\n#else\n#define T float\n#endif\n" + source(
        "global T *"
    )
    assert from_file(tmp_path, chosen, "@doubles.npy").memory[0].type == "double"
    with pytest.raises(InputError, match="long"):
        from_file(tmp_path, chosen, "@longs.npy")


def launching(parameter, buffer):
    program = Program("main", (Source("kernel.cl", source(parameter)),))
    launch = Launch("main", "k", (1,), arguments=(MemoryArgument("p"),))
    return Case((program,), (Build("main"), launch), (buffer,), Context("Some platform"))


def test_a_saved_case_opens_as_it_is_until_it_is_edited(tmp_path):
    case, folder = launching("global float *", Buffer("p", "double", 2)), tmp_path / "saved"
    write_case(case, folder)
    assert read_case(folder) == case
    saved = (folder / "case.toml").read_text()
    (folder / "case.toml").write_text(saved.replace("zeros", "ones"))
    with pytest.raises(InputError, match="double"):
        read_case(folder)
    (folder / "case.toml").write_text(saved)
    (folder / ".case-files.json").unlink()
    assert read_case(folder) == case


def stretches(case):
    return [(each.type, each.offset, len(each.values.raw), each.ulps) for each in case.expectations]


def test_no_padding_is_expected_and_a_structs_floats_have_their_tolerance(tmp_path):
    vectors = launching("global float3 *", Buffer("p", "float3", 4))
    rows = [("float", offset, 12, 2) for offset in (0, 16, 32, 48)]
    assert stretches(with_expectations(vectors, Options(expect=["p=@rows.npy"], ulps=2))) == rows
    more = '[[expect]]\nmemory = "p"\nulps = 2\nvalues = "float3[]=@rows.npy"'
    assert stretches(from_file(tmp_path, source("global float3 *"), "float3 p[4]", more)) == rows
    structs = launching("global void *", Buffer("p", "{char,float}", 2))
    expected = with_expectations(structs, Options(expect=["p=1,2.5"], ulps=2))
    assert stretches(expected) == [("char", 0, 1, 0), ("float", 4, 4, 2)]


@pytest.mark.parametrize(
    "more",
    [
        '[[expect]]\nmemory = "p"\nvalues = "int[]=1,2"',
        '[[expect]]\nmemory = "p"\nvalues = "@doubles.npy"',
    ],
)
def test_right_values_have_their_buffers_type(tmp_path, more):
    with pytest.raises(InputError, match=r"does not fit the buffer 'p'.*float"):
        from_file(tmp_path, source("global float *"), "float p[4]", more)


def test_each_expected_text_counts_however_it_was_saved(tmp_path):
    (tmp_path / "right.txt").write_bytes(b"\xef\xbb\xbfa\r\nb")
    case = launching("global int *", Buffer("p", "int", 1))
    options = Options(expect=["stdout=@right.txt", "stdout=c"])
    assert with_expectations(case, options).expected_text == "a\nb\nc\n"
