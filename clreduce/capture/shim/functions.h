/* Each function of a driver's table, in the order that cl_khr_icd gives them, and its parameters.

   q queue      c context    k kernel     m memory object     p pointer     v argument's value
   e event      w wait list, over two parameters              o where its own event goes
   u cl_uint    z size_t or flags         2, 3 so many sizes  ! where its error code goes
   _ not recorded, like all after the last letter

   With a + in front, each call is recorded. Without, only one that fails. A function without
   letters is left alone, or to a hook that does its own recording. */
#pragma once

#define FUNCTIONS(X) \
  X(clGetPlatformIDs, "") X(clGetPlatformInfo, "_u") X(clGetDeviceIDs, "_z") \
  X(clGetDeviceInfo, "_u") X(clCreateContext, "_____!") X(clCreateContextFromType, "") \
  X(clRetainContext, "_") X(clReleaseContext, "_") X(clGetContextInfo, "_u") \
  X(clCreateCommandQueue, "__z!") X(clRetainCommandQueue, "+q") X(clReleaseCommandQueue, "+q") \
  X(clGetCommandQueueInfo, "_u") X(clSetCommandQueueProperty, "_") X(clCreateBuffer, "+czzp!") \
  X(clCreateImage2D, "+cz_zzzp!") X(clCreateImage3D, "+cz_zzzzzp!") X(clRetainMemObject, "+m") \
  X(clReleaseMemObject, "+m") X(clGetSupportedImageFormats, "_") X(clGetMemObjectInfo, "_u") \
  X(clGetImageInfo, "_u") X(clCreateSampler, "_uuu!") X(clRetainSampler, "_") \
  X(clReleaseSampler, "_") X(clGetSamplerInfo, "_u") X(clCreateProgramWithSource, "____!") \
  X(clCreateProgramWithBinary, "") X(clRetainProgram, "_") X(clReleaseProgram, "_") \
  X(clBuildProgram, "") X(clUnloadCompiler, "") X(clGetProgramInfo, "") \
  X(clGetProgramBuildInfo, "__u") X(clCreateKernel, "") X(clCreateKernelsInProgram, "") \
  X(clRetainKernel, "_") X(clReleaseKernel, "_") X(clSetKernelArg, "kuzv") \
  X(clGetKernelInfo, "_u") X(clGetKernelWorkGroupInfo, "__u") X(clWaitForEvents, "+w_") \
  X(clGetEventInfo, "eu") X(clRetainEvent, "+e") X(clReleaseEvent, "+e") \
  X(clGetEventProfilingInfo, "_u") X(clFlush, "+q") X(clFinish, "+q") \
  X(clEnqueueReadBuffer, "+qmuzzpw_o") X(clEnqueueWriteBuffer, "+qmuzzpw_o") \
  X(clEnqueueCopyBuffer, "+qmmzzzw_o") X(clEnqueueReadImage, "+qmu33zzpw_o") \
  X(clEnqueueWriteImage, "+qmu33zzpw_o") X(clEnqueueCopyImage, "+qmm333w_o") \
  X(clEnqueueCopyImageToBuffer, "+qmm33zw_o") X(clEnqueueCopyBufferToImage, "+qmmz33w_o") \
  X(clEnqueueMapBuffer, "+qmuzzzw_o!") X(clEnqueueMapImage, "+qmuz33__w_o!") \
  X(clEnqueueUnmapMemObject, "+qmzw_o") X(clEnqueueNDRangeKernel, "") X(clEnqueueTask, "") \
  X(clEnqueueNativeKernel, "+q______w_o") X(clEnqueueMarker, "+qo") \
  X(clEnqueueWaitForEvents, "+qw_") X(clEnqueueBarrier, "+q") \
  X(clGetExtensionFunctionAddress, "") X(clCreateFromGLBuffer, "___!") \
  X(clCreateFromGLTexture2D, "_____!") X(clCreateFromGLTexture3D, "_____!") \
  X(clCreateFromGLRenderbuffer, "___!") X(clGetGLObjectInfo, "_") X(clGetGLTextureInfo, "_u") \
  X(clEnqueueAcquireGLObjects, "+q__w_o") X(clEnqueueReleaseGLObjects, "+q__w_o") \
  X(clGetGLContextInfoKHR, "") X(clGetDeviceIDsFromD3D10KHR, "") \
  X(clCreateFromD3D10BufferKHR, "") X(clCreateFromD3D10Texture2DKHR, "") \
  X(clCreateFromD3D10Texture3DKHR, "") X(clEnqueueAcquireD3D10ObjectsKHR, "") \
  X(clEnqueueReleaseD3D10ObjectsKHR, "") X(clSetEventCallback, "_") X(clCreateSubBuffer, "mz_2!") \
  X(clSetMemObjectDestructorCallback, "_") X(clCreateUserEvent, "+c!") \
  X(clSetUserEventStatus, "+eu") X(clEnqueueReadBufferRect, "+qmu333zzzzpw_o") \
  X(clEnqueueWriteBufferRect, "+qmu333zzzzpw_o") X(clEnqueueCopyBufferRect, "+qmm333zzzzw_o") \
  X(clCreateSubDevicesEXT, "_") X(clRetainDeviceEXT, "_") X(clReleaseDeviceEXT, "_") \
  X(clCreateEventFromGLsyncKHR, "__!") X(clCreateSubDevices, "_") X(clRetainDevice, "_") \
  X(clReleaseDevice, "_") X(clCreateImage, "+cz__p!") \
  X(clCreateProgramWithBuiltInKernels, "____!") X(clCompileProgram, "") X(clLinkProgram, "") \
  X(clUnloadPlatformCompiler, "_") X(clGetKernelArgInfo, "_uu") \
  X(clEnqueueFillBuffer, "+qm_zzzw_o") X(clEnqueueFillImage, "+qm_33w_o") \
  X(clEnqueueMigrateMemObjects, "+q___w_o") X(clEnqueueMarkerWithWaitList, "+qw_o") \
  X(clEnqueueBarrierWithWaitList, "+qw_o") X(clGetExtensionFunctionAddressForPlatform, "") \
  X(clCreateFromGLTexture, "_____!") X(clGetDeviceIDsFromD3D11KHR, "") \
  X(clCreateFromD3D11BufferKHR, "") X(clCreateFromD3D11Texture2DKHR, "") \
  X(clCreateFromD3D11Texture3DKHR, "") X(clCreateFromDX9MediaSurfaceKHR, "") \
  X(clEnqueueAcquireD3D11ObjectsKHR, "") X(clEnqueueReleaseD3D11ObjectsKHR, "") \
  X(clGetDeviceIDsFromDX9MediaAdapterKHR, "") X(clEnqueueAcquireDX9MediaSurfacesKHR, "") \
  X(clEnqueueReleaseDX9MediaSurfacesKHR, "") X(clCreateFromEGLImageKHR, "_____!") \
  X(clEnqueueAcquireEGLObjectsKHR, "+q__w_o") X(clEnqueueReleaseEGLObjectsKHR, "+q__w_o") \
  X(clCreateEventFromEGLSyncKHR, "___!") X(clCreateCommandQueueWithProperties, "___!") \
  X(clCreatePipe, "_____!") X(clGetPipeInfo, "_u") X(clSVMAlloc, "+czzu") X(clSVMFree, "+_p") \
  X(clEnqueueSVMFree, "+q____w_o") X(clEnqueueSVMMemcpy, "+quppzw_o") \
  X(clEnqueueSVMMemFill, "+qp_zzw_o") X(clEnqueueSVMMap, "+quzpzw_o") \
  X(clEnqueueSVMUnmap, "+qpw_o") X(clCreateSamplerWithProperties, "__!") \
  X(clSetKernelArgSVMPointer, "kup") X(clSetKernelExecInfo, "ku") \
  X(clGetKernelSubGroupInfoKHR, "__u") X(clCloneKernel, "_!") X(clCreateProgramWithIL, "___!") \
  X(clEnqueueSVMMigrateMem, "+q____w_o") X(clGetDeviceAndHostTimer, "_") X(clGetHostTimer, "_") \
  X(clGetKernelSubGroupInfo, "__u") X(clSetDefaultDeviceCommandQueue, "_") \
  X(clSetProgramReleaseCallback, "_") X(clSetProgramSpecializationConstant, "_uz") \
  X(clCreateBufferWithProperties, "+c_zzp!") X(clCreateImageWithProperties, "+c_z__p!") \
  X(clSetContextDestructorCallback, "_")

/* These are in no table. An application asks the platform for them. */
#define EXTENSIONS(X) \
  X(clHostMemAllocINTEL, "+c_zu!") X(clDeviceMemAllocINTEL, "+c__zu!") \
  X(clSharedMemAllocINTEL, "+c__zu!") X(clMemFreeINTEL, "+_p") X(clMemBlockingFreeINTEL, "+_p") \
  X(clSetKernelArgMemPointerINTEL, "kup") X(clEnqueueMemcpyINTEL, "+quppzw_o") \
  X(clEnqueueMemFillINTEL, "+qp_zzw_o") X(clEnqueueMemsetINTEL, "+qpuzw_o") \
  X(clEnqueueMigrateMemINTEL, "+q___w_o") X(clEnqueueMemAdviseINTEL, "+q___w_o") \
  X(clCreateProgramWithILKHR, "___!")

#define AS_SLOT(name, parameters) name##_slot,
enum slot { FUNCTIONS(AS_SLOT) EXTENSIONS(AS_SLOT) ALL_SLOTS };
