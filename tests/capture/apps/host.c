/* host FILE: builds FILE on the first device, launches k(global int *, int) and prints the buffer.
   It needs no OpenCL headers. With -DDLOPEN it opens the loader at run time. */
#include <dlfcn.h>
#include <stdio.h>

typedef void *handle;
typedef unsigned long long flags;
typedef const size_t *sizes;

#define FUNCTIONS(F)                                                                             \
  F(int, clGetPlatformIDs, (unsigned, handle *, unsigned *))                                     \
  F(int, clGetDeviceIDs, (handle, flags, unsigned, handle *, unsigned *))                        \
  F(handle, clCreateContext, (void *, unsigned, handle *, void *, void *, int *))                \
  F(handle, clCreateCommandQueue, (handle, handle, flags, int *))                                \
  F(handle, clCreateProgramWithSource, (handle, unsigned, const char **, sizes, int *))          \
  F(int, clBuildProgram, (handle, unsigned, handle *, const char *, void *, void *))             \
  F(handle, clCreateKernel, (handle, const char *, int *))                                       \
  F(handle, clCreateBuffer, (handle, flags, size_t, void *, int *))                              \
  F(int, clSetKernelArg, (handle, unsigned, size_t, const void *))                               \
  F(int, clEnqueueNDRangeKernel,                                                                 \
    (handle, handle, unsigned, sizes, sizes, sizes, unsigned, void *, void *))                   \
  F(int, clEnqueueReadBuffer,                                                                    \
    (handle, handle, unsigned, size_t, size_t, void *, unsigned, void *, void *))

#ifdef DLOPEN
#define DECLARE(result, name, parameters) static result(*name) parameters;
#define LOAD(result, name, parameters) name = (result(*) parameters)dlsym(loader, #name);
#else
#define DECLARE(result, name, parameters) result name parameters;
#endif
FUNCTIONS(DECLARE)

int main(int count, char **words) {
#ifdef DLOPEN
  void *loader = dlopen("libOpenCL.so.1", RTLD_NOW);
  FUNCTIONS(LOAD)
#endif
  static char text[1 << 16];
  const char *source = text;
  FILE *file = count == 2 ? fopen(words[1], "r") : NULL;
  handle platform, device;
  if (!file || !fread(text, 1, sizeof text - 1, file) || clGetPlatformIDs(1, &platform, NULL) ||
      clGetDeviceIDs(platform, 0xFFFFFFFF, 1, &device, NULL))
    return 2;
  handle context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  handle queue = clCreateCommandQueue(context, device, 0, NULL);
  handle program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  if (clBuildProgram(program, 0, NULL, "-DSTEP=2", NULL, NULL)) return 1;

  enum { COPY_HOST_PTR = 1 << 5 };
  int values[4] = {10, 20, 30, 40}, one = 1;
  size_t items = 4;
  handle kernel = clCreateKernel(program, "k", NULL);
  handle buffer = clCreateBuffer(context, COPY_HOST_PTR, sizeof values, values, NULL);
  clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
  clSetKernelArg(kernel, 1, sizeof one, &one);
  if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL) ||
      clEnqueueReadBuffer(queue, buffer, 1, 0, sizeof values, values, 0, NULL, NULL))
    return 1;
  printf("%d %d %d %d\n", values[0], values[1], values[2], values[3]);
  return 0;
}
