#include "decode/fast/fast.h"

#include "decode/etm4/atoms.h"
#include "decode/fast/careful_walk.h"
#include "decode/fast/etm4_runs.h"
#include "decode/fast/run_format.h"
#include "decode/fast/straight_walk.h"
#include "decode/model/registers.h"

static struct walk *walk_of(struct engine *engine)
{
	return &CONTAINER_OF(engine, struct fast_engine, engine)->runs.walk;
}

static bool follow_atoms(struct engine *engine, uint8_t header)
{
	return careful_walk_atoms(walk_of(engine), atoms_of(header));
}

static bool follow_exception(struct engine *engine, uint64_t return_address)
{
	if (!walk_can_read(walk_of(engine), return_address))
		return false;
	walk_to_exception(walk_of(engine), return_address);
	return true;
}

static bool follow_source_address(struct engine *engine, uint64_t source)
{
	if (!walk_can_read(walk_of(engine), source))
		return false;
	walk_to_source(walk_of(engine), source);
	return true;
}

static bool follow_q_element(struct engine *engine, uint32_t count, uint64_t next)
{
	walk_q_element(walk_of(engine), count, next);
	return true;
}

COLD struct engine *fast_start(struct fast_engine *fast, struct flow *flow,
			       struct branch_target *target, bool is_aarch32)
{
	bool has_waits = tracer_field(&flow->tracer, TRCIDR2_WFXMODE);

	fast->engine = (struct engine){ follow_atoms, follow_exception, follow_source_address,
					follow_q_element };
	run_formats_prepare();
	if (is_aarch32)
		runs_start(&fast->runs, &aarch32_run_parser, flow, target,
			   has_waits ? BLOCK_AARCH32_WITH_WAITS : BLOCK_AARCH32);
	else
		runs_start(&fast->runs, &a64_run_parser, flow, target,
			   has_waits ? BLOCK_A64_WITH_WAITS : BLOCK_A64);
	return &fast->engine;
}

bool fast_decode_runs(struct fast_engine *fast, struct etm4_parser *parser,
		      struct trace_bytes *input)
{
	struct run_position at = { .timestamp = parser->timestamp };
	bool is_aarch32 = parser->is_aarch32;

	memcpy(at.state, &parser->history, sizeof(at.state));
	for (unsigned age = 0; is_aarch32 && age < ADDRESS_HISTORY; age++)
		at.state[ADDRESS_HISTORY - 1 - age] =
			spell_plainly(etm4_earlier_address(parser, age));

	bool is_sound = runs_decode(&fast->runs, parser, &at, input);

	memcpy(&parser->history, at.state, sizeof(at.state));
	for (unsigned i = 0; is_aarch32 && i < ADDRESS_HISTORY; i++)
		etm4_remember_address(parser, spell_plainly(at.state[i]));
	parser->timestamp = at.timestamp;
	return is_sound;
}
