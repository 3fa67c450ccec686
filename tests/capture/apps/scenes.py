"""PyOpenCL applications: `scenes.py PLATFORM SCENE [ARGS...]` runs one of these functions."""

import ctypes
import multiprocessing
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np
import pyopencl as cl

FLAGS = cl.mem_flags
ADD = "kernel void add(global int *a, int n) { a[get_global_id(0)] += n; }"

platform = next(p for p in cl.get_platforms() if sys.argv[1].lower() in p.name.lower())
context = cl.Context(platform.get_devices()[:1])
queue = cl.CommandQueue(context)


def buffer(values, flags=0):
    return cl.Buffer(context, FLAGS.COPY_HOST_PTR | flags, hostbuf=values)


def counting(count=4):
    return buffer(np.arange(count, dtype=np.int32))


def kernel(source, name, options=()):
    return cl.Kernel(cl.Program(context, source).build(list(options)), name)


def show(memory):
    values = np.empty(memory.size // 4, np.int32)
    cl.enqueue_copy(queue, values, memory)
    print(*values, flush=True)


def every_argument():
    source = """
        typedef struct { char tag; float2 scale; } Shape;
        kernel void blend(global int *whole, global int *again, global int *part, global int *none,
                        global const Shape *hidden, Shape shape, local int *spare, ulong wide,
                        read_only image2d_t picture, sampler_t how, global float4 *out) {
            spare[0] = whole[1] + again[2] + (none == 0);
            part[1] += spare[0] + shape.tag + hidden[1].tag + wide;
            out[0] = read_imagef(picture, how, (float2)(1.5f, 0.5f)) * shape.scale.y;
        }"""
    shape = np.dtype({"names": ["tag", "scale"], "formats": ["i1", "2f4"], "offsets": [0, 8]})
    shapes = np.zeros(2, shape)
    shapes[:] = [(5, (1, 2)), (7, (3, 4))]
    whole, out = counting(1024), cl.Buffer(context, FLAGS.WRITE_ONLY, 16)
    mapped, _ = cl.enqueue_map_buffer(queue, whole, cl.map_flags.WRITE, 0, (4,), np.int32)
    mapped[1] = 100
    mapped.base.release(queue)
    picture = cl.create_image(
        context,
        FLAGS.READ_ONLY | FLAGS.COPY_HOST_PTR,
        cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT),
        (3, 2),
        hostbuf=np.arange(24, dtype=np.float32),
    )
    how = cl.Sampler(context, False, cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.NEAREST)
    part, hidden = whole.get_sub_region(2048, 8), buffer(shapes, FLAGS.HOST_NO_ACCESS)
    arguments = whole, whole, part, None, hidden, shapes[0], cl.LocalMemory(4), np.uint64(1000)
    kernel(source, "blend")(queue, (1,), (1,), *arguments, picture, how, out, global_offset=(3,))
    show(part)


def layered_images():
    source = """kernel void k(global float *out, image3d_t cube, image2d_array_t stack,
                              image1d_array_t rows) {
        out[0] = read_imagef(cube, (int4)(1, 2, 3, 0)).x;
        out[1] = read_imagef(stack, (int4)(1, 1, 2, 0)).x;
        out[2] = read_imagef(rows, (int2)(1, 2)).x;
    }"""
    format = cl.ImageFormat(cl.channel_order.R, cl.channel_type.FLOAT)
    flags, values = FLAGS.READ_ONLY | FLAGS.COPY_HOST_PTR, np.arange(24, dtype=np.float32)
    images = []
    for kind, shape in (("3D", (2, 3, 4)), ("2D_ARRAY", (2, 3, 4)), ("1D_ARRAY", (2, 1, 3))):
        description = cl.ImageDescriptor()
        description.image_type = getattr(cl.mem_object_type, f"IMAGE{kind}")
        description.shape, description.pitches = shape, (0, 0)
        # create_image cannot give a 1D array more than one row.
        images.append(cl.Image(context, flags, format, hostbuf=values, desc=description))
    kernel(source, "k")(queue, (1,), None, counting(3), *images).wait()


