kernel void add(global int *to, global const int *from) { to[get_global_id(0)] += from[0]; }
