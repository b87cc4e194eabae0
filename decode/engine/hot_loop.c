#include "decode/engine/hot_loop.h"

enum { MAX_SEGMENT = 9 + 4 };

/* What a run of cache hits has changed. It lives in registers until the flow is needed again. */
struct progress {
	const uint8_t *at;
	uint64_t state;
	uint64_t instructions;
	uint32_t top;
};

struct parsed_segment {
	struct segment_key key;
	uint64_t address;
	unsigned size, is_address;
};

/*
 * There is no branch on the kind of packet here. Which kind comes next is as good as random, and
 * one misprediction costs more than this whole function.
 */
static inline struct parsed_segment parse_segment(const struct address_history *history,
						  const struct progress *now)
{
	unsigned extension = address_extension(now->at);
	unsigned address_size = address_sizes[now->at[0]] + extension;
	const struct address_form *form =
		&address_forms[address_form_numbers[now->at[0]] + extension];
	uint64_t address = address_expand(form, history, now->top, now->at);
	uint64_t packets = load32(now->at + address_size);
	/* An atom header has its top two bits set. The fifth byte, being zero, never does. */
	uint64_t others = ~(packets & packets << 1) & UINT64_C(0x8080808080);
	uint32_t atoms = (uint32_t)(packets & ((others ^ (others - 1)) >> 8));

	return (struct parsed_segment){
		.key = { address + form->is_address, now->state, atoms },
		.address = address,
		.size = address_size + (unsigned)__builtin_ctzll(others) / 8,
		.is_address = form->is_address,
	};
}

/* Returns the home of the segment that stopped it, or NULL if what comes next is no segment. */
static __attribute__((noinline)) struct segment *run_hits(struct segments *segments,
							  struct address_history *history,
							  struct progress *progress,
							  const uint8_t *stop)
{
	struct segment *entries = segments->entries, *missed = NULL;
	uint32_t shift = segments->shift;
	struct progress now = *progress;

	while (now.at < stop) {
		struct parsed_segment next = parse_segment(history, &now);
		struct segment *entry = segments_home(entries, shift, &next.key);

		if (UNLIKELY(!segment_matches(entry, &next.key) || entry->hits == UINT16_MAX)) {
			missed = next.key.atoms ? entry : NULL;
			break;
		}
		entry->hits++;
		history->ring[(now.top + 1) % 4] = next.address;
		now.top += next.is_address;
		now.at += next.size;
		now.state = entry->next_state;
		now.instructions += entry->instructions;
	}
	*progress = now;
	return missed;
}

/* Brings the flow up to date with the hits. */
static void apply(struct flow *flow, struct address_history *history, struct progress *now)
{
	const struct counters *counters = &flow->workspace->counters;
	uint32_t image;

	if (!now->instructions)
		return;
	/* A segment stays within one image, so the last address tells where that is loaded. */
	if (now->top != history->top) {
		const struct region *region =
			address_space_find(&flow->space, history->ring[now->top % 4], &image);

		flow->bias = region ? region->bias : flow->bias;
	}
	history->top = now->top;
	flow->at = segment_cursor(counters, now->state);
	flow->instructions += now->instructions;
	flow_predict(flow, block_at(counters, flow->at.block));
	now->instructions = 0;
}

static void learn(struct walk *walk, struct segment *home, const struct parsed_segment *segment)
{
	struct flow *flow = walk->flow;
	struct workspace *workspace = flow->workspace;
	uint64_t instructions = flow->instructions;
	uint32_t collections = workspace->collections, tag = flow->space.tag;

	walk_begin_segment(walk);
	if (segment->is_address)
		walk_set_address(walk, segment->address);
	for (uint32_t packets = segment->key.atoms; packets; packets >>= 8)
		walk_atoms(walk, (uint8_t)packets);
	instructions = flow->instructions - instructions;
	if (!walk->is_repeatable || collections != workspace->collections ||
	    tag != flow->space.tag || !tag || instructions > UINT16_MAX)
		return;
	segments_insert(&workspace->segments, home,
			&(struct segment){ .address = segment->key.address,
					   .state = segment->key.state,
					   .atoms = segment->key.atoms,
					   .instructions = (uint16_t)instructions,
					   .next_state = segment_state(&flow->at, tag) },
			walk->first_block);
}

/* Bit 0 of a state without a block is never set, so an empty entry could match only this one. */
static uint64_t state_of(const struct flow *flow)
{
	uint64_t state = segment_state(&flow->at, flow->space.tag);

	return state ? state : 1;
}

void hot_loop(struct walk *walk, struct address_history *history, struct trace_bytes *input)
{
	struct flow *flow = walk->flow;
	struct segments *segments = &flow->workspace->segments;
	struct progress now = { input->bytes + input->at, state_of(flow), 0, history->top };

	if (input->end - input->at < MAX_SEGMENT)
		return;

	const uint8_t *stop = input->bytes + input->end - MAX_SEGMENT;

	for (struct segment *home; (home = run_hits(segments, history, &now, stop));) {
		struct parsed_segment next = parse_segment(history, &now);

		if (segment_matches(home, &next.key)) {
			segments_expand(segments, home);
		} else if (!segments_promote(segments, home, &next.key)) {
			apply(flow, history, &now);
			history->ring[(history->top + 1) % 4] = next.address;
			history->top += next.is_address;
			learn(walk, home, &next);
			now = (struct progress){ now.at + next.size, state_of(flow), 0,
						 history->top };
		}
	}
	apply(flow, history, &now);
	input->at = (size_t)(now.at - input->bytes);
}
