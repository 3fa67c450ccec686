kernel void k(global int *a) {
  union {
    int m;
    struct {
      char n;
      int m1;
    } n1;
  } b, c = {256};
  b = c;
  *a = b.m;
}
