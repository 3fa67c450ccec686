/* Builds a module on the first platform's first device, and prints the log. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>

int main(int count, char **arguments) {
  static char module[1 << 20], log[1 << 16];
  FILE *file = count == 2 ? fopen(arguments[1], "rb") : NULL;
  cl_platform_id platform;
  cl_device_id device;
  if (!file || clGetPlatformIDs(1, &platform, NULL) ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
    return 2;
  size_t size = fread(module, 1, sizeof module, file);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_program program = clCreateProgramWithIL(context, module, size, NULL);
  cl_int error = clBuildProgram(program, 0, NULL, "", NULL, NULL);
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log - 1, log, NULL);
  puts(log);
  return error != CL_SUCCESS;
}
