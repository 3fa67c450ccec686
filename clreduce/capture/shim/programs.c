/* Records builds, compiles, links, and binaries that are fetched or loaded. */
#include "shim.h"

#include <unistd.h>

/* Grows whenever a program's address may have come to mean other code. */
static _Atomic unsigned long generation;

unsigned long program_generation(void) { return generation; }

/* Returns whether the source may include a header. */
static bool put_source(record *r, handle program) {
  char *text = QUERY_ALL(clGetProgramInfo, program, CL_PROGRAM_SOURCE, NULL);
  PUT(r, "\"%s\"", *text ? store_blob(KEPT, text, strlen(text)).text : "");
  bool includes = strstr(text, "include");
  free(text);
  return includes;
}

/* The driver cannot be asked for a module's constants, and not every driver for the module. */
static void put_module(record *r, handle program) {
  blob_name *module = recall(MODULE, program, 0);
  char *constants = recall(CONSTANTS, program, 0);
  if (module) PUT(r, ",\"module\":\"%s\",\"constants\":[%s]", module->text, constants ?: "");
  free(module);
  free(constants);
}

static handle new_module(handle program, const void *bytes, size_t size) {
  if (!program) return NULL;
  blob_name name = store_blob(KEPT, bytes, size);
  note(MODULE, program, 0, &name, sizeof name);
  forget(CONSTANTS, program, 0);
  return program;
}

static handle on_clCreateProgramWithIL(handle context, const void *il, size_t size, cl_int *error) {
  return new_module(CALL(clCreateProgramWithIL, context, il, size, error), il, size);
}

static handle on_clCreateProgramWithILKHR(handle context, const void *il, size_t size,
                                          cl_int *error) {
  return new_module(CALL(clCreateProgramWithILKHR, context, il, size, error), il, size);
}

static cl_int on_clSetProgramSpecializationConstant(handle program, cl_uint number, size_t size,
                                                    const void *value) {
  cl_int status = CALL(clSetProgramSpecializationConstant, program, number, size, value);
  if (status != CL_SUCCESS) return status;
  char *earlier = recall(CONSTANTS, program, 0);
  record r = {0};
  r.out = open_memstream(&r.text, &r.size);
  PUT(&r, "%s%s[%u,", earlier ?: "", COMMA(earlier), number);
  put_hex(&r, value, size);
  PUT(&r, "]");
  fclose(r.out);
  note(CONSTANTS, program, 0, r.text, r.size + 1);
  free(r.text);
  free(earlier);
  return status;
}

/* A build with a callback may return success, and fail all the same. */
static void record_outcome(unsigned long id, handle program, cl_int status, bool is_link) {
  size_t size = 0, length = 0;
  handle *devices = program ? QUERY_ALL(clGetProgramInfo, program, CL_PROGRAM_DEVICES, &size) : 0;
  handle device = size ? devices[0] : NULL;
  bool has_failed = false;
  for (size_t i = 0; i < size / sizeof device && !has_failed; i++) {
    cl_int state = 0;
    CALL(clGetProgramBuildInfo, program, devices[i], CL_PROGRAM_BUILD_STATUS, sizeof state, &state,
         NULL);
    if ((has_failed = state == CL_BUILD_ERROR)) device = devices[i];
  }
  record r;
  if (!status && has_failed && size == sizeof device) status = CL_BUILD_PROGRAM_FAILURE;
  begin_result(&r, id, status);
  if (device) CALL(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &length);
  char *log = calloc(length + 1, 1);
  if (length) CALL(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG, length, log, NULL);
  if (*log) PUT(&r, ",\"log\":\"%s\"", store_blob(KEPT, log, strlen(log)).text);
  if (is_link) PUT(&r, ",\"program\":\"%p\"", (void *)program);
  commit(&r, KEPT);
  free(log);
  free(devices);
}

static void put_target(record *r, handle context, cl_uint count, const handle *devices,
                       const char *options) {
  generation++;
  put_context(r, context);
  put_devices(r, "devices", count, devices);
  PUT(r, ",\"options\":");
  put_text(r, options);
}

static unsigned long record_build(const char *call, handle program, cl_uint count,
                                  const handle *devices, const char *options, cl_uint header_count,
                                  const handle *headers, const char **names) {
  record r;
  unsigned long id = begin_call(&r, call);
  handle context = NULL;
  ASK(clGetProgramInfo, program, CL_PROGRAM_CONTEXT, context);
  put_target(&r, context, count, devices, options);
  PUT(&r, ",\"program\":\"%p\",\"source\":", (void *)program);
  bool includes = put_source(&r, program);
  put_module(&r, program);

  char *folder = getcwd(NULL, 0);
  PUT(&r, ",\"folder\":");
  put_text(&r, folder);
  free(folder);

  PUT(&r, ",\"headers\":[");
  for (cl_uint i = 0; headers && names && i < header_count && headers[i]; i++) {
    PUT(&r, "%s[", COMMA(i));
    put_text(&r, names[i]);
    PUT(&r, ",");
    put_source(&r, headers[i]);
    PUT(&r, "]");
  }
  PUT(&r, "]");
  fflush(r.out);
  if (includes) save_headers(r.text, r.size);
  commit(&r, KEPT);
  return id;
}

