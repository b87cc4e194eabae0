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

/* The packet that holds just one atom. */
static inline uint8_t atom_header(bool is_taken)
{
	return is_taken ? HEADER_ATOM_TAKEN : HEADER_ATOM_NOT_TAKEN;
}

#endif
