/* Counts instructions whose extent is stated, by OpenCSD or by an exception, as blocks. */
#ifndef DECODE_FLOW_RANGE_H
#define DECODE_FLOW_RANGE_H

#include "decode/flow/flow.h"

struct range {
	uint64_t start, end; /* run-time addresses */
	uint32_t instructions;
	enum branch_kind kind; /* of the last */
	uint8_t last_size;
	bool is_conditional, is_taken, is_a64, is_thumb;
};

/* Counts a range as run, in as many blocks as it has functions. It may renumber all rows. */
void flow_execute_range(struct flow *flow, const struct range *range);

/* The size of the block's instruction at `address`, which varies only in Thumb code. */
unsigned block_instruction_size(struct images *images, const struct block *block, uint64_t address);

#endif
