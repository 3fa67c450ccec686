/* Applications that use shared memory, queues and events: runtime PLATFORM SCENE [ARGUMENT]. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SIZES(...) ((size_t[]){__VA_ARGS__})
#define USM(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(platform, #name))
#define NONE 0, NULL, NULL
#define MUST(call) if ((call) != CL_SUCCESS) exit(1)

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static const char *argument;
static int numbers[256];

static const char *ADD = "kernel void add(global int *to, global const int *from, int n)"
                         "{ int i = get_global_id(0); to[i] += n * from[i]; }";

static char *contents(const char *path, size_t *size) {
  char *text = calloc(1 << 20, 1);
  *size = fread(text, 1, 1 << 20, fopen(path, "rb"));
  return text;
}

static cl_kernel built(cl_program program, const char *name, const char *options) {
  MUST(clBuildProgram(program, 0, NULL, options, NULL, NULL));
  return clCreateKernel(program, name, NULL);
}

static cl_kernel kernel_of(const char *source, const char *name, const char *options) {
  return built(clCreateProgramWithSource(context, 1, &source, NULL, NULL), name, options);
}

static cl_mem buffer(void) {
  return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, NULL);
}

static cl_int launch(cl_kernel kernel, size_t items) {
  return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, NONE);
}

static cl_kernel adding(cl_kernel add, cl_mem to, cl_mem from) {
  clSetKernelArg(add, 0, sizeof to, &to);
  clSetKernelArg(add, 1, sizeof from, &from);
  clSetKernelArg(add, 2, sizeof(int), &(int){3});
  return add;
}

/* Both arguments point into one allocation, which the host changes between two launches. */
static void shared(void) {
  cl_kernel add = kernel_of(ADD, "add", "");
  int is_usm = !strncmp(argument, "usm", 3), is_coarse = !strcmp(argument, "svm"), *p;
  if (!is_usm) p = clSVMAlloc(context, is_coarse ? 0 : CL_MEM_SVM_FINE_GRAIN_BUFFER, 256, 0);
  else if (strstr(argument, "device")) p = USM(clDeviceMemAllocINTEL)(context, device, NULL, 256, 0, NULL);
  else p = USM(clSharedMemAllocINTEL)(context, device, NULL, 256, 0, NULL);
  clSetKernelArg(add, 2, sizeof(int), &(int){3});
  for (int round = 0; round < 2; round++) {
    if (is_coarse) clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, p, 256, NONE);
    if (strstr(argument, "device")) USM(clEnqueueMemcpyINTEL)(queue, CL_TRUE, p, numbers + round, 256, NONE);
    else memcpy(p, numbers + round, 256);
    if (is_coarse) clEnqueueSVMUnmap(queue, p, NONE);
    for (int i = 0; i < 2; i++)
      (is_usm ? USM(clSetKernelArgMemPointerINTEL) : clSetKernelArgSVMPointer)(add, i, p + 5 + 32 * i);
    launch(add, 4);
    clFinish(queue);
  }
  (is_usm ? USM(clEnqueueMemcpyINTEL) : clEnqueueSVMMemcpy)(queue, CL_TRUE, numbers, p + 5, 4, NONE);
  printf("%d\n", numbers[0]);
  if (is_usm) USM(clMemFreeINTEL)(context, p);
  else clSVMFree(context, p);
}

/* Runs kernels/return-after-optional-barrier, with its three arrays in one allocation. */
static void margins(void) {
  size_t size;
  cl_kernel kernel = kernel_of(contents(argument, &size), "postMargin", "");
  float *p = clSVMAlloc(context, 0, 400, 0);
  clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, p, 400, NONE);
  memset(p, 0, 400);
  memcpy(p + 3, numbers, 16);
  for (int i = 0; i < 32; i++) p[9 + i] = i;
  clEnqueueSVMUnmap(queue, p, NONE);
  for (int i = 0; i < 3; i++) clSetKernelArgSVMPointer(kernel, i, p + (int[]){3, 9, 45}[i]);
  clSetKernelArg(kernel, 3, 4, &(float){128});
  clSetKernelArg(kernel, 4, 4, &(float){0.25});
  clSetKernelArg(kernel, 5, 4, &(int){1});
  clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(32), SIZES(8), NONE);
}

