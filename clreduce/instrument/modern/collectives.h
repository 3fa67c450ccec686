/* How the work-items of a team pass values to each other, and combine them.

   Each seat has three slots. Values move by memcpy, which keeps an unset value unset. */

#define __ALL UINT_MAX
#define __TRUE (__UNUSUAL ? -2 : 1)
#define __SLOT_OF(seat, n) ((local char *)__GOT.slots + (3 * (seat) + (n)) * __SLOT)
#define __OWN_SLOT(sub, n) __SLOT_OF(__FIRST_SEAT(sub) + __MEMBER(sub), n)
#define __OFFER(sub, x, n) __builtin_memcpy(__OWN_SLOT(sub, n), &x, sizeof x)
#define __TAKE(sub, r, member, n) __cl2_take(&r, sizeof r, __cl2_slot(sub, member, n))

static bool __cl2_is_active(bool sub, ulong member) {
    if (member >= __MEMBERS(sub)) return false;
    return __GOT.waiting[__FIRST_SEAT(sub) + member] == __GOT.teams[__TEAM(sub)].lowest;
}

static uint __cl2_first_active(void) {
    uint lane = 0;
    while (!__cl2_is_active(true, lane)) lane++;
    return lane;
}

static local char *__cl2_slot(bool sub, ulong member, uint n) {
    return __cl2_is_active(sub, member) ? __SLOT_OF(__FIRST_SEAT(sub) + member, n) : 0;
}

/* Without a slot the result is undefined, which is a fault only if it is used. */
static void __cl2_take(private void *result, size_t size, local char *slot) {
    char unset[__SLOT];
    if (slot) __builtin_memcpy(result, slot, size);
    else __builtin_memcpy(result, unset, size);
}

#define __ROTATED(by, size) (__LANE - __LANE % size + ((__LANE + (long)by) % size + size) % size)

/* The first to come works out, for all seats, what precedes (slot 1) and what includes it (2). */
#define __FOLD(sub, T, cluster, operator, identity, rounding) \
    if (__GOT.teams[__TEAM(sub)].folded != __GOT.round) { \
        __PUT.teams[__TEAM(sub)].folded = __GOT.round; \
        uint __first = __FIRST_SEAT(sub), __members = __MEMBERS(sub); \
        ulong __key = __GOT.teams[__TEAM(sub)].lowest; \
        T __sum, __shown, __next; \
        double __terms[3]; \
        for (uint __i = 0; __i < __members; __i++) { \
            local char *__slot = __SLOT_OF(__first + __i, 0); \
            if (__i % cluster == 0) __sum = __shown = (T)(identity), __terms[0] = 0; \
            __builtin_memcpy(__slot + __SLOT, &__shown, sizeof(T)); \
            if (__GOT.waiting[__first + __i] == __key) { \
                __builtin_memcpy(&__next, __slot, sizeof(T)); \
                __shown = __sum = __terms[0]++ > 0 ? operator(__sum, __next) : __next; \
                rounding(T); \
            } \
            __builtin_memcpy(__slot + 2 * __SLOT, &__shown, sizeof(T)); \
        } \
    }
#define __EXCLUSIVE(sub, cluster) __OWN_SLOT(sub, 1)
#define __INCLUSIVE(sub, cluster) __OWN_SLOT(sub, 2)
#define __TOTAL(sub, cluster) __SLOT_OF(__FIRST_SEAT(sub) + __cl2_last(sub, cluster), 2)

static ulong __cl2_last(bool sub, ulong cluster) {
    ulong end = (__MEMBER(sub) / cluster + 1) * cluster, members = __MEMBERS(sub);
    return (end < members ? end : members) - 1;
}

#define __ADD(a, b) (a + b)
#define __SUB(a, b) (a - b)
#define __MUL(a, b) (a * b)
#define __AND(a, b) (a & b)
#define __OR(a, b) (a | b)
#define __XOR(a, b) (a ^ b)
#define __MIN(a, b) (b < a ? b : a)
#define __MAX(a, b) (b > a ? b : a)

/* Floats. It is open what a NaN does to a minimum, and in which order terms are added. */
#define __FETCH_MIN(a, b) (__UNUSUAL && (a != a || b != b) ? a + b : b < a || a != a ? b : a)
#define __FETCH_MAX(a, b) (__UNUSUAL && (a != a || b != b) ? a + b : b > a || a != a ? b : a)
#define __FETCH_SUB(a, b) __FETCH_ADD(a, (-b))
#define __FETCH_ADD(a, b) (!__LEAN || (a + b - a == b && a + b - b == a) ? a + b : \
    a + b + __LEAN * __EPSILON(a) * (fabs((double)a) + fabs((double)b)))

