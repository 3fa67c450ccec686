"""The names of OpenCL's error codes, and the calls that an observation can name."""

from difflib import get_close_matches

from clreduce.errors import InputError

_COMMANDS = """
    WriteBuffer WriteBufferRect WriteImage ReadBuffer ReadBufferRect ReadImage CopyBuffer
    CopyBufferRect CopyImage CopyImageToBuffer CopyBufferToImage FillBuffer FillImage MapBuffer
    UnmapMemObject MarkerWithWaitList BarrierWithWaitList SVMMemcpy SVMMemFill SVMMap SVMUnmap
    MemcpyINTEL MemFillINTEL
"""
_OTHERS = """
    clFlush clFinish clWaitForEvents clCreateUserEvent clSetUserEventStatus clReleaseEvent
    clCreateCommandQueue clReleaseCommandQueue clRetainMemObject clReleaseMemObject clSVMAlloc
    clSVMFree clHostMemAllocINTEL clDeviceMemAllocINTEL clSharedMemAllocINTEL clMemFreeINTEL memcpy
"""
RUNTIME_CALLS = (*(f"clEnqueue{name}" for name in _COMMANDS.split()), *_OTHERS.split())
"""A kernel may be running during these, or may have spoilt what they use."""
CALLS = (
    "clCreateBuffer",
    "clCreateSubBuffer",
    "clCreateImage",
    "clCreateSampler",
    "clCreateProgramWithSource",
    "clCreateProgramWithBinary",
    "clCreateProgramWithIL",
    "clSetProgramSpecializationConstant",
    "clBuildProgram",
    "clCompileProgram",
    "clLinkProgram",
    "clGetProgramInfo",
    "clCreateKernel",
    "clGetKernelInfo",
    "clGetKernelWorkGroupInfo",
    "clSetKernelArg",
    "clEnqueueNDRangeKernel",
    "clSetKernelArgSVMPointer",
    "clSetKernelArgMemPointerINTEL",
    *RUNTIME_CALLS,
)

# cl.h numbers its codes downwards without gaps, in two runs.
_FROM_0 = """
    SUCCESS DEVICE_NOT_FOUND DEVICE_NOT_AVAILABLE COMPILER_NOT_AVAILABLE
    MEM_OBJECT_ALLOCATION_FAILURE OUT_OF_RESOURCES OUT_OF_HOST_MEMORY PROFILING_INFO_NOT_AVAILABLE
    MEM_COPY_OVERLAP IMAGE_FORMAT_MISMATCH IMAGE_FORMAT_NOT_SUPPORTED BUILD_PROGRAM_FAILURE
    MAP_FAILURE MISALIGNED_SUB_BUFFER_OFFSET EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
    COMPILE_PROGRAM_FAILURE LINKER_NOT_AVAILABLE LINK_PROGRAM_FAILURE DEVICE_PARTITION_FAILED
    KERNEL_ARG_INFO_NOT_AVAILABLE
"""
_INVALID_FROM_30 = """
    VALUE DEVICE_TYPE PLATFORM DEVICE CONTEXT QUEUE_PROPERTIES COMMAND_QUEUE HOST_PTR MEM_OBJECT
    IMAGE_FORMAT_DESCRIPTOR IMAGE_SIZE SAMPLER BINARY BUILD_OPTIONS PROGRAM PROGRAM_EXECUTABLE
    KERNEL_NAME KERNEL_DEFINITION KERNEL ARG_INDEX ARG_VALUE ARG_SIZE KERNEL_ARGS WORK_DIMENSION
    WORK_GROUP_SIZE WORK_ITEM_SIZE GLOBAL_OFFSET EVENT_WAIT_LIST EVENT OPERATION GL_OBJECT
    BUFFER_SIZE MIP_LEVEL GLOBAL_WORK_SIZE PROPERTY IMAGE_DESCRIPTOR COMPILER_OPTIONS
    LINKER_OPTIONS DEVICE_PARTITION_COUNT PIPE_SIZE DEVICE_QUEUE SPEC_ID
"""
_NAMES = {
    **{-number: f"CL_{name}" for number, name in enumerate(_FROM_0.split())},
    **{-number: f"CL_INVALID_{name}" for number, name in enumerate(_INVALID_FROM_30.split(), 30)},
    -72: "CL_MAX_SIZE_RESTRICTION_EXCEEDED",
    -1001: "CL_PLATFORM_NOT_FOUND_KHR",
}
_CODES = {name: code for code, name in _NAMES.items()}


def error_name(code: int) -> str:
    """The code's name, or its number if it is a vendor's own, such as NVIDIA's -9999."""
    return _NAMES.get(code, str(code))


def is_build_failure(code: int) -> bool:
    """Whether a build, compile or link refused the program. Its log then says why."""
    return error_name(code).endswith("PROGRAM_FAILURE")


def error_code(text: str) -> int:
    """The code that a name or number stands for."""
    try:
        return -abs(int(text))
    except ValueError:
        name = "CL_" + text.strip().upper().removeprefix("CL_")
    if name not in _CODES:
        (closest,) = get_close_matches(name, _CODES, n=1, cutoff=0)
        raise InputError(
            f"'{text}' is not an OpenCL error code. Give a name such as {closest}, "
            f"or a number such as {_CODES[closest]}."
        )
    return _CODES[name]
