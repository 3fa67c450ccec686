/* The lifetimes and types of objects. On Oclgrind each variable is an object of its own, whose
   number is the upper half of its address. Both tables may lose entries, but hold no stale ones. */

#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable

#define __OBJECT(pointer) ((ulong)(pointer) >> 32)
#define __CLASSES 0xff
#define __IS_CONST 0x100
#define __IS_DEAD 0x200
#define __READS 0x400
#define __WRITES 0x800
#define __IS_LOCAL 0x1000

/* A store's type counts within one epoch. Whatever might change types unseen begins the next. */
#define __EPOCH 3
#define __NEW_EPOCH __SET(__EPOCH, __GET(__EPOCH) + 1)

/* An entry has the work-item and the object in its upper half, then an alignment and flags. */
#define __KEY(address) (__ITEM << 16 | __OBJECT(address))
#define __ENTRY(key) (4096 + (key) % 4093)
#define __LAST_STORE(address) (16 + 2 * ((address) % 2039))

static private void *__enter(ulong address, ulong flags, ulong alignment, private ulong *slot) {
    ulong key = __KEY(address);
    __SET(__ENTRY(key), key << 32 | min(alignment, 128UL) << 16 | flags);
    __NEW_EPOCH;
    *slot = key;
    return (private void *)address;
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
    __NEW_EPOCH;
}

/* Oclgrind reuses the number that has been free the longest. With many to spare, a pointer into
   a finished call stays invalid. */
static void __quarantine(void) {
    size_t items = get_global_size(0) * get_global_size(1) * get_global_size(2);
    for (size_t n = 64 + 2048 / items; n; n--)
        __builtin_alloca(1);
}

static int __hazard(ulong address, ulong alignment, ulong flags) {
    ulong class = flags & __CLASSES;
    if (address && !(address >> 48)) {
        ulong key = __KEY(address), entry = __GET(__ENTRY(key));
        if (entry >> 32 == key) {
            if (entry & __IS_DEAD) return __DANGLING;
            if (entry & __IS_CONST && flags & __WRITES) return __CONST;
            if (class & ~entry) return __ALIASING;
            if (class && alignment > (entry >> 16 & 0xff)) return __ALIGNMENT;
        }
    }
    if (!class) {
        if (flags & __WRITES) __NEW_EPOCH;
        return address ? 0 : __NULL;
    }
    ulong cell = __LAST_STORE(address), stamp = __GET(__EPOCH) << 16 | flags & __IS_LOCAL | class;
    ulong change = __GET(cell) == address ? __GET(cell + 1) ^ stamp : 0;
    if (flags & __READS && change && change <= __CLASSES) return __ALIASING;
    if (flags & __WRITES) {
        __SET(cell, address);
        __SET(cell + 1, stamp);
    }
    return 0;
}

#define __ACCESS(pointer, flags) { \
    int __found = __hazard((ulong)pointer, __alignof__(*pointer), flags); \
    if (__found) __FAIL(__found); }
