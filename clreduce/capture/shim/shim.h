/* What the shim's files share. It writes lines of JSON, which schema.py describes. */
#pragma once
#define _GNU_SOURCE
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "opencl.h"

/* attach.c */
void **original_table(handle object);
/* The driver's own function, and a call of it that takes the object as its first argument. */
#define ORIGINAL(name, object) ((name##_type *)original_table(object)[name##_slot])
#define CALL(name, object, ...) ORIGINAL(name, object)(object, ##__VA_ARGS__)
/* Leaves `into` as it is if the query fails. */
#define ASK(name, object, what, into) CALL(name, object, what, sizeof(into), &(into), NULL)

/* calls.c */
typedef uintptr_t word;
extern void *hooks[ALL_SLOTS];
#define HOOK(name) (hooks[name##_slot] = (name##_type *){on_##name})
extern const struct function { const char *name, *parameters; void *entry; } functions[ALL_SLOTS];
void *replacement(enum slot slot);
extern bool builds_only, never_waits;

/* digest.c */
typedef struct { char text[96]; } blob_name;
blob_name name_blob(const void *bytes, size_t size);

/* store.c */
enum shelf { KEPT, ROTATED }; /* Programs are kept. Launches give way at the disk limit. */
bool open_store(void);
unsigned long next_call(void);
unsigned long next_launch(void);
void next_command(void);
blob_name store_blob(enum shelf shelf, const void *bytes, size_t size);
void store_line(enum shelf shelf, const char *line, size_t size);

/* record.c */
typedef struct { FILE *out; char *text; size_t size; } record;
unsigned long begin_call(record *r, const char *call);
void begin_result(record *r, unsigned long call, cl_int status);
void put_text(record *r, const char *text);
void put_sizes(record *r, const char *key, cl_uint count, const size_t *sizes);
void put_hex(record *r, const void *bytes, size_t size);
void begin_addition(record *r, unsigned long call);
void commit(record *r, enum shelf shelf);
void record_result(unsigned long call, cl_int status);
#define PUT(r, ...) fprintf((r)->out, __VA_ARGS__)
#define COMMA(i) ((i) ? "," : "")

/* queries.c */
void *query(clGetPlatformInfo_type *ask, handle object, cl_uint what, size_t *size);
#define QUERY_ALL(name, object, what, size) query(ORIGINAL(name, object), object, what, size)
void put_devices(record *r, const char *key, cl_uint count, const handle *devices);
void put_context(record *r, handle context);
void describe_queue(handle queue);

/* notes.c */
enum topic { MEMORY, SAMPLER, ARGUMENT, CREATED, MODULE, CONSTANTS, QUEUE, MAPPED };
void note(enum topic topic, const void *object, size_t index, const void *bytes, size_t size);
void *recall(enum topic topic, const void *object, size_t index);
void forget(enum topic topic, const void *object, size_t index);

/* headers.c */
void save_headers(const char *line, size_t size);

/* programs.c */
void hook_programs(void);
unsigned long program_generation(void);

/* kernels.c */
typedef struct {
  enum kind { BYTES, NO_BYTES, SHARED_POINTER } kind;
  size_t size;
  unsigned char bytes[];
} argument;
void hook_kernels(void);
cl_uint count_arguments(handle kernel);

/* memory.c */
typedef struct { handle queue; cl_uint count; const handle *events; } position;
void hook_memory(void);
unsigned long next_serial(void);
bool put_sampler(record *r, handle candidate);
bool is_memory(handle candidate);
void put_memory(record *r, handle memory);

/* shared.c */
typedef struct {
  char *start;
  size_t size;
  unsigned long serial;
  cl_flags flags;
  const char *kind;
} allocation;
void add_allocation(enum slot slot, const word *arguments, void *start);
void remove_allocation(const void *start);
allocation allocation_at(const void *pointer); /* Its size is 0 if there is none. */
bool is_open_to_host(allocation a);
void put_pointer(record *r, const void *pointer);
void put_shared_contents(record *r, allocation a, position at);

/* transfers.c */
bool shows_data(enum slot slot, const word *arguments);
void put_data_before(record *r, enum slot slot, const word *arguments);
void put_data_after(record *r, enum slot slot, const word *arguments, word result, bool has_ended);

/* contents.c */
void image_region(handle image, size_t region[3]);
void put_contents(record *r, handle memory, position at);

/* waiting.c */
void hook_user_events(void);
bool can_wait(position at);
cl_int wait_for(handle event);
bool ends_soon(handle queue, handle event);
void record_end_of(handle event, unsigned long call);

/* launches.c */
void hook_launches(void);
void put_kernel(record *r, handle kernel);
void put_value(record *r, const void *bytes, size_t size);
void put_wait_list(record *r, cl_uint count, const handle *events);
