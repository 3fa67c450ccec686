// Linear interpolation in the tables, which are indexed by the square of the distance.
#ifndef POTENTIAL_H
#define POTENTIAL_H

#include "cell.h"
#include "tables.h"

#define HARTREE 2625.5f
#define CUTOFF2 64.0f

float site_energy(int element) { return site_table[element]; }

float pair_energy(int a, int b, float r2) {
  if (r2 >= CUTOFF2)
    return 0.0f;
  const float position = r2 * ((KNOTS - 1) / CUTOFF2);
  const int knot = min((int)position, KNOTS - 2);
  const float part = position - knot;
  __constant float *row = pair_table[a * ELEMENTS + b];
  return row[knot] + part * (row[knot + 1] - row[knot]);
}

#endif
