/* An OpenCL layer that simulates driver faults. __init__.py describes them and their settings. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_ext.h>
#include <CL/cl_layer.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "text.h"

enum { MAX_DEVICES = 16 };

static struct _cl_icd_dispatch real, ours;

static const char *setting(const char *name) {
  char variable[64];
  snprintf(variable, sizeof variable, "OPENCL_FAULT_%s", name);
  const char *value = getenv(variable);
  return value ? value : "";
}

static bool is(const char *name, const char *value) { return !strcmp(setting(name), value); }

/* The tries of all processes are counted by the length of a file, and each has a fixed draw. */
static bool strikes(void) {
  if (atof(setting("RATE")) >= 1) return true;
  int counter = open(setting("COUNTER"), O_WRONLY | O_CREAT | O_APPEND, 0600);
  uint64_t draw = write(counter, "+", 1) == 1 ? lseek(counter, 0, SEEK_CUR) : 0;
  close(counter);
  for (int round = 0; round < 3; round++) draw = (draw ^ draw >> 31) * 0x9E3779B97F4A7C15u;
  return (draw >> 32) / 4294967296.0 < atof(setting("RATE"));
}

static bool matches_all(const char *source) {
  for (int index = 0; index < atoi(setting("PATTERNS")); index++) {
    char name[32];
    snprintf(name, sizeof name, "PATTERN_%d", index);
    if (!matches(source, setting(name))) return false;
  }
  return true;
}

/* ---- Ways to fail ---- */

static volatile int *volatile nowhere;
static volatile bool forever = true;

int simulated_recursion(int depth) { return forever ? simulated_recursion(depth + 1) + depth : 0; }

/* The block is too large for glibc's caches, so the second free aborts with the heap locked. */
static void free_twice(void) {
  char *volatile block = malloc(4000), *volatile next = malloc(4000);
  free(block);
  free(block);
  free(next);
}

/* glibc takes the heap's lock only in a process that has had a second thread. */
static void on_a_thread(void *(*work)(void *)) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  pthread_join(thread, NULL);
}

static void *nothing(void *unused) { return unused; }

void *simulated_failure(void *unused) {
  if (is("HOW", "double-free")) on_a_thread(nothing), free_twice();
  if (is("HOW", "hang-in-heap")) for (on_a_thread(nothing); forever;) malloc_trim(0);
  if (is("HOW", "smashed-stack")) ((void **)__builtin_frame_address(0))[1] = (void *)8, abort();
  if (is("HOW", "abort")) fputs("Simulated assertion failed\n", stderr), abort();
  if (is("HOW", "exit")) exit(1);
  if (is("HOW", "overflow")) simulated_recursion(0);
  if (is("HOW", "hang")) while (forever) continue;
  if (is("HOW", "sleep")) while (forever) pause();
  if (is("HOW", "flood")) while (forever) fprintf(stderr, "%4000s\n", "flood");
  if (is("HOW", "memory")) while (forever) memset(malloc(1 << 20), 1, 1 << 20), usleep(500);
  *nowhere = 1;
  return unused;
}

static void fail(void) {
  if (is("THREAD", "True")) on_a_thread(simulated_failure);
  else simulated_failure(NULL);
}

/* ---- What is known of a program ---- */

static bool is_spared(cl_platform_id platform) {
  char name[256] = "";
  real.clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
  return !strcmp(name, "Oclgrind");
}

static cl_context context_of(cl_program program) {
  cl_context context = NULL;
  real.clGetProgramInfo(program, CL_PROGRAM_CONTEXT, sizeof context, &context, NULL);
  return context;
}

static size_t devices_of(cl_program program, cl_device_id *devices) {
  size_t size = 0;
  real.clGetContextInfo(context_of(program), CL_CONTEXT_DEVICES, MAX_DEVICES * sizeof *devices,
                        devices, &size);
  return size / sizeof *devices;
}

static bool mixes_models(cl_program program) {
  cl_device_id devices[MAX_DEVICES];
  char first[256] = "", name[256] = "";
  for (size_t index = 0, count = devices_of(program, devices); index < count; index++) {
    real.clGetDeviceInfo(devices[index], CL_DEVICE_NAME, sizeof name, index ? name : first, NULL);
    if (index && strcmp(first, name)) return true;
  }
  return false;
}

