/* Other values for results that the specification leaves open. __SAMPLE numbers the run, and
   __CHOSEN(n) says whether entry n of the table takes another value in it. */

#define __NOTED 16
#define __EVENTS 15

/* The host learns from the printed text which entries the run has met. */
static bool __meets(int entry) {
    if (!__GET(__NOTED + entry)) {
        __SET(__NOTED + entry, 1);
        printf("<clreduce freedom %d>", entry);
    }
    return __CHOSEN(entry);
}

static ulong __random(void) {
    ulong n = (__SET(__EVENTS, __GET(__EVENTS) + 1) + __SAMPLE * 977) * 0x9E3779B97F4A7C15UL;
    return (n ^ n >> 29) * 0xBF58476D1CE4E5B9UL >> 1 ^ n << 7;
}

/* The first runs take one value throughout, and the last ones mix them. */
static int __which(int count) {
    if (__SAMPLE < __UNIFORM) return __SAMPLE % count;
    if (__SAMPLE == __UNIFORM) return __SET(__EVENTS, __GET(__EVENTS) + 1) % count;
    return (__random() >> 20) % count;
}
