"""Wrong results.

    python repro.py [part of a platform's or device's name]

Exits 0 if the driver behaves, 1 (or by a crash) if it does not, and 2 if it cannot be tested.
"""

import os
import sys

# A cached build would hide the bug.
os.environ["AMD_COMGR_CACHE"] = "0"
os.environ["CUDA_CACHE_DISABLE"] = "1"
os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"
os.environ["NEO_CACHE_PERSISTENT"] = "0"
os.environ["POCL_KERNEL_CACHE"] = "0"
os.environ["PYOPENCL_NO_CACHE"] = "1"

import numpy as np
import pyopencl as cl

# cl.Program would add to the options, and might build from its own cache.
from pyopencl._cl import _Program

source = b"""\
kernel void k(global int *a) {
  union {
    int m;
    struct {
      ushort n;
      int m1;
    } n1;
  } b, c = {65536};
  b = c;
  *a = b.m;
}
"""


def build_log(program, device):
    try:
        return program.get_build_info(device, cl.program_build_info.LOG)
    except UnicodeDecodeError as error:
        return error.object.decode(errors="replace")


def compare(name, result, first, expected):
    actual = np.frombuffer(result, expected.dtype, len(expected), first * expected.itemsize)
    right = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
    for i in range(len(expected)) if len(expected) <= 4 else np.flatnonzero(~right)[:10]:
        print(f"{name}[{first + i}]: expected {expected[i]!s}, actual {actual[i]!s}")
    return np.count_nonzero(~right)


def choose_devices():
    usual = ["NVIDIA CUDA OpenCL 3.0 CUDA 13.0.100", "NVIDIA CUDA"]
    for wanted in sys.argv[1:] or usual:
        for platform in cl.get_platforms():
            devices = platform.get_devices()
            text = f"{platform.name} {platform.version}: {devices[0].name if devices else ''}"
            if wanted.lower() in text.lower() and devices:
                print(text, flush=True)
                return [devices[0]]
    print(f"No platform matches '{wanted}'.", file=sys.stderr)
    sys.exit(2)


def run(devices):
    """Returns the number of faults that it saw."""
    faults = 0
    context = cl.Context(devices)
    queue = cl.CommandQueue(context)

    program = _Program(context, source)
    try:
        program._build(b"")
    except cl.Error:
        print(build_log(program, devices[0]), file=sys.stderr)
        raise

    a_data = np.zeros(1, np.int32)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    a_buffer = cl.Buffer(context, flags, hostbuf=a_data)

    kernel = cl.Kernel(program, "k")
    kernel.set_arg(0, a_buffer)
    cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,))
    queue.finish()

    a_result = bytearray(4)
    cl.enqueue_copy(queue, a_result, a_buffer)
    expected = np.array([65536], np.int32)
    faults += compare("a", a_result, 0, expected)
    return faults


try:
    devices = choose_devices()
    failed = run(devices)
except cl.Error as error:
    if error.routine == "clGetPlatformIDs":
        print("Found no OpenCL driver.", file=sys.stderr)
        sys.exit(2)
    sys.exit(f"{error}\nFAIL: {error.routine} returned {error.code}")
print("FAIL" if failed else "PASS")
sys.exit(1 if failed else 0)
