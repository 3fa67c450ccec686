kernel void k(global int *o) {
  int i = get_local_id(0);
  o[i] = !sub_group_non_uniform_reduce_logical_xor(i + 1);
}
