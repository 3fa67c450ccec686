/* Where a pointer comes from. Spare bits of its address hold a tag, which numbers an origin. */

#if __TAGS
/* Bounds are offsets in the object. Each origin is kept once, and for good. */
#define __FIELD_START 0
#define __FIELD_END 1
#define __BUFFER_START 2
#define __BUFFER_END 3
#define __BASES 4 /* A bit for each promise whose pointer this one is based on. */
#define __TRAITS 5
#define __NO_END (1UL << 32)

#define __TAG_SHIFT(address) ((address) >> 48 ? 32 : 18)

/* An address just before its object has all these bits set. */
static ulong __tag_of(ulong address) {
    ulong tag = address >> __TAG_SHIFT(address) & 0x3fff;
    return tag > __ORIGIN_COUNT ? 0 : tag;
}

static ulong __plain(ulong address) {
    return address ^ __tag_of(address) << __TAG_SHIFT(address);
}

#define __ORIGIN(tag) (__ORIGIN_TABLE + 6 * ((tag) - 1))
#define __SAME(a, b) (__OBJECT(__plain((ulong)a) << 1) == __OBJECT(__plain((ulong)b) << 1))

static ulong8 __origin_of(ulong address) {
    ulong tag = __tag_of(address);
    if (!tag) return (ulong8)(0, __NO_END, 0, __NO_END, 0, 0, 0, 0);
    constant ulong *cells = __state + __ORIGIN(tag);
    return (ulong8)(vload4(0, cells), vload2(2, cells), 0, 0);
}

static void __set_origin(private ulong *pointer, ulong8 origin) {
    ulong address = __plain(*pointer), hash = 0;
    if (!__OBJECT(address)) return;
    for (int n = 0; n < 6; n++) hash = __MIXED(hash, origin[n]);
    for (ulong n = 0; n < 32; n++) {
        ulong tag = 1 + (hash + n * n) % __ORIGIN_COUNT, cell = __ORIGIN(tag);
        ulong tagged = address | tag << __TAG_SHIFT(address);
        if (!__GET(cell + __BUFFER_END))
            for (int i = 0; i < 6; i++) __SET(cell + i, origin[i]);
        if (all(__origin_of(tagged) == origin)) {
            *pointer = tagged;
            return;
        }
    }
    /* Without its tag a pointer would seem to break a promise, so those are no longer checked. */
    __GIVE_UP(__ORIGINS_FULL);
    *pointer = address;
}

/* To a field of this size, or with none only to a volatile object. */
static void __narrow(private ulong *pointer, ulong size, ulong traits) {
    ulong8 origin = __origin_of(*pointer);
    ulong start = (uint)__plain(*pointer);
    if (size && start > origin[__FIELD_START]) origin[__FIELD_START] = start;
    if (size && start + size < origin[__FIELD_END]) origin[__FIELD_END] = start + size;
    origin[__TRAITS] = origin[__TRAITS] & (size ? __IS_VOLATILE : ~0UL) | traits;
    __set_origin(pointer, origin);
}

static void __widen(private ulong *pointer) {
    if (!__tag_of(*pointer)) return;
    ulong8 origin = __origin_of(*pointer);
    origin[__FIELD_START] = 0;
    origin[__FIELD_END] = __NO_END;
    origin[__TRAITS] &= __IS_VOLATILE;
    __set_origin(pointer, origin);
}

static void __confine(private ulong *pointer, ulong size) {
    ulong8 origin = __origin_of(*pointer);
    origin[__BUFFER_START] = (uint)*pointer;
    origin[__BUFFER_END] = (uint)*pointer + size;
    __set_origin(pointer, origin);
}

#if __PROMISES
/* While a work-item holds a promise, it has a stamp and the object that the pointer points into. */
#define __PROMISE(number) (__PROMISE_TABLE + 2 * (__ITEM * __PROMISES + (number)))

static void __promise(private ulong *pointer, ulong local_bit, ulong number, bool whole_launch) {
    ulong cell = __PROMISE(number);
    ulong8 origin = __origin_of(*pointer);
    origin[__BASES] |= 1UL << number;
    __set_origin(pointer, origin);
    __SET(cell, whole_launch ? __GET(__LAUNCH) : __new_stamp(cell));
    __SET(cell + 1, __OBJECT(__plain(*pointer) | local_bit));
}

static void __release(private void *held) {
    __SET(*(private ulong *)held, 0);
    __SET(*(private ulong *)held + 1, 0);
}

/* Each byte has a bit for: reached through the pointer, reached past it, changed. C99 6.7.3.1
   forbids the three together. */
static bool __breaks_promise(ulong address, ulong size, ulong flags, ulong bases) {
    if (__GET(__LIMITS) >> __ORIGINS_FULL & 1) return false;
    for (ulong number = 0, held = __PROMISE(0); number < __PROMISES; number++, held += 2) {
        if (__GET(held + 1) != __OBJECT(address)) continue;
        ulong bits = (bases >> number & 1 ? 1 : 2) | (flags & __WRITES ? 4 : 0);
        for (ulong word = address & ~7UL; word < address + size; word += 8) {
            ulong cell = __mark(word, __GET(held), number + 1, true);
            if (!cell) continue;
            ulong bytes = __bytes_in(word, address, size);
            ulong seen = __SET(cell, __GET(cell) | bytes * bits);
            if (seen & seen >> 1 & seen >> 2 & bytes) return true;
        }
    }
    return false;
}
#endif

static int __origin_hazard(ulong pointer, ulong address, ulong size, ulong flags) {
    ulong bases = 0;
    if (__tag_of(pointer)) {
        ulong8 origin = __origin_of(pointer);
        ulong start = (uint)address, end = start + size, traits = origin[__TRAITS];
        if (start < origin[__BUFFER_START] || end > origin[__BUFFER_END]) return __SUB_BUFFER;
        if (start < origin[__FIELD_START] || end > origin[__FIELD_END]) return __FIELD;
        if (traits & ~flags & __IS_VOLATILE) return __VOLATILE;
        bool has_type = traits & __CLASSES && !(flags & __IS_LOOSE);
        if (has_type && flags & __CLASSES & ~traits) return __ALIASING;
        bases = origin[__BASES];
    }
#if __PROMISES
    if (__breaks_promise(address, size, flags, bases)) return __RESTRICT;
#endif
    return 0;
}
#endif
