/* The fast engine's way through the code: one atom at a time, from block to linked block. */
#ifndef DECODE_FAST_WALK_H
#define DECODE_FAST_WALK_H

#include "decode/flow/flow.h"

enum { RETURN_STACK_DEPTH = 16 };

/* Mirrors the tracer's stack, which lets it leave out the addresses of returns. */
struct return_stack {
	uint64_t entries[RETURN_STACK_DEPTH];
	unsigned top, depth;
	bool is_enabled;
	bool awaits_target;    /* an indirect branch was taken; no address means "pop" */
	uint64_t delayed_push; /* by that branch, if it was a call, once its target is settled */
};

struct walk {
	struct flow *flow;
	uint64_t address; /* from the last address packet, until an atom uses it */
	bool has_address;
	enum block_form form;
	struct return_stack returns;
	/* About the blocks since walk_begin_run(). */
	uint32_t first_block;
	bool is_repeatable;
};

void walk_init(struct walk *walk, struct flow *flow);
void walk_set_address(struct walk *walk, uint64_t address);
void walk_forget_returns(struct walk *walk);

/* Runs one atom packet. Returns false if it needs a return address that the stack lacks. */
bool walk_atoms(struct walk *walk, uint8_t header);

/* Runs what is left before an exception, and takes it. The result is as above. */
bool walk_exception(struct walk *walk, uint64_t return_address);

static inline void walk_begin_run(struct walk *walk)
{
	walk->first_block = 0;
	walk->is_repeatable = true;
}

#endif
