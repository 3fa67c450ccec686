/* Reads a buffer or image back from the device, so it does not matter how the bytes got there. */
#include "shim.h"

static const size_t origin[3] = {0};

void image_region(handle image, size_t region[3]) {
  cl_uint type = 0;
  size_t width = 0, height = 0, depth = 0, layers = 0;
  ASK(clGetMemObjectInfo, image, CL_MEM_TYPE, type);
  ASK(clGetImageInfo, image, CL_IMAGE_WIDTH, width);
  ASK(clGetImageInfo, image, CL_IMAGE_HEIGHT, height);
  ASK(clGetImageInfo, image, CL_IMAGE_DEPTH, depth);
  ASK(clGetImageInfo, image, CL_IMAGE_ARRAY_SIZE, layers);
  if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY) height = layers;
  else if (type == CL_MEM_OBJECT_IMAGE2D_ARRAY) depth = layers;
  region[0] = width;
  region[1] = height ? height : 1;
  region[2] = depth ? depth : 1;
}

/* `region` is NULL for a buffer. */
static cl_int read_directly(handle memory, const size_t *region, size_t size, void *bytes,
                            position at) {
  if (region)
    return CALL(clEnqueueReadImage, at.queue, memory, CL_TRUE, origin, region, 0, 0, bytes,
                at.count, at.events, NULL);
  return CALL(clEnqueueReadBuffer, at.queue, memory, CL_TRUE, 0, size, bytes, at.count, at.events,
              NULL);
}

/* For memory that the host may not read. */
static cl_int read_a_copy(handle memory, const size_t *region, size_t size, void *bytes,
                          position at) {
  handle context = NULL, copied = NULL;
  cl_int status = ASK(clGetCommandQueueInfo, at.queue, CL_QUEUE_CONTEXT, context);
  handle copy = context ? CALL(clCreateBuffer, context, CL_MEM_READ_WRITE, size, 0, &status) : NULL;
  if (!copy) return status;
  status = region ? CALL(clEnqueueCopyImageToBuffer, at.queue, memory, copy, origin, region, 0,
                         at.count, at.events, &copied)
                  : CALL(clEnqueueCopyBuffer, at.queue, memory, copy, 0, 0, size, at.count,
                         at.events, &copied);
  if (status == CL_SUCCESS) {
    status = read_directly(copy, NULL, size, bytes, (position){at.queue, 1, &copied});
    CALL(clReleaseEvent, copied);
  }
  CALL(clReleaseMemObject, copy);
  return status;
}

/* Puts the name of the blob, which is empty if the memory could not be read. */
void put_contents(record *r, handle memory, position at) {
  cl_uint type = 0;
  cl_flags flags = 0;
  size_t size = 0, shape[3], *region = NULL;
  ASK(clGetMemObjectInfo, memory, CL_MEM_TYPE, type);
  ASK(clGetMemObjectInfo, memory, CL_MEM_FLAGS, flags);
  if (type == CL_MEM_OBJECT_BUFFER) {
    ASK(clGetMemObjectInfo, memory, CL_MEM_SIZE, size);
  } else {
    image_region(memory, region = shape);
    ASK(clGetImageInfo, memory, CL_IMAGE_ELEMENT_SIZE, size);
    size *= region[0] * region[1] * region[2];
  }
  bool hidden = flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS);
  void *bytes = malloc(size);
  bool read = bytes && !(hidden ? read_a_copy : read_directly)(memory, region, size, bytes, at);
  PUT(r, "\"%s\"", read ? store_blob(ROTATED, bytes, size).text : "");
  free(bytes);
}
