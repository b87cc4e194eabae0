/* A run of instructions that QEMU has translated as one. Only its last can be a branch. */
#ifndef TESTS_BOARD_PLUGIN_BLOCK_H
#define TESTS_BOARD_PLUGIN_BLOCK_H

#include "tests/generator/image.h"

struct tally_entry;

/* It lasts as long as QEMU does. */
struct block {
	uint64_t address;
	const uint8_t *code; /* in the guest's RAM; NULL if it is not there */
	unsigned count;
	uint16_t *offsets; /* of each instruction, and of the end; NULL unless it is Thumb */
	enum gen_isa isa;
	bool is_privileged;          /* AArch32 that is not in user mode */
	enum gen_kind kind;          /* of the last instruction */
	bool is_conditional;         /* likewise */
	bool accesses_memory;        /* in the last instruction, which tells a fault from a trap */
	bool writes_context_id;      /* in any */
	struct tally_entry *tallies; /* belongs to tally.c */
};

/* `index` may be the count, for the end. */
static inline uint64_t block_address_of(const struct block *block, unsigned index)
{
	return block->address + (block->offsets ? block->offsets[index] : 4 * index);
}

#endif
