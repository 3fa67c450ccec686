/* What the driver cannot be asked, noted by object and index for all threads. */
#include "shim.h"

#include <pthread.h>
#include <search.h>

typedef struct {
  struct { size_t topic, object, index; } key;
  size_t size;
  char bytes[];
} entry;

static void *entries;
static pthread_mutex_t notes_lock = PTHREAD_MUTEX_INITIALIZER;

static int compare(const void *a, const void *b) {
  return memcmp(a, b, sizeof((entry *)a)->key);
}

static void remove_entry(const entry *like) {
  entry **found = tfind(like, &entries, compare);
  if (!found) return;
  entry *old = *found;
  tdelete(like, &entries, compare);
  free(old);
}

void note(enum topic topic, const void *object, size_t index, const void *bytes, size_t size) {
  entry *fresh = malloc(sizeof *fresh + size);
  *fresh = (entry){{topic, (size_t)object, index}, size};
  memcpy(fresh->bytes, bytes, size);
  pthread_mutex_lock(&notes_lock);
  remove_entry(fresh);
  tsearch(fresh, &entries, compare);
  pthread_mutex_unlock(&notes_lock);
}

/* A copy that the caller frees, or NULL. */
void *recall(enum topic topic, const void *object, size_t index) {
  entry like = {{topic, (size_t)object, index}, 0};
  pthread_mutex_lock(&notes_lock);
  entry **found = tfind(&like, &entries, compare);
  void *copy = found ? memcpy(malloc((*found)->size), (*found)->bytes, (*found)->size) : NULL;
  pthread_mutex_unlock(&notes_lock);
  return copy;
}

void forget(enum topic topic, const void *object, size_t index) {
  entry like = {{topic, (size_t)object, index}, 0};
  pthread_mutex_lock(&notes_lock);
  remove_entry(&like);
  pthread_mutex_unlock(&notes_lock);
}
