/* Records the creation of kernels, and notes the arguments that are set on them. */
#include "shim.h"

cl_uint count_arguments(handle kernel) {
  cl_uint count = 0;
  ASK(clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS, count);
  return count;
}

/* A new kernel may lie where a released one lay. */
static void clear_arguments(handle kernel) {
  if (!kernel || builds_only) return;
  for (cl_uint i = count_arguments(kernel); i--;) forget(ARGUMENT, kernel, i);
}

/* Some applications create a kernel for each launch. One record of that is enough. */
static bool is_repeated(handle program, const char *name) {
  size_t key = 0;
  while (name && *name) key = key * 1000003 + (unsigned char)*name++;
  unsigned long now = program_generation(), *then = recall(CREATED, program, key);
  bool repeated = then && *then == now;
  if (!repeated) note(CREATED, program, key, &now, sizeof now);
  free(then);
  return repeated;
}

static unsigned long record_creation(const char *call, handle program, const char *name) {
  record r;
  unsigned long id = begin_call(&r, call);
  PUT(&r, ",\"program\":\"%p\",\"kernel\":", (void *)program);
  put_text(&r, name);
  commit(&r, KEPT);
  return id;
}

static handle on_clCreateKernel(handle program, const char *name, cl_int *error) {
  unsigned long id = 0;
  if (!is_repeated(program, name)) id = record_creation("clCreateKernel", program, name);
  cl_int status = CL_SUCCESS;
  handle kernel = CALL(clCreateKernel, program, name, &status);
  if (id) record_result(id, status);
  clear_arguments(kernel);
  if (error) *error = status;
  return kernel;
}

static cl_int on_clCreateKernelsInProgram(handle program, cl_uint capacity, handle *kernels,
                                          cl_uint *count) {
  unsigned long id = record_creation("clCreateKernelsInProgram", program, "");
  cl_uint own_count = 0;
  if (!count) count = &own_count;
  cl_int status = CALL(clCreateKernelsInProgram, program, capacity, kernels, count);
  record_result(id, status);
  for (cl_uint i = 0; status == CL_SUCCESS && kernels && i < *count; i++)
    clear_arguments(kernels[i]);
  return status;
}

static void note_argument(handle kernel, cl_uint index, enum kind kind, size_t size,
                          const void *bytes) {
  size_t length = kind == NO_BYTES ? 0 : size;
  argument *a = malloc(sizeof *a + length);
  *a = (argument){kind, size};
  if (length) memcpy(a->bytes, bytes, length);
  note(ARGUMENT, kernel, index, a, sizeof *a + length);
  free(a);
}

static cl_int on_clSetKernelArg(handle kernel, cl_uint index, size_t size, const void *value) {
  cl_int status = CALL(clSetKernelArg, kernel, index, size, value);
  if (status == CL_SUCCESS) note_argument(kernel, index, value ? BYTES : NO_BYTES, size, value);
  return status;
}

static cl_int on_clSetKernelArgSVMPointer(handle kernel, cl_uint index, const void *pointer) {
  cl_int status = CALL(clSetKernelArgSVMPointer, kernel, index, pointer);
  if (status == CL_SUCCESS) note_argument(kernel, index, SHARED_POINTER, sizeof pointer, &pointer);
  return status;
}

static cl_int on_clSetKernelArgMemPointerINTEL(handle kernel, cl_uint index, const void *pointer) {
  cl_int status = CALL(clSetKernelArgMemPointerINTEL, kernel, index, pointer);
  if (status == CL_SUCCESS) note_argument(kernel, index, SHARED_POINTER, sizeof pointer, &pointer);
  return status;
}

static handle on_clCloneKernel(handle kernel, cl_int *error) {
  handle clone = CALL(clCloneKernel, kernel, error);
  clear_arguments(clone);
  for (cl_uint i = clone ? count_arguments(kernel) : 0; i--;) {
    argument *set = recall(ARGUMENT, kernel, i);
    if (set) note_argument(clone, i, set->kind, set->size, set->bytes);
    free(set);
  }
  return clone;
}

void hook_kernels(void) {
  HOOK(clCreateKernel);
  HOOK(clCreateKernelsInProgram);
  if (builds_only) return;
  HOOK(clSetKernelArg);
  HOOK(clSetKernelArgSVMPointer);
  HOOK(clSetKernelArgMemPointerINTEL);
  HOOK(clCloneKernel);
}
