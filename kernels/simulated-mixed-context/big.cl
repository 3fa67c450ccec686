// A FIR filter with a window, which stages each tile of the signal in local memory.
#define TAPS 8

float windowed(__constant float *taps, __constant float *window, int k) {
  return taps[k] * window[k];
}

__kernel void fir(__global const float *signal, __global float *filtered,
                  __constant float *taps, __constant float *window,
                  __local float *tile, const int length, const float gain) {
  const int i = get_global_id(0);
  const int lane = get_local_id(0);
  const int width = get_local_size(0);

  tile[lane] = i < length ? signal[i] : 0.0f;
  if (lane < TAPS)
    tile[width + lane] = i + width < length ? signal[i + width] : 0.0f;
  barrier(CLK_LOCAL_MEM_FENCE);

  float sum = 0.0f;
  for (int k = 0; k < TAPS; k++)
    sum += windowed(taps, window, k) * tile[lane + k];
  if (i < length)
    filtered[i] = gain * sum;
}

__kernel void rectify(__global float *filtered, const int length) {
  const int i = get_global_id(0);
  if (i < length)
    filtered[i] = fabs(filtered[i]);
}
