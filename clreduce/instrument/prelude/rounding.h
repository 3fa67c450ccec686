/* Float operations that use the freedom which the spec gives a device. */

static int __next_sign(void) {
    ulong n = __SET(0, __GET(0) + 1);
    return __SIGN(n);
}

#define __OPERATIONS(T, E, epsilon, tiny, other_nan, division_ulps) \
    /* Denormals may be flushed, and nothing fixes the sign or the payload of a NaN. */ \
    static T __settle_##T(T x) { \
        if (!__FLUSH) return x; \
        T zero = __NO_SIGNED_ZEROS ? (T)(-(E)0) : copysign((T)0, x); \
        x = (fabs(x) < tiny) | (x == 0) ? zero : x; \
        return isnan(x) ? (T)(other_nan) : x; \
    } \
    static T __move_##T(T x, T scale, E ulps) { \
        E sign = __next_sign(); \
        T moved = x + sign * ulps * epsilon * fabs(scale); \
        moved = isnan(moved) | (moved == x) ? x : moved; \
        return __settle_##T(isfinite(x) ? moved : __FINITE_ONLY ? (T)sign : x); \
    } \
    /* Sums are exact unless they may be regrouped. */ \
    static T __add_##T(T a, T b) { \
        T sum = __settle_##T(a) + b; \
        if (!__UNSAFE && !__FINITE_ONLY) return __settle_##T(sum); \
        return __move_##T(sum, fabs(a) + fabs(b), __UNSAFE); \
    } \
    static T __subtract_##T(T a, T b) { return __add_##T(a, -b); } \
    /* A product that had to be rounded may be fused with a sum, and so not rounded. */ \
    static T __multiply_##T(T a, T b) { \
        T product = __settle_##T(a) * b; \
        if (__UNSAFE) return __move_##T(product, product, 2); \
        return __move_##T(product, fma(a, b, -product) != 0 ? product : (T)0, 1); \
    } \
    static T __divide_##T(T a, T b) { \
        T quotient = __settle_##T(a) / b; \
        return __move_##T(quotient, quotient, __UNSAFE ? 4 : division_ulps); \
    }

#define __FLOAT_OPERATIONS(T) __OPERATIONS( \
    T, float, FLT_EPSILON, FLT_MIN, as_float(0xFFC54321), (__EXACT_DIVISION ? 0 : 2.5f))
#define __DOUBLE_OPERATIONS(T) __OPERATIONS( \
    T, double, DBL_EPSILON, (__NO_DOUBLE_DENORMALS ? DBL_MIN : 0), as_double(0xFFF8000000054321), 0)