def second_of_two_devices():
    first, _, third = platform.get_devices()
    both = cl.Context([third, first])
    add = cl.Kernel(cl.Program(both, ADD).build(devices=[first]), "add")
    data = cl.Buffer(both, FLAGS.COPY_HOST_PTR, hostbuf=np.int32([1, 2]))
    add(cl.CommandQueue(both, first), (2,), None, data, np.int32(1)).wait()


def passing_headers():
    with tempfile.TemporaryDirectory(prefix="é ") as folder:
        Path(folder, "deep").mkdir()
        Path(folder, "deep/kernel.cl").write_text('#include "step.h"\n' + ADD)
        Path(folder, "deep/step.h").write_text("#define n step\n")
        add = kernel('#include "deep/kernel.cl"', "add", ["-I", f'"{folder}"'])
    add(queue, (4,), None, counting(), np.int32(3))


def compile_and_link():
    header = cl.Program(context, "int twice(int);")
    library = cl.Program(context, "int twice(int x) { return 2 * x; }").compile()
    source = '#include "twice.h"\nkernel void k(global int *a) { a[1] = twice(a[3]); }'
    main = cl.Program(context, source).compile(headers=[("twice.h", header)])
    cl.Kernel(cl.link_program(context, [library, main]), "k")(queue, (1,), None, counting())


def own_binary(keep=None):
    binaries = cl.Program(context, ADD).build().binaries
    if keep:
        Path(keep).write_bytes(binaries[0])
    _from_binaries(binaries)


def cached_binary(file):
    _from_binaries([Path(file).read_bytes()])


def _from_binaries(binaries):
    program = cl.Program(context, context.devices, binaries).build()
    cl.Kernel(program, "add")(queue, (4,), None, counting(), np.int32(3))


def sequence():
    add, data = kernel(ADD, "add"), counting()
    add(queue, (4,), None, data, np.int32(1))
    add(queue, (4,), None, data, np.int32(10))
    cl.enqueue_copy(queue, data, np.int32([7]), dst_offset=4)
    kernel(ADD.replace("add", "sub").replace("+=", "-="), "sub")(
        queue, (4,), None, data, np.int32(2)
    )
    show(data)


def many_launches():
    source = (
        "kernel void step(global int *state, global const int *table) { state[0] += table[1]; }"
    )
    step, state, table = kernel(source, "step"), counting(16384), counting(32768)
    for _ in range(100):
        step(queue, (1,), None, state, table)


def work(amount):
    own_queue, add, data = cl.CommandQueue(context), kernel(ADD, "add"), counting()
    for _ in range(10):
        add(own_queue, (4,), None, data, np.int32(amount))
    own_queue.finish()


def threads_and_children():
    workers = [threading.Thread(target=work, args=(amount,)) for amount in (1, 2, 3)]
    workers += [multiprocessing.get_context("spawn").Process(target=work, args=(4,))]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def user_event():
    add, data, gate = kernel(ADD, "add"), counting(), cl.UserEvent(context)
    add(queue, (4,), None, data, np.int32(1))
    add(queue, (4,), None, data, np.int32(10), wait_for=[gate])
    gate.set_status(cl.command_execution_status.COMPLETE)
    show(data)


def refused_build():
    kernel(ADD, "add")
    kernel("kernel void k() { undeclared = 1; }", "k")


def second_time_endless():
    source = """global int runs = 0;
        kernel void twice(volatile global int *a) { runs++; while (runs > 1) a[0] ^= 1; }"""
    twice, data = kernel(source, "twice", ["-cl-std=CL2.0"]), counting()
    twice(queue, (1,), None, data).wait()
    twice(queue, (1,), None, data).wait()


def two_kernels(file):
    """A right launch, then the file's k(global int *, int), then another right one."""
    add, data = kernel(ADD, "add"), counting()
    add(queue, (4,), (4,), data, np.int32(1))
    kernel(Path(file).read_text(), "k", ["-DSTEP=2"])(queue, (4,), (4,), data, np.int32(1))
    add(queue, (4,), (4,), data, np.int32(2))
    show(data)


def own_crash():
    kernel(ADD, "add")(queue, (4,), None, counting(), np.int32(1)).wait()
    ctypes.memset(0, 0, 1)


if __name__ == "__main__":
    globals()[sys.argv[2]](*sys.argv[3:])
