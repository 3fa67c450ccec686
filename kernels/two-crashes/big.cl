// Holds two real crashes of PoCL 3.0. The switch on a local pointer crashes the launch. The `.hi` of
// a 3-vector crashes the build, but only if code is generated for it: with -D TAIL=1.
#ifndef TAIL
#define TAIL 0
#endif

__kernel void stage(__global float *out, float4 weights, int mode) {
  __local float slots[4];
  __local float *slot = slots;
  if (TAIL)
    out[0] = weights.xyz.hi.x;
  switch (mode) {
  case 0: slot += 1; break;
  case 1: slot += 3; break;
  case 2: slot += 2;
  }
  *slot = weights.w;
}
