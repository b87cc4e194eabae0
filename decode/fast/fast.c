#include "decode/fast/fast.h"

#include "decode/fast/cached_decode.h"
#include "decode/fast/run_format.h"
#include "decode/fast/straight_walk.h"

static struct walk *walk_of(struct follower *follower)
{
	return &CONTAINER_OF(follower, struct fast_engine, follower)->walk;
}

static bool follow_atoms(struct follower *follower, uint8_t header)
{
	struct fast_engine *engine = CONTAINER_OF(follower, struct fast_engine, follower);

	return engine->uses_cache ? cached_atoms(&engine->walk, header)
				  : walk_atoms(&engine->walk, header);
}

/* A Thumb address in AArch64 state can only be damage. */
static bool is_a64(uint64_t address)
{
	return !(address & THUMB_BIT);
}

static bool follow_exception(struct follower *follower, uint64_t return_address)
{
	if (is_a64(return_address))
		walk_to_exception(walk_of(follower), return_address);
	return is_a64(return_address);
}

static bool follow_source_address(struct follower *follower, uint64_t source)
{
	if (is_a64(source))
		walk_to_source(walk_of(follower), source);
	return is_a64(source);
}

static bool follow_q_element(struct follower *follower, uint32_t count, uint64_t next)
{
	walk_q_element(walk_of(follower), count, next);
	return true;
}

struct follower *fast_start(struct fast_engine *engine, struct flow *flow, struct target *target)
{
	engine->follower = (struct follower){ follow_atoms, follow_exception, follow_source_address,
					      follow_q_element };
	run_formats_prepare();
	walk_init(&engine->walk, flow, target);
	engine->uses_cache = !target->returns.is_enabled && !flow->set->observer;
	engine->scan.end = NULL;
	return &engine->follower;
}

void fast_decode_runs(struct fast_engine *engine, struct etm4_parser *parser,
		      struct trace_bytes *input)
{
	if (!engine->uses_cache)
		return;
	if (engine->scanned_for != input->moves)
		engine->scan.end = NULL;
	engine->scanned_for = input->moves;
	cached_decode(&engine->walk, &engine->scan, parser, input);
}
