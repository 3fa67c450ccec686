"""Each foreign format is read as its own tool reads it."""

import tarfile
from pathlib import Path

import numpy as np
import pytest

from bench.intercept_dumps import SAME, verdict
from clreduce.case.arguments.specs import describe
from clreduce.case.importers import import_case
from clreduce.case.steps import CreateKernel
from clreduce.driver.devices import select
from clreduce.driver.pool import Driver
from clreduce.errors import InputError
from tests.case.importers.examples import PIGLIT, SIM, SUM, replay_folder, written
from tests.drivers import intel

KERNELS = Path(__file__).parents[3] / "kernels"


def arguments(case, launch=0):
    return [describe(argument, case) for argument in case.launches[launch].arguments]


@pytest.fixture(scope="module")
def run():
    with Driver(select("oclgrind"), 1) as driver:
        yield lambda case: driver.run(case, timeout=60, outputs=True).outputs


def test_a_plain_kernel_is_no_foreign_format(tmp_path):
    doxygen = "// build with -g 1 -l 2\n/*! Adds. [config] is unused. !*/ kernel void k() {}"
    assert import_case(written(tmp_path, {"plain.cl": doxygen})) is None
    assert import_case(tmp_path) is None
    assert import_case(tmp_path / "missing.sim") is None


def test_clsmith_with_its_header():
    case = import_case(KERNELS / "nvidia-2379/big.cl", "-DX")
    (launch,) = case.launches
    assert (launch.kernel, launch.global_size, launch.local_size) == ("entry", (1, 1, 1), (1, 1, 1))
    assert arguments(case) == ["ulong[1]=zeros"] and case.steps[0].options == "-DX"
    assert [file.name for file in case.programs[0].files] == ["big.cl", "arith.h"]


def test_clsmith_flags_add_arguments_in_the_launchers_order(tmp_path):
    flags = "--atomics 5 ---atomic_reductions ---fake_divergence ---inter_thread_comm ---emi"
    text = f"\ufeff// {flags} -g 4,3,1 -l 2,1,1\r\nkernel void entry() {{}}\r\n"
    case = import_case(written(tmp_path, {"CLProg.c": text}))
    *counters, emi, sequence, shared = arguments(case)
    assert counters == ["ulong[12]=zeros", "uint[30]=zeros", "uint[30]=zeros", "int[6]=zeros"]
    assert (sequence, shared) == ("int[4]=10,11,12,13", "long[12]=ones")
    values = np.frombuffer(case.memory_object("emi_input").contents.raw, np.int32)
    assert emi.startswith("int[1024]") and (values[0], values[-1]) == (1024, 1)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_piglit_tests_become_launches_that_give_the_expected_values(tmp_path, run, ending):
    case = import_case(written(tmp_path, {"scale.cl": PIGLIT.replace("\n", ending)}))
    assert [(it.local_size, it.offset) for it in case.launches] == [((1,), ()), ((), (1,))]
    assert arguments(case)[::2] == ["float3[2]=zeros", "local:32"]
    assert arguments(case, 1) == ["uchar[3]=8,16,8", "char=-1"]
    found = [(e.memory, e.offset, len(e.values.raw), e.ulps, e.absolute) for e in case.expectations]
    floats = [("out_1", offset, size, 2, 0) for offset, size in ((0, 8), (16, 4), (24, 4))]
    assert found == [*floats, ("a_2", 0, 3, 0, 1)]
    outputs = run(case)
    assert all(outputs[e.memory][e.offset :].startswith(e.values.raw) for e in case.expectations)


def test_piglit_tests_are_chosen_by_kernel(tmp_path):
    file = written(tmp_path, {"scale.cl": PIGLIT})
    assert [launch.kernel for launch in import_case(file, kernel="count").launches] == ["count"]
    with pytest.raises(InputError, match="They launch: scale, count"):
        import_case(file, kernel="other")


def test_piglit_images_and_samplers(tmp_path):
    shape = "image_type 2d image_width 2 image_height 1 image_channel_order RGBA"
    text = f"""[config]
        [test]
        kernel_name: k
        arg_in: 0 image uchar4 repeat 1 2 3 4 {shape} image_channel_data_type UNSIGNED_INT8
        arg_in: 1 sampler normalized_coords 1 addressing_mode REPEAT filter_mode LINEAR
        [program source]
        kernel void k(read_only image2d_t i, sampler_t s) {{}}"""
    case = import_case(written(tmp_path, {"image.program_test": text}))
    image = "image2d_t[2,1]:RGBA:UNSIGNED_INT8=1,2,3,4,1,2,3,4"
    assert arguments(case) == [image, "sampler:normalized,repeat,linear"]
    source = case.programs[0].files[0]
    assert source.origin(source.text.index("kernel")) == ("image.program_test", 7)


