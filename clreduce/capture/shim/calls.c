/* Records commands, and every call that fails, by the letters of functions.h.

   No function of OpenCL takes a float or a struct. Where each parameter has a 64-bit word to
   itself, one function can so stand in for them all, and pass on more words than are used. */
#include "shim.h"

enum { MOST_FAILURES = 100 };
#define WORDS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, \
              word k, word l, word m, word n
typedef word any_function(WORDS);

void *hooks[ALL_SLOTS];
bool builds_only, never_waits;

static word intercept(enum slot slot, word *w);
#define AS_ENTRY(name, parameters) \
  static word name(WORDS) {        \
    return intercept(name##_slot, (word[]){a, b, c, d, e, f, g, h, i, j, k, l, m, n}); \
  }
FUNCTIONS(AS_ENTRY)
EXTENSIONS(AS_ENTRY)
#define AS_FUNCTION(name, parameters) {#name, parameters, name},
const struct function functions[] = {FUNCTIONS(AS_FUNCTION) EXTENSIONS(AS_FUNCTION)};

/* NULL leaves the driver's function in place. */
void *replacement(enum slot slot) {
  return *functions[slot].parameters && sizeof(word) == 8 ? functions[slot].entry : hooks[slot];
}

static word forward(enum slot slot, const word *w) {
  handle *list = (handle *)(slot == clWaitForEvents_slot ? w[1] : w[2]), object = (handle)w[0];
  if (slot == clWaitForEvents_slot) object = list && (cl_uint)w[0] ? list[0] : NULL;
  if (slot == clCreateContext_slot) object = list && (cl_uint)w[1] ? list[0] : NULL;
  any_function *next = hooks[slot] ? hooks[slot] : original_table(object)[slot];
  return next(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12],
              w[13]);
}

void put_wait_list(record *r, cl_uint count, const handle *events) {
  if (!count != !events) PUT(r, ",\"bad_wait\":true");
  PUT(r, ",\"wait\":[");
  for (cl_uint i = 0; events && i < count; i++) PUT(r, "%s\"%p\"", COMMA(i), (void *)events[i]);
  PUT(r, "]");
}

static void put_operand(record *r, char letter, const word *w) {
  if (letter == 'm' && is_memory((handle)*w)) put_memory(r, (handle)*w);
  if (letter == 'p') put_pointer(r, (void *)*w);
  if (letter == 'v') put_value(r, (void *)*w, w[-1]);
  if (letter == 'u' || letter == 'z') PUT(r, "\"number\":%zu", letter == 'u' ? (cl_uint)*w : *w);
  if (letter == '2' || letter == '3') {
    PUT(r, "\"number\":0");
    put_sizes(r, "numbers", letter - '0', (size_t *)*w);
  }
}

static unsigned long begin(record *r, enum slot slot, const char *letters, const word *w) {
  if (*letters == 'q') describe_queue((handle)w[0]);
  unsigned long id = begin_call(r, functions[slot].name);
  for (int i = 0; letters[i]; i++) {
    if (letters[i] == 'q') PUT(r, ",\"queue\":\"%p\"", (void *)w[i]);
    if (letters[i] == 'e') PUT(r, ",\"event\":\"%p\"", (void *)w[i]);
    if (letters[i] == 'w') put_wait_list(r, w[i], (handle *)w[i + 1]);
    if (letters[i] == 'k') put_kernel(r, (handle)w[i]);
    if (letters[i] == 'c') put_context(r, (handle)w[i]);
  }
  PUT(r, ",\"operands\":[");
  for (int i = 0, count = 0; letters[i]; i++) {
    if (!strchr("mpvuz23", letters[i])) continue;
    PUT(r, "%s{", COMMA(count++));
    put_operand(r, letters[i], w + i);
    PUT(r, "}");
  }
  PUT(r, "]");
  return id;
}