static bool has_fault(cl_program program, const char *name) {
  cl_device_id devices[MAX_DEVICES];
  cl_platform_id platform;
  if (!is("NAME", name) || !devices_of(program, devices)) return false;
  real.clGetDeviceInfo(devices[0], CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
  return !is_spared(platform);
}

static void release_text(char **text) { free(*text); }
#define OWNED __attribute__((cleanup(release_text)))

static char *source_of(cl_program program) {
  size_t size = 0;
  real.clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &size);
  char *source = calloc(size + 1, 1);
  real.clGetProgramInfo(program, CL_PROGRAM_SOURCE, size, source, NULL);
  blank_comments(source);
  return source;
}

typedef struct Note {
  cl_program program;
  cl_program miscompiled; /* Answers in the program's place. */
  bool partly_built;
  struct Note *next;
} Note;

static Note *note_on(cl_program program) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static Note *notes;
  pthread_mutex_lock(&lock);
  Note *note = notes;
  while (note && note->program != program) note = note->next;
  if (!note) {
    note = malloc(sizeof *note);
    *note = (Note){program, NULL, false, notes};
    notes = note;
  }
  pthread_mutex_unlock(&lock);
  return note;
}

static void forget(cl_program program) {
  Note *note = note_on(program);
  if (note->miscompiled) real.clReleaseProgram(note->miscompiled);
  note->miscompiled = NULL;
  note->partly_built = false;
}

static cl_program acting(cl_program program) { return note_on(program)->miscompiled ?: program; }

/* ---- The faults ---- */

static void maybe_crash(cl_program program, const char *call) {
  if (!has_fault(program, "crash") || !is("CALL", call)) return;
  OWNED char *source = source_of(program);
  if (matches_all(source) && strikes()) fail();
}

void simulated_front_end(cl_program program) {
  OWNED char *source = source_of(program);
  const char *image = "\\b(__)?read_only\\s+(const\\s+)?image2d_t\\b";
  if (has_fault(program, "B") && matches(source, image) && strikes()) *nowhere = 'B';
  if (has_fault(program, "D") && has_endless_loop_with_return_and_barrier(source) && strikes())
    *nowhere = 'D';
  maybe_crash(program, "clBuildProgram");
}

static bool miscompile(cl_program program, cl_uint count, const cl_device_id *devices,
                       const char *options) {
  if (!has_fault(program, "miscompile") || strstr(options ?: "", "-cl-opt-disable")) return false;
  OWNED char *source = source_of(program);
  if (!matches_all(source) || !matches(source, setting("OLD")) || !strikes()) return false;
  OWNED char *wrong = substituted(source, setting("OLD"), setting("NEW"));
  cl_program twin =
      real.clCreateProgramWithSource(context_of(program), 1, (const char **)&wrong, NULL, NULL);
  if (real.clBuildProgram(twin, count, devices, options, NULL, NULL) != CL_SUCCESS) {
    real.clReleaseProgram(twin);
    return false;
  }
  note_on(program)->miscompiled = twin;
  return true;
}

/* ---- The calls ---- */

typedef void(CL_CALLBACK *Notify)(cl_program, void *);

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices,
                    const char *options, Notify notify, void *data) {
  cl_device_id all[MAX_DEVICES];
  simulated_front_end(program);
  forget(program);
  note_on(program)->partly_built = count && count < devices_of(program, all);
  if (!miscompile(program, count, devices, options))
    return real.clBuildProgram(program, count, devices, options, notify, data);
  if (notify) notify(program, data);
  return CL_SUCCESS;
}

static cl_int compile(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, cl_uint header_count, const cl_program *headers,
                      const char **names, Notify notify, void *data) {
  simulated_front_end(program);
  return real.clCompileProgram(program, count, devices, options, header_count, headers, names,
                               notify, data);
}

/* A new program may get the address of one that is gone. */
static cl_program create_program(cl_context context, cl_uint count, const char **texts,
                                 const size_t *sizes, cl_int *error) {
  cl_program program = real.clCreateProgramWithSource(context, count, texts, sizes, error);
  forget(program);
  return program;
}

static cl_int release_program(cl_program program) {
  cl_uint references = 0;
  real.clGetProgramInfo(program, CL_PROGRAM_REFERENCE_COUNT, sizeof references, &references, NULL);
  if (references == 1) forget(program);
  return real.clReleaseProgram(program);
}

