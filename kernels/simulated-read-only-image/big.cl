// The Sobel edge detector, on the luminance of an RGBA image.
__constant sampler_t nearest =
    CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
__constant float weights[3] = {1.0f, 2.0f, 1.0f};

float luminance(float4 pixel) {
  return 0.299f * pixel.x + 0.587f * pixel.y + 0.114f * pixel.z;
}

__kernel void sobel(__read_only image2d_t source, __write_only image2d_t edges, float threshold) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  float gx = 0.0f, gy = 0.0f;
  for (int dy = -1; dy <= 1; dy++) {
    for (int dx = -1; dx <= 1; dx++) {
      float value = luminance(read_imagef(source, nearest, at + (int2)(dx, dy)));
      gx += dx * weights[dy + 1] * value;
      gy += dy * weights[dx + 1] * value;
    }
  }
  float edge = sqrt(gx * gx + gy * gy) > threshold ? 1.0f : 0.0f;
  write_imagef(edges, at, (float4)(edge, edge, edge, 1.0f));
}
