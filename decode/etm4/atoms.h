/* ETMv4 atom packets: one byte each, saying which of the next branches were taken. */
#ifndef DECODE_ETM4_ATOMS_H
#define DECODE_ETM4_ATOMS_H

#include <stdint.h>

enum { FIRST_ATOM_HEADER = 0xc0 };

extern const uint32_t atom_patterns[256 - FIRST_ATOM_HEADER];

/* A bit for each atom, oldest lowest and set if taken, under one more set bit that ends them. */
static inline uint32_t atoms_of(uint8_t header)
{
	return atom_patterns[header & 0x3f];
}

#endif
