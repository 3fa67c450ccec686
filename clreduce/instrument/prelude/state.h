/* State that every function can reach, though OpenCL C 1.2 has no global variables. Oclgrind keeps
   constants in global memory, and runs one work-item at a time, up to its next barrier. */

#ifndef __CELLS
#define __CELLS 16384
#endif
static constant ulong __state[__CELLS] = {0};
#define __GET(cell) (((volatile constant ulong *)__state)[cell])
#define __SET(cell, value) (((global ulong *)(ulong)__state)[cell] = (value))

#define __GROUP_SIZE (get_local_size(0) * get_local_size(1) * get_local_size(2))
#define __ITEM \
    (get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2)))
