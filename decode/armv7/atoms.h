/*
 * The atom packets of ETMv3 and PTM, in trace that is not cycle-accurate. Each gives a string: a
 * bit for each atom, the oldest lowest and set for E, under one more set bit.
 */
#ifndef DECODE_ARMV7_ATOMS_H
#define DECODE_ARMV7_ATOMS_H

#include <stdint.h>

enum { ARMV7_ATOMS_MASK = 0x81, ARMV7_ATOMS_HEADER = 0x80, PTM_ONE_TAKEN = 0x84 };

/* Up to 15 of E and perhaps an N; or else any two, where a set bit is N. */
static inline uint32_t etm3_atoms_of(uint8_t header)
{
	uint32_t passed = header >> 2 & 0xf;

	if (header & 2)
		return 4 | (~passed >> 1 & 1) | (~passed << 1 & 2);
	return (1U << (passed + (header >> 6 & 1))) | ((1U << passed) - 1);
}

/* Up to five below a set bit, the newest in bit 1, where a set bit is N. */
static inline uint32_t ptm_atoms_of(uint8_t header)
{
	uint32_t atoms = 1, rest = (header & 0x7fU) >> 1;

	do {
		atoms = atoms << 1 | (~rest & 1);
		rest >>= 1;
	} while (rest > 1);
	return atoms;
}

#endif
