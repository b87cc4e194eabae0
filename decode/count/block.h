/* A block: straight-line code within one function, in its image's own addresses. */
#ifndef DECODE_COUNT_BLOCK_H
#define DECODE_COUNT_BLOCK_H

#include "decode/count/functions.h"

/* No block crosses a multiple of the first, and no Thumb block is longer than the second. */
enum { BLOCK_MAX_BYTES = 1 << 15, THUMB_BLOCK_MAX_BYTES = 2 * UINT8_MAX };

/*
 * How a block's end was found. Blocks that start at one address may end at several: the fast engine
 * scans to the next branch, while OpenCSD or an exception states the size.
 */
enum block_form { BLOCK_SCANNED, BLOCK_SCANNED_WITH_WAITS, BLOCK_STATED };

struct block {
	uint64_t start;
	uint32_t image, function;
	int32_t target; /* of a direct branch, from `start`, if `has_target` */
	uint16_t size, instructions;
	uint8_t form; /* enum block_form */
	uint8_t kind; /* enum branch_kind */
	uint8_t last_size;
	bool is_conditional, has_target, is_thumb;
};

/* The address of a block's last instruction. */
static inline uint64_t block_last_address(const struct block *block)
{
	return block->start + block->size - block->last_size;
}

/* The most bytes that a block may have. Its start, function and instruction set must be known. */
static inline uint32_t block_limit(const struct functions *functions, const struct block *block)
{
	uint64_t to_end = function_at(functions, block->function)->end - block->start;
	uint64_t limit = min64(BLOCK_MAX_BYTES - block->start % BLOCK_MAX_BYTES, max64(to_end, 1));

	return (uint32_t)(block->is_thumb ? min64(limit, THUMB_BLOCK_MAX_BYTES) : limit);
}

/* Whether a branch of `kind` between two functions, which may be the same, is a call step. */
static inline bool call_step_is_needed(uint32_t from, enum branch_kind kind, uint32_t to)
{
	return branch_is_call(kind) || kind == BRANCH_RETURN || to != from;
}

#endif