static void linked_list(void) {
  const char *source = "typedef struct node { global struct node *next; int value; } node;"
                       "kernel void follow(global node *n) { n->value = n->next->value; }";
  void **nodes = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 32, 0);
  nodes[0] = nodes + 2;
  cl_kernel follow = kernel_of(source, "follow", "");
  clSetKernelArgSVMPointer(follow, 0, nodes);
  launch(follow, 1);
  clFinish(queue);
}

/* Every kind of transfer, over three queues. */
static void transfers(void) {
  cl_command_queue side = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
  cl_command_queue loose = clCreateCommandQueue(context, device, 1, NULL);
  cl_mem a = buffer(), b = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, 1024, NULL, NULL), images[2];
  cl_mem part = clCreateSubBuffer(a, 0, CL_BUFFER_CREATE_TYPE_REGION, SIZES(128, 64), NULL);
  cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 4, 4, .image_row_pitch = 32};
  for (int i = 0; i < 2; i++)
    images[i] = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8},
                              &shape, numbers + i, NULL);
  cl_event go = clCreateUserEvent(context, NULL), filled, copied;
  int seen[256] = {0}, *mapped;
  size_t *zero = SIZES(0, 0, 0), pitch;
  clEnqueueFillBuffer(queue, b, (int[]){7, 8}, 8, 0, 1024, 1, &go, &filled);
  clFlush(queue);
  clEnqueueCopyBufferRect(side, a, b, SIZES(4, 1, 0), zero, SIZES(8, 2, 2), 16, 64, 0, 0, 1, &filled, &copied);
  clSetUserEventStatus(go, CL_COMPLETE);
  clWaitForEvents(1, &copied);
  clReleaseEvent(filled);
  clEnqueueWriteBuffer(loose, part, CL_FALSE, 8, 16, numbers + 90, NONE);
  clEnqueueBarrierWithWaitList(loose, NONE);
  clEnqueueCopyBuffer(loose, part, b, 0, 64, 32, NONE);
  clFinish(loose);
  clReleaseCommandQueue(loose);
  clEnqueueWriteBufferRect(queue, a, CL_TRUE, SIZES(0, 2, 0), SIZES(4, 1, 0), SIZES(8, 2, 1), 16, 0, 32, 0, numbers, NONE);
  launch(adding(kernel_of(ADD, "add", ""), b, a), 32);
  mapped = clEnqueueMapBuffer(queue, b, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 16, 32, NONE, NULL);
  mapped[1] = -mapped[0];
  clEnqueueUnmapMemObject(queue, b, mapped, NONE);
  clEnqueueFillImage(queue, images[0], (int[]){1, 2, 3, 4}, SIZES(1, 1, 0), SIZES(2, 1, 1), NONE);
  clEnqueueCopyImage(queue, images[0], images[1], zero, SIZES(1, 0, 0), SIZES(3, 2, 1), NONE);
  clEnqueueCopyBufferToImage(queue, b, images[1], 16, SIZES(0, 2, 0), SIZES(2, 1, 1), NONE);
  clEnqueueWriteImage(queue, images[1], CL_TRUE, SIZES(3, 2, 0), SIZES(1, 2, 1), 8, 0, numbers + 50, NONE);
  mapped = clEnqueueMapImage(queue, images[1], CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, zero, SIZES(2, 2, 1), &pitch, NULL, NONE, NULL);
  mapped[pitch / 4] = 99;
  clEnqueueUnmapMemObject(queue, images[1], mapped, NONE);
  clEnqueueCopyImageToBuffer(queue, images[1], b, zero, SIZES(4, 4, 1), 512, NONE);
  clRetainMemObject(a);
  clReleaseMemObject(a);
  clEnqueueReadImage(queue, images[1], CL_TRUE, zero, SIZES(4, 4, 1), 20, 0, seen, NONE);
  clEnqueueReadBufferRect(queue, a, CL_TRUE, zero, SIZES(4, 0, 0), SIZES(8, 4, 1), 16, 0, 12, 0, seen, NONE);
  clEnqueueReadBuffer(queue, b, CL_TRUE, 0, 1024, seen, NONE);
  fwrite(seen, 4, 256, fopen(argument, "wb"));
}

