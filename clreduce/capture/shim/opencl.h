/* The part of OpenCL's binary interface that the shim uses, so that it needs no OpenCL headers. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "functions.h"

typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef uint64_t cl_flags;

/* Every object of an installable driver begins with a pointer to its table of functions. */
typedef struct object { void **table; } *handle;

enum {
  CL_SUCCESS = 0, CL_COMPLETE = 0, CL_TRUE = 1,
  CL_MEM_OBJECT_ALLOCATION_FAILURE = -4, CL_BUILD_PROGRAM_FAILURE = -11, CL_INVALID_VALUE = -30,
  CL_MAP_READ = 1, CL_MEM_SVM_FINE_GRAIN_BUFFER = 1 << 10, CL_MEM_SVM_ATOMICS = 1 << 11,
  CL_MEM_READ_WRITE = 1 << 0, CL_MEM_HOST_WRITE_ONLY = 1 << 7, CL_MEM_HOST_NO_ACCESS = 1 << 9,
  CL_PLATFORM_VERSION = 0x0901, CL_PLATFORM_NAME = 0x0902,
  CL_DEVICE_PLATFORM = 0x1031, CL_DEVICE_PARENT_DEVICE = 0x1042,
  CL_CONTEXT_DEVICES = 0x1081,
  CL_QUEUE_CONTEXT = 0x1090, CL_QUEUE_DEVICE = 0x1091, CL_QUEUE_PROPERTIES = 0x1093,
  CL_MEM_OBJECT_BUFFER = 0x10F0, CL_MEM_OBJECT_IMAGE2D_ARRAY = 0x10F3,
  CL_MEM_OBJECT_IMAGE1D_ARRAY = 0x10F5,
  CL_MEM_TYPE = 0x1100, CL_MEM_FLAGS = 0x1101, CL_MEM_SIZE = 0x1102,
  CL_MEM_ASSOCIATED_MEMOBJECT = 0x1107, CL_MEM_OFFSET = 0x1108,
  CL_IMAGE_FORMAT = 0x1110, CL_IMAGE_ELEMENT_SIZE = 0x1111, CL_IMAGE_WIDTH = 0x1114,
  CL_IMAGE_HEIGHT = 0x1115, CL_IMAGE_DEPTH = 0x1116, CL_IMAGE_ARRAY_SIZE = 0x1117,
  CL_SAMPLER_NORMALIZED_COORDS = 0x1152, CL_SAMPLER_ADDRESSING_MODE = 0x1153,
  CL_SAMPLER_FILTER_MODE = 0x1154,
  CL_PROGRAM_CONTEXT = 0x1161, CL_PROGRAM_SOURCE = 0x1164, CL_PROGRAM_BINARY_SIZES = 0x1165,
  CL_PROGRAM_BINARIES = 0x1166, CL_PROGRAM_DEVICES = 0x1163,
  CL_PROGRAM_BUILD_STATUS = 0x1181, CL_PROGRAM_BUILD_LOG = 0x1183, CL_BUILD_ERROR = -2,
  CL_KERNEL_FUNCTION_NAME = 0x1190, CL_KERNEL_NUM_ARGS = 0x1191, CL_KERNEL_PROGRAM = 0x1194,
  CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
};
#define CL_DEVICE_TYPE_ALL 0xFFFFFFFFu

/* How many slots the table has in each version of OpenCL. */
enum { SLOTS_1_1 = 93, SLOTS_1_2 = 123, SLOTS_2_0 = 137, SLOTS_2_1 = 144, SLOTS_3_0 = 149 };

#define FUNCTION(result, name, ...) typedef result name##_type(__VA_ARGS__)
#define QUERY(name) FUNCTION(cl_int, name, handle, cl_uint, size_t, void *, size_t *)
#define EVENTS cl_uint, const handle *, handle *
#define SIZES const size_t *

QUERY(clGetPlatformInfo);
FUNCTION(cl_int, clGetDeviceIDs, handle, cl_flags, cl_uint, handle *, cl_uint *);
QUERY(clGetDeviceInfo);
QUERY(clGetContextInfo);
QUERY(clGetCommandQueueInfo);
FUNCTION(handle, clCreateBuffer, handle, cl_flags, size_t, void *, cl_int *);
FUNCTION(handle, clCreateImage2D, handle, cl_flags, const void *, size_t, size_t, size_t,
         void *, cl_int *);
FUNCTION(handle, clCreateImage3D, handle, cl_flags, const void *, size_t, size_t, size_t,
         size_t, size_t, void *, cl_int *);
