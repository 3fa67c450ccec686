/* Puts the hooks into each driver's table of functions, as a loader loads the driver.

   Every loader finds a driver's entry point with dlsym, and then calls the driver through its
   table. So this reaches loaders that are linked, opened at run time, renamed or without layers. */
#include "shim.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_DRIVERS = 64 };
static struct driver { void **table; int slots; void *original[SLOTS_3_0]; } drivers[MAX_DRIVERS];
static struct driver *attaching;
static pthread_mutex_t attach_lock = PTHREAD_MUTEX_INITIALIZER;

static struct driver *entry_for(void **table) {
  for (struct driver *driver = drivers; driver < drivers + MAX_DRIVERS; driver++)
    if (driver->table == table || !driver->table) return driver;
  return NULL;
}

void **original_table(handle object) {
  struct driver *driver = entry_for(object->table);
  return driver && driver->table ? driver->original : object->table;
}

void install(int slot, void *hook) {
  if (slot < attaching->slots && attaching->table[slot]) attaching->table[slot] = hook;
}

/* What lies beyond the table of an older driver is not ours to touch. */
static int count_slots(handle platform) {
  char *text = query(platform->table[clGetPlatformInfo_slot], platform, CL_PLATFORM_VERSION, NULL);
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

static void attach(handle platform) {
  void **table = platform->table;
  struct driver *driver = entry_for(table);
  /* A second loader in the process finds the hooks in place. */
  if (!driver || !table[clGetPlatformInfo_slot] || is_ours(table[clBuildProgram_slot])) return;
  driver->slots = count_slots(platform);
  memcpy(driver->original, table, driver->slots * sizeof *table);
  driver->table = table;

  uintptr_t page = (uintptr_t)table & -(uintptr_t)sysconf(_SC_PAGESIZE);
  if (mprotect((void *)page, (uintptr_t)(table + driver->slots) - page, PROT_READ | PROT_WRITE))
    return;
  /* This tag of cl_khr_icd 2.0 would make the loader use a table of its own. */
  if ((uint64_t)(uintptr_t)table[0] == 0x4F50454E434C3331u) table[0] = NULL;

  bool with_launches = !getenv("CLREDUCE_BUILDS_ONLY");
  attaching = driver;
  hook_programs();
  hook_kernels(with_launches);
  if (with_launches) {
    hook_memory();
    hook_user_events();
    hook_launches();
  }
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
    for (cl_uint i = 0; i < count; i++) attach(platforms[i]);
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
  return real_dlsym(library, name);
}
