// The energy of each atom in a tabulated pair potential, printed for each atom or for each block.
#include "cell.h"
#include "potential.h"

#define BLOCK 32

__kernel void energies(__global const float4 *atoms, const float edge, const int per_block) {
  __local float4 tile[BLOCK];
  __local float shares[BLOCK];
  const int atom = get_global_id(0);
  const int lane = get_local_id(0);
  const float4 self = atoms[atom];

  tile[lane] = self;
  barrier(CLK_LOCAL_MEM_FENCE);

  float energy = site_energy(element_of(self));
  for (int step = 1; step <= NEIGHBOURS; step++) {
    const float4 other = tile[(lane + step) % BLOCK];
    const float r2 = distance_squared(self.xyz, other.xyz, edge);
    energy += 0.5f * pair_energy(element_of(self), element_of(other), r2);
  }

  if (per_block) {
    shares[lane] = energy;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane != 0)
      return;
    for (int k = 1; k < BLOCK; k++)
      energy += shares[k];
  }
  printf("%d: %.3f kJ/mol\n", atom, energy * HARTREE);
}
