/* What guards on arithmetic and control flow are made of. Signed integers wrap on Oclgrind. */

#define __FAILURES 1
#define __FELL 2
#define __PATH (__CELLS / 2 + __ITEM)

/* Each report is slow, and the first few say all that is needed. */
#define __FAIL(hazard) \
    (__SET(__FAILURES, __GET(__FAILURES) + 1) <= 20 && (*(global char *)(__NOWHERE + (hazard)) = 0))

/* True is 1 for a scalar and -1 for a vector's lane, and `any` looks at the top bit. */
#define __ANY(truth) any(-((truth) & (char)1))

#define __ADD_OVERFLOWS(a, b, bits) any((a ^ (a + b)) & (b ^ (a + b)))
#define __SUBTRACT_OVERFLOWS(a, b, bits) any((a ^ b) & (a ^ (a - b)))
#define __MULTIPLY_OVERFLOWS(a, b, bits) __ANY(mul_hi(a, b) != (a * b) >> (char)(bits - 1))
#define __EXCEEDS_24_BITS(x) __ANY(((x) << 8) >> 8 != (x))

#define __MIXED(hash, value) (((hash) + (value)) * 0x9E3779B1UL)

/* A variable that nothing writes is uninitialised in each turn of a loop. */
#define __FORGET(x) ({ \
    __typeof__(x) __unset; \
    __builtin_memcpy((private void *)&x, (private void *)&__unset, sizeof x); \
    (private void *)0; })

/* Each two characters number two accesses. One that did not happen has no address. */
static bool __coincide(private ulong *addresses, constant char *pairs) {
    for (; *pairs; pairs += 2)
        if (addresses[(uchar)pairs[0]] && addresses[(uchar)pairs[0]] == addresses[(uchar)pairs[1]])
            return true;
    return false;
}
