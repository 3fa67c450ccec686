/* Runs the work-items of a group in rounds. To Oclgrind a barrier only ends a work-item's turn.

   In the first half of a round each runs until it has to wait. In the second half those at the
   lowest place do what they waited for. A team is the work-group (0) or one of its sub-groups.
   The state is a constant that is written by its address, as OpenCL C 1.2 has no global variables. */

typedef struct {
    ulong callee, round, slots, table;
    struct { ulong lowest, highest, folded, agreed_in, agreed; } teams[__TEAMS];
    ulong waiting[__SEATS];
    uint atomics[__ITEMS], failed[__ITEMS];
} __cl2_State;
static constant __cl2_State __cl2_state = {0};
#define __GOT (*(volatile constant __cl2_State *)&__cl2_state)
#define __PUT (*(global __cl2_State *)(ulong)&__cl2_state)

#define __GROUP_ITEMS (get_local_size(0) * get_local_size(1) * get_local_size(2))
#define __IS_FIRST_GROUP !((get_group_id)(0) | (get_group_id)(1) | (get_group_id)(2))
#define __HAS_SHAPE(X, Y, Z, x, y, z) \
    (get_enqueued_local_size(0) == X && get_enqueued_local_size(1) == Y && \
     get_enqueued_local_size(2) == Z && \
     get_local_size(0) == x && get_local_size(1) == y && get_local_size(2) == z)

/* Work-items always take their turns in Oclgrind's order. For another order they swap ids. */
#ifdef __ORDER
static size_t __cl2_item(void) { size_t i = __TURN, n = __GROUP_ITEMS; return __ORDER; }
static size_t __cl2_group_id(uint d) {
    size_t i = get_group_id(d), n = d < 3 ? get_global_size(d) / get_enqueued_local_size(d) : 0;
    return i < n ? __ORDER : i;
}
static size_t __cl2_local_id(uint d) {
    size_t i = __cl2_item();
    for (uint lower = 0; lower < d && lower < 3; lower++) i /= get_local_size(lower);
    return d < 3 ? i % get_local_size(d) : 0;
}
static size_t __cl2_from_offset(uint d) {
    return __cl2_group_id(d) * get_enqueued_local_size(d) + __cl2_local_id(d);
}
static size_t __cl2_global_id(uint d) { return get_global_offset(d) + __cl2_from_offset(d); }
#define get_local_linear_id() __cl2_item()
#define get_group_id(d) __cl2_group_id(d)
#define get_local_id(d) __cl2_local_id(d)
#define get_global_id(d) __cl2_global_id(d)
#define get_global_linear_id() (__cl2_from_offset(0) + get_global_size(0) * \
    (__cl2_from_offset(1) + get_global_size(1) * __cl2_from_offset(2)))
#endif

/* A table has three numbers for the work-group, and then three for each work-item. */
#define __TABLE ((constant ushort *)__GOT.table)
#define __LARGEST ((uint)__TABLE[0])
#define __SUB_GROUP ((uint)__TABLE[3 * get_local_linear_id() + 3])
#define __LANE ((uint)__TABLE[3 * get_local_linear_id() + 4])
#define __SUB_GROUP_SIZE ((uint)__TABLE[3 * get_local_linear_id() + 5])

/* `sub` is 1 for the sub-group and 0 for the work-group. A work-item has a seat in each. */
#define __TEAM(sub) (sub ? 1 + __SUB_GROUP : 0)
#define __MEMBERS(sub) (sub ? __SUB_GROUP_SIZE : __GROUP_ITEMS)
#define __MEMBER(sub) (sub ? __LANE : get_local_linear_id())
#define __FIRST_SEAT(sub) (sub ? __ITEMS + __SUB_GROUP * __LARGEST : 0)

static void __cl2_pass(void) { barrier(0); }

/* A key is a round and a place, so what earlier rounds left behind never matches. */
static void __cl2_post(uint team, ulong key) {
    ulong highest = __GOT.teams[team].highest;
    if (key > highest) __PUT.teams[team].highest = key;
    if (key >> 32 > highest >> 32 || key < __GOT.teams[team].lowest) __PUT.teams[team].lowest = key;
}

/* Returns in the second half of a round, which the caller ends with `__cl2_pass`. */
static void __cl2_wait(ulong place, bool sub) {
    uint own = __TEAM(1), seat = __FIRST_SEAT(sub) + __MEMBER(sub);
    for (;;) {
        if (!__TURN) __PUT.round = __GOT.round + 1;
        ulong key = __PUT.waiting[seat] = __GOT.round << 32 | place;
        __cl2_post(0, key);
        __cl2_post(own, key);
        __cl2_pass();
        if (__GOT.teams[sub ? own : 0].lowest == key) return;
        __cl2_pass();
    }
}

static void __cl2_meet(ulong place, bool sub) {
    __cl2_wait(place, sub);
    __cl2_pass();
}

static bool __cl2_is_whole(bool sub) {
    uint team = __TEAM(sub);
    return __GOT.teams[team].lowest == __GOT.teams[team].highest;
}

static bool __cl2_agrees(bool sub, ulong value) {
    uint team = __TEAM(sub);
    if (__GOT.teams[team].agreed_in == __GOT.round) return __GOT.teams[team].agreed == value;
    __PUT.teams[team].agreed_in = __GOT.round;
    __PUT.teams[team].agreed = value;
    return true;
}

/* Where the places of a function begin: at 0 for a kernel that the host launched. */
static ulong __cl2_base(void) {
    ulong base = __GOT.callee;
    __PUT.callee = 0;
    return base;
}

static void __cl2_begin(local char *slots, ulong table) {
    __PUT.slots = (ulong)slots;
    __PUT.table = table;
    __PUT.atomics[__TURN] = __PUT.failed[__TURN] = 0;
}

/* A work-item that left early would be missing from Oclgrind's barriers. */
static void __cl2_end(private void *base) {
    if (!*(private ulong *)base) __cl2_wait(UINT_MAX, false);
}

/* After an atomic operation. A work-item may be waiting in a loop for another to run. */
static void __cl2_pause(void) {
    if ((__PUT.atomics[__TURN] = __GOT.atomics[__TURN] + 1) % __ATOMICS_IN_A_TURN == 0)
        __cl2_meet(0, true);
}

/* A weak compare-exchange may fail for no reason. */
static bool __cl2_fails_anyway(void) {
    return __UNUSUAL && (__PUT.failed[__TURN] = !__GOT.failed[__TURN]);
}

#define __ONLY_FOR_WRITES(order) (order == __RELEASE || order == __ACQ_REL)
