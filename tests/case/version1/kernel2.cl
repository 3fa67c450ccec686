kernel void idle() {}
