#include "decode/engine/hot_loop.h"

/* What a run of cache hits has changed. It lives in registers until the flow is needed again. */
struct progress {
	size_t at; /* in the layout */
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
static inline struct parsed_segment parse_segment(const struct layout *layout, const uint8_t *start,
						  const struct address_history *history,
						  const struct progress *now)
{
	static const uint32_t first_bytes[] = { 0, 0xff, 0xffff, 0xffffff, 0xffffffff };
	const uint8_t *packet = start + now->at;
	const struct address_form *form = address_form_of(packet, packet[0]);
	uint64_t address = address_expand(form, history, now->top, packet);
	unsigned size = layout->sizes[now->at];

	return (struct parsed_segment){
		.key = { address + form->is_address, now->state,
			 load32(packet + form->size) & first_bytes[size - form->size] },
		.address = address,
		.size = size,
		.is_address = form->is_address,
	};
}

/* Returns the home of the segment that stopped it, or NULL if the layout's end did. */
static __attribute__((noinline)) struct segment *run_hits(const struct segments *segments,
							  const struct layout *layout,
							  struct address_history *history,
							  struct progress *progress)
{
	struct segment *entries = segments->entries, *missed = NULL;
	const uint8_t *start = layout->start;
	size_t end = (size_t)(layout->end - start);
	uint32_t shift = segments->shift;
	struct progress now = *progress;

	while (now.at < end) {
		struct parsed_segment next = parse_segment(layout, start, history, &now);
		struct segment *entry = segments_home(entries, shift, &next.key);

		if (UNLIKELY(!segment_matches(entry, &next.key) || entry->hits == UINT16_MAX)) {
			missed = entry;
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

/* Deals with the segment that run_hits() stopped at. Returns false if it is no segment. */
static bool take_miss(struct walk *walk, const struct layout *layout,
		      struct address_history *history, struct segment *home, struct progress *now)
{
	struct segments *segments = &walk->flow->workspace->segments;
	struct parsed_segment next = parse_segment(layout, layout->start, history, now);

	if (!next.key.atoms)
		return false;
	if (segment_matches(home, &next.key)) {
		segments_expand(segments, home);
	} else if (!segments_promote(segments, home, &next.key)) {
		apply(walk->flow, history, now);
		history->ring[(history->top + 1) % 4] = next.address;
		history->top += next.is_address;
		learn(walk, home, &next);
		*now = (struct progress){ now->at + next.size, state_of(walk->flow), 0,
					  history->top };
	}
	return true;
}

void hot_loop(struct walk *walk, struct layout *layout, struct address_history *history,
	      struct trace_bytes *input)
{
	const struct segments *segments = &walk->flow->workspace->segments;
	struct progress now = { .state = state_of(walk->flow), .top = history->top };

	for (bool goes_on = true; goes_on && input->end - input->at > SEGMENT_MAX_SIZE;) {
		const uint8_t *next = input->bytes + input->at;

		if (!layout->end || next >= layout->end)
			layout_measure(layout, next, input->bytes + input->end - SEGMENT_MAX_SIZE);
		now.at = (size_t)(next - layout->start);
		for (struct segment *home;
		     goes_on && (home = run_hits(segments, layout, history, &now));)
			goes_on = take_miss(walk, layout, history, home, &now);
		input->at = (size_t)(layout->start - input->bytes) + now.at;
	}
	apply(walk->flow, history, &now);
}
