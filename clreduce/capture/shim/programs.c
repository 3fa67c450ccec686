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
  record_result(id, status);
  return status;
}

static cl_int on_clCompileProgram(handle program, cl_uint count, const handle *devices,
                                  const char *options, cl_uint header_count, const handle *headers,
                                  const char **names, void *notify, void *data) {
  unsigned long id = record_build("clCompileProgram", program, count, devices, options,
                                  header_count, headers, names);
  cl_int status = CALL(clCompileProgram, program, count, devices, options, header_count, headers,
                       names, notify, data);
  record_result(id, status);
  return status;
}

static void record_new_program(unsigned long id, handle program, cl_int status, cl_int *error) {
  record r;
  begin_result(&r, id, status);
  PUT(&r, ",\"program\":\"%p\"", (void *)program);
  commit(&r, KEPT);
  if (error) *error = status;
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
  record_new_program(id, program, status, error);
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
  record_new_program(id, program, status, error);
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
}