FUNCTION(cl_int, clReleaseMemObject, handle);
QUERY(clGetMemObjectInfo);
QUERY(clGetImageInfo);
FUNCTION(handle, clCreateSampler, handle, cl_uint, cl_uint, cl_uint, cl_int *);
QUERY(clGetSamplerInfo);
FUNCTION(handle, clCreateProgramWithBinary, handle, cl_uint, const handle *, SIZES,
         const void **, cl_int *, cl_int *);
FUNCTION(cl_int, clBuildProgram, handle, cl_uint, const handle *, const char *, void *, void *);
QUERY(clGetProgramInfo);
FUNCTION(handle, clCreateKernel, handle, const char *, cl_int *);
FUNCTION(cl_int, clCreateKernelsInProgram, handle, cl_uint, handle *, cl_uint *);
FUNCTION(cl_int, clSetKernelArg, handle, cl_uint, size_t, const void *);
QUERY(clGetKernelInfo);
FUNCTION(cl_int, clWaitForEvents, cl_uint, const handle *);
QUERY(clGetEventInfo);
FUNCTION(cl_int, clReleaseEvent, handle);
FUNCTION(cl_int, clFlush, handle);
FUNCTION(cl_int, clEnqueueReadBuffer, handle, handle, cl_uint, size_t, size_t, void *, EVENTS);
FUNCTION(cl_int, clEnqueueCopyBuffer, handle, handle, handle, size_t, size_t, size_t, EVENTS);
FUNCTION(cl_int, clEnqueueReadImage, handle, handle, cl_uint, SIZES, SIZES, size_t, size_t,
         void *, EVENTS);
FUNCTION(cl_int, clEnqueueCopyImageToBuffer, handle, handle, handle, SIZES, SIZES, size_t,
         EVENTS);
FUNCTION(cl_int, clEnqueueNDRangeKernel, handle, handle, cl_uint, SIZES, SIZES, SIZES, EVENTS);
FUNCTION(cl_int, clEnqueueTask, handle, handle, EVENTS);
FUNCTION(handle, clCreateSubBuffer, handle, cl_flags, cl_uint, const void *, cl_int *);
FUNCTION(cl_int, clSetMemObjectDestructorCallback, handle, void (*)(handle, void *), void *);
FUNCTION(handle, clCreateUserEvent, handle, cl_int *);
FUNCTION(cl_int, clSetUserEventStatus, handle, cl_int);
FUNCTION(handle, clCreateImage, handle, cl_flags, const void *, const void *, void *, cl_int *);
FUNCTION(cl_int, clCompileProgram, handle, cl_uint, const handle *, const char *, cl_uint,
         const handle *, const char **, void *, void *);
FUNCTION(handle, clLinkProgram, handle, cl_uint, const handle *, const char *, cl_uint,
         const handle *, void *, void *, cl_int *);
FUNCTION(cl_int, clEnqueueMarkerWithWaitList, handle, EVENTS);
FUNCTION(handle, clCreateSamplerWithProperties, handle, const void *, cl_int *);
FUNCTION(cl_int, clSetKernelArgSVMPointer, handle, cl_uint, const void *);
FUNCTION(handle, clCloneKernel, handle, cl_int *);
FUNCTION(handle, clCreateBufferWithProperties, handle, const void *, cl_flags, size_t, void *,
         cl_int *);
FUNCTION(handle, clCreateImageWithProperties, handle, const void *, cl_flags, const void *,
         const void *, void *, cl_int *);
FUNCTION(cl_int, clGetProgramBuildInfo, handle, handle, cl_uint, size_t, void *, size_t *);
FUNCTION(cl_int, clSetEventCallback, handle, cl_int, void (*)(handle, cl_int, void *), void *);
FUNCTION(void *, clGetExtensionFunctionAddressForPlatform, handle, const char *);
FUNCTION(cl_int, clEnqueueSVMMemcpy, handle, cl_uint, void *, const void *, size_t, EVENTS);
FUNCTION(cl_int, clEnqueueMemcpyINTEL, handle, cl_uint, void *, const void *, size_t, EVENTS);
FUNCTION(cl_int, clSetKernelArgMemPointerINTEL, handle, cl_uint, const void *);
FUNCTION(handle, clCreateProgramWithIL, handle, const void *, size_t, cl_int *);
FUNCTION(handle, clCreateProgramWithILKHR, handle, const void *, size_t, cl_int *);
FUNCTION(cl_int, clSetProgramSpecializationConstant, handle, cl_uint, size_t, const void *);
