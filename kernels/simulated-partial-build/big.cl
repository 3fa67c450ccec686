// One step of an n-body simulation, with softened gravity.
#define SOFTENING 1e-3f

float3 pull(float4 body, float4 other) {
  float3 apart = other.xyz - body.xyz;
  float inverse = rsqrt(dot(apart, apart) + SOFTENING);
  return apart * (other.w * inverse * inverse * inverse);
}

__kernel void advance(__global const float4 *before, __global float4 *after,
                      __global float4 *velocity, const int bodies, const float dt) {
  const int i = get_global_id(0);
  if (i >= bodies)
    return;
  const float4 body = before[i];
  float3 acceleration = (float3)(0.0f);
  for (int j = 0; j < bodies; j++)
    acceleration += pull(body, before[j]);
  const float3 speed = velocity[i].xyz + dt * acceleration;
  velocity[i] = (float4)(speed, 0.0f);
  after[i] = (float4)(body.xyz + dt * speed, body.w);
}
