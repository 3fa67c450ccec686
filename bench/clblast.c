/* One small Sgemm or Saxpy, as the argument says. Build with -lclblast -lOpenCL. */
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <string.h>

enum { N = 17 };

int main(int argc, char **argv) {
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
    return 2;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_mem matrices[3];
  for (int m = 0; m < 3; m++) {
    float values[N * N];
    for (int i = 0; i < N * N; i++) values[i] = (i * (m + 3)) % 11 - 5;
    matrices[m] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
  }
  if (argc > 1 && !strcmp(argv[1], "Saxpy"))
    return CLBlastSaxpy(N * N, 2, matrices[0], 0, 1, matrices[1], 0, 1, &queue, NULL) || clFinish(queue);
  return CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, N, N, N, 1,
                      matrices[0], 0, N, matrices[1], 0, N, 0, matrices[2], 0, N, &queue, NULL) ||
         clFinish(queue);
}
