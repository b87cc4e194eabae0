#include "decode/engine/hot_loop.h"

#include <pthread.h>

/* All that the loop needs to know about one shape. Its size is a power of two. */
struct shape {
	struct address_form address;
	uint32_t atoms_mask;
	uint32_t history_step; /* in bytes */
};

static struct shape shapes[SHAPE(SEGMENT_MAX_SIZE + 1, 0)];
static pthread_once_t shapes_once = PTHREAD_ONCE_INIT;

/* What a run of cache hits has changed. The flow is told only when it is needed again. */
struct progress {
	size_t at; /* in the layout */
	uint64_t state;
	uint64_t instructions;
	bool has_address;
};

static void describe_shapes(void)
{
	for (unsigned form = 0; form < ADDRESS_FORMS; form++) {
		const struct address_form *address = &address_forms[form];

		for (unsigned atoms = 1; atoms <= SEGMENT_MAX_ATOM_PACKETS; atoms++)
			shapes[SHAPE(address->size + atoms, form)] =
				(struct shape){ *address, UINT32_MAX >> (32 - 8 * atoms),
						address->is_address * (uint32_t)sizeof(uint64_t) };
	}
}

void hot_loop_prepare(void)
{
	pthread_once(&shapes_once, describe_shapes);
}

/*
 * There is no branch on the kind of packet here. Which kind comes next is as good as random, and
 * one misprediction costs more than a whole turn of the loop. The atoms are 0 if it is no segment.
 */
static inline struct segment_key read_key(const struct shape *shape, const uint8_t *packet,
					  const uint64_t *newest, uint64_t state)
{
	return (struct segment_key){ address_apply(&shape->address, newest, packet), state,
				     load32(packet + shape->address.size) & shape->atoms_mask };
}

static inline uint32_t count_hit(struct segments *segments, struct segment *entry)
{
	if (UNLIKELY(!++entry->hits))
		segments_expand(segments, entry, UINT16_MAX + 1);
	return entry->instructions;
}

/*
 * Returns their instructions. Hits are counted apart from the lookups, because many cores hold each
 * load back until the addresses of all earlier stores are known, and an entry's is known last.
 */
static __attribute__((noinline)) uint32_t count_hits(struct segments *segments,
						     struct segment *const *hits, size_t count)
{
	uint32_t instructions = 0;

	for (; count >= 4; count -= 4, hits += 4) {
		struct segment *a = hits[0], *b = hits[1], *c = hits[2], *d = hits[3];

		instructions += count_hit(segments, a);
		instructions += count_hit(segments, b);
		instructions += count_hit(segments, c);
		instructions += count_hit(segments, d);
	}
	while (count--)
		instructions += count_hit(segments, *hits++);
	return instructions;
}

/* Stops at the layout's end, or before a segment that is not in its first place. */
static __attribute__((noinline)) void run_hits(struct segments *segments,
					       const struct layout *layout,
					       struct address_history *history,
					       struct progress *now)
{
	/* The history grows along this, which takes fewer instructions than shifting it. */
	uint64_t addresses[ADDRESS_HISTORY + LAYOUT_BYTES / 2 + 1];
	uint64_t *newest = &addresses[ADDRESS_HISTORY - 1];
	struct segment *hits[LAYOUT_BYTES], **hit = hits;
	const struct segments cache = *segments;
	const uint8_t *trace = layout->start;
	uint64_t state = now->state;
	size_t at = now->at;

	memcpy(addresses, history, sizeof(*history));
	for (;;) {
		size_t number = layout->shapes[at];
		struct segment_key key = read_key(&shapes[number], trace + at, newest, state);
		struct segment *entry = segments_home(&cache, &key);

		if (UNLIKELY(!segment_matches(entry, &key)))
			break;
		newest[1] = key.address;
		newest = (void *)((char *)newest + shapes[number].history_step);
		at += number / ADDRESS_FORMS;
		state = entry->next_state;
		*hit++ = entry;
	}
	memcpy(history, newest + 1 - ADDRESS_HISTORY, sizeof(*history));
	now->has_address |= newest != &addresses[ADDRESS_HISTORY - 1];
	now->at = at;
	now->state = state;
	now->instructions += count_hits(segments, hits, (size_t)(hit - hits));
}

