/* Puts the hooks into each driver's table of functions, as a loader loads the driver.

   Every loader finds a driver's entry point with dlsym, and then calls the driver through its
   table. So this reaches loaders that are linked, opened at run time, renamed or without layers. */
#include "shim.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_DRIVERS = 64 };
static struct driver { void **table; int slots; void *original[ALL_SLOTS]; } drivers[MAX_DRIVERS];
static void *layer[SLOTS_3_0], *below_layer[ALL_SLOTS];
static pthread_mutex_t attach_lock = PTHREAD_MUTEX_INITIALIZER;

static struct driver *entry_for(void **table) {
  for (struct driver *driver = drivers; driver < drivers + MAX_DRIVERS; driver++)
    if (driver->table == table || !driver->table) return driver;
  return NULL;
}

void **original_table(handle object) {
  struct driver *driver = object ? entry_for(object->table) : NULL;
  if (driver && driver->table) return driver->original;
  if (below_layer[clGetPlatformInfo_slot]) return below_layer;
  return object ? object->table : drivers->original;
}

static void *on_clGetExtensionFunctionAddressForPlatform(handle platform, const char *name) {
  void *function = CALL(clGetExtensionFunctionAddressForPlatform, platform, name), *ours = NULL;
  struct driver *driver = platform && function ? entry_for(platform->table) : NULL;
  for (int slot = SLOTS_3_0; driver && driver->table && slot < ALL_SLOTS; slot++)
    if (!strcmp(name, functions[slot].name)) ours = replacement(slot);
  /* All of them: to read memory back, we need one that the application may not use. */
  for (int slot = SLOTS_3_0; ours && slot < ALL_SLOTS; slot++)
    driver->original[slot] =
        CALL(clGetExtensionFunctionAddressForPlatform, platform, functions[slot].name);
  return ours ? ours : function;
}

static void install(void **table, int slots) {
  builds_only = getenv("CLREDUCE_BUILDS_ONLY");
  never_waits = getenv("CLREDUCE_NO_WAIT");
  HOOK(clGetExtensionFunctionAddressForPlatform);
  hook_programs();
  hook_kernels();
  if (!builds_only) {
    hook_memory();
    hook_user_events();
    hook_launches();
  }
  for (int slot = 0; slot < slots; slot++)
    if (table[slot] && replacement(slot)) table[slot] = replacement(slot);
}

/* What lies beyond the table of an older driver is not ours to touch. */
static int count_slots(handle platform, clGetPlatformInfo_type *ask) {
  char *text = query(ask, platform, CL_PLATFORM_VERSION, NULL);
  int major = 1, minor = 1;
  sscanf(text, "OpenCL %d.%d", &major, &minor);
  free(text);
  if (major >= 3) return SLOTS_3_0;
  if (major == 2) return minor ? SLOTS_2_1 : SLOTS_2_0;
  return minor >= 2 ? SLOTS_1_2 : SLOTS_1_1;
}

