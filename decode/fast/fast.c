#include "decode/fast/fast.h"

#include "decode/etm4/atoms.h"
#include "decode/fast/caches.h"
#include "decode/fast/careful_walk.h"
#include "decode/fast/etm4_skip.h"
#include "decode/fast/run_format.h"
#include "decode/fast/straight_walk.h"
#include "decode/model/registers.h"

static struct walk *walk_of(struct engine *engine)
{
	return &CONTAINER_OF(engine, struct fast_engine, engine)->runs.walk;
}

static bool follow_atoms(struct engine *engine, uint8_t header)
{
	struct etm4_runs *runs = &CONTAINER_OF(engine, struct fast_engine, engine)->runs;
	uint64_t atoms = runs->atoms_left;

	runs->atoms_left = 0;
	if (!atoms)
		return careful_walk_atoms(&runs->walk, atoms_of(header));
	return careful_walk_atom(&runs->walk, &atoms) && careful_walk_atoms(&runs->walk, atoms);
}

/* A Thumb address in AArch64 state can only be damage. */
static bool is_a64(uint64_t address)
{
	return !(address & THUMB_BIT);
}

static bool follow_exception(struct engine *engine, uint64_t return_address)
{
	if (is_a64(return_address))
		walk_to_exception(walk_of(engine), return_address);
	return is_a64(return_address);
}

static bool follow_source_address(struct engine *engine, uint64_t source)
{
	if (is_a64(source))
		walk_to_source(walk_of(engine), source);
	return is_a64(source);
}

static bool follow_q_element(struct engine *engine, uint32_t count, uint64_t next)
{
	walk_q_element(walk_of(engine), count, next);
	return true;
}

struct engine *fast_start(struct fast_engine *fast, struct flow *flow, struct branch_target *target)
{
	fast->engine = (struct engine){ follow_atoms, follow_exception, follow_source_address,
					follow_q_element };
	run_formats_prepare();
	fast->runs.walk = (struct walk){ .flow = flow,
					 .target = target,
					 .queue = fast_caches_of(flow->set)->queue,
					 .form = tracer_field(&flow->tracer, TRCIDR2_WFXMODE)
							 ? BLOCK_SCANNED_WITH_WAITS
							 : BLOCK_SCANNED };
	fast->runs.scan.end = NULL;
	fast->runs.atoms_left = 0;
	return &fast->engine;
}

void fast_decode_runs(struct fast_engine *fast, struct etm4_parser *parser,
		      struct trace_bytes *input)
{
	if (fast->scanned_for != input->moves)
		fast->runs.scan.end = NULL;
	fast->scanned_for = input->moves;
	if (fast->runs.walk.flow->at.node)
		etm4_runs_decode(&fast->runs, parser, input);
	else
		etm4_skip_runs(&fast->runs, parser, input);
}