#define __EPSILON(T) (sizeof(T) == 8 ? DBL_EPSILON : FLT_EPSILON)
#define __EXACTLY(T)
#define __ADD_ROUNDING(T) if (__LEAN) __shown += __LEAN * __cl2_sum_error(__terms, __next, __EPSILON(T))
#define __MUL_ROUNDING(T) \
    if (__LEAN) __shown *= 1 + __LEAN * __cl2_product_error(__terms, __next, __EPSILON(T))

/* The value of the lowest bit that is set. */
static double __cl2_grain(double x) {
    ulong bits = as_ulong(fabs(x));
    return !bits ? INFINITY : bits << 12 ? as_double(bits) - as_double(bits & bits - 1) : fabs(x);
}

/* How far two orders can differ: not at all if every partial result is exact. `terms` has their
   count, and what these functions keep. */
static double __cl2_sum_error(private double *terms, double next, double epsilon) {
    if (terms[0] == 1) terms[1] = 0, terms[2] = INFINITY;
    terms[1] += fabs(next);
    terms[2] = fmin(terms[2], __cl2_grain(next));
    bool exact = terms[0] < 3 || terms[1] <= 2 * terms[2] / epsilon || !isfinite(terms[1]);
    return exact ? 0 : (terms[0] - 1) * epsilon * terms[1];
}

static double __cl2_product_error(private double *terms, double next, double epsilon) {
    terms[1] = (terms[0] == 1 ? 1 : terms[1]) * fabs(next) / __cl2_grain(next);
    return terms[0] < 3 || terms[1] <= 2 / epsilon ? 0 : (terms[0] - 1) * epsilon;
}

/* What needs nothing of other work-items. */

static uint __cl2_get_max_sub_group_size(void) { return __LARGEST; }
static uint __cl2_get_num_sub_groups(void) { return __TABLE[1]; }
static uint __cl2_get_enqueued_num_sub_groups(void) { return __TABLE[2]; }
static uint __cl2_get_sub_group_id(void) { return __SUB_GROUP; }
static uint __cl2_get_sub_group_local_id(void) { return __LANE; }
static uint __cl2_get_sub_group_size(void) { return __SUB_GROUP_SIZE; }

static uint __cl2_word_below(int n) { return n <= 0 ? 0 : n >= 32 ? ~0u : (1u << n) - 1; }
static uint4 __cl2_below(int n) {
    return (uint4)(__cl2_word_below(n), __cl2_word_below(n - 32),
                   __cl2_word_below(n - 64), __cl2_word_below(n - 96));
}
static uint4 __cl2_get_sub_group_lt_mask(void) { return __cl2_below(__LANE); }
static uint4 __cl2_get_sub_group_le_mask(void) { return __cl2_below(__LANE + 1); }
static uint4 __cl2_get_sub_group_eq_mask(void) { return __cl2_below(__LANE + 1) ^ __cl2_below(__LANE); }
static uint4 __cl2_get_sub_group_ge_mask(void) { return __cl2_below(__LARGEST) ^ __cl2_below(__LANE); }
static uint4 __cl2_get_sub_group_gt_mask(void) { return __cl2_below(__LARGEST) ^ __cl2_below(__LANE + 1); }

#define __BIT(value, n) (((private uint *)&value)[(n) / 32 % 4] >> (n) % 32 & 1)
static uint __cl2_count(uint4 value, int n) {
    uint4 counts = popcount(value & __cl2_below(n));
    return counts.x + counts.y + counts.z + counts.w;
}
static uint __cl2_sub_group_ballot_bit_count(uint4 value) { return __cl2_count(value, __LARGEST); }
static uint __cl2_sub_group_ballot_inclusive_scan(uint4 value) { return __cl2_count(value, __LANE + 1); }
static uint __cl2_sub_group_ballot_exclusive_scan(uint4 value) { return __cl2_count(value, __LANE); }

static int __cl2_sub_group_ballot_bit_extract(uint4 value, uint lane) {
    int bit;
    if (lane < __SUB_GROUP_SIZE) bit = __BIT(value, lane);
    return bit;
}
static uint __cl2_sub_group_ballot_find_lsb(uint4 value) {
    uint found;
    for (uint lane = __LARGEST; lane--;) if (__BIT(value, lane)) found = lane;
    return found;
}
static uint __cl2_sub_group_ballot_find_msb(uint4 value) {
    uint found;
    for (uint lane = 0, end = __LARGEST; lane < end; lane++) if (__BIT(value, lane)) found = lane;
    return found;
}
