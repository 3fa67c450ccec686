/* What OpenCL C leaves undefined about images and samplers: sections "Samplers", "Built-in Image
   Read Functions" and "Addressing and Filter Modes". */

/* The first letter after `read_image` in the name of the function that fits a channel type. */
static char __kind_of(int channel) {
    if (channel >= CLK_SIGNED_INT8 && channel <= CLK_SIGNED_INT32) return 'i';
    return channel >= CLK_UNSIGNED_INT8 && channel <= CLK_UNSIGNED_INT32 ? 'u' : 'f';
}

/* A bit for each lane of a colour that the image stores. */
static int __lanes_of(int order) {
    switch (order) {
    case CLK_R: case CLK_Rx: case CLK_INTENSITY: case CLK_LUMINANCE: return 1;
    case CLK_RG: case CLK_RGx: return 3;
    case CLK_RGB: case CLK_RGBx: return 7;
    case CLK_A: return 8;
    case CLK_RA: return 9;
    default: return 15;
    }
}

/* On Oclgrind a sampler is the address of a constant, of which there is one for each value. */
static ulong __identity(sampler_t sampler) { return as_ulong(sampler); }

#define __TRY(mode) if (identity == __identity(mode)) return mode;
#define __TRY_FILTERS(mode) __TRY(mode | CLK_FILTER_NEAREST) __TRY(mode | CLK_FILTER_LINEAR)
#define __TRY_ALL(mode) __TRY_FILTERS(mode) __TRY_FILTERS(mode | CLK_NORMALIZED_COORDS_TRUE)
static int __search_mode(ulong identity) {
    __TRY_ALL(CLK_ADDRESS_CLAMP_TO_EDGE) __TRY_ALL(CLK_ADDRESS_CLAMP) __TRY_ALL(CLK_ADDRESS_NONE)
    __TRY_ALL(CLK_ADDRESS_REPEAT) __TRY_ALL(CLK_ADDRESS_MIRRORED_REPEAT)
    return 0;
}

static int __mode_of(sampler_t sampler) {
    if (__GET(__SAMPLER) != as_ulong(sampler))
        __SET(__SAMPLER + 1, __search_mode(__SET(__SAMPLER, as_ulong(sampler))));
    return __GET(__SAMPLER + 1);
}

#define __ADDRESSING(mode) \
    ((mode) & (CLK_ADDRESS_REPEAT | CLK_ADDRESS_MIRRORED_REPEAT | CLK_ADDRESS_CLAMP))

static int __sampler_hazard(ulong image, int mode, bool integer_image, bool integer_place) {
    bool normalised = mode & CLK_NORMALIZED_COORDS_TRUE, linear = mode & CLK_FILTER_LINEAR;
    bool repeats = __ADDRESSING(mode) == CLK_ADDRESS_REPEAT
        || __ADDRESSING(mode) == CLK_ADDRESS_MIRRORED_REPEAT;
    if (!mode) return __NO_FILTER;
    if (repeats && !normalised) return __REPEAT;
    if (integer_image && linear) return __INTEGER_FILTER;
    if (integer_place && (linear || normalised)) return __INTEGER_PLACE;
    ulong use = __MIXED(image, __GET(__LAUNCH)) << 1 | normalised;
    if (__GET(__SAMPLED(image)) == (use ^ 1)) __GIVE_UP(__TWO_SAMPLERS);
    __SET(__SAMPLED(image), use);
    return 0;
}

static int __place_hazard(int mode, float place, float size) {
    if (!isfinite(place)) return __ENDLESS_PLACE;
    if (__ADDRESSING(mode) != CLK_ADDRESS_NONE) return 0;
    if (mode & CLK_NORMALIZED_COORDS_TRUE) place *= size;
    /* Between the outer pixels' centres, give or take rounding, nothing outside has any weight. */
    float margin = mode & CLK_FILTER_LINEAR ? 0.5f - 0x1p-9f : 0;
    return place >= margin && place < size - margin ? 0 : __NO_ADDRESSING;
}
