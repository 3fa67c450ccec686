/* Launches a kernel with fixed arguments, and prints its buffers.
 * Usage: outputs FILE OPTIONS KERNEL GLOBAL LOCAL ARG...
 * An ARG is `int=3`, `float=0.5`, or a buffer such as `uint[64]=zeros` or `float[8]=range`. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef union { cl_int whole; cl_float real; } Value;
enum { MOST = 1024 };

static Value value_of(const char *spec, double number) {
  return *spec == 'f' ? (Value){.real = number} : (Value){.whole = number};
}

int main(int count, char **words) {
  static char text[1 << 20];
  const char *source = text;
  FILE *file = fopen(words[1], "r");
  if (!file || !fread(text, 1, sizeof text - 1, file)) return 2;
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL)) return 2;
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  if (clBuildProgram(program, 0, NULL, words[2], NULL, NULL)) return 1;
  cl_kernel kernel = clCreateKernel(program, words[3], NULL);
  if (!kernel) return 1;

  cl_mem buffers[MOST];
  size_t lengths[MOST] = {0}, global = atoi(words[4]), local = atoi(words[5]);
  Value values[MOST];
  for (int n = 6; n < count; n++) {
    const char *spec = words[n], *bracket = strchr(spec, '[');
    Value scalar = value_of(spec, atof(strchr(spec, '=') + 1));
    lengths[n] = bracket ? atoi(bracket + 1) : 0;
    for (size_t i = 0; i < lengths[n]; i++) values[i] = value_of(spec, strstr(spec, "range") ? i : 0);
    if (bracket) buffers[n] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4 * lengths[n], values, NULL);
    /* Parameters at the end may go. */
    if (bracket) clSetKernelArg(kernel, n - 6, sizeof(cl_mem), &buffers[n]);
    else clSetKernelArg(kernel, n - 6, sizeof scalar, &scalar);
  }
  if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL)) return 1;
  for (int n = 6; n < count; n++) {
    if (!lengths[n]) continue;
    if (clEnqueueReadBuffer(queue, buffers[n], 1, 0, 4 * lengths[n], values, 0, NULL, NULL)) return 1;
    for (size_t i = 0; i < lengths[n]; i++)
      printf("%.4g\n", *words[n] == 'f' ? values[i].real : (double)values[i].whole);
  }
}
