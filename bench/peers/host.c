/* Builds a candidate, and has the driver compile it for a launch, but never runs it.
 *
 *   host FILE                        build only
 *   host FILE KERNEL GLOBAL LOCAL    build and launch
 *
 * Each phase is printed as it starts, so the last line of output says where the host died.
 */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum { HANG_SECONDS = 2, HANG_STATUS = 124, BUFFER_BYTES = 1 << 16, LOCAL_BYTES = 1024 };

static void enter(const char *phase) {
  puts(phase);
  fflush(stdout);
}

static void check(cl_int status) {
  if (status != CL_SUCCESS) _exit(1);
}

static void report_hang(int signal_number) {
  (void)signal_number;
  _exit(HANG_STATUS);
}

/* PoCL loads the finished kernel from its cache folder just before running it. Leaving at that
 * point means that a kernel's own wild pointer or endless loop cannot pass for the bug. */
void *dlopen(const char *path, int flags) {
  const char *cache = getenv("POCL_CACHE_DIR");
  if (path && cache && strstr(path, cache)) _exit(0);
  void *(*real)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
  return real(path, flags);
}

/* The named kernel or, once a peer has renamed it, the first one. */
static cl_kernel find_kernel(cl_program program, const char *name) {
  cl_kernel kernels[64] = {clCreateKernel(program, name, NULL)};
  if (!kernels[0]) check(clCreateKernelsInProgram(program, 64, kernels, NULL));
  if (!kernels[0]) _exit(1);
  return kernels[0];
}

/* Only the driver knows the size of a typedef or a struct, so offer sizes until it takes one. */
static cl_int set_value(cl_kernel kernel, cl_uint index) {
  static const char one[256] = {1};
  for (size_t size = 1; size <= sizeof one; size++)
    if (clSetKernelArg(kernel, index, size, one) == CL_SUCCESS) return CL_SUCCESS;
  return CL_INVALID_ARG_SIZE;
}

static void set_arguments(cl_context context, cl_kernel kernel) {
  cl_uint count;
  check(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL));
  for (cl_uint index = 0; index < count; index++) {
    cl_kernel_arg_address_qualifier space;
    check(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space,
                             NULL));
    if (space == CL_KERNEL_ARG_ADDRESS_PRIVATE) {
      check(set_value(kernel, index));
    } else if (space == CL_KERNEL_ARG_ADDRESS_LOCAL) {
      check(clSetKernelArg(kernel, index, LOCAL_BYTES, NULL));
    } else {
      cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, BUFFER_BYTES, NULL, NULL);
      check(clSetKernelArg(kernel, index, sizeof buffer, &buffer));
    }
  }
}

static void launch(cl_command_queue queue, cl_kernel kernel, size_t global, size_t local) {
  /* This timer counts the process's CPU time, so load cannot fake a hang. */
  const struct itimerval limit = {.it_value = {.tv_sec = HANG_SECONDS}};
  signal(SIGPROF, report_hang);
  setitimer(ITIMER_PROF, &limit, NULL);
  enter("launch");
  check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
  check(clFinish(queue));
}

int main(int argc, char **argv) {
  static char text[1 << 20];
  const char *source = text;
  const int launches = argc == 5;
  FILE *file = fopen(argv[1], "rb");
  if (!file) return 1;
  size_t length = fread(text, 1, sizeof text - 1, file);

  cl_platform_id platform;
  cl_device_id device;
  check(clGetPlatformIDs(1, &platform, NULL));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, &length, NULL);

  enter("build");
  check(clBuildProgram(program, 1, &device, launches ? "-cl-kernel-arg-info" : "", NULL, NULL));
  if (launches) {
    enter("arguments");
    cl_kernel kernel = find_kernel(program, argv[2]);
    set_arguments(context, kernel);
    launch(clCreateCommandQueue(context, device, 0, NULL), kernel, atoi(argv[3]), atoi(argv[4]));
  }
  _exit(0);
}
