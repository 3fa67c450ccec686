/* Asks the driver about its objects, which spares the shim from keeping track of them. */
#include "shim.h"

/* The answer with a zero byte after it, or an empty one if the query fails. The caller frees it. */
void *query(clGetPlatformInfo_type *ask, handle object, cl_uint what, size_t *size) {
  size_t length = 0;
  if (ask(object, what, 0, NULL, &length) != CL_SUCCESS) length = 0;
  void *answer = calloc(length + 1, 1);
  if (length && ask(object, what, length, answer, NULL) != CL_SUCCESS) length = 0;
  if (size) *size = length;
  return answer;
}

/* A sub-device counts as the device that it is part of. */
static int device_index(handle device) {
  handle platform = NULL, parent = NULL;
  cl_uint count = 0;
  ASK(clGetDeviceInfo, device, CL_DEVICE_PLATFORM, platform);
  if (platform) CALL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, 0, NULL, &count);
  if (!count) return 0;
  handle devices[count];
  CALL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, count, devices, NULL);
  for (cl_uint i = 0; i < count; i++)
    if (devices[i] == device) return i;
  ASK(clGetDeviceInfo, device, CL_DEVICE_PARENT_DEVICE, parent);
  return parent ? device_index(parent) : 0;
}

void put_devices(record *r, const char *key, cl_uint count, const handle *devices) {
  PUT(r, ",\"%s\":[", key);
  for (cl_uint i = 0; devices && i < count; i++)
    PUT(r, "%s%d", COMMA(i), devices[i] ? device_index(devices[i]) : 0);
  PUT(r, "]");
}

static void put_platform_text(record *r, const char *key, handle platform, cl_uint what) {
  char *text = platform ? QUERY_ALL(clGetPlatformInfo, platform, what, NULL) : NULL;
  PUT(r, ",\"%s\":", key);
  put_text(r, text);
  free(text);
}

void put_context(record *r, handle context) {
  size_t size = 0;
  handle platform = NULL;
  handle *devices = context ? QUERY_ALL(clGetContextInfo, context, CL_CONTEXT_DEVICES, &size) : NULL;
  if (size) ASK(clGetDeviceInfo, devices[0], CL_DEVICE_PLATFORM, platform);
  put_platform_text(r, "platform", platform, CL_PLATFORM_NAME);
  put_platform_text(r, "version", platform, CL_PLATFORM_VERSION);
  put_devices(r, "context", size / sizeof *devices, devices);
  free(devices);
}

/* Records what a queue is, when its address is first met. */
void describe_queue(handle queue) {
  handle context = NULL, device = NULL;
  cl_flags properties = 0;
  char *known = recall(QUEUE, queue, 0);
  free(known);
  if (known || !queue || ASK(clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, context)) return;
  ASK(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, device);
  ASK(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, properties);
  record r;
  begin_call(&r, "clCreateCommandQueue");
  put_context(&r, context);
  put_devices(&r, "devices", 1, &device);
  PUT(&r, ",\"queue\":\"%p\",\"properties\":%u,\"status\":0", (void *)queue, (cl_uint)properties);
  commit(&r, KEPT);
  note(QUEUE, queue, 0, "", 1);
}
