// A cubic cell with periodic boundaries. An atom's fourth component is its element.
#ifndef CELL_H
#define CELL_H

#define ELEMENTS 4
#define NEIGHBOURS 2

int element_of(float4 atom) { return (int)atom.w % ELEMENTS; }

float distance_squared(float3 a, float3 b, float edge) {
  float3 apart = fabs(a - b);
  apart = fmin(apart, edge - apart);
  return apart.x * apart.x + apart.y * apart.y + apart.z * apart.z;
}

#endif
