/* Launches one kernel for each kind of dump that Intel's OpenCL Intercept Layer writes. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <stdio.h>
#include <string.h>

#define USM(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(platform, #name))
#define SET(index, ...) clSetKernelArg(kernel, index, sizeof(__VA_ARGS__), &(__VA_ARGS__))
#define MEM(index, memory) SET(index, (cl_mem){memory})
#define ADD "(global int *o, global const int *a) { o[I] += a ? a[I + 1] : 77; }"
#define READ(type, at) "(global int4 *o, read_only " type " a) { o[I] = read_imagei(a, " at "); }"

static cl_platform_id platform;
static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;
static int numbers[256];

static void take(cl_program program, const char *name) {
  clBuildProgram(program, 0, NULL, "-DI=get_global_id(0)", NULL, NULL);
  if (kernel) clReleaseKernel(kernel);
  kernel = clCreateKernel(program, name, NULL);
}

static cl_program define(const char *name, const char *rest) {
  const char *parts[] = {"typedef struct { char c; float2 f; } S; kernel void ", name, rest};
  cl_program program = clCreateProgramWithSource(context, 3, parts, NULL, NULL);
  take(program, name);
  return program;
}

static cl_mem buffer(void) { return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 1024, numbers, 0); }

static cl_mem part(cl_mem whole, size_t start, size_t size) {
  return clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, (size_t[]){start, size}, NULL);
}

static void go(size_t items) {
  if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL)) puts("Failed");
  clFinish(queue);
}

static void pair(const char *name, const char *rest, cl_mem one, cl_mem other, size_t items) {
  define(name, rest);
  MEM(0, one), MEM(1, other), go(items);
}

static cl_mem image(cl_image_desc shape) {
  return clCreateImage(context, shape.buffer ? 0 : CL_MEM_COPY_HOST_PTR,
                       &(cl_image_format){CL_RGBA, CL_SIGNED_INT8}, &shape,
                       shape.buffer ? NULL : numbers, NULL);
}

static void images(void) {
  pair("image_1d", READ("image1d_t", "(int)I"), buffer(),
       image((cl_image_desc){CL_MEM_OBJECT_IMAGE1D, 4}), 4);
  pair("image_1d_array", READ("image1d_array_t", "(int2)(I, 2)"), buffer(),
       image((cl_image_desc){CL_MEM_OBJECT_IMAGE1D_ARRAY, 4, .image_array_size = 3}), 4);
  pair("image_1d_buffer", READ("image1d_buffer_t", "(int)I"), buffer(),
       image((cl_image_desc){CL_MEM_OBJECT_IMAGE1D_BUFFER, 4, .buffer = buffer()}), 4);
  pair("image_2d", READ("image2d_t", "(int2)(I, 1)"), buffer(),
       image((cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 4, 2, .image_row_pitch = 32}), 4);
  pair("image_2d_array", READ("image2d_array_t", "(int4)(I, 1, 2, 0)"), buffer(),
       image((cl_image_desc){CL_MEM_OBJECT_IMAGE2D_ARRAY, 4, 2, .image_array_size = 3}), 4);
  pair("image_3d", READ("image3d_t", "(int4)(I, 1, 2, 0)"), buffer(),
       image((cl_image_desc){CL_MEM_OBJECT_IMAGE3D, 4, 2, 3}), 4);
  cl_mem flat = image((cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 4, 2});
  cl_sampler samplers[] = {
      clCreateSampler(context, CL_TRUE, CL_ADDRESS_MIRRORED_REPEAT, CL_FILTER_NEAREST, NULL),
      clCreateSamplerWithProperties(context, (cl_sampler_properties[]){CL_SAMPLER_NORMALIZED_COORDS,
          CL_FALSE, CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_CLAMP_TO_EDGE, 0}, NULL),
      clCreateSamplerWithProperties(context, NULL, NULL)};
  const char *names[] = {"sampler", "sampler_properties", "sampler_defaults"};
  for (int i = 0; i < 3; i++) {
    define(names[i], "(global int4 *o, read_only image2d_t a, sampler_t s)"
                     "{ o[I] = read_imagei(a, s, (float2)(I * 0.7f, 0.1f)); }");
    MEM(0, buffer()), MEM(1, flat), SET(2, samplers[i]), go(8);
  }
  pair("image_written", "(write_only image2d_t o, global int4 *a)"
                        "{ write_imagei(o, (int2)(I, 1), a[I]); }", flat, buffer(), 4);
}

static void shared(void) {
  int *p = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 1024, 0);
  memcpy(p, numbers, 1024);
  define("svm", ADD);
  clSetKernelArgSVMPointer(kernel, 0, p), MEM(1, buffer()), go(4);
  define("svm_offsets", ADD);
  clSetKernelArgSVMPointer(kernel, 0, p + 3), clSetKernelArgSVMPointer(kernel, 1, p + 41), go(4);
  define("svm_null", ADD);
  MEM(0, buffer()), clSetKernelArgSVMPointer(kernel, 1, NULL), go(4);
  define("svm_pointers", "(global ulong *o) { *(global int *)*o = 5; }");
  *(int **)p = p + 9, clSetKernelArgSVMPointer(kernel, 0, p), go(1);
  p = memcpy(USM(clHostMemAllocINTEL)(context, NULL, 1024, 0, NULL), numbers, 1024);
  define("usm_offsets", ADD);
  for (int i = 0; i < 2; i++) USM(clSetKernelArgMemPointerINTEL)(kernel, i, p + 3 + 38 * i);
  go(4);
}

int main(int count, char **words) {
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueue(context, device, 0, NULL);
  for (int i = 0; i < 256; i++) numbers[i] = i * 0x01030507;

  cl_mem a = buffer(), b = buffer();
  pair("buffers", ADD, buffer(), buffer(), 4);
  pair("one_buffer_twice", "(global int *o, global int *a) { o[I] += 1; a[I] *= 3; }", a, a, 4);
  pair("two_equal_outputs", "(global int *o, global int *a) { o[I]++; a[I]++; }", buffer(), buffer(), 4);
  pair("sub_buffer", "(global int *o, global int *a) { o[32 + I] += 1; a[I] *= 3; }", a, part(a, 128, 64), 4);
  pair("sub_buffers", "(global int *o, global const int *a) { o[32 + I] += 1; o[I] = a[I]; }",
       part(b, 128, 256), part(b, 256, 256), 4);
  pair("sub_buffer_at_start", "(global int *o, global int *a) { o[I] += 1; a[I] *= 3; }", b, part(b, 0, 64), 4);
  define("values", "(global float *o, S s, float3 v, local float *l, ulong n)"
                   "{ l[0] = s.c + s.f.y; o[I] = l[0] + v.z + n; }");
  struct { char c; cl_float2 f; } s = {3, {{1, 2}}};
  MEM(0, buffer()), SET(1, s), SET(2, (cl_float3){{1, 2, 3}}), SET(4, (cl_ulong){9});
  clSetKernelArg(kernel, 3, 64, NULL);
  clEnqueueNDRangeKernel(queue, kernel, 2, (size_t[]){2, 0}, (size_t[]){4, 1}, (size_t[]){1, 1}, 0, 0, 0);
  define("null", ADD);
  MEM(0, buffer()), clSetKernelArg(kernel, 1, sizeof a, NULL), go(4);
  define("buffer_then_null_handle", ADD);
  MEM(0, buffer()), MEM(1, a), MEM(1, NULL), go(4);
  define("buffer_then_null", ADD);
  MEM(0, buffer()), MEM(1, a), clSetKernelArg(kernel, 1, sizeof a, NULL), go(4);
  define("null_then_buffer", ADD);
  MEM(0, buffer()), clSetKernelArg(kernel, 1, sizeof a, NULL), MEM(1, a), go(4);
  images();
  shared();

  static unsigned char bytes[1 << 20];
  const unsigned char *binary = bytes;
  size_t size;
  cl_program program = define("binary", ADD);
  clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
  clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL);
  take(clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL), "binary");
  MEM(0, buffer()), MEM(1, a), go(4);
  for (int i = 1; i < count; i++) {
    size = fread(bytes, 1, sizeof bytes, fopen(words[i], "rb"));
    take(clCreateProgramWithIL(context, bytes, size, NULL), "scale");
    MEM(0, part(buffer(), 128, 4)), go(1);
  }
}
