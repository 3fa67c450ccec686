/* Built-ins that Oclgrind's check for uninitialised values gets wrong, in terms of ones that it
   gets right. It stops at a pointer to private memory, and mixes up lanes and strides. */

#define __ELEMENT(v) __typeof__(__builtin_choose_expr(sizeof(v) == 4 * vec_step(v), 0.0f, 0.0))
#define __WIDTH(v) (__builtin_types_compatible_p(__typeof__(v), float3) \
    || __builtin_types_compatible_p(__typeof__(v), double3) ? 3 : vec_step(v))
#define __LANE(v) ((__ELEMENT(v) *)&v)[__i]
#define __LANEWISE(x, p, result, integer) ({ \
    __auto_type __x = (x); __auto_type __p = (p); __auto_type __r = __x; \
    __typeof__(+*__p) __all = 0; \
    for (int __i = 0; __i < __WIDTH(__x); __i++) { \
        __ELEMENT(__x) __v = __LANE(__x); \
        int __n = integer; \
        __LANE(__r) = result; \
        ((int *)&__all)[__i] = __n; \
    } \
    *__p = __all; __r; })

#define frexp(x, p) __LANEWISE(x, p, ldexp(__v, -__n), isfinite(__v) && __v != 0 ? ilogb(__v) + 1 : 0)
#define lgamma_r(x, p) __LANEWISE(x, p, lgamma(__v), \
    __v > 0 ? 1 : __v == floor(__v) ? 0 : fmod((double)floor(__v), 2.0) != 0 ? -1 : 1)
#define __QUOTIENT(x, y) (isnan(remainder(x, y)) ? 0 : ({ \
    double __step = fabs(y), __part = fmod(fabs(x), 128 * __step), __rest = remainder(__part, __step); \
    (signbit(x) == signbit(y) ? 1 : -1) * ((int)rint(__part / __step - __rest / __step) % 128); }))
#define remquo(x, y, p) ({ __auto_type __y = (y); \
    __LANEWISE(x, p, remainder(__v, __LANE(__y)), __QUOTIENT((double)__v, (double)__LANE(__y))); })

#define sincos(x, p) ({ \
    __auto_type __p = (p); __typeof__(+*__p) __x = (x); *__p = cos(__x); sin(__x); })
#define modf(x, p) ({ \
    __auto_type __p = (p); __typeof__(+*__p) __x = (x), __whole = trunc(__x), __zero = 0; \
    *__p = __whole; copysign(isinf(__x) ? __zero : __x - __whole, __x); })
#define fract(x, p) ({ \
    __auto_type __p = (p); __typeof__(+*__p) __x = (x), __whole = floor(__x), __zero = 0; \
    *__p = __whole; \
    isnan(__x) ? __x : isinf(__x) | (__x == 0) ? copysign(__zero, __x) \
        : fmin(__x - __whole, nextafter(__zero + 1, __zero)); })

#define shuffle(x, mask) ({ __auto_type __x = (x); shuffle2(__x, __x, mask); })
#define async_work_group_strided_copy(to, from, count, stride, event) ({ \
    __auto_type __to = (to); __auto_type __from = (from); event_t __event = event; \
    bool __in = __builtin_types_compatible_p(__typeof__(__to), local __typeof__(0, *__to) *); \
    for (size_t __i = 0, __n = (count), __step = (stride); __i < __n; __i++) \
        __event = async_work_group_copy( \
            __to + __i * (__in ? 1 : __step), __from + __i * (__in ? __step : 1), 1, __event); \
    __event; })

/* Its printf returns any number, and it gives 0 for the size of a fourth dimension. */

#define printf(...) (printf(__VA_ARGS__), 0)

#define __SIZE(size) ({ size_t __size = size; __size + !__size; })
#define get_global_size(dimension) __SIZE(get_global_size(dimension))
#define get_local_size(dimension) __SIZE(get_local_size(dimension))
#define get_num_groups(dimension) __SIZE(get_num_groups(dimension))
