// The sum of squares of each work-group's samples. The loop's update has a typo: >> for >>=.
float squared(float sample, float mean) {
  const float deviation = sample - mean;
  return deviation * deviation;
}

__kernel void variance(__global const float *samples, __global float *sums,
                       __local float *partial, const int count, const float mean) {
  const int i = get_global_id(0);
  const int lane = get_local_id(0);

  partial[lane] = i < count ? squared(samples[i], mean) : 0.0f;
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int stride = get_local_size(0) / 2; stride > 0; stride >> 1) {
    if (count == 0)
      return;
    if (lane < stride)
      partial[lane] += partial[lane + stride];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (lane == 0)
    sums[get_group_id(0)] = partial[0] / count;
}
