"""What the embedded PoCL does not claim is run on it. Poorer devices are simulated."""

from dataclasses import replace

import pytest

from clreduce.case.memory import Buffer, Image, SubBuffer
from clreduce.case.steps import LocalMemory, MemoryArgument, Sampler, Value
from clreduce.driver.observation import Observation
from clreduce.oracle.causes.claims import unclaimed_feature
from clreduce.oracle.causes.linking import link_error
from tests.oracle.examples import KERNELS, SECONDS, case_of, example, kernel

BUILD_CRASH = Observation("crash", "clBuildProgram", 0, signal="SIGSEGV")
LAUNCH_CRASH = Observation("crash", "clEnqueueNDRangeKernel", 1, signal="SIGSEGV")
REAL_TYPE = "#ifdef cl_khr_fp64\n#define real double\n#else\n#define real float\n#endif\n"
CL3 = "-cl-std=CL3.0"


def launched(case, *memory, **changes):
    build, launch = case.steps
    return replace(case, steps=(build, replace(launch, **changes)), memory=memory or case.memory)


def with_image(**fields):
    case = case_of("kernel void k(read_only image2d_t o) {}")
    return launched(case, Image(**{"name": "o", "kind": "image2d_t", "shape": (4, 4)} | fields))


@pytest.fixture
def device(pocl):
    return pocl.platform.devices[0]


@pytest.fixture
def poor(device):
    return replace(device, extensions=(), c_features=(), image_support=False)


REFUSED = [
    (kernel("half h = *o; *o = h;"), "k.cl:1 uses a half value, which needs cl_khr_fp16"),
    (kernel("*o = sub_group_reduce_add(1);", options=CL3), "cl_khr_subgroups"),
    (kernel("*o = work_group_any(1);", options=CL3), "work_group_collective_functions"),
    (kernel("f(o);", "void f(int *p) { *p = 1; }", options=CL3), "generic_address_space"),
    (kernel("*o = g++;", "global int g;", options=CL3), "program_scope_global_variables"),
    (kernel("*o = amd_bfe(1u, 2u, 3u);"), "cl_amd_media_ops2"),
    (kernel("*o = get_global_linear_id();", options="-cl-std=CL1.2"), "-cl-std=CL2.0"),
    (kernel("", options="-cl-nv-verbose"), "-cl-nv-verbose is no build option"),
    (kernel("", options="-cl-std=CL4.0"), "claims only OpenCL C 1.0, 1.1, 1.2, 3.0"),
    (kernel("", options="-D M='a b'"), "quoting"),
    (kernel("printf(M);", options=r"-D M=\"a\""), "quoting"),
    (kernel("", items=8192), "has 8,192 work-items, and"),
    (
        kernel("", "enum { N = 2 }; __attribute__((reqd_work_group_size(N * (1 + 1), 1, 1)))"),
        "requires the local size 4,1,1, and the launch gives 1",
    ),
    (kernel("", items=6, group=4, options=CL3), "non-uniform"),
    (with_image(shape=(1 << 20, 1)), "IMAGE2D_MAX_WIDTH"),
    (with_image(order="RGB", channel="UNORM_SHORT_565"), "CL_RGB, CL_UNORM_SHORT_565"),
    (launched(kernel(""), Buffer("b", "int", 8), SubBuffer("o", "b", 4, 4)), "multiple of 128"),
]


