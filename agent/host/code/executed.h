/* How often each instruction ran: a profile's blocks, which overlap, taken apart. */
#ifndef AGENT_HOST_CODE_EXECUTED_H
#define AGENT_HOST_CODE_EXECUTED_H

#include "agent/host/symbols/binaries.h"
#include "decode/base/table.h"

struct executed {
	uint64_t image, address; /* the key */
	uint64_t function, count;
	uint64_t untraced; /* as in struct cost */
	unsigned size;
};

/*
 * Fills a table of them, in order of image and address; release it with table_fini(). It seeks
 * images with Thumb code in `binaries`. Without the code, a block's instructions are spread evenly.
 */
int executed_build(struct table *table, const struct profile *profile, struct binaries *binaries,
		   struct error *error);

/* `number` is from 1 and below the table's count. Row 0 is all zero. */
static inline const struct executed *executed_at(const struct table *table, uint32_t number)
{
	return table_row(table, number);
}

/* The count of the instruction that covers `address`, or 0. */
uint64_t executed_count(const struct table *table, uint64_t image, uint64_t address);

/* How many instructions a block has. */
uint64_t block_length(const struct top_k_row *block);

#endif
