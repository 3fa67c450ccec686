kernel void k(global int *a) {
  union {
    int m;
    struct {
      ushort n;
      int m1;
    } n1;
  } b, c = {65536};
  b = c;
  *a = b.m;
}
