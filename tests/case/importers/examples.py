"""A model-written file in each foreign format. The fuzzer starts from these too."""

import numpy as np


def written(folder, files):
    """Gives the first file's path."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / next(iter(files))


PIGLIT = """/*!
[config]
name: scale            # a comment
build_options: -D FACTOR=2
kernel_name: scale
dimensions: 1
global_size: 2 0 0

[test]
name: first
arg_out: 0 buffer float3[2] 2 4 nan \\
                            0x1p3 inf -0.5 tolerance 2 ulp
arg_in: 1 buffer float3[2] 1 2 3 4 INF -0.25
arg_in: 2 buffer int[8] NULL

[test]
kernel_name: count
local_size: NULL
global_offset: 1 0 0
arg_in: 0 buffer uchar[3] repeat 010 0x10
arg_out: 0 buffer uchar[3] 8 15 7 tolerance 1
arg_in: 1 char -1
!*/
kernel void scale(global float3 *out, global float3 *in, local int *spare) {
  out[get_global_id(0)] = in[get_global_id(0)] * FACTOR;
}
kernel void count(global uchar *a, char n) { a[get_global_id(0)] += n; }
"""


SIM = """sum.cl  # the program
sum
4 1 1
2 1 1
<size=16 range=0.5:0.25:1.25 ro>
<size=16 hex> ff 10
   0 1
<size=16 fill=0 dump>
<size=8 int> 3 4
<size=32>
<null>
"""
SUM = """typedef struct { int a, b; } Pair;
kernel void sum(global float *x, constant uint *y, global float *out, Pair pair, local int *spare,
                global int *none) {
  int i = get_global_id(0);
  out[i] = x[i] + y[i] + pair.b;
}"""


def replay_folder():
    handles = {index: np.uint64(0x7000 + 16 * index).tobytes() for index in range(7)}
    dump = "Pre/Enqueue_0012_Kernel_k_Arg_"
    return {
        "kernel.cl": """kernel void k(global int *a, global int *same, short n, local int *spare,
            read_only image2d_t picture, sampler_t how, global int *none) {
            a[get_global_id(0)] = same[0] * n + read_imageui(picture, how, (int2)(1, 0)).x + BIAS;
            }\0""",
        "kernelName.txt": "k",
        "buildOptions.txt": "-DBIAS=100\n",
        "worksizes.txt": "1 1 \n0 0 \n1 0 \n",
        **{f"Argument{index}.bin": handles[index] for index in (0, 4, 5)},
        "Argument1.bin": handles[0],
        "Argument2.bin": np.int16(3).tobytes(),
        "Local3.txt": "64",
        "Local6.txt": "8",
        "SVM_Arg_Offset_0.txt": "0\n",
        "Sampler5.txt": "CL_SAMPLER_NORMALIZED_COORDS = CL_FALSE, CL_SAMPLER_ADDRESSING_MODE = "
        "CL_ADDRESS_CLAMP_TO_EDGE, CL_SAMPLER_FILTER_MODE = CL_FILTER_NEAREST",
        "Image_MetaData_4.txt": "2\n1\n1\n1\n0\n0\n4314\n4272\n4337",
        **{f"{dump}{index}_Buffer_0001.bin": np.int32([5, 6]).tobytes() for index in (0, 1)},
        f"{dump}4_Image_0002_2x1x1_8bpp.raw": bytes([1, 20]),
    }
