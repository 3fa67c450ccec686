kernel void k(global float2 *o, float4 v, int n) {  o[n] = v.xyz.hi * 2; }
