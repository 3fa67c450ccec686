/* A mark remembers something about eight bytes of memory, for as long as its stamp is current. */

#if __MARKS
/* The cell that holds the mark, or 0 if there is none and none is made. The topic is 0 for types,
   and else one more than the number of a promise. */
static ulong __mark(ulong word, ulong stamp, ulong topic, bool make) {
    ulong start = word / 8 + (word >> 32) * 7919 + (stamp >> 24) * 104729 + topic * 40009, vacant = 0;
    for (ulong n = 0; n < 16; n++) {
        ulong cell = __MARK_TABLE + 4 * ((start + n * n * 4099) % __MARK_COUNT), held = __GET(cell);
        if (held == stamp && __GET(cell + 1) == word && __GET(cell + 2) == topic) return cell + 3;
        if (!vacant && !(held && __IS_CURRENT(held))) vacant = cell;
        if (!held) break;
    }
    if (!make) return 0;
    if (!vacant) {
        __GIVE_UP(topic ? __PROMISES_FULL : __TYPES_FULL);
        return 0;
    }
    __SET(vacant, stamp);
    __SET(vacant + 1, word);
    __SET(vacant + 2, topic);
    __SET(vacant + 3, 0);
    return vacant + 3;
}

/* 1 in each byte of the word that the access covers. */
static ulong __bytes_in(ulong word, ulong address, ulong size) {
    ulong bytes = 0x0101010101010101UL;
    if (address + size < word + 8) bytes >>= 8 * (word + 8 - address - size);
    return address > word ? bytes & ~0UL << 8 * (address - word) : bytes;
}

/* Each byte has the classes of the last store to it. A char leaves none, and so fits any load. */
static bool __is_retyped(ulong address, ulong size, ulong flags, ulong stamp) {
    ulong class = flags & __CLASSES;
    bool checks = flags & __READS && class && !(flags & __IS_LOOSE), writes = flags & __WRITES;
    for (ulong word = address & ~7UL; word < address + size && (checks || writes); word += 8) {
        ulong cell = __mark(word, stamp, 0, writes && class);
        if (!cell) continue;
        ulong bytes = __bytes_in(word, address, size), held = __GET(cell) & bytes * 0xff;
        if (checks && any((as_uchar8(held) != (uchar)0) & (as_uchar8(held & bytes * class) == (uchar)0)))
            return true;
        if (writes) __SET(cell, __GET(cell) ^ held | bytes * class);
    }
    return false;
}
#endif
