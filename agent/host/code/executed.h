/* How often each instruction ran: a profile's blocks, which overlap, taken apart. */
#ifndef AGENT_HOST_CODE_EXECUTED_H
#define AGENT_HOST_CODE_EXECUTED_H

#include "agent/profile/profile.h"
#include "decode/base/table.h"

struct executed {
	uint64_t image, address; /* the key */
	uint64_t function, count;
	uint64_t untraced; /* as in struct cost */
};

/*
 * Fills a table of them, in order of image and address; release it with table_fini(). A block of
 * Thumb code has the right number of instructions, at even distances that may not be their own.
 */
int executed_build(struct table *table, const struct profile *profile, struct error *error);

/* `number` is from 1 and below the table's count. Row 0 is all zero. */
static inline const struct executed *executed_at(const struct table *table, uint32_t number)
{
	return table_row(table, number);
}

/* The count of the instruction that covers `address`, or 0. */
uint64_t executed_count(const struct table *table, uint64_t image, uint64_t address);

/* The addresses of a block's instructions are block_address(0) to block_address(length - 1). */
uint64_t block_length(const struct top_k_row *block);
uint64_t block_address(const struct top_k_row *block, uint64_t index);

#endif
