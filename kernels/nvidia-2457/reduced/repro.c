/* Wrong results.
 *
 *     cc repro.c -lOpenCL && ./a.out [part of a platform's or device's name]
 *
 * Exits 0 if the driver behaves, 1 (or by a crash) if it does not, and 2 if it cannot be tested.
 */
#define _XOPEN_SOURCE 700
#define CL_TARGET_OPENCL_VERSION 120
#ifdef __APPLE__
#include <OpenCL/opencl.h>
#else
#include <CL/cl.h>
#endif
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *source =
    "kernel void k(global int *a) {\n"
    "  union {\n"
    "    int m;\n"
    "    struct {\n"
    "      char n;\n"
    "      int m1;\n"
    "    } n1;\n"
    "  } b, c = {256};\n"
    "  b = c;\n"
    "  *a = b.m;\n"
    "}\n";

#define CHECK(call) check(call, #call)
static void check(cl_int error, const char *call)
{
    if (error != CL_SUCCESS) {
        fprintf(stderr, "FAIL: %.*s returned %d\n", (int)strcspn(call, "("), call, error);
        exit(1);
    }
}

static char *build_log(cl_program program, cl_device_id device)
{
    static char log[1 << 20];
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    return log;
}

static int compare_int(const char *name, const cl_int *result, size_t first, size_t count,
    const cl_int *wanted)
{
    int wrong = 0;
    for (size_t i = first; i < first + count; i++) {
        cl_int expected = wanted[i - first], actual = result[i];
        int right = actual == expected;
        wrong += !right;
        if (count <= 4 || (!right && wrong <= 10))
            printf("%s[%zu]: expected %d, actual %d\n", name, i, expected, actual);
    }
    return wrong;
}

static cl_platform_id find_platform(const char *wanted)
{
    cl_platform_id platforms[64];
    cl_uint count = 0;
    clGetPlatformIDs(64, platforms, &count);
    for (cl_uint i = 0; i < count; i++) {
        char name[256] = "", version[256] = "", device_name[256] = "", text[800];
        cl_device_id device;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS)
            continue;
        clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, 256, name, NULL);
        clGetPlatformInfo(platforms[i], CL_PLATFORM_VERSION, 256, version, NULL);
        clGetDeviceInfo(device, CL_DEVICE_NAME, 256, device_name, NULL);
        sprintf(text, "%s %s: %s", name, version, device_name);
        for (char *start = text; *start; start++) {
            size_t n = 0;
            while (wanted[n] && tolower(wanted[n] & 255) == tolower(start[n] & 255))
                n++;
            if (!wanted[n]) {
                puts(text);
                return platforms[i];
            }
        }
    }
    return NULL;
}

static cl_platform_id choose_platform(const char *wanted)
{
    const char *usual = "NVIDIA CUDA OpenCL 3.0 CUDA 13.0.100";
    cl_platform_id platform = find_platform(wanted ? wanted : usual);
    if (!platform && !wanted)
        platform = find_platform("NVIDIA CUDA");
    if (!platform) {
        fprintf(stderr, "No platform matches '%s'.\n", wanted ? wanted : usual);
        exit(2);
    }
    return platform;
}

/* Returns the number of faults that it saw. */
static int run(cl_platform_id platform)
{
    int faults = 0;
    cl_int error;
    cl_device_id devices[1];
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, devices, NULL));
    cl_context context = clCreateContext(NULL, 1, devices, NULL, NULL, &error);
    check(error, "clCreateContext");
    cl_command_queue queue = clCreateCommandQueue(context, devices[0], 0, &error);
    check(error, "clCreateCommandQueue");

    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &error);
    check(error, "clCreateProgramWithSource");
    error = clBuildProgram(program, 0, NULL, "", NULL, NULL);
    if (error != CL_SUCCESS)
        fputs(build_log(program, devices[0]), stderr);
    check(error, "clBuildProgram");

    static cl_int a_data[1];
    cl_mem a_buffer = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
        1 * sizeof(cl_int), a_data, &error);
    check(error, "clCreateBuffer");

    cl_kernel kernel = clCreateKernel(program, "k", &error);
    check(error, "clCreateKernel");
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &a_buffer));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){1}, (size_t[]){1}, 0, NULL,
        NULL));
    CHECK(clFinish(queue));
    clReleaseKernel(kernel);

    void *a_result = malloc(4);
    CHECK(clEnqueueReadBuffer(queue, a_buffer, CL_TRUE, 0, 4, a_result, 0, NULL, NULL));
    cl_int a_expected[] = {256};
    faults += compare_int("a", a_result, 0, 1, a_expected);
    free(a_result);

    clReleaseMemObject(a_buffer);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return faults;
}

int main(int argc, char **argv)
{
    /* A cached build would hide the bug. */
    putenv("AMD_COMGR_CACHE=0");
    putenv("CUDA_CACHE_DISABLE=1");
    putenv("MESA_SHADER_CACHE_DISABLE=true");
    putenv("NEO_CACHE_PERSISTENT=0");
    putenv("POCL_KERNEL_CACHE=0");
    setvbuf(stdout, NULL, _IONBF, 0);
    int faults = run(choose_platform(argc > 1 ? argv[1] : NULL));
    puts(faults ? "FAIL" : "PASS");
    return faults != 0;
}