/* Brings the flow up to date with the hits. */
static void apply(struct flow *flow, const struct address_history *history, struct progress *now)
{
	const struct counters *counters = &flow->workspace->counters;
	uint32_t image;

	if (!now->instructions)
		return;
	/* A segment stays within one image, so the last address tells where that is loaded. */
	if (now->has_address) {
		const struct region *region = address_space_find(
			&flow->space, address_unpack(history->packed[ADDRESS_HISTORY - 1]), &image);

		flow->bias = region ? region->bias : flow->bias;
	}
	flow->at = segment_cursor(counters, now->state);
	flow->instructions += now->instructions;
	flow_predict(flow, block_at(counters, flow->at.block));
}

/* Decodes a segment the long way, and caches it if doing so again would do the same. */
static void learn(struct walk *walk, struct segment *home, const struct segment_key *key)
{
	struct flow *flow = walk->flow;
	struct workspace *workspace = flow->workspace;
	uint64_t instructions = flow->instructions;
	uint32_t collections = workspace->collections, tag = flow->space.tag;

	walk_begin_segment(walk);
	if (key->address)
		walk_set_address(walk, address_unpack(key->address));
	for (uint32_t packets = key->atoms; packets; packets >>= 8)
		walk_atoms(walk, (uint8_t)packets);
	instructions = flow->instructions - instructions;
	if (!walk->is_repeatable || collections != workspace->collections ||
	    tag != flow->space.tag || !tag || instructions > UINT16_MAX)
		return;
	segments_insert(&workspace->segments, home,
			&(struct segment){ .address = key->address,
					   .state = key->state,
					   .atoms = key->atoms,
					   .instructions = (uint16_t)instructions,
					   .next_state = segment_state(&flow->at, tag) },
			walk->first_block);
}

/* The state 0 would match an empty entry. No entry is ever made for the one that replaces it. */
static struct progress progress_from(const struct flow *flow, size_t at)
{
	uint64_t state = segment_state(&flow->at, flow->space.tag);

	return (struct progress){ .at = at, .state = state ? state : STATE_SCRAMBLE };
}

/* Deals with the segment that run_hits() stopped before. Returns false if it is no segment. */
static bool take_miss(struct walk *walk, const struct layout *layout,
		      struct address_history *history, struct progress *now)
{
	struct segments *segments = &walk->flow->workspace->segments;
	size_t number = layout->shapes[now->at];
	struct segment_key key = read_key(&shapes[number], layout->start + now->at,
					  &history->packed[ADDRESS_HISTORY - 1], now->state);
	struct segment *home = segments_home(segments, &key);

	if (!key.atoms)
		return false;
	if (segments_promote(segments, home, &key))
		return true;
	apply(walk->flow, history, now);
	if (key.address)
		address_remember(history, key.address);
	learn(walk, home, &key);
	*now = progress_from(walk->flow, now->at + number / ADDRESS_FORMS);
	return true;
}

void hot_loop(struct walk *walk, struct layout *layout, struct address_history *history,
	      struct trace_bytes *input)
{
	struct segments *segments = &walk->flow->workspace->segments;
	struct progress now = progress_from(walk->flow, 0);

	for (bool goes_on = true; goes_on && input->end - input->at > SEGMENT_MAX_SIZE;) {
		const uint8_t *next = input->bytes + input->at;

		if (!layout->end || next >= layout->end)
			layout_measure(layout, next, input->bytes + input->end - SEGMENT_MAX_SIZE);
		now.at = (size_t)(next - layout->start);
		run_hits(segments, layout, history, &now);
		if (layout->start + now.at < layout->end)
			goes_on = take_miss(walk, layout, history, &now);
		input->at = (size_t)(layout->start - input->bytes) + now.at;
	}
	apply(walk->flow, history, &now);
}