static cl_int on_clBuildProgram(handle program, cl_uint count, const handle *devices,
                                const char *options, void *notify, void *data) {
  unsigned long id = record_build("clBuildProgram", program, count, devices, options, 0, 0, 0);
  cl_int status = CALL(clBuildProgram, program, count, devices, options, notify, data);
  record_outcome(id, program, status, false);
  return status;
}

static cl_int on_clCompileProgram(handle program, cl_uint count, const handle *devices,
                                  const char *options, cl_uint header_count, const handle *headers,
                                  const char **names, void *notify, void *data) {
  unsigned long id = record_build("clCompileProgram", program, count, devices, options,
                                  header_count, headers, names);
  cl_int status = CALL(clCompileProgram, program, count, devices, options, header_count, headers,
                       names, notify, data);
  record_outcome(id, program, status, false);
  return status;
}

static handle on_clLinkProgram(handle context, cl_uint count, const handle *devices,
                               const char *options, cl_uint input_count, const handle *inputs,
                               void *notify, void *data, cl_int *error) {
  record r;
  unsigned long id = begin_call(&r, "clLinkProgram");
  put_target(&r, context, count, devices, options);
  PUT(&r, ",\"inputs\":[");
  for (cl_uint i = 0; inputs && i < input_count; i++)
    PUT(&r, "%s\"%p\"", COMMA(i), (void *)inputs[i]);
  PUT(&r, "]");
  commit(&r, KEPT);

  cl_int status = CL_SUCCESS;
  handle program = CALL(clLinkProgram, context, count, devices, options, input_count, inputs,
                        notify, data, &status);
  record_outcome(id, program, status, true);
  if (error) *error = status;
  return program;
}

/* Only the binary's name is kept. It tells which of this run's builds made it, if any did. */
static void put_binary(record *r, size_t count, const size_t *sizes, const void *const *binaries) {
  for (size_t i = 0; sizes && binaries && i < count; i++) {
    if (!sizes[i] || !binaries[i]) continue;
    PUT(r, ",\"binary\":\"%s\"", name_blob(binaries[i], sizes[i]).text);
    return;
  }
}

static handle on_clCreateProgramWithBinary(handle context, cl_uint count, const handle *devices,
                                           const size_t *sizes, const void **binaries,
                                           cl_int *statuses, cl_int *error) {
  record r;
  unsigned long id = begin_call(&r, "clCreateProgramWithBinary");
  put_binary(&r, count, sizes, binaries);
  commit(&r, KEPT);

  cl_int status = CL_SUCCESS;
  handle program =
      CALL(clCreateProgramWithBinary, context, count, devices, sizes, binaries, statuses, &status);
  forget(MODULE, program, 0);
  begin_result(&r, id, status);
  PUT(&r, ",\"program\":\"%p\"", (void *)program);
  commit(&r, KEPT);
  if (error) *error = status;
  return program;
}

/* PoCL generates its code when it is asked for the binaries' sizes, so that query counts too. */
static cl_int on_clGetProgramInfo(handle program, cl_uint what, size_t size, void *answer,
                                  size_t *length) {
  if (what != CL_PROGRAM_BINARIES && what != CL_PROGRAM_BINARY_SIZES)
    return CALL(clGetProgramInfo, program, what, size, answer, length);
  record r;
  unsigned long id = begin_call(&r, "clGetProgramInfo");
  PUT(&r, ",\"program\":\"%p\"", (void *)program);
  commit(&r, KEPT);

  cl_int status = CALL(clGetProgramInfo, program, what, size, answer, length);
  begin_result(&r, id, status);
  if (what == CL_PROGRAM_BINARIES && answer && status == CL_SUCCESS) {
    size_t bytes, *sizes = QUERY_ALL(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES, &bytes);
    put_binary(&r, (bytes < size ? bytes : size) / sizeof *sizes, sizes, answer);
    free(sizes);
  }
  commit(&r, KEPT);
  return status;
}

void hook_programs(void) {
  HOOK(clBuildProgram);
  HOOK(clCompileProgram);
  HOOK(clLinkProgram);
  HOOK(clCreateProgramWithBinary);
  HOOK(clGetProgramInfo);
  HOOK(clCreateProgramWithIL);
  HOOK(clCreateProgramWithILKHR);
  HOOK(clSetProgramSpecializationConstant);
}
