/* Saves the bytes that pass between the host and the device, without the gaps between rows.

   Most are read after the call has succeeded, as its sizes may be wrong until then. */
#include "shim.h"

typedef struct { const char *start; size_t width, rows, slices, row_pitch, slice_pitch; } box;

static box line(word start, size_t size) { return (box){(const char *)start, size, 1, 1, 0, 0}; }

static box rectangle(word start, const size_t *origin, const size_t *region, size_t unit,
                     size_t row_pitch, size_t slice_pitch) {
  box b = {(const char *)start, region[0] * unit, region[1], region[2], row_pitch, slice_pitch};
  if (!b.row_pitch) b.row_pitch = b.width;
  if (!b.slice_pitch) b.slice_pitch = b.rows * b.row_pitch;
  if (origin) b.start += origin[0] + origin[1] * b.row_pitch + origin[2] * b.slice_pitch;
  return b;
}

static box pixels(handle image, word start, const size_t *region, size_t row_pitch,
                  size_t slice_pitch) {
  size_t unit = 0, whole[3];
  cl_uint type = 0;
  ASK(clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE, unit);
  ASK(clGetMemObjectInfo, image, CL_MEM_TYPE, type);
  image_region(image, whole);
  if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY && slice_pitch) row_pitch = slice_pitch;
  return rectangle(start, NULL, region ? region : whole, unit, row_pitch, slice_pitch);
}

static void put_box(record *r, box b) {
  size_t rows = b.rows * b.slices;
  char *packed = b.start && rows > 1 ? malloc(rows * b.width) : NULL;
  if (!b.start || !b.width || (rows != 1 && !packed)) return;
  for (size_t i = 0; packed && i < rows; i++)
    memcpy(packed + i * b.width, b.start + i % b.rows * b.row_pitch + i / b.rows * b.slice_pitch,
           b.width);
  PUT(r, ",\"data\":\"%s\"", store_blob(ROTATED, packed ? packed : b.start, rows * b.width).text);
  free(packed);
}

static bool is_hosts(word pointer) { return !allocation_at((void *)pointer).size; }

/* Whether the command gives the host bytes to read. */
bool shows_data(enum slot slot, const word *w) {
  switch (slot) {
    case clEnqueueReadBuffer_slot: case clEnqueueReadBufferRect_slot: case clEnqueueReadImage_slot:
      return true;
    case clEnqueueMapBuffer_slot: case clEnqueueMapImage_slot: return w[3] & CL_MAP_READ;
    case clEnqueueSVMMap_slot: return w[2] & CL_MAP_READ;
    case clEnqueueSVMMemcpy_slot: case clEnqueueMemcpyINTEL_slot: return is_hosts(w[2]);
    default: return false;
  }
}

static size_t pattern_size(enum slot slot, const word *w) {
  enum { CL_DEPTH = 0x10BD, LARGEST_PATTERN = 128 };
  cl_uint format[2] = {0};
  if (slot != clEnqueueFillImage_slot) return w[3] <= LARGEST_PATTERN ? w[3] : 0;
  if (is_memory((handle)w[1])) ASK(clGetImageInfo, (handle)w[1], CL_IMAGE_FORMAT, format);
  return !format[0] ? 0 : format[0] == CL_DEPTH ? 4 : 16;
}

/* A fill's pattern, or what the host has left in a map for writing. */
void put_data_before(record *r, enum slot slot, const word *w) {
  if (strstr(functions[slot].name, "Fill")) put_box(r, line(w[2], pattern_size(slot, w)));
  if (slot != clEnqueueUnmapMemObject_slot && slot != clEnqueueSVMUnmap_slot) return;
  void *start = (void *)w[slot == clEnqueueSVMUnmap_slot ? 1 : 2];
  box *mapped = recall(MAPPED, start, 0);
  if (mapped) put_box(r, *mapped);
  forget(MAPPED, start, 0);
  free(mapped);
}

static box mapping(record *r, box b, cl_flags flags) {
  PUT(r, ",\"address\":%zu", (size_t)b.start);
  if (flags & ~CL_MAP_READ) note(MAPPED, b.start, 0, &b, sizeof b);
  else forget(MAPPED, b.start, 0);
  return flags & CL_MAP_READ ? b : line(0, 0);
}

static box host_bytes(record *r, enum slot slot, const word *w, word result) {
  handle made = (handle)result, image = (handle)w[1];
  enum { ROW_PITCH = 5, SLICE_PITCH = 6 }; /* In a cl_image_desc, counted in words. */
  switch (slot) {
    case clCreateBufferWithProperties_slot: w++; /* Falls through. */
    case clCreateBuffer_slot: return line(w[3], w[2]);
    case clCreateImageWithProperties_slot: w++; /* Falls through. */
    case clCreateImage_slot:
      return pixels(made, w[4], NULL, ((size_t *)w[3])[ROW_PITCH], ((size_t *)w[3])[SLICE_PITCH]);
    case clCreateImage2D_slot: return pixels(made, w[6], NULL, w[5], 0);
    case clCreateImage3D_slot: return pixels(made, w[8], NULL, w[6], w[7]);
    case clEnqueueReadBuffer_slot: case clEnqueueWriteBuffer_slot: return line(w[5], w[4]);
    case clEnqueueReadBufferRect_slot: case clEnqueueWriteBufferRect_slot:
      return rectangle(w[10], (size_t *)w[4], (size_t *)w[5], 1, w[8], w[9]);
    case clEnqueueReadImage_slot: case clEnqueueWriteImage_slot:
      return pixels(image, w[7], (size_t *)w[4], w[5], w[6]);
    case clEnqueueMapBuffer_slot: return mapping(r, line(result, w[5]), w[3]);
    case clEnqueueSVMMap_slot: return mapping(r, line(w[3], w[4]), w[2]);
    case clEnqueueMapImage_slot: {
      size_t slice_pitch = w[7] ? *(size_t *)w[7] : 0;
      return mapping(r, pixels(image, result, (size_t *)w[5], *(size_t *)w[6], slice_pitch), w[3]);
    }
    case clEnqueueSVMMemcpy_slot: case clEnqueueMemcpyINTEL_slot:
      if (is_hosts(w[2])) return line(w[2], w[4]);
      return line(is_hosts(w[3]) || is_open_to_host(allocation_at((void *)w[3])) ? w[3] : 0, w[4]);
    default: return line(0, 0);
  }
}

void put_data_after(record *r, enum slot slot, const word *w, word result, bool has_ended) {
  const char *name = functions[slot].name;
  bool is_shared = strstr(name, "Alloc");
  if (is_shared || (!strncmp(name, "clCreate", 8) && is_memory((handle)result))) {
    PUT(r, ",\"made\":{");
    if (is_shared) put_pointer(r, (void *)result);
    else put_memory(r, (handle)result);
    PUT(r, "}");
  }
  box bytes = host_bytes(r, slot, w, result);
  if (has_ended || !shows_data(slot, w)) put_box(r, bytes);
}
