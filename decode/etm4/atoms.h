/* ETMv4 atom packets: one byte each, saying which of the next branches were taken. */
#ifndef DECODE_ETM4_ATOMS_H
#define DECODE_ETM4_ATOMS_H

#include <stdbool.h>
#include <stdint.h>

#include "decode/model/etm4_protocol.h"

extern const uint32_t atom_patterns[256 - HEADER_ATOMS];

/* A bit for each atom, oldest lowest and set if taken, under one more set bit that ends them. */
static inline uint32_t atoms_of(uint8_t header)
{
	return atom_patterns[header & (UINT8_MAX - HEADER_ATOMS)];
}

/* How many atoms there are in a string such as atoms_of() gives. */
static inline unsigned atoms_count(uint64_t atoms)
{
	return 63 - (unsigned)__builtin_clzll(atoms);
}

enum { ATOMS_MOST_JOINED = 52 };

/* Takes packets off `*headers`, which has up to four, the first lowest. */
static inline uint64_t atoms_join(uint32_t *headers)
{
	enum { MOST_IN_PACKET = 24 };
	uint64_t atoms = 1;

	for (unsigned count = 0; *headers && count <= ATOMS_MOST_JOINED - MOST_IN_PACKET;
	     *headers >>= 8) {
		uint64_t more = atoms_of((uint8_t)*headers);

		atoms += (more - 1) << count;
		count += atoms_count(more);
	}
	return atoms;
}

/* The packet that holds just one atom. */
static inline uint8_t atom_header(bool is_taken)
{
	return is_taken ? HEADER_ATOM_TAKEN : HEADER_ATOM_NOT_TAKEN;
}

#endif
