/* Names bytes by their contents, at about the speed of memory. Not meant to resist an adversary. */
#include "shim.h"

#include <inttypes.h>

enum { LANES = 4, STRIDE = LANES * sizeof(uint64_t) };

/* Each step is a bijection of the lane, so a change to a single word always shows. */
static inline void absorb(uint64_t lanes[LANES], const char *bytes) {
  for (int i = 0; i < LANES; i++) {
    uint64_t word;
    memcpy(&word, bytes + i * sizeof word, sizeof word);
    uint64_t mixed = (lanes[i] ^ word) * 0x9E3779B97F4A7C15u;
    mixed = (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93u;
    lanes[i] = mixed ^ mixed >> 29;
  }
}

blob_name name_blob(const void *bytes, size_t size) {
  uint64_t lanes[LANES] = {1, 2, 3, 4};
  size_t whole = size - size % STRIDE;
  for (size_t at = 0; at < whole; at += STRIDE) absorb(lanes, (const char *)bytes + at);
  char rest[STRIDE] = {0};
  memcpy(rest, (const char *)bytes + whole, size - whole);
  absorb(lanes, rest);

  blob_name name;
  snprintf(name.text, sizeof name.text, "%016" PRIx64 "%016" PRIx64 "%016" PRIx64 "%016" PRIx64
           "-%zu", lanes[0], lanes[1], lanes[2], lanes[3], size);
  return name;
}