def test_a_piglit_build_test_with_its_source_in_another_file(tmp_path):
    text = "[config]\nprogram_source_file: k.inc\nkernel_name: k\nclc_version_min: 20\n"
    case = import_case(written(tmp_path, {"t.program_test": text, "k.inc": "kernel void k() {}"}))
    assert case.steps[0].options == "-cl-std=CL2.0" and case.steps[1] == CreateKernel("main", "k")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1 2 3 4 INF", "1 2 3 INF", r"\[test\] on line 9: 2 of float3 take 6 values, not 5"),
        ("char -1", "char one", "line 16: 'one' is not a number of type char"),
        ("1 char -1", "2 char -1", "no arg_in or arg_out for argument 1"),
        ("float3[2] 1 2 3 4 INF -0.25", "int[99999999999] repeat 1", "the limit is 2 GiB"),
        ("name: first", "first", r"'first' in \[test\] is not 'key: value'"),
    ],
)
def test_a_faulty_piglit_test_is_refused(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        import_case(written(tmp_path, {"scale.cl": PIGLIT.replace(old, new)}))


def test_an_oclgrind_simulation(tmp_path, run):
    case = import_case(written(tmp_path, {"sum.sim": SIM, "sum.cl": SUM}))
    assert arguments(case) == [
        "read_only float[4]=0.5,0.75,1.0,1.25",
        "uint[4]=255,16,0,1",
        "float[4]=zeros",
        "{int,int}=3,4",
        "local:32",
        "null",
    ]
    assert np.frombuffer(run(case)["out"], np.float32).tolist() == [259.5, 20.75, 5, 6.25]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<null>", "", "sum takes 6 arguments, but 5 are given"),
        (":1.25", ":2", "'x': its range does not make the 4 values"),
        ("3 4", "3", "'pair': it has 8 bytes, but its values as int make 4"),
        ("fill=0", "fil=0", "'out': its header is"),
        ("sum.cl", "gone.cl", "gone.cl is neither beside it"),
        ("\nsum\n", "\nadd\n", "has no kernel 'add'"),
    ],
)
def test_a_faulty_simulation_is_refused(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        import_case(written(tmp_path, {"sum.sim": SIM.replace(old, new), "sum.cl": SUM}))


def test_an_intercept_layer_replay(tmp_path, run):
    written(tmp_path, replay_folder())
    case = import_case(tmp_path)
    (launch,) = case.launches
    assert (launch.global_size, launch.local_size, launch.offset) == ((1, 1), (), (1, 0))
    assert launch.arguments[0] == launch.arguments[1]
    assert arguments(case)[1:] == [
        "int[2]=5,6",
        "short=3",
        "local:64",
        "image2d_t[2,1]:R:UNSIGNED_INT8=1,20",
        "sampler:clamp_to_edge,nearest",
        "null",
    ]
    assert np.frombuffer(run(case)["a"], np.int32).tolist() == [5, 135]


def test_real_dumps_replay_to_the_same_bytes_or_are_refused_with_the_cause(tmp_path, monkeypatch):
    """`python -m bench.intercept_dumps --save` made them, on Intel's CPU runtime."""
    refused = {
        "5_sub_buffer_at_start": "may be overlapping sub-buffers",
        "9_buffer_then_null": "which came last",
        "10_null_then_buffer": "which came last",
        "12_image_1d_array": "fails to read a 1D array",
        "23_svm_null": "a shared pointer that is NULL",
        "24_svm_pointers": "holds a pointer into shared memory",
        "26_binary": "came from a device binary",
        "28_scale": "specialisation constants",
    }
    with tarfile.open(Path(__file__).with_name("intercept.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.setenv("OCL_ICD_VENDORS", str(intel()))
    with Driver(select("intel"), 1) as driver:
        found = {d.name.removeprefix("Enqueue_"): verdict(d, driver) for d in tmp_path.iterdir()}
    assert len(found) == 29
    for name, text in found.items():
        assert refused.get(name, SAME) in text, name


@pytest.mark.parametrize(
    ("missing", "message"),
    [
        ("kernel.cl", "device binary, which cannot be reduced"),
        ("Argument2.bin", r"cannot read .*Argument2\.bin"),
        ("Pre/Enqueue_0012_Kernel_k_Arg_0_Buffer_0001.bin", "no contents for argument 0, 'a'"),
    ],
)
def test_an_incomplete_replay_is_refused(tmp_path, missing, message):
    written(tmp_path, replay_folder())
    (tmp_path / missing).unlink()
    with pytest.raises(InputError, match=message):
        import_case(tmp_path)


def test_piglit_halves_are_cut_off_and_overflow_into_nan(tmp_path):
    text = """[config]\n[test]\nkernel_name: k\narg_in: 0 buffer half[4] 2051 -0.5 inf 0xdeadp1
        [program source]\nkernel void k(global half *h) {}"""
    (buffer,) = import_case(written(tmp_path, {"half.program_test": text})).memory
    found = np.frombuffer(buffer.contents.raw, np.float16)
    np.testing.assert_array_equal(found, [2050, -0.5, np.inf, np.nan])
