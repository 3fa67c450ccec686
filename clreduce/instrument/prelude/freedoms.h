/* Other schedules and addresses than Oclgrind's own. __ORDER(i, n) permutes 0 to n - 1. */

/* To Oclgrind a barrier only ends a work-item's turn, even if others never come to it. */
static void __yield(void) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }

#define __ARRIVED 0
#define __MEETINGS 1
static void __meet(void) {
    ulong meeting = __GET(__MEETINGS);
    if (__SET(__ARRIVED, __GET(__ARRIVED) + 1) == __GROUP_SIZE) {
        __SET(__ARRIVED, 0);
        __SET(__MEETINGS, meeting + 1);
    }
    while (__GET(__MEETINGS) == meeting) __yield();
}

/* Objects stay aligned as the spec promises, and numbers turn back into their pointers. */
#define __DISPLACEMENT(address) \
    (((address) >> 32) * 0x9E3779B1 % 0xFFFFF * 128 + ((address) >> 48 ? 0 : 16))
#define __ELSEWHERE 0x5A5A000000000000UL
static ulong __number(ulong address) {
    return address ? (address + __DISPLACEMENT(address)) ^ __ELSEWHERE : 0;
}
static ulong __address(ulong number) {
    return number >> 32 ? (number ^ __ELSEWHERE) - __DISPLACEMENT(number ^ __ELSEWHERE) : number;
}

/* Whether the private word around this address looks like one of Oclgrind's pointers: a small
   object number, then a small offset. */
static int __is_in_pointer(ulong address) {
    ulong word = *(private ulong *)(address & ~7UL), number = word >> 32;
    if (number % 0x10000 == 0) return number && number >> 16 < 0x100 && (uint)word < 1 << 28;
    return number < 0x10000 && (uint)word < 1 << 20;
}

#ifdef __ORDER
static size_t __local_id(uint d) { return __ORDER(get_local_id(d), get_local_size(d)); }
#if __OPENCL_C_VERSION__ >= 200
/* The last work-group may be smaller, and so keeps its place. */
#define __FULL_SIZE(d) get_enqueued_local_size(d)
#else
#define __FULL_SIZE(d) get_local_size(d)
#endif
static size_t __group_id(uint d) {
    size_t full = get_global_size(d) / __FULL_SIZE(d);
    return get_group_id(d) < full ? __ORDER(get_group_id(d), full) : get_group_id(d);
}
static size_t __position(uint d) { return __group_id(d) * __FULL_SIZE(d) + __local_id(d); }
#define __LINEAR(id, size) (id(0) + size(0) * (id(1) + size(1) * id(2)))
static size_t __local_linear_id(void) { return __LINEAR(__local_id, get_local_size); }
static size_t __global_linear_id(void) { return __LINEAR(__position, get_global_size); }
static size_t __global_id(uint d) { return get_global_offset(d) + __position(d); }
#define get_local_id __local_id
#define get_group_id __group_id
#define get_global_id __global_id
#define get_local_linear_id __local_linear_id
#define get_global_linear_id __global_linear_id
#endif
