/* A run of A64 instructions that QEMU has translated as one. Only its last can be a branch. */
#ifndef TESTS_BOARD_PLUGIN_BLOCK_H
#define TESTS_BOARD_PLUGIN_BLOCK_H

#include "tests/generator/image.h"

enum { A64_SIZE = 4 };

struct tally_entry;

/* It lasts as long as QEMU does. */
struct block {
	uint64_t address;
	const uint8_t *code; /* in the guest's RAM; NULL if it is not there */
	unsigned count;
	enum gen_kind kind;          /* of the last instruction */
	bool accesses_memory;        /* in the last instruction, which tells a fault from a trap */
	bool writes_context_id;      /* in any */
	struct tally_entry *tallies; /* belongs to tally.c */
};

#endif
