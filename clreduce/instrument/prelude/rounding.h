/* Moves the result `r` of a float operation, by its whole allowed error. */

static int __next_sign(void) {
    ulong n = __SET(0, __GET(0) + 1);
    return __SIGN(n);
}

/* An ULP is never less than that of the least normal number. A zero keeps its sign. */
#define __MOVE(T, E, tiny, fraction, of) { \
    T size = fabs((T)(of)); \
    T moved = r + (E)(__next_sign() * (fraction)) * (size < tiny && size != 0 ? (T)tiny : size); \
    r = isfinite(r) && moved == moved && moved != r ? moved : r; \
}