static bool is_ours(void *function) {
  Dl_info theirs, ours;
  return dladdr(function, &theirs) && dladdr(drivers, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

typedef void *find_function(handle platform, const char *name);

static void attach(handle platform, find_function *find) {
  void **table = platform->table;
  struct driver *driver = entry_for(table);
  /* A second loader in the process finds the hooks in place. */
  if (!driver || below_layer[clGetPlatformInfo_slot] || is_ours(table[clBuildProgram_slot])) return;
  /* A driver of cl_khr_icd 2.0 has this tag. It may leave its table empty, since the loader then
     asks for each function by name. We fill the table, and take the tag away. */
  bool by_name = find && (uint64_t)(uintptr_t)table[0] == 0x4F50454E434C3331u;
  void *ask = by_name ? find(platform, "clGetPlatformInfo") : table[clGetPlatformInfo_slot];
  if (!ask) return;
  int slots = count_slots(platform, ask);
  uintptr_t page = (uintptr_t)table & -(uintptr_t)sysconf(_SC_PAGESIZE);
  if (mprotect((void *)page, (uintptr_t)(table + slots) - page, PROT_READ | PROT_WRITE)) return;
  for (int slot = 0; by_name && slot < slots; slot++)
    table[slot] = find(platform, functions[slot].name);

  memcpy(driver->original, table, slots * sizeof *table);
  driver->slots = slots;
  driver->table = table;
  install(table, slots);
}

/* A replay runs under the user's layers too, so the recording must hold what goes into them.
   Where there are any, the shim is the last of OPENCL_LAYERS, and its hooks move up there. */
static cl_int init_layer(cl_uint entries, void *const *target, cl_uint *ours, void ***table) {
  pthread_mutex_lock(&attach_lock);
  *ours = entries < SLOTS_3_0 ? entries : SLOTS_3_0;
  *table = layer;
  if (!layer[clGetPlatformInfo_slot]) {
    memcpy(layer, target, *ours * sizeof *layer);
    memcpy(below_layer, layer, sizeof layer);
    for (struct driver *d = drivers; d < drivers + MAX_DRIVERS && d->table; d++) {
      memcpy(d->table, d->original, d->slots * sizeof *layer);
      memcpy(d->original, layer, sizeof layer);
    }
    if (open_store()) install(layer, *ours);
  }
  pthread_mutex_unlock(&attach_lock);
  return CL_SUCCESS;
}

static cl_int describe_layer(cl_uint what, size_t size, cl_uint *answer, size_t *length) {
  enum { CL_LAYER_API_VERSION = 0x4240, VERSION = 100 };
  if (what != CL_LAYER_API_VERSION || (answer && size < sizeof *answer)) return CL_INVALID_VALUE;
  if (answer) *answer = VERSION;
  if (length) *length = sizeof *answer;
  return CL_SUCCESS;
}

static cl_int end_layer(void) { return CL_SUCCESS; }

/* These are not exported: from a preloaded library they would replace those of every layer. */
__attribute__((noinline)) static void *layer_function(void *library, const char *name) {
  void *function = !strcmp(name, "clGetLayerInfo")     ? (void *)describe_layer
                   : !strncmp(name, "clInitLayer", 11) ? (void *)init_layer
                   : !strcmp(name, "clDeinitLayer")    ? (void *)end_layer
                                                       : NULL;
  Dl_info ours;
  if (!function || !dladdr(drivers, &ours)) return NULL;
  return library == dlopen(ours.dli_fname, RTLD_LAZY | RTLD_NOLOAD) ? function : NULL;
}

static void attach_library(void *(*find_extension)(const char *)) {
  /* Loaders have this function too, and asking them would start them before their time. */
  Dl_info library;
  if (!dladdr(find_extension, &library) || !strncmp(basename(library.dli_fname), "libOpenCL", 9))
    return;
  cl_int (*list)(cl_uint, handle *, cl_uint *) = find_extension("clIcdGetPlatformIDsKHR");
  cl_uint count = 0;
  if (!list || list(0, NULL, &count) != CL_SUCCESS || !count) return;
  handle platforms[count];
  if (list(count, platforms, NULL) != CL_SUCCESS) return;
  pthread_mutex_lock(&attach_lock);
  if (open_store())
    for (cl_uint i = 0; i < count; i++)
      attach(platforms[i], find_extension("clIcdGetFunctionAddressForPlatformKHR"));
  pthread_mutex_unlock(&attach_lock);
}

static void *(*real_dlsym)(void *, const char *);

__attribute__((noinline)) static void watch(void *library, const char *name) {
  static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
  for (size_t i = 0; !real_dlsym && i < sizeof versions / sizeof *versions; i++)
    real_dlsym = dlvsym(RTLD_NEXT, "dlsym", versions[i]);
  if (library == RTLD_NEXT || library == RTLD_DEFAULT) return;
  if (strcmp(name, "clGetExtensionFunctionAddress")) return;
  void *function = real_dlsym(library, name);
  if (function) attach_library(function);
}

/* glibc resolves RTLD_NEXT by the return address, so this must end in a tail call: hence -O2. */
__attribute__((visibility("default"))) void *dlsym(void *library, const char *name) {
  watch(library, name);
  void *function = layer_function(library, name);
  if (function) return function;
  return real_dlsym(library, name);
}
