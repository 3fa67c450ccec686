/* Probes write to a buffer whose address a kernel of ours has left in the state. */

#define __TRACE ((global ulong *)__GET(0))
#define __RAN(cell) (__TRACE[cell] = 1)

kernel void __attach(global ulong *trace) { __SET(0, (ulong)trace); }

static int __took(int truth, uint cell) {
    __RAN(cell + !truth);
    return truth;
}

/* A record is 1 once it has a value and 2 once it has had two, then each lane's first and last. */
#define __RECORDER(T, width, E, bits) \
    static T __saw_##T(T x, uint cell) { \
        global ulong *record = __TRACE + cell, *lane = record + 1; \
        bool first = !*record; \
        if (first) *record = 1; \
        for (private E *e = (private E *)&x; e < (private E *)&x + width; e++, lane += 2) { \
            lane[1] = bits(*e); \
            if (first) lane[0] = lane[1]; \
            else if (lane[0] != lane[1]) *record = 2; \
        } \
        return x; \
    }
