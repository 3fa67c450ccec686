/* Keeps track of shared memory, since an argument may point anywhere into an allocation. */
#include "shim.h"

#include <pthread.h>
#include <search.h>

static void *allocations;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Two that overlap are equal. */
static int compare(const void *one, const void *other) {
  const allocation *a = one, *b = other;
  return a->start + a->size <= b->start ? -1 : b->start + b->size <= a->start;
}

static void remove_overlapping(allocation like) {
  for (allocation **found; (found = tfind(&like, &allocations, compare));) {
    allocation *old = *found;
    tdelete(old, &allocations, compare);
    free(old);
  }
}

void add_allocation(enum slot slot, const word *w, void *start) {
  allocation *a = malloc(sizeof *a);
  *a = (allocation){start, w[3], next_serial(), 0, "usm_shared"};
  if (slot == clDeviceMemAllocINTEL_slot) a->kind = "usm_device";
  if (slot == clHostMemAllocINTEL_slot) a->kind = "usm_host", a->size = w[2];
  if (slot == clSVMAlloc_slot) {
    a->size = w[2], a->flags = w[1];
    a->kind = a->flags & CL_MEM_SVM_FINE_GRAIN_BUFFER ? "svm_fine" : "svm";
    if (a->flags & CL_MEM_SVM_ATOMICS) a->kind = "svm_atomics";
  }
  pthread_mutex_lock(&lock);
  remove_overlapping(*a);
  if (a->size && start) tsearch(a, &allocations, compare);
  else free(a);
  pthread_mutex_unlock(&lock);
}

void remove_allocation(const void *start) {
  pthread_mutex_lock(&lock);
  remove_overlapping((allocation){.start = (char *)start, .size = 1});
  pthread_mutex_unlock(&lock);
}

allocation allocation_at(const void *pointer) {
  allocation like = {.start = (char *)pointer, .size = 1};
  pthread_mutex_lock(&lock);
  allocation **found = tfind(&like, &allocations, compare), a = found ? **found : (allocation){0};
  pthread_mutex_unlock(&lock);
  return a;
}

bool is_open_to_host(allocation a) {
  return a.size && strcmp(a.kind, "svm") && strcmp(a.kind, "usm_device");
}

void put_pointer(record *r, const void *pointer) {
  allocation a = allocation_at(pointer);
  PUT(r, "\"address\":%zu", (size_t)pointer);
  if (!a.size) return;
  PUT(r, ",\"memory\":%lu,\"allocation\":\"%s\",\"flags\":%llu,\"length\":%zu,\"offset\":%zu",
      a.serial, a.kind, (unsigned long long)a.flags, a.size, (size_t)pointer - (size_t)a.start);
}

/* Puts the name of the blob, which is empty if the memory could not be read. */
void put_shared_contents(record *r, allocation a, position at) {
  void *bytes = malloc(a.size);
  clEnqueueSVMMemcpy_type *copy = ORIGINAL(clEnqueueSVMMemcpy, at.queue);
  if (!strncmp(a.kind, "usm", 3)) copy = ORIGINAL(clEnqueueMemcpyINTEL, at.queue);
  bool read = bytes && !copy(at.queue, CL_TRUE, bytes, a.start, a.size, at.count, at.events, NULL);
  PUT(r, "\"%s\"", read ? store_blob(ROTATED, bytes, a.size).text : "");
  free(bytes);
}
