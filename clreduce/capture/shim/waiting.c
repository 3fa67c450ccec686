/* Waits for the device only where that cannot deadlock the application. */
#include "shim.h"

#include <unistd.h>

enum { POLLS = 50, POLL_MICROSECONDS = 1000 };

static _Atomic long open_user_events;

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
   a marker tells whether the way is clear. */
bool can_wait(position at) {
  if (!open_user_events) return true;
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