@pytest.mark.parametrize(("case", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_names_why_pocl_refuses(pocl, device, case, cause):
    seen = pocl.run(case, timeout=SECONDS)
    assert seen.outcome != "ok"
    assert cause in unclaimed_feature(case, [device], seen)


@pytest.mark.parametrize(
    ("case", "claim"),
    [
        (kernel("*o *= 2;", type="double"), "cl_khr_fp64"),
        (kernel("real x = *o;", "#define real double4\n"), "cl_khr_fp64"),
        (kernel("*o = f();", "int f(void) { return convert_double(1); }"), "cl_khr_fp64"),
        (kernel("o[0] = o[1];", type="half"), "cl_khr_fp16"),
        (kernel("atom_inc(o);", type="long"), "cl_khr_int64_base_atomics"),
        (kernel("atom_max(o, 1);", type="long"), "cl_khr_int64_extended_atomics"),
        (kernel("atomic_load((global atomic_int *)o);", options=CL3), "order_seq_cst"),
        (kernel("void (^b)(void) = ^{ };", options=CL3), "device_enqueue"),
        (case_of("kernel void k(image2d_t o) {}"), "__opencl_c_images"),
    ],
)
def test_a_feature_excuses_only_a_device_that_lacks_it(poor, case, claim):
    for seen in BUILD_CRASH, LAUNCH_CRASH:
        cause = unclaimed_feature(case, [poor], seen)
        assert claim in cause
    needed = cause.partition("which needs ")[2].partition(",")[0]
    rich = replace(poor, extensions=(needed, "__opencl_c_atomic_scope_device"))
    assert unclaimed_feature(case, [rich], LAUNCH_CRASH) is None


@pytest.mark.parametrize(
    "case",
    [
        kernel('/* double */ *o = 1.0; printf("double");'),
        kernel("real x = *o;", REAL_TYPE),
        kernel("", "#pragma OPENCL EXTENSION cl_amd_printf : enable\n"),
        kernel("vstore_half(vload_half(0, &o[1]), sizeof *o, o);", type="half"),
        kernel(
            "int pipe = 1, half2 = 2; *o = bit_reverse(pipe);",
            "int bit_reverse(int x) { return x; }",
        ),
        kernel("int x, *p = &x; global int *q = o;", "constant int c = 1;", options=CL3),
        kernel("atomic_add(o, 1);"),
        kernel("", options="-cl-nv-verbose -cl-std=CL2.0"),
        kernel("local int unused[1 << 24];"),
    ],
)
def test_a_mere_mention_excuses_no_crash(poor, case):
    assert unclaimed_feature(case, [poor], BUILD_CRASH) is None
    assert unclaimed_feature(case, [poor], LAUNCH_CRASH) is None


def test_only_what_the_run_reached_counts(poor):
    assert unclaimed_feature(kernel("", items=8192), [poor], BUILD_CRASH) is None
    elsewhere = kernel("", "kernel void other(global double *d) {}")
    assert unclaimed_feature(elsewhere, [poor], LAUNCH_CRASH) is None
    assert "double" in unclaimed_feature(elsewhere, [poor], BUILD_CRASH)


def test_a_pragma_or_option_counts_only_if_the_driver_objects_to_it(device):
    case = kernel("", "#pragma OPENCL EXTENSION cl_amd_printf : enable\n", options="-O3 -w")

    def cause(log, code=-11):
        return unclaimed_feature(case, [device], Observation("error", error=code, log=log))

    assert "enables cl_amd_printf" in cause("error: unknown extension 'cl_amd_printf'")
    assert cause("warning: unknown extension 'cl_amd_printf'\nerror: cannot select") is None
    assert "-O3 is no build option" in cause("", -43)
    assert cause("Invalid build option: -w", -43) is None
    assert cause("warning: argument unused: '-O3'\nerror: cannot select") is None


def test_a_program_may_use_the_name_of_a_later_built_in(device):
    case = kernel("*o = ctz(1);", "int ctz(int x) { return x; }")
    seen = Observation("error", error=-11, log="error: conflicting types for 'ctz'")
    assert unclaimed_feature(case, [device], seen) is None


def test_the_device_of_the_launch_counts(device, poor):
    case = kernel("*o *= 2;", type="double")
    assert unclaimed_feature(case, [device, poor], LAUNCH_CRASH) is None
    assert unclaimed_feature(launched(case, device=1), [device, poor], LAUNCH_CRASH)


@pytest.mark.parametrize(
    ("limit", "amount"),
    [
        ("local_mem_size", 140),
        ("max_constant_args", 2),
        ("max_constant_buffer_size", 32),
        ("max_parameter_size", 72),
        ("max_samplers", 2),
        ("max_read_image_args", 2),
        ("max_mem_alloc_size", 256),
        ("global_mem_size", 288),
        ("image2d_max_height", 4),
    ],
)
def test_a_limit_may_be_reached_but_not_passed(device, limit, amount):
    case = case_of(
        "kernel void k(constant int *a, constant int *b, local int *c, sampler_t d, sampler_t e,"
        "image2d_t f, image2d_t g, int4 h) { local int t[10]; t[0] = 1; }"
    )
    o, image = MemoryArgument("o"), MemoryArgument("i")
    arguments = (
        o,
        o,
        LocalMemory(100),
        Sampler(),
        Sampler(),
        image,
        image,
        Value("int4", bytes(16)),
    )
    case = launched(case, *case.memory, Image("i", "image2d_t", (4, 4)), arguments=arguments)

    def cause(most):
        limited = replace(device, limits=replace(device.limits, **{limit: most}))
        return unclaimed_feature(case, [limited], LAUNCH_CRASH)

    assert cause(amount) is None
    assert limit.upper() in cause(amount - 1)


def test_a_kernel_may_allow_smaller_groups_than_its_device(device):
    seen = Observation("error", "clEnqueueNDRangeKernel", 1, -5, kernel_group_limit=256)
    assert unclaimed_feature(kernel("", items=256), [device], seen) is None
    assert "CL_KERNEL_WORK_GROUP_SIZE" in unclaimed_feature(kernel("", items=512), [device], seen)


def test_a_listed_image_format_excuses_nothing(device):
    assert unclaimed_feature(with_image(order="A"), [device], LAUNCH_CRASH) is None


REAL = [
    about.parent.name
    for about in sorted(KERNELS.glob("*/about.json"))
    if '"big":' in about.read_text() and "simulated" not in about.parent.name
]


@pytest.mark.parametrize("name", REAL)
def test_no_real_bug_is_excused(device, name):
    case = example(name)
    for seen in (BUILD_CRASH, LAUNCH_CRASH)[: len(case.steps)]:
        assert unclaimed_feature(case, [device], seen) is None
        assert link_error(case, seen) is None