/* Over 1,000 calls. In round 57, a rectangular copy waits for an event of the other queue. */
static void tiles(void) {
  cl_command_queue upload = clCreateCommandQueue(context, device, 0, NULL);
  cl_kernel add = kernel_of(ADD, "add", "");
  cl_mem sum = buffer(), frame = buffer();
  for (int round = 0; round < 80; round++) {
    cl_mem tile = clCreateBuffer(context, 0, 1024, NULL, NULL);
    cl_event written;
    int seen[16];
    clEnqueueFillBuffer(upload, tile, &round, 4, 0, 1024, NONE);
    clEnqueueWriteBuffer(upload, tile, CL_FALSE, 0, 512, numbers + round, 0, NULL, &written);
    clFlush(upload);
    if (round != 57) clWaitForEvents(1, &written);
    clEnqueueCopyBufferRect(queue, tile, frame, SIZES(8, 1, 0), SIZES(4 * (round % 8), 2, 0), SIZES(32, 6, 1),
                            64, 0, 64, 0, round == 57, round == 57 ? &written : NULL, NULL);
    launch(adding(add, sum, frame), 256);
    clEnqueueReadBuffer(queue, sum, CL_TRUE, 128, sizeof seen, seen, NONE);
    clReleaseEvent(written);
    clReleaseMemObject(tile);
  }
}

static void mistakes(void) {
  cl_kernel add = kernel_of(ADD, "add", "");
  cl_mem a = buffer();
  clSetKernelArg(add, 2, 8, &(long){3});
  clSetKernelArg(add, 7, 4, &(int){3});
  clSetKernelArg(add, 0, sizeof a, &a);
  launch(add, 4);
  clEnqueueReadBuffer(queue, a, CL_TRUE, 1000, 100, numbers, NONE);
  clEnqueueCopyBuffer(queue, a, a, 0, 4, 8, NONE);
  clCreateBuffer(context, 0, 0, NULL, NULL);
  clCreateSampler(context, CL_FALSE, 77, CL_FILTER_NEAREST, NULL);
  clGetDeviceInfo(device, 77, 0, NULL, NULL);
  exit(1);
}

/* The launch is left running, as its kernel waits for a flag that the host never sets. */
static void endless(void) {
  cl_kernel spin = kernel_of("kernel void spin(volatile global int *f) { while (!*f); }", "spin", "");
  cl_mem flag = buffer();
  clSetKernelArg(spin, 0, sizeof flag, &flag);
  launch(spin, 1);
  clFinish(queue);
}

static void module(void) {
  size_t size;
  char *bytes = contents(argument, &size);
  cl_program program = clCreateProgramWithIL(context, bytes, size, NULL);
  clSetProgramSpecializationConstant(program, 3, 4, &(int){7});
  cl_kernel scale = built(program, "scale", "");
  cl_mem a = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4, &(int){6}, NULL);
  clSetKernelArg(scale, 0, sizeof a, &a);
  launch(scale, 1);
}

static void including(void) {
  kernel_of("#include \"step.h\"\nkernel void k(global int *o) { *o = STEP; }", "k", argument);
}

int main(int count, char **words) {
  cl_platform_id platforms[8];
  cl_uint found = 0;
  char name[256] = "";
  MUST(clGetPlatformIDs(8, platforms, &found));
  for (cl_uint i = 0; i < found && (!i || !strstr(name, words[1])); i++)
    clGetPlatformInfo(platform = platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueue(context, device, 0, NULL);
  argument = words[count - 1];
  for (int i = 0; i < 256; i++) numbers[i] = i;
#define SCENE(scene) if (!strcmp(words[2], #scene)) scene()
  SCENE(shared); SCENE(linked_list); SCENE(transfers); SCENE(tiles); SCENE(mistakes);
  SCENE(margins); SCENE(endless); SCENE(module); SCENE(including);
  return clFinish(queue) != CL_SUCCESS;
}
