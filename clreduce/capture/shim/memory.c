/* Notes which addresses are buffers, images and samplers, since an argument is only bytes. */
#include "shim.h"

static void on_destruction(handle memory, void *unused) {
  (void)unused;
  forget(MEMORY, memory, 0);
}

/* Addresses are used again, so each object gets a serial number. */
unsigned long next_serial(void) {
  static _Atomic unsigned long count;
  return ++count;
}

static handle new_memory(handle memory) {
  if (!memory) return NULL;
  unsigned long serial = next_serial();
  note(MEMORY, memory, 0, &serial, sizeof serial);
  CALL(clSetMemObjectDestructorCallback, memory, on_destruction, NULL);
  return memory;
}

static unsigned long serial_of(handle memory) {
  unsigned long *noted = recall(MEMORY, memory, 0), serial = noted ? *noted : 0;
  free(noted);
  return serial;
}

bool is_memory(handle candidate) { return serial_of(candidate); }

static void put_image(record *r, handle image, cl_uint type) {
  size_t region[3];
  cl_uint format[2] = {0};
  image_region(image, region);
  ASK(clGetImageInfo, image, CL_IMAGE_FORMAT, format);
  PUT(r, ",\"image\":%u,\"order\":%u,\"channel\":%u", type, format[0], format[1]);
  put_sizes(r, "region", 3, region);
}

void put_memory(record *r, handle memory) {
  cl_uint type = 0;
  cl_flags flags = 0;
  ASK(clGetMemObjectInfo, memory, CL_MEM_TYPE, type);
  ASK(clGetMemObjectInfo, memory, CL_MEM_FLAGS, flags);
  PUT(r, "\"memory\":%lu,\"flags\":%llu", serial_of(memory), (unsigned long long)flags);
  if (type != CL_MEM_OBJECT_BUFFER) {
    put_image(r, memory, type);
    return;
  }
  handle parent = NULL;
  size_t offset = 0, size = 0;
  ASK(clGetMemObjectInfo, memory, CL_MEM_SIZE, size);
  PUT(r, ",\"length\":%zu", size);
  ASK(clGetMemObjectInfo, memory, CL_MEM_ASSOCIATED_MEMOBJECT, parent);
  ASK(clGetMemObjectInfo, memory, CL_MEM_OFFSET, offset);
  if (!parent) return;
  ASK(clGetMemObjectInfo, parent, CL_MEM_SIZE, size);
  PUT(r, ",\"parent\":%lu,\"offset\":%zu,\"parent_length\":%zu", serial_of(parent), offset, size);
}

static handle new_sampler(handle sampler) {
  if (!sampler) return NULL;
  cl_uint modes[3] = {0};
  ASK(clGetSamplerInfo, sampler, CL_SAMPLER_NORMALIZED_COORDS, modes[0]);
  ASK(clGetSamplerInfo, sampler, CL_SAMPLER_ADDRESSING_MODE, modes[1]);
  ASK(clGetSamplerInfo, sampler, CL_SAMPLER_FILTER_MODE, modes[2]);
  note(SAMPLER, sampler, 0, modes, sizeof modes);
  return sampler;
}

bool put_sampler(record *r, handle candidate) {
  cl_uint *modes = recall(SAMPLER, candidate, 0);
  if (!modes) return false;
  PUT(r, "\"sampler\":[%u,%u,%u]", modes[0], modes[1], modes[2]);
  free(modes);
  return true;
}

static handle on_clCreateBuffer(handle context, cl_flags flags, size_t size, void *host,
                                cl_int *error) {
  return new_memory(CALL(clCreateBuffer, context, flags, size, host, error));
}

static handle on_clCreateBufferWithProperties(handle context, const void *properties,
                                              cl_flags flags, size_t size, void *host,
                                              cl_int *error) {
  return new_memory(
      CALL(clCreateBufferWithProperties, context, properties, flags, size, host, error));
}

static handle on_clCreateSubBuffer(handle parent, cl_flags flags, cl_uint kind, const void *region,
                                   cl_int *error) {
  return new_memory(CALL(clCreateSubBuffer, parent, flags, kind, region, error));
}

static handle on_clCreateImage(handle context, cl_flags flags, const void *format,
                               const void *shape, void *host, cl_int *error) {
  return new_memory(CALL(clCreateImage, context, flags, format, shape, host, error));
}

static handle on_clCreateImageWithProperties(handle context, const void *properties, cl_flags flags,
                                             const void *format, const void *shape, void *host,
                                             cl_int *error) {
  return new_memory(
      CALL(clCreateImageWithProperties, context, properties, flags, format, shape, host, error));
}

static handle on_clCreateImage2D(handle context, cl_flags flags, const void *format, size_t width,
                                 size_t height, size_t pitch, void *host, cl_int *error) {
  return new_memory(
      CALL(clCreateImage2D, context, flags, format, width, height, pitch, host, error));
}

static handle on_clCreateImage3D(handle context, cl_flags flags, const void *format, size_t width,
                                 size_t height, size_t depth, size_t pitch, size_t slice_pitch,
                                 void *host, cl_int *error) {
  return new_memory(CALL(clCreateImage3D, context, flags, format, width, height, depth, pitch,
                         slice_pitch, host, error));
}

static handle on_clCreateSampler(handle context, cl_uint normalized, cl_uint addressing,
                                 cl_uint filter, cl_int *error) {
  return new_sampler(CALL(clCreateSampler, context, normalized, addressing, filter, error));
}

static handle on_clCreateSamplerWithProperties(handle context, const void *properties,
                                               cl_int *error) {
  return new_sampler(CALL(clCreateSamplerWithProperties, context, properties, error));
}

void hook_memory(void) {
  HOOK(clCreateBuffer);
  HOOK(clCreateBufferWithProperties);
  HOOK(clCreateSubBuffer);
  HOOK(clCreateImage);
  HOOK(clCreateImageWithProperties);
  HOOK(clCreateImage2D);
  HOOK(clCreateImage3D);
  HOOK(clCreateSampler);
  HOOK(clCreateSamplerWithProperties);
}
