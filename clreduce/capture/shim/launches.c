/* Records each launch with its arguments, and waits for it, so that a late failure is its own. */
#include "shim.h"

typedef struct {
  handle kernel;
  cl_uint dimensions;
  const size_t *offset, *global, *local;
  position at;
  bool waits, is_open_to_host;
  unsigned long id;
} launch;

/* The object or pointer that the argument would be, if it is one. */
static void *as_pointer(const argument *a, enum kind kind) {
  void *pointer = NULL;
  if (a && a->kind == kind && a->size == sizeof pointer) memcpy(&pointer, a->bytes, sizeof pointer);
  return pointer;
}

/* What clSetKernelArg was given. A size that the driver has refused may exceed the value's. */
void put_value(record *r, const void *bytes, size_t size) {
  handle object = NULL;
  if (bytes && size == sizeof object) memcpy(&object, bytes, size);
  if (!bytes) PUT(r, "\"size\":%zu", size);
  else if (is_memory(object)) put_memory(r, object);
  else if (!put_sampler(r, object)) PUT(r, "\"number\":%zu", (size_t)object);
}

static void put_argument(record *r, const argument *a, launch *l) {
  handle object = as_pointer(a, BYTES);
  allocation shared = allocation_at(as_pointer(a, SHARED_POINTER));
  if (!a) return;
  if (a->kind == SHARED_POINTER) {
    put_pointer(r, as_pointer(a, SHARED_POINTER));
    l->is_open_to_host |= is_open_to_host(shared);
    if (!shared.size || !(l->waits || is_open_to_host(shared))) return;
    PUT(r, ",\"before\":");
    /* The host writes such memory with no call, so it is saved even with no wait. */
    if (l->waits) put_shared_contents(r, shared, l->at);
    else PUT(r, "\"%s\"", store_blob(ROTATED, shared.start, shared.size).text);
  } else if (a->kind == NO_BYTES) {
    PUT(r, "\"size\":%zu", a->size);
  } else if (is_memory(object)) {
    put_memory(r, object);
    if (!l->waits) return;
    PUT(r, ",\"before\":");
    put_contents(r, object, l->at);
  } else if (!put_sampler(r, object)) {
    PUT(r, "\"bytes\":");
    put_hex(r, a->bytes, a->size);
  }
}

void put_kernel(record *r, handle kernel) {
  handle program = NULL;
  if (!kernel || ASK(clGetKernelInfo, kernel, CL_KERNEL_PROGRAM, program)) return;
  char *name = QUERY_ALL(clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME, NULL);
  PUT(r, ",\"program\":\"%p\",\"parameters\":%u,\"kernel\":", (void *)program,
      count_arguments(kernel));
  put_text(r, name);
  free(name);
}

static void before(launch *l, const handle *event) {
  handle device = NULL;
  record r;
  l->waits = can_wait(l->at);
  describe_queue(l->at.queue);
  ASK(clGetCommandQueueInfo, l->at.queue, CL_QUEUE_DEVICE, device);
  l->id = begin_call(&r, "clEnqueueNDRangeKernel");
  PUT(&r, ",\"number\":%lu,\"queue\":\"%p\"", next_launch(), (void *)l->at.queue);
  if (event) PUT(&r, ",\"event\":\"to come\"");
  if (!l->waits) PUT(&r, ",\"waited\":false");
  put_kernel(&r, l->kernel);
  put_wait_list(&r, l->at.count, l->at.events);
  put_devices(&r, "devices", 1, &device);
  cl_uint dimensions = l->dimensions > 3 ? 0 : l->dimensions;
  put_sizes(&r, "global", dimensions, l->global);
  put_sizes(&r, "local", dimensions, l->local);
  put_sizes(&r, "offset", dimensions, l->offset);
  PUT(&r, ",\"arguments\":[");
  for (cl_uint i = 0, count = count_arguments(l->kernel); i < count; i++) {
    argument *a = recall(ARGUMENT, l->kernel, i);
    PUT(&r, "%s{", COMMA(i));
    put_argument(&r, a, l);
    PUT(&r, "}");
    free(a);
  }
  PUT(&r, "]");
  commit(&r, ROTATED);
}

static void put_outputs(record *r, const launch *l) {
  position now = {l->at.queue, 0, NULL};
  PUT(r, ",\"after\":[");
  for (cl_uint i = 0, count = count_arguments(l->kernel); i < count; i++) {
    argument *a = recall(ARGUMENT, l->kernel, i);
    allocation shared = allocation_at(as_pointer(a, SHARED_POINTER));
    PUT(r, "%s", COMMA(i));
    if (shared.size) put_shared_contents(r, shared, now);
    else if (is_memory(as_pointer(a, BYTES))) put_contents(r, as_pointer(a, BYTES), now);
    else PUT(r, "\"\"");
    free(a);
  }
  PUT(r, "]");
}

/* The application gets the status of the enqueueing. It learns of later errors as it always did. */
static cl_int after(const launch *l, cl_int enqueued, handle done, handle *event) {
  bool waits = l->waits && !enqueued && (!l->is_open_to_host || ends_soon(l->at.queue, done));
  cl_int status = waits ? wait_for(done) : enqueued;
  record r;
  begin_result(&r, l->id, status);
  if (waits && status == CL_SUCCESS) put_outputs(&r, l);
  if (!waits && !enqueued) PUT(&r, ",\"pending\":true");
  if (event && !enqueued) PUT(&r, ",\"event\":\"%p\"", (void *)done);
  commit(&r, ROTATED);
  if (enqueued != CL_SUCCESS) return enqueued;
  if (!waits) record_end_of(done, l->id);
  if (event) *event = done;
  else CALL(clReleaseEvent, done);
  return enqueued;
}

static cl_int on_clEnqueueNDRangeKernel(handle queue, handle kernel, cl_uint dimensions,
                                        const size_t *offset, const size_t *global,
                                        const size_t *local, cl_uint count, const handle *events,
                                        handle *event) {
  if (!kernel || !queue)
    return CALL(clEnqueueNDRangeKernel, queue, kernel, dimensions, offset, global, local, count,
                events, event);
  launch l = {kernel, dimensions, offset, global, local, .at = {queue, count, events}};
  handle done = NULL;
  before(&l, event);
  cl_int status = CALL(clEnqueueNDRangeKernel, queue, kernel, dimensions, offset, global, local,
                       count, events, &done);
  return after(&l, status, done, event);
}

static cl_int on_clEnqueueTask(handle queue, handle kernel, cl_uint count, const handle *events,
                               handle *event) {
  static const size_t one = 1;
  if (!kernel || !queue) return CALL(clEnqueueTask, queue, kernel, count, events, event);
  launch l = {kernel, 1, NULL, &one, &one, .at = {queue, count, events}};
  handle done = NULL;
  before(&l, event);
  cl_int status = CALL(clEnqueueTask, queue, kernel, count, events, &done);
  return after(&l, status, done, event);
}

void hook_launches(void) {
  HOOK(clEnqueueNDRangeKernel);
  HOOK(clEnqueueTask);
}
