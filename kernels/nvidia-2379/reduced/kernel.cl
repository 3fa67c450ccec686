kernel void k(global int *a) {
  struct {
    union {
      int m;
      struct {
        ushort n;
        int m1;
      } n1;
    } m2;
  } b, c = {1129383219};
  b = c;
  *a = b.m2.m;
}
