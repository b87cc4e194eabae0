/*
 * Turns full path rows into the block, edge and path rows that follow from them, and passes all
 * other rows on. The paths of one function share blocks, so it adds those up first.
 */
#ifndef DECODE_MODEL_DERIVE_H
#define DECODE_MODEL_DERIVE_H

#include "decode/model/row.h"

enum { DERIVED_BLOCKS = 255, DERIVED_SLOTS = 512 };

struct derived_block {
	struct path_block block;
	uint64_t count, taken;
	uint64_t followed, target; /* its edge */
	struct function_ref target_function;
	uint16_t slot;
};

struct deriver {
	struct row_consumer consumer;
	struct row_consumer *next;
	bool sends_paths;

	struct function_ref function; /* of the blocks that are held */
	size_t count;
	struct derived_block blocks[DERIVED_BLOCKS];
	uint8_t slots[DERIVED_SLOTS]; /* positions in `blocks`, from 1 */
};

/* `next` must outlive it. Without `sends_paths` it gets no path rows. There is nothing to free. */
void deriver_init(struct deriver *deriver, struct row_consumer *next, bool sends_paths);

/* Sends the blocks and edges that it holds. Any row but a full path does that too. */
void deriver_flush(struct deriver *deriver);

#endif
