#include "decode/fast/cached_decode.h"

#include "decode/fast/run_format.h"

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

/*
 * Runs cached segments from `at` in the layout, and lists them in `hits`. It stops at the layout's
 * end, or before one that is not in its first place, and returns where.
 */
static __attribute__((noinline)) size_t run_hits(struct segments *segments,
						 const struct layout *layout, size_t at,
						 struct progress *now, struct segment **hits)
{
	/* The history grows along this, which takes fewer instructions than shifting it. */
	uint64_t addresses[ADDRESS_HISTORY + LAYOUT_BYTES / 2 + 1];
	uint64_t *newest = &addresses[ADDRESS_HISTORY - 1];
	struct address_history *history = &now->situation.history;
	struct segment **hit = hits;
	const struct segments cache = *segments;
	const uint8_t *trace = layout->start;
	uint64_t state = now->situation.state;

	memcpy(addresses, history, sizeof(*history));
	for (;;) {
		size_t number = layout->shapes[at];
		struct segment_key key = shape_read(&shapes[number], trace + at, newest, state);
		struct segment *entry = segments_home(&cache, &key);

		if (UNLIKELY(!segment_matches(entry, &key)))
			break;
		newest[1] = key.address;
		newest = (void *)((char *)newest + shapes[number].history_step);
		at += shape_size(number);
		state = entry->next_state;
		*hit++ = entry;
	}
	for (int i = 0; i < ADDRESS_HISTORY; i++)
		history->packed[i] = newest[i + 1 - ADDRESS_HISTORY];
	now->has_address |= newest != &addresses[ADDRESS_HISTORY - 1];
	now->situation.state = state;
	now->instructions += count_hits(segments, hits, (size_t)(hit - hits));
	return at;
}

/* Brings the flow up to date with the hits. */
static void apply(struct flow *flow, const struct progress *now)
{
	const struct counters *counters = &flow->workspace->counters;
	uint32_t image;

	if (!now->instructions)
		return;
	/* A segment stays within one image, so the last address tells where that is loaded. */
	if (now->has_address) {
		const struct region *region = address_space_find(
			&flow->space, address_unpack(*address_newest(&now->situation.history)),
			&image);

		flow->bias = region ? region->bias : flow->bias;
	}
	flow->at = segment_cursor(counters, now->situation.state);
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
static struct progress progress_from(const struct flow *flow, const struct address_history *history)
{
	uint64_t state = segment_state(&flow->at, flow->space.tag);

	return (struct progress){ .situation = { state ? state : STATE_SCRAMBLE, *history } };
}

/* Deals with a segment that run_hits() stopped before, and returns how many bytes that took. */
static size_t take_miss(struct walk *walk, size_t shape, const uint8_t *packet,
			struct progress *now)
{
	struct segments *segments = &walk->flow->workspace->segments;
	struct address_history history = now->situation.history;
	struct segment_key key =
		shape_read(&shapes[shape], packet, address_newest(&history), now->situation.state);
	struct segment *home = segments_home(segments, &key);

	if (segments_promote(segments, home, &key))
		return 0;
	apply(walk->flow, now);
	if (key.address)
		address_remember(&history, key.address);
	learn(walk, home, &key);
	*now = progress_from(walk->flow, &history);
	return shape_size(shape);
}

/* Runs segments from `next` to the layout's end or another kind of packet, and returns where. */
static const uint8_t *run_segments(struct walk *walk, const struct layout *layout,
				   const uint8_t *next, struct progress *now)
{
	struct segment *hits[LAYOUT_BYTES];
	size_t at = (size_t)(next - layout->start);

	while (shape_is_segment(layout->shapes[at])) {
		at = run_hits(&walk->flow->workspace->segments, layout, at, now, hits);
		if (shape_is_segment(layout->shapes[at]))
			at += take_miss(walk, layout->shapes[at], layout->start + at, now);
	}
	return layout->start + at;
}

/* Lays out the phrase at `start`, and gives it its size and its segments' shapes. */
static void measure_phrase(struct layout *layout, const uint8_t *start, struct phrase *phrase,
			   struct phrase_detail *detail)
{
	size_t size = 0, count = 0;

	layout_measure(layout, start, start + PHRASE_BYTES);
	for (uint8_t shape; shape_is_segment(shape = layout->shapes[size]);
	     size += shape_size(shape)) {
		if (count == PHRASE_MAX_SEGMENTS || size + shape_size(shape) > PHRASE_BYTES) {
			layout->end = start + size;
			layout->shapes[size] = 0;
			break;
		}
		detail->segments[count++].shape = shape;
	}
	phrase->size = (uint8_t)size;
	phrase->segment_count = (uint8_t)count;
}

/* Runs as much of the phrase at `start` as the segment cache has, and returns where that ends. */
static const uint8_t *take_new_phrase(struct workspace *workspace, struct layout *layout,
				      const uint8_t *start, struct progress *now)
{
	struct segment *hits[PHRASE_MAX_SEGMENTS];
	struct progress made = { .situation = now->situation };
	struct phrase phrase = { 0 };
	struct phrase_detail detail = { .before = now->situation };
	bool is_wanted = phrases_miss(&workspace->phrases, start, &detail.before);

	measure_phrase(layout, start, &phrase, &detail);
	if (!is_wanted || !phrase.size)
		return start;

	size_t size = run_hits(&workspace->segments, layout, 0, &made, hits);

	if (size == phrase.size) {
		memcpy(phrase.bytes, start, PHRASE_BYTES);
		detail.after = made.situation;
		phrase.instructions = (uint32_t)made.instructions;
		phrase.has_address = made.has_address;
		for (size_t i = 0; i < phrase.segment_count; i++)
			detail.segments[i].first_block =
				segments_first_block(&workspace->segments, hits[i]) &
				((1U << POSITION_BITS) - 1);
		phrases_add(&workspace->phrases, &phrase, &detail);
	}
	*now = (struct progress){ made.situation, now->instructions + made.instructions,
				  now->has_address || made.has_address };
	return start + size;
}

/* Runs what phrases it can from `next`, and lays out what follows them, up to `end`. */
static const uint8_t *lay_out(struct workspace *workspace, struct layout *layout,
			      const uint8_t *next, const uint8_t *end, struct progress *now)
{
	struct phrases *phrases = &workspace->phrases;

	if (!phrases->rest && end - next > PHRASE_BYTES) {
		next = phrases_run(phrases, next, end - PHRASE_BYTES - 1, now);
		if (end - next > PHRASE_BYTES)
			return take_new_phrase(workspace, layout, next, now);
	}
	layout_measure(layout, next, end);
	phrases_rest(phrases, (size_t)(layout->end - next));
	return next;
}

void hot_loop(struct walk *walk, struct layout *layout, struct address_history *history,
	      struct trace_bytes *input)
{
	if (input->end - input->at <= SEGMENT_MAX_SIZE)
		return;

	const uint8_t *next = input->bytes + input->at;
	const uint8_t *end = input->bytes + input->end - SEGMENT_MAX_SIZE;
	struct progress now = progress_from(walk->flow, history);

	do {
		if (!layout->end || next >= layout->end)
			next = lay_out(walk->flow->workspace, layout, next, end, &now);
		next = run_segments(walk, layout, next, &now);
	} while (next >= layout->end && next < end);
	apply(walk->flow, &now);
	*history = now.situation.history;
	input->at = (size_t)(next - input->bytes);
}
