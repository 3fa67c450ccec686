/* Waits for the device only where that cannot deadlock the application. */
#include "shim.h"

#include <unistd.h>

enum { POLLS = 50, POLL_MICROSECONDS = 1000, FIRST_POLLS = 10000 };

static _Atomic long open_user_events, open_launches;

static handle on_clCreateUserEvent(handle context, cl_int *error) {
  handle event = CALL(clCreateUserEvent, context, error);
  if (event) open_user_events++;
  return event;
}

static cl_int on_clSetUserEventStatus(handle event, cl_int value) {
  cl_int status = CALL(clSetUserEventStatus, event, value);
  if (status == CL_SUCCESS) open_user_events--;
  return status;
}

void hook_user_events(void) {
  HOOK(clCreateUserEvent);
  HOOK(clSetUserEventStatus);
}

static cl_int status_of(handle event) {
  cl_int status = CL_COMPLETE;
  ASK(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, status);
  return status;
}

/* A command may depend on a user event that this very thread completes later. While any is open,
   or a launch that we gave up waiting for, a marker tells whether the way is clear. */
bool can_wait(position at) {
  if (never_waits || !at.count != !at.events) return false;
  if (!open_user_events && !open_launches) return true;
  handle marker = NULL;
  if (!ORIGINAL(clEnqueueMarkerWithWaitList, at.queue) ||
      CALL(clEnqueueMarkerWithWaitList, at.queue, at.count, at.events, &marker) != CL_SUCCESS)
    return false;
  CALL(clFlush, at.queue);
  for (int i = 0; i < POLLS && status_of(marker) > CL_COMPLETE; i++) usleep(POLL_MICROSECONDS);
  bool clear = status_of(marker) == CL_COMPLETE;
  CALL(clReleaseEvent, marker);
  return clear;
}

/* The command's own error says more than the one that waiting for it returns. */
cl_int wait_for(handle event) {
  cl_int waited = ORIGINAL(clWaitForEvents, event)(1, &event), status = status_of(event);
  return status < 0 ? status : waited;
}

/* For a kernel that may run until the host signals to it through their memory. */
bool ends_soon(handle queue, handle event) {
  static _Atomic int polls = FIRST_POLLS;
  CALL(clFlush, queue);
  for (int i = 0; i < polls && status_of(event) > CL_COMPLETE; i++) usleep(POLL_MICROSECONDS);
  bool has_ended = status_of(event) <= CL_COMPLETE;
  if (!has_ended) polls = POLLS;
  return has_ended;
}

static void on_end(handle event, cl_int status, void *call) {
  (void)event;
  record r;
  begin_addition(&r, (unsigned long)call);
  PUT(&r, ",\"ended\":%d", status);
  commit(&r, ROTATED);
  open_launches--;
}

/* So that a launch that nobody waits for is known if it never ends. */
void record_end_of(handle event, unsigned long call) {
  open_launches++;
  if (CALL(clSetEventCallback, event, CL_COMPLETE, on_end, (void *)call))
    on_end(event, CL_SUCCESS, (void *)call);
}