/* Makes the call, and gives its error code however the function tells it. */
static cl_int status_of_call(enum slot slot, const char *letters, word *w, word *result) {
  const char *place = strchr(letters, '!');
  cl_int own = CL_SUCCESS, *error = place ? (cl_int *)w[place - letters] : NULL;
  if (place && !error) w[place - letters] = (word)(error = &own);
  *result = forward(slot, w);
  if (slot == clSVMAlloc_slot) return *result ? CL_SUCCESS : CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return slot == clSVMFree_slot ? CL_SUCCESS : error ? *error : (cl_int)*result;
}

static word record_if_failing(enum slot slot, const char *letters, word *w) {
  static _Atomic unsigned failures[ALL_SLOTS];
  word result;
  record r;
  cl_int status = status_of_call(slot, letters, w, &result);
  if (status != CL_SUCCESS && failures[slot]++ < MOST_FAILURES) {
    begin(&r, slot, builds_only && *letters != 'k' ? "" : letters, w);
    PUT(&r, ",\"status\":%d", status);
    commit(&r, KEPT);
  }
  /* An application that polls an event has waited for it. */
  bool is_poll = slot == clGetEventInfo_slot && (cl_uint)w[1] == CL_EVENT_COMMAND_EXECUTION_STATUS;
  if (is_poll && !builds_only && !status && w[3] && *(cl_int *)w[3] == CL_COMPLETE) {
    next_command();
    begin(&r, clWaitForEvents_slot, "w_", (word[]){1, (word)w});
    PUT(&r, ",\"status\":0");
    commit(&r, ROTATED);
  }
  return result;
}

static void note_shared_memory(enum slot slot, const word *w, word result) {
  if (strstr(functions[slot].name, "Alloc")) add_allocation(slot, w, (void *)result);
  for (cl_uint i = 0; slot == clEnqueueSVMFree_slot && i < (cl_uint)w[1]; i++)
    remove_allocation(((void **)w[2])[i]);
}

static word record_command(enum slot slot, const char *letters, word *w) {
  const char *own_event = strchr(letters, 'o'), *list = strchr(letters, 'w');
  word *place = own_event ? w + (own_event - letters) : NULL, result;
  handle *event = place ? (handle *)*place : NULL, done = NULL;
  record r;
  next_command();
  unsigned long id = begin(&r, slot, letters, w);
  put_data_before(&r, slot, w);
  commit(&r, ROTATED);
  if (slot == clReleaseCommandQueue_slot) forget(QUEUE, (void *)w[0], 0);
  if (!strcmp(letters, "_p")) remove_allocation((void *)w[1]);

  /* The host's bytes can only be saved once the command has ended. */
  bool has_ended = false, waits = false;
  if (shows_data(slot, w)) {
    has_ended = (cl_uint)w[strchr(letters, 'u') - letters];
    position at = {(handle)w[0], w[list - letters], (handle *)w[list - letters + 1]};
    waits = !has_ended && can_wait(at);
    if (waits && !event) *place = (word)&done;
  }
  cl_int status = status_of_call(slot, letters, w, &result);
  if (waits && !status) has_ended = wait_for(event ? *event : done) == CL_SUCCESS;
  if (done) CALL(clReleaseEvent, done);

  begin_result(&r, id, status);
  if (status == CL_SUCCESS) {
    note_shared_memory(slot, w, result);
    if (event) PUT(&r, ",\"event\":\"%p\"", (void *)*event);
    if (slot == clCreateUserEvent_slot) PUT(&r, ",\"event\":\"%p\"", (void *)result);
    put_data_after(&r, slot, w, result, has_ended);
  }
  commit(&r, ROTATED);
  return result;
}

static word intercept(enum slot slot, word *w) {
  const char *letters = functions[slot].parameters;
  if (*letters != '+') return record_if_failing(slot, letters, w);
  return (builds_only ? record_if_failing : record_command)(slot, letters + 1, w);
}
