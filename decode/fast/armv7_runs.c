#include "decode/fast/armv7_runs.h"

#include "decode/armv7/address.h"
#include "decode/armv7/atoms.h"
#include "decode/etm4/atoms.h"
#include "decode/fast/careful_walk.h"
#include "decode/fast/instruction_walk.h"
#include "decode/model/armv7_protocol.h"

/* The words of the state. The parser's word is its last address, and above that a flag. */
enum { STATE_PARSER = 1, STATE_LAST_RUN = 2, SHORT_HAS_FLAG_SHIFT = 32 };

/*
 * A run is up to four packets of atoms, and the branch packet after them. In PTM that packet is an
 * atom too, and is spelled as one.
 */
static inline __attribute__((always_inline)) struct item *parse(const struct run_source *source,
								struct run_position *position,
								struct item *item,
								struct item *limit, bool is_ptm)
{
	const uint8_t *at = position->next, *end = source->scan->end;
	bool short_has_flag = is_ptm || position->state[STATE_PARSER] >> SHORT_HAS_FLAG_SHIFT;
	uint32_t place = (uint32_t)position->state[STATE_PARSER];
	uint32_t pending = (uint32_t)position->pending;
	uint32_t last_run = (uint32_t)position->state[STATE_LAST_RUN];

	while (item < limit && at < end) {
		uint32_t headers = load32(at);
		uint32_t kept = bytes_before((~headers | headers << 7) & 0x80808080);
		uint32_t count = bytes_in(kept), atoms = headers & kept, next = 0;

		if (armv7_is_branch(at[count]) && (!is_ptm || count < sizeof(atoms))) {
			struct armv7_address address =
				armv7_read_address(at + count, place, short_has_flag);

			/* An exception may cancel the last of ETMv3's atoms. */
			if (UNLIKELY(!address.is_plain))
				break;
			atoms |= is_ptm ? (kept + 1) * PTM_ONE_TAKEN : 0;
			count += address.size;
			place = address.place;
			next = (uint32_t)spell_plainly(place);
		}
		if (UNLIKELY(!count))
			break;
		at += count;
		if (LIKELY(atoms)) {
			item->value = pending;
			item++->atoms = atoms;
			last_run = pending ? pending : last_run;
		}
		pending = next;
	}
	position->next = at;
	position->pending = pending;
	position->state[STATE_PARSER] = (uint64_t)short_has_flag << SHORT_HAS_FLAG_SHIFT | place;
	position->state[STATE_LAST_RUN] = last_run;
	return item;
}

static struct item *parse_ptm(const struct run_source *source, struct run_position *position,
			      struct item *item, struct item *limit)
{
	return parse(source, position, item, limit, true);
}

static struct item *parse_etm3(const struct run_source *source, struct run_position *position,
			       struct item *item, struct item *limit)
{
	return parse(source, position, item, limit, false);
}

/* Takes packets off `*headers`, which has up to four, the first lowest. */
static inline uint64_t join(uint32_t *headers, uint32_t (*atoms_in)(uint8_t header))
{
	enum { MOST_IN_PACKET = 16 };
	uint64_t atoms = NO_ATOMS;

	for (; *headers && atoms_count(atoms) + MOST_IN_PACKET <= WALK_MAX_ATOMS; *headers >>= 8)
		atoms += (uint64_t)(atoms_in((uint8_t)*headers) - 1) << atoms_count(atoms);
	return atoms;
}

static uint64_t join_ptm(uint32_t *headers)
{
	return join(headers, ptm_atoms_of);
}

static uint64_t join_etm3(uint32_t *headers)
{
	return join(headers, etm3_atoms_of);
}

static const struct run_parser ptm_run_parser = {
	{ spell_plainly, join_ptm, MARK_PTM, walk_atoms, careful_walk_atoms },
	spell_plainly,
	parse_ptm,
	.takes_next_address = true,
};

static const struct run_parser etm3_run_parser = {
	{ spell_plainly, join_etm3, MARK_ETM3, walk_instructions, careful_walk_instructions },
	spell_plainly,
	parse_etm3,
	.takes_next_address = true,
};

void armv7_runs_start(struct runs *runs, struct flow *flow, struct branch_target *target)
{
	bool is_ptm = flow->tracer.protocol == PROTOCOL_PTM;
	bool has_fences = is_ptm && (flow->tracer.ccer & ETMCCER_FENCES_ARE_WAYPOINTS);

	runs_start(runs, is_ptm ? &ptm_run_parser : &etm3_run_parser, flow, target,
		   has_fences ? BLOCK_AARCH32_WITH_FENCES : BLOCK_AARCH32);
}

bool armv7_runs_decode(struct runs *runs, struct armv7_parser *parser, struct trace_bytes *input)
{
	struct run_position at = { .state[STATE_PARSER] = (uint64_t)parser->short_address_has_flag
								  << SHORT_HAS_FLAG_SHIFT |
							  parser->state.place };
	bool is_sound = runs_decode(runs, NULL, &at, input);

	parser->state.place = (uint32_t)at.state[STATE_PARSER];
	return is_sound;
}
