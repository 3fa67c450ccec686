/* What all guards are made of. Signed integers wrap on Oclgrind. */

/* Cells of the state. */
#define __FAILURES 1
#define __FELL 2
#define __LIMITS 3
#define __STAMPS 4
#define __LAUNCH 5
#define __GROUP 6
#define __SAMPLER 7 /* and the next */
#define __DOUBTS 9
#define __SCRATCH 16 /* to 31 */
#define __SAMPLED(image) (32 + (image) % 127)
#define __ENTRY(key) (256 + 2 * ((key) % 3967))
#define __PATH (8192 + __ITEM)

/* Each report is slow, and the first few say all that is needed. */
#define __REPORT(number) (*(global char *)(__NOWHERE + (number)) = 0)
#define __FAIL(hazard) (__SET(__FAILURES, __GET(__FAILURES) + 1) <= 20 && __REPORT(hazard))
#define __GIVE_UP(limit) \
    if (!(__GET(__LIMITS) >> (limit) & 1)) \
        __SET(__LIMITS, __GET(__LIMITS) | 1UL << (limit)), __REPORT(limit)

/* Oclgrind takes the result of an operator for unset if an operand is, whatever the value. */
#define __NAUGHT(x) (((x) != (x)) * 0)
#define __DEMAND(x, hazard) (void)((volatile constant char *)__state)[__UNSET + hazard + __NAUGHT(x)]

/* What is read from constant memory counts as set, and a copy of bytes is never reported. */
static void __deem_set(private void *object, ulong size) {
    __builtin_memcpy((global void *)(ulong)(__state + __SCRATCH), object, size);
    __builtin_memcpy(object, (constant void *)(__state + __SCRATCH), size);
}
#define __DEEM_SET(x) __deem_set((private void *)&x, sizeof x)
#define __AS_SET(x) ({ __auto_type __set = (x); __DEEM_SET(__set); __set; })

/* A kernel cannot ask whether a value is set. If it is not, Oclgrind adds a second report. */
#define __FAIL_IF_SET(condition, hazard) { \
    int __holds = (condition); \
    if (__AS_SET(__holds)) { \
        if (__SET(__DOUBTS, __GET(__DOUBTS) + 1) <= 4096) __REPORT(hazard + __NAUGHT(__holds)); \
        else __GIVE_UP(__UNSET_LANES); \
    } }

/* A stamp names one stretch of time, which lasts while its cell holds it. */
#define __IS_CURRENT(stamp) (__GET((stamp) & 0xffffff) == (stamp))
static ulong __new_stamp(ulong cell) {
    return __SET(cell, __SET(__STAMPS, __GET(__STAMPS) + 1) << 24 | cell);
}

static void __begin_kernel(void) {
    if (__ITEM) return;
    __new_stamp(__GROUP);
    if (!(get_group_id(0) | get_group_id(1) | get_group_id(2))) __new_stamp(__LAUNCH);
}

/* True is 1 for a scalar and -1 for a vector's lane, and `any` looks at the top bit. */
#define __ANY(truth) any(-((truth) & (char)1))

#define __ADD_OVERFLOWS(a, b, bits) any((a ^ (a + b)) & (b ^ (a + b)))
#define __SUBTRACT_OVERFLOWS(a, b, bits) any((a ^ b) & (a ^ (a - b)))
#define __MULTIPLY_OVERFLOWS(a, b, bits) __ANY(mul_hi(a, b) != (a * b) >> (char)(bits - 1))
/* A built-in function is reported if any lane of an argument is unset. */
#define __LANES_MULTIPLY_OVERFLOWS(a, b, bits) \
    ({ __auto_type __l = __AS_SET(a); __auto_type __m = __AS_SET(b); \
       __MULTIPLY_OVERFLOWS(__l, __m, bits); })
#define __EXCEEDS_24_BITS(x) (((x) << 8) >> 8 != (x))

#define __MIXED(hash, value) (((hash) + (value)) * 0x9E3779B1UL)

/* A variable that nothing writes is uninitialised in each turn of a loop. */
#define __FORGET(x) ({ \
    __typeof__(x) __unset; \
    __builtin_memcpy((private void *)&x, (private void *)&__unset, sizeof x); \
    0; })

/* Each two characters number two accesses. One that did not happen has no address. */
static bool __coincide(private ulong *addresses, constant char *pairs) {
    for (; *pairs; pairs += 2)
        if (addresses[(uchar)pairs[0]] && addresses[(uchar)pairs[0]] == addresses[(uchar)pairs[1]])
            return true;
    return false;
}
