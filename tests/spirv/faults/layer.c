/* An OpenCL layer that simulates faults on SPIR-V modules. __init__.py describes its settings. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { HEADER_WORDS = 5, REMEMBERED = 64 };

static struct _cl_icd_dispatch real, ours;
/* The latest programs that have the fault, each with its miscompiled twin if there is one. */
static struct strike {
  cl_program program, wrong;
} strikes[REMEMBERED];
static unsigned struck;

static const char *setting(const char *name) {
  const char *value = getenv(name);
  return value ? value : "";
}

/* Gives each instruction with the opcode `old` the opcode `new`, and says if there was one. */
static bool exchange(uint32_t *words, size_t count, uint32_t old, uint32_t new) {
  bool found = false;
  for (size_t at = HEADER_WORDS; at < count && words[at] >> 16; at += words[at] >> 16)
    if ((words[at] & 0xffff) == old) found = true, words[at] += new - old;
  return found;
}

static bool has_all_needed(uint32_t *words, size_t count) {
  char *rest = (char *)setting("SPIRV_FAULT_NEEDS");
  for (uint32_t code; (code = strtoul(rest, &rest, 10));)
    if (!exchange(words, count, code, code)) return false;
  return true;
}

static struct strike *strike_on(cl_program program) {
  for (int n = 0; n < REMEMBERED; n++)
    if (strikes[n].program == program) return &strikes[n];
  return NULL;
}

static cl_program create(cl_context context, const void *il, size_t size, cl_int *error) {
  uint32_t *words = memcpy(malloc(size), il, size);
  uint32_t old = atoi(setting("SPIRV_FAULT_OLD")), new = atoi(setting("SPIRV_FAULT_NEW"));
  struct strike strike = {real.clCreateProgramWithIL(context, il, size, error)};
  if (strike.program && strike_on(strike.program)) /* It has the address of a released one. */
    strike_on(strike.program)->program = NULL;
  if (strike.program && has_all_needed(words, size / 4)) {
    if (exchange(words, size / 4, old, new))
      strike.wrong = real.clCreateProgramWithIL(context, words, size, NULL);
    strikes[struck++ % REMEMBERED] = strike;
  }
  free(words);
  return strike.program;
}

static void maybe_crash(cl_program program, const char *call) {
  if (strike_on(program) && !strcmp(setting("SPIRV_FAULT_CALL"), call)) *(volatile int *)8 = 0;
}

static cl_program acting(cl_program program) {
  return strike_on(program) && strike_on(program)->wrong ? strike_on(program)->wrong : program;
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices,
                    const char *options, void (*notify)(cl_program, void *), void *data) {
  maybe_crash(program, "clBuildProgram");
  if (strike_on(program) && options && strstr(options, "-cl-opt-disable"))
    strike_on(program)->wrong = NULL;
  return real.clBuildProgram(acting(program), count, devices, options, notify, data);
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *error) {
  return real.clCreateKernel(acting(program), name, error);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global, const size_t *local,
                     cl_uint waits, const cl_event *events, cl_event *event) {
  cl_program program;
  if (real.clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL) == CL_SUCCESS)
    maybe_crash(program, "clEnqueueNDRangeKernel");
  return real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, waits,
                                     events, event);
}

cl_int clGetLayerInfo(cl_layer_info query, size_t size, void *value, size_t *written) {
  cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  if (query != CL_LAYER_API_VERSION || (value && size < sizeof version)) return CL_INVALID_VALUE;
  if (value) memcpy(value, &version, sizeof version);
  if (written) *written = sizeof version;
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const struct _cl_icd_dispatch *target, cl_uint *our_entries,
                   const struct _cl_icd_dispatch **dispatch) {
  size_t known = sizeof real / sizeof(void *);
  *our_entries = entries < known ? entries : known;
  memcpy(&real, target, *our_entries * sizeof(void *));
  ours = real;
  ours.clBuildProgram = build;
  ours.clCreateKernel = create_kernel;
  ours.clCreateProgramWithIL = create;
  ours.clEnqueueNDRangeKernel = launch;
  *dispatch = &ours;
  return CL_SUCCESS;
}

/* PyOpenCL's loader ignores a layer that lacks these two. */
cl_int clInitLayerWithProperties(cl_uint entries, const struct _cl_icd_dispatch *target,
                                 cl_uint *our_entries, const struct _cl_icd_dispatch **dispatch,
                                 const cl_properties *properties) {
  return clInitLayer(entries, target, our_entries, dispatch);
}

cl_int clDeinitLayer(void) { return CL_SUCCESS; }