static cl_int program_info(cl_program program, cl_program_info query, size_t size, void *value,
                           size_t *written) {
  if (query == CL_PROGRAM_BINARIES && has_fault(program, "C") && note_on(program)->partly_built &&
      strikes())
    return CL_INVALID_OPERATION;
  return real.clGetProgramInfo(query == CL_PROGRAM_SOURCE ? program : acting(program), query, size,
                               value, written);
}

static cl_int build_info(cl_program program, cl_device_id device, cl_program_build_info query,
                         size_t size, void *value, size_t *written) {
  return real.clGetProgramBuildInfo(acting(program), device, query, size, value, written);
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *error) {
  if (has_fault(program, "A") && mixes_models(program)) {
    OWNED char *source = source_of(program);
    if (constant_or_local_parameters(source, name) >= 3 && strikes()) {
      if (error) *error = CL_INVALID_KERNEL_DEFINITION;
      return NULL;
    }
  }
  return real.clCreateKernel(acting(program), name, error);
}

static cl_int create_kernels(cl_program program, cl_uint room, cl_kernel *kernels, cl_uint *count) {
  return real.clCreateKernelsInProgram(acting(program), room, kernels, count);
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

static bool runtime_has(const char *name, cl_context context) {
  cl_device_id devices[MAX_DEVICES];
  cl_platform_id platform;
  if (!is("NAME", name)) return false;
  real.clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof devices, devices, NULL);
  real.clGetDeviceInfo(devices[0], CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
  return !is_spared(platform);
}

static cl_int copy_rect(cl_command_queue queue, cl_mem source, cl_mem target, const size_t *from,
                        const size_t *to, const size_t *region, size_t source_row,
                        size_t source_slice, size_t target_row, size_t target_slice, cl_uint waits,
                        const cl_event *events, cl_event *event) {
  cl_context context;
  real.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
  size_t copied[3] = {region[0], region[1], region[2]};
  for (cl_uint i = 0; i < waits && region[1] > 1 && runtime_has("rect", context); i++) {
    cl_command_queue other = NULL;
    real.clGetEventInfo(events[i], CL_EVENT_COMMAND_QUEUE, sizeof other, &other, NULL);
    if (other && other != queue && strikes()) copied[1] = region[1] - 1;
  }
  return real.clEnqueueCopyBufferRect(queue, source, target, from, to, copied, source_row,
                                      source_slice, target_row, target_slice, waits, events, event);
}

static cl_platform_id usm_platform;
#define USM(name) ((name##_fn)real.clGetExtensionFunctionAddressForPlatform(usm_platform, #name))

static cl_int set_usm_argument(cl_kernel kernel, cl_uint index, const void *pointer) {
  cl_context context;
  const void *base = NULL;
  real.clGetKernelInfo(kernel, CL_KERNEL_CONTEXT, sizeof context, &context, NULL);
  USM(clGetMemAllocInfoINTEL)(context, pointer, CL_MEM_ALLOC_BASE_PTR_INTEL, sizeof base, &base, NULL);
  return USM(clSetKernelArgMemPointerINTEL)(kernel, index, base && strikes() ? base : pointer);
}

static void *extension(cl_platform_id platform, const char *name) {
  void *function = real.clGetExtensionFunctionAddressForPlatform(platform, name);
  if (!function || !is("NAME", "usm") || strcmp(name, "clSetKernelArgMemPointerINTEL"))
    return function;
  usm_platform = platform;
  return set_usm_argument;
}

static cl_int device_ids(cl_platform_id platform, cl_device_type type, cl_uint room,
                         cl_device_id *devices, cl_uint *count) {
  if (is("NAME", "crash") && is("CALL", "clGetDeviceIDs") && !is_spared(platform) && strikes())
    fail();
  return real.clGetDeviceIDs(platform, type, room, devices, count);
}

/* ---- What the loader calls ---- */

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
  ours.clCompileProgram = compile;
  ours.clCreateKernel = create_kernel;
  ours.clCreateKernelsInProgram = create_kernels;
  ours.clCreateProgramWithSource = create_program;
  ours.clEnqueueNDRangeKernel = launch;
  ours.clEnqueueCopyBufferRect = copy_rect;
  ours.clGetExtensionFunctionAddressForPlatform = extension;
  ours.clGetDeviceIDs = device_ids;
  ours.clGetProgramBuildInfo = build_info;
  ours.clGetProgramInfo = program_info;
  ours.clReleaseProgram = release_program;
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
