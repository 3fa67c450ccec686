/* Generic pointers, and the names that OpenCL C 1.2 lacks.

   On Oclgrind a private address has nothing in its top 16 bits, and a global or local one has its
   object's number there. So only a local address needs a mark to serve as a generic one. */

#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable

#define generic
#define __generic
#define __OVERLOADED __attribute__((overloadable))

#define __LOCAL (1UL << 63)
#define __IN_LOCAL(address) ((address) >> 63)
#define __IN_GLOBAL(address) ((address) >> 48 && !((address) >> 63))
#define __IN_PRIVATE(address) (!((address) >> 48))

static ulong __OVERLOADED __cl2_generic(const volatile local void *p) { return p ? (ulong)p | __LOCAL : 0; }
static ulong __OVERLOADED __cl2_generic(const volatile global void *p) { return (ulong)p; }
static ulong __OVERLOADED __cl2_generic(const volatile private void *p) { return (ulong)p; }

/* A device that does not tell its memories apart can cast any pointer, and gives any fence. */
#define __CAST(address, fits) (fits(address) ? address & ~__LOCAL : __ONE_MEMORY ? address : 0)
#define __FENCE_OF(address) \
    (cl_mem_fence_flags)(__IN_LOCAL(address) != __UNUSUAL ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE)

/* Oclgrind has these, but declares them only for OpenCL C 2.0. */
size_t __OVERLOADED get_local_linear_id(void);
size_t __OVERLOADED get_global_linear_id(void);
size_t __OVERLOADED get_enqueued_local_size(uint);

#define __RELAXED 0
#define __ACQUIRE 2
#define __RELEASE 3
#define __ACQ_REL 4
#define __SEQ_CST 5
#define __WORK_ITEM 0
#define __SUB_GROUP_SCOPE 1
#define __WORK_GROUP 2
#define __DEVICE 3

/* A work-item's position in the order in which its group runs. */
#define __TURN (get_local_linear_id)()
#define __NOTE(site, first, second) \
    (printf)("\1%x %lx %lx %lx\2", site, __TURN, (ulong)(first), (ulong)(second))
