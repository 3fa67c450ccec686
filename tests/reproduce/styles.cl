// Model-written kernels in the styles of public bug reports. Each is sound under some launch.
#define TILE 8
#define GROUP 32
#define GID get_global_id(0)

kernel void serial(global int *v, int n) {
  for (int i = 0; i < n; i++) v[i + 1] += v[i];
}

kernel void per_group(global int *o) { o[get_group_id(0)] = 7; }

kernel void reverse(global int *v, local int *t) {
  int l = get_local_id(0), n = get_local_size(0);
  t[l] = v[l];
  barrier(CLK_LOCAL_MEM_FENCE);
  v[l] = t[n - 1 - l];
}

kernel void saxpy(global float *y, global float *x, float a, uint n) {
  if (GID < n) y[GID] += a * x[GID];
}

size_t position(uint axis) { return get_global_id(axis); }
bool inside(int x, int y, int w, int h) { return x > 0 && y > 0 && x < w - 1 && y < h - 1; }

kernel void stencil(global float *in, global float *out, int w, int h) {
  int x = position(0), y = position(1);
  if (!inside(x, y, w, h)) return;
  int at = mad24(y, w, x);
  out[at] = in[at - 1] + in[at + 1] + in[at - w] + in[at + w];
}

kernel void transpose(global int *out, global int *in, int rows, int columns) {
  local int tile[TILE][TILE + 1];
  int x = get_local_id(0), y = get_local_id(1);
  tile[y][x] = in[get_global_id(1) * columns + GID];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[(get_group_id(0) * TILE + y) * rows + get_group_id(1) * TILE + x] = tile[x][y];
}

kernel void gemm(int m, int n, int k, global float *a, global float *b, global float *c) {
  local float ta[TILE * TILE], tb[TILE * TILE];
  int r = get_local_id(0), s = get_local_id(1);
  int row = TILE * get_group_id(0) + r, column = TILE * get_group_id(1) + s;
  float sum = 0;
  for (int t = 0; t < k / TILE; t++) {
    ta[s * TILE + r] = a[(TILE * t + s) * m + row];
    tb[s * TILE + r] = b[column * k + TILE * t + r];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < TILE; i++) sum += ta[i * TILE + r] * tb[s * TILE + i];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[column * m + row] = sum;
}

kernel void matvec(global float *a, global float *x, global float *y, int n) {
  int i = GID;
  if (i >= n) return;
  float sum = 0;
  for (int j = 0; j < n; j++) sum += a[i * n + j] * x[j];
  y[i] = sum;
}

kernel void sum(global uint *in, global uint *out, uint count) {
  local uint part[GROUP];
  uint l = get_local_id(0), own = 0;
  for (uint i = GID; i < count; i += get_global_size(0)) own += in[i];
  part[l] = own;
  for (uint step = GROUP / 2; step; step >>= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < step) part[l] += part[l + step];
  }
  if (l == 0) out[get_group_id(0)] = part[0];
}

kernel __attribute__((reqd_work_group_size(GROUP / 4, 1, 1))) void scan(global uint *v) {
  local uint t[GROUP];
  uint l = get_local_id(0), x = v[GID];
  for (uint d = 1; d < GROUP / 4; d *= 2) {
    t[l] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l >= d) x += t[l - d];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  v[GID] = x;
}

kernel void halo(global float *in, global float *out) {
  local float t[GROUP + 2];
  int l = get_local_id(0);
  t[l] = in[GID];
  if (l < 2) t[GROUP + l] = in[GID + GROUP];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[GID] = t[l] + t[l + 1] + t[l + 2];
}

kernel void histogram(global uchar *data, global uint *bins, int n) {
  for (int i = GID; i < n; i += get_global_size(0))
    if (data[i]) atomic_inc(&bins[data[i]]);
}

kernel void hash(global ulong *state, int rounds, int mode) {
  ulong h = *state + 1;
  if (mode == 42)
    while (rounds-- > 0) h = rotate(h * 0x9e3779b97f4a7c15, 17ul);
  *state = h;
}

kernel void blur(read_only image2d_t in, write_only image2d_t out, int2 size) {
  const sampler_t s = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
  int2 at = (int2)(GID, get_global_id(1));
  if (at.x < size.x && at.y < size.y)
    write_imagef(out, at, read_imagef(in, s, at) + read_imagef(in, s, at + 1));
}

kernel void volume(global int *v, int nx, int ny) {
  v[(get_global_id(2) * ny + get_global_id(1)) * nx + GID] *= 3;
}

kernel void total(global int *in, global int *out) { *out += in[GID]; }

kernel void last_of_group(global int *in, global int *out) { out[get_group_id(0)] = in[GID]; }
