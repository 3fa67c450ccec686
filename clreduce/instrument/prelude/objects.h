/* The lifetimes and types of private variables, and the check of each access. The table of
   variables may lose entries, but holds no stale ones. */

#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable

/* An entry has the work-item and the object in its upper half, then an alignment and flags. The
   next cell has a stamp for the variable's life. */
#define __KEY(address) (__ITEM << 16 | __OBJECT(address))

static ulong __enter(ulong address, ulong flags, ulong alignment, private ulong *slot) {
    ulong key = __KEY(address);
    __SET(__ENTRY(key), key << 32 | (alignment < 128 ? alignment : 128) << 16 | flags);
    if (flags & __HAS_UNION) __new_stamp(__ENTRY(key) + 1);
    *slot = key;
    return address;
}

static void __expire(private void *entry) {
    ulong key = __KEY(*(private ulong *)entry);
    __SET(__ENTRY(key), key << 32 | __IS_DEAD);
}

/* A frame has a length and then keys. Its objects' numbers are about to be used again. */
static void __leave(private void *frame) {
    private ulong *keys = frame;
    for (ulong i = 1; i <= keys[0]; i++)
        __SET(__ENTRY(keys[i]), 0);
}

/* Oclgrind reuses the number that has been free the longest. With many to spare, a pointer into
   a finished call stays invalid. */
static void __quarantine(void) {
    size_t items = get_global_size(0) * get_global_size(1) * get_global_size(2);
    for (size_t n = 64 + 2048 / items; n; n--)
        __builtin_alloca(1);
}

static int __hazard(ulong pointer, ulong size, ulong alignment, ulong flags) {
    ulong address = pointer, stamp = 0;
#if __TAGS
    address = __plain(pointer);
    int found = __origin_hazard(pointer, address, size, flags);
    if (found) return found;
#endif
    if (address >> 48) {
        stamp = __GET(address & __LOCAL ? __GROUP : __LAUNCH);
    } else if (address) {
        ulong key = __KEY(address), entry = __GET(__ENTRY(key));
        if (entry >> 32 != key) return 0;
        if (entry & __IS_DEAD) return __DANGLING;
        if (entry & __IS_CONST && flags & __WRITES) return __CONST;
        if (flags & __CLASSES && !(flags & __IS_LOOSE)) {
            if (flags & __CLASSES & ~entry) return __ALIASING;
            if (alignment > (entry >> 16 & 0xff)) return __ALIGNMENT;
        }
        /* Anywhere else the declaration fixes the type. */
        if (entry & __HAS_UNION) stamp = __GET(__ENTRY(key) + 1);
    } else {
        return __NULL;
    }
#if __MARKS
    if (stamp && flags & __IS_MARKED && __is_retyped(address, size, flags, stamp)) return __ALIASING;
#endif
    return 0;
}

#define __ACCESS(pointer, local_bit, count, flags) { \
    int __found = __hazard( \
        (ulong)pointer | local_bit, count * sizeof *pointer, __alignof__(*pointer), flags); \
    if (__found) __FAIL(__found); }
