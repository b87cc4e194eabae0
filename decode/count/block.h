/* A block: straight-line code within one function, in its image's own addresses. */
#ifndef DECODE_COUNT_BLOCK_H
#define DECODE_COUNT_BLOCK_H

#include "decode/arch/aarch32.h"
#include "decode/count/functions.h"

/* No block crosses a multiple of the first. One of A32 or Thumb ends once it has the second. */
enum { BLOCK_MAX_BYTES = 1 << 15, AARCH32_BLOCK_MAX_BYTES = 2 * UINT8_MAX };

/*
 * How a block's end was found. Blocks that start at one address may end at several: the fast engine
 * scans to the next instruction that its tracer reports, while OpenCSD or an exception states the
 * size.
 */
enum block_form {
	BLOCK_A64,
	BLOCK_A64_WITH_WAITS,
	BLOCK_STATED,
	BLOCK_AARCH32,
	BLOCK_AARCH32_WITH_WAITS = BLOCK_AARCH32 + EXTRAS_WAITS,
	BLOCK_AARCH32_WITH_FENCES = BLOCK_AARCH32 + EXTRAS_FENCES,
};

struct block {
	uint64_t start;
	uint32_t image, function;
	int32_t target; /* of a direct branch, from block_place(), if `has_target` */
	uint16_t size, instructions;
	uint8_t form; /* enum block_form */
	uint8_t kind; /* enum branch_kind */
	uint8_t last_size;
	bool is_conditional, has_target, is_thumb;
	bool links_by_hand; /* it ends in a call that a tracer takes for a jump */
};

/* A "place" is an address with its THUMB_BIT, and so says how to read the code there. */
static inline uint64_t block_place(const struct block *block)
{
	return block->start | block->is_thumb;
}

/* The address of a block's last instruction. */
static inline uint64_t block_last_address(const struct block *block)
{
	return block->start + block->size - block->last_size;
}

/* The most bytes that a block may have. Its start and function must be known. */
static inline uint32_t block_limit(const struct functions *functions, const struct block *block,
				   bool is_aarch32)
{
	uint64_t to_end = function_at(functions, block->function)->end - block->start;
	uint64_t limit = min64(BLOCK_MAX_BYTES - block->start % BLOCK_MAX_BYTES, max64(to_end, 1));

	return (uint32_t)(is_aarch32 ? min64(limit, AARCH32_BLOCK_MAX_BYTES) : limit);
}

/* A branch's kind as a tracer's return stack sees it. */
static inline enum branch_kind traced_kind(enum branch_kind kind, bool links_by_hand)
{
	_Static_assert(BRANCH_CALL - BRANCH_JUMP == 1 &&
			       BRANCH_INDIRECT_CALL - BRANCH_INDIRECT_JUMP == 1,
		       "each call follows its jump");
	return kind - links_by_hand;
}

/*
 * Whether a branch of `kind` between two functions, which may be the same, is a call step. A BL to
 * the middle of its own function calls no function.
 */
static inline bool call_step_is_needed(const struct functions *functions, uint32_t from,
				       enum branch_kind kind, uint32_t to, bool is_entry)
{
	if (to != from || kind == BRANCH_RETURN || kind == BRANCH_INDIRECT_CALL)
		return true;
	return kind == BRANCH_CALL &&
	       (is_entry || !function_has_sure_bounds(function_at(functions, to)));
}

#endif
