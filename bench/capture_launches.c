/* capture_launches BYTES: 10,000 launches on a buffer of that size. Prints wall and CPU time. */
#define _POSIX_C_SOURCE 199309L
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int count, char **words) {
  double start = now();
  const char *source = "kernel void add(global int *a, int n) { a[get_global_id(0)] += n; }";
  cl_platform_id platform;
  cl_device_id device;
  if (count != 2 || clGetPlatformIDs(1, &platform, NULL) ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
    return 2;
  size_t bytes = atol(words[1]), items = bytes / sizeof(int);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  if (clBuildProgram(program, 0, NULL, "", NULL, NULL)) return 1;
  cl_kernel add = clCreateKernel(program, "add", NULL);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, calloc(bytes, 1), NULL);
  for (int n = 1; n <= 10000; n++) {
    clSetKernelArg(add, 0, sizeof buffer, &buffer);
    clSetKernelArg(add, 1, sizeof n, &n);
    if (clEnqueueNDRangeKernel(queue, add, 1, NULL, &items, NULL, 0, NULL, NULL)) return 1;
  }
  if (clFinish(queue)) return 1;
  printf("%f %f\n", now() - start, (double)clock() / CLOCKS_PER_SEC);
  return 0;
}
