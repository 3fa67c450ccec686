#include "scale.h"
typedef struct { char a; uchar2 b; } Pair;
kernel void k(global uchar *out, global const uchar *in, read_only image2d_t picture,
              global int *unused, sampler_t sampler, local int *scratch, Pair pair) {
  out[get_global_id(0) - 8] = in[0] * SCALE;
}
