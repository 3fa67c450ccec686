/* Records each launch with its arguments, and waits for it, so that a late failure is its own. */
#include "shim.h"

typedef struct {
  handle kernel;
  cl_uint dimensions;
  const size_t *offset, *global, *local;
  position at;
  bool waits;
  unsigned long id;
} launch;

/* The object that the argument would be, if it is one. */
static handle as_object(const argument *a) {
  handle object = NULL;
  if (a && a->kind == BYTES && a->size == sizeof object) memcpy(&object, a->bytes, sizeof object);
  return object;
}

static void put_argument(record *r, const argument *a, const launch *l) {
  handle object = as_object(a);
  if (!a) return;
  if (a->kind == SHARED_POINTER) {
    PUT(r, "\"shared\":true");
  } else if (a->kind == NO_BYTES) {
    PUT(r, "\"size\":%zu", a->size);
  } else if (is_memory(object)) {
    put_memory(r, object);
    if (!l->waits) return;
    PUT(r, ",\"before\":");
    put_contents(r, object, l->at);
  } else if (!put_sampler(r, object)) {
    PUT(r, "\"bytes\":\"");
    for (size_t i = 0; i < a->size; i++) PUT(r, "%02x", a->bytes[i]);
    PUT(r, "\"");
  }
}

/* Such a kernel may run until the host, or another kernel, signals to it. */
static bool shares_memory(handle kernel) {
  bool shares = false;
  for (cl_uint i = count_arguments(kernel); i-- && !shares;) {
    argument *a = recall(ARGUMENT, kernel, i);
    shares = a && a->kind == SHARED_POINTER;
    free(a);
  }
  return shares;
}

static void before(launch *l) {
  l->waits = !shares_memory(l->kernel) && can_wait(l->at);

  handle program = NULL, device = NULL;
  ASK(clGetKernelInfo, l->kernel, CL_KERNEL_PROGRAM, program);
  ASK(clGetCommandQueueInfo, l->at.queue, CL_QUEUE_DEVICE, device);
  char *name = QUERY_ALL(clGetKernelInfo, l->kernel, CL_KERNEL_FUNCTION_NAME, NULL);

  record r;
  l->id = begin_call(&r, "clEnqueueNDRangeKernel");
  PUT(&r, ",\"number\":%lu,\"program\":\"%p\",\"kernel\":", next_launch(), (void *)program);
  put_text(&r, name);
  free(name);
  put_devices(&r, "devices", 1, &device);
  put_sizes(&r, "global", l->dimensions, l->global);
  put_sizes(&r, "local", l->dimensions, l->local);
  put_sizes(&r, "offset", l->dimensions, l->offset);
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
  PUT(r, ",\"after\":[");
  for (cl_uint i = 0, count = count_arguments(l->kernel); i < count; i++) {
    argument *a = recall(ARGUMENT, l->kernel, i);
    PUT(r, "%s", COMMA(i));
    if (is_memory(as_object(a))) put_contents(r, as_object(a), (position){l->at.queue, 0, NULL});
    else PUT(r, "\"\"");
    free(a);
  }
  PUT(r, "]");
}

/* The application gets the status of the enqueueing. It learns of later errors as it always did. */
static cl_int after(const launch *l, cl_int enqueued, handle done, handle *event) {
  bool waits = l->waits && enqueued == CL_SUCCESS;
  cl_int status = waits ? wait_for(done) : enqueued;
  record r;
  begin_result(&r, l->id, status);
  if (waits && status == CL_SUCCESS) put_outputs(&r, l);
  commit(&r, ROTATED);
  if (enqueued != CL_SUCCESS) return enqueued;
  if (event) *event = done;
  else CALL(clReleaseEvent, done);
  return enqueued;
}

static cl_int on_clEnqueueNDRangeKernel(handle queue, handle kernel, cl_uint dimensions,
                                        const size_t *offset, const size_t *global,
                                        const size_t *local, cl_uint count, const handle *events,
                                        handle *event) {
  if (!kernel || dimensions > 3)
    return CALL(clEnqueueNDRangeKernel, queue, kernel, dimensions, offset, global, local, count,
                events, event);
  launch l = {kernel, dimensions, offset, global, local, .at = {queue, count, events}};
  handle done = NULL;
  before(&l);
  cl_int status = CALL(clEnqueueNDRangeKernel, queue, kernel, dimensions, offset, global, local,
                       count, events, &done);
  return after(&l, status, done, event);
}

static cl_int on_clEnqueueTask(handle queue, handle kernel, cl_uint count, const handle *events,
                               handle *event) {
  static const size_t one = 1;
  if (!kernel) return CALL(clEnqueueTask, queue, kernel, count, events, event);
  launch l = {kernel, 1, NULL, &one, &one, .at = {queue, count, events}};
  handle done = NULL;
  before(&l);
  cl_int status = CALL(clEnqueueTask, queue, kernel, count, events, &done);
  return after(&l, status, done, event);
}

void hook_launches(void) {
  HOOK(clEnqueueNDRangeKernel);
  HOOK(clEnqueueTask);
}
