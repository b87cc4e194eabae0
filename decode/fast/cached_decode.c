#include "decode/fast/cached_decode.h"

#include "decode/arch/a64.h"
#include "decode/fast/caches.h"
#include "decode/fast/run_format.h"

static inline uint32_t count_hit(struct run_cache *runs, struct atom_run *entry)
{
	if (UNLIKELY(!++entry->hits))
		run_cache_expand(runs, entry, UINT16_MAX + 1);
	return entry->instructions;
}

/*
 * Returns their instructions. Hits are counted apart from the lookups, because many cores hold each
 * load back until the addresses of all earlier stores are known, and an entry's is known last.
 */
static __attribute__((noinline)) uint32_t count_hits(struct run_cache *runs,
						     struct atom_run *const *hits, size_t count)
{
	uint32_t instructions = 0;

	for (; count >= 4; count -= 4, hits += 4) {
		struct atom_run *a = hits[0], *b = hits[1], *c = hits[2], *d = hits[3];

		instructions += count_hit(runs, a);
		instructions += count_hit(runs, b);
		instructions += count_hit(runs, c);
		instructions += count_hit(runs, d);
	}
	while (count--)
		instructions += count_hit(runs, *hits++);
	return instructions;
}

_Static_assert(STEP_QUEUE_DRAIN_AT + SCAN_BYTES * (STEP_GROUP - 1) + 2 * SEQUENCE_MAX_STEPS <=
		       STEP_QUEUE_SIZE,
	       "the queue has room for the steps of a whole scan");

/* As count_hits(), and queues their call steps. */
static __attribute__((noinline)) void queue_hits(struct run_cache *runs,
						 struct atom_run *const *hits, size_t count,
						 struct cached_progress *now)
{
	struct step_queue *queue = now->queue;
	const struct run_cache cache = *runs;
	uint32_t instructions = now->instructions;
	size_t queued = queue->count;

	for (size_t i = 0; i < count; i++) {
		struct atom_run *entry = hits[i];
		size_t steps = entry->step_count;

		/* Without steps any detail will do, and the first is likely to be at hand. */
		step_queue_put(queue, queued,
			       run_cache_detail(&cache, steps ? entry : cache.entries),
			       instructions);
		queued += steps;
		instructions += count_hit(runs, entry);
	}
	queue->count = (uint32_t)queued;
	now->instructions = instructions;
}

static void tally_hits(struct run_cache *runs, struct atom_run *const *hits, size_t count,
		       struct cached_progress *now)
{
	if (now->queue)
		queue_hits(runs, hits, count, now);
	else
		now->instructions += count_hits(runs, hits, count);
}

static void note_recent(const struct run_cache *runs, struct atom_run *const *hits, size_t count,
			struct recent_runs *recent)
{
	size_t skipped = count - min_size(count, RECENT_RUNS);

	recent->count += skipped;
	for (size_t i = skipped; i < count; i++)
		recent_runs_add(recent,
				(struct recent_run){ run_cache_detail(runs, hits[i])->first_block,
						     hits[i]->atoms, false });
}

/*
 * Decodes cached runs from `at` in the scan, and lists them in `hits`. It stops at the scan's
 * end, or before one that is not in its first place, and returns where.
 */
static __attribute__((noinline)) size_t decode_hits(struct run_cache *runs,
						    const struct run_scan *scan, size_t at,
						    struct cached_progress *now,
						    struct atom_run **hits)
{
	/* The history grows along this, which takes fewer instructions than shifting it. */
	uint64_t addresses[ADDRESS_HISTORY + SCAN_BYTES / 2 + 1];
	uint64_t *newest = &addresses[ADDRESS_HISTORY - 1];
	struct address_history *history = &now->cache_state.history;
	struct atom_run **hit = hits;
	const struct run_cache cache = *runs;
	const uint8_t *trace = scan->start;
	uint64_t state = now->cache_state.state;

	memcpy(addresses, history, sizeof(*history));
	for (;;) {
		size_t number = scan->formats[at];
		struct run_key key =
			run_format_read(&run_formats[number], trace + at, newest, state);
		struct atom_run *entry = run_cache_home(&cache, &key);

		if (UNLIKELY(!run_matches(entry, &key)))
			break;
		newest[1] = key.address;
		newest = (void *)((char *)newest + run_formats[number].history_step);
		at += run_format_size(number);
		state = entry->next_state;
		*hit++ = entry;
	}
	for (int i = 0; i < ADDRESS_HISTORY; i++)
		history->packed[i] = newest[i + 1 - ADDRESS_HISTORY];
	now->has_address |= newest != &addresses[ADDRESS_HISTORY - 1];
	now->cache_state.state = state;
	if (UNLIKELY(now->recent))
		note_recent(runs, hits, (size_t)(hit - hits), now->recent);
	now->has_moved |= hit != hits;
	tally_hits(runs, hits, (size_t)(hit - hits), now);
	return at;
}

static void drain(struct flow *flow, struct cached_progress *now)
{
	flow_take_steps(flow, now->queue, now->instructions);
	now->instructions = 0;
}

static void drain_if_due(struct flow *flow, struct cached_progress *now)
{
	if (now->instructions > INT32_MAX / 2 ||
	    (now->queue && now->queue->count >= STEP_QUEUE_DRAIN_AT))
		drain(flow, now);
}

/* Brings the flow up to date with the hits. */
static void apply(struct flow *flow, struct cached_progress *now)
{
	uint64_t address = address_unpack(*address_newest(&now->cache_state.history));

	if (!now->has_moved)
		return;
	drain(flow, now);

	struct cursor at = run_state_cursor(flow->counters, now->cache_state.state);

	flow_commit_cached(flow, &at, now->has_address ? &address : NULL);
}

/* Decodes a run the long way, and caches it if doing so again would do the same. */
static void learn(struct walk *walk, struct atom_run *home, const struct run_key *key)
{
	struct flow *flow = walk->flow;
	uint64_t instructions = flow->instructions;
	uint32_t compactions = flow->set->compactions, tag = flow->space.tag;

	walk_begin_run(walk);
	walk->is_repeatable = key->state == run_state(&flow->at, tag);
	flow_begin_log(flow);
	if (key->address)
		target_set(walk->target, address_unpack(key->address));
	for (uint32_t packets = key->atoms; packets; packets >>= 8)
		walk_atoms(walk, (uint8_t)packets);
	instructions = flow->instructions - instructions;
	if (!walk->is_repeatable || compactions != flow->set->compactions ||
	    tag != flow->space.tag || !tag || instructions > CALL_STEP_MAX_OFFSET ||
	    flow->log.count > FLOW_LOGGED_STEPS)
		return;

	struct run_detail detail = { .first_block = walk->first_block };

	memcpy(detail.steps, flow->log.steps, sizeof(detail.steps));
	run_cache_insert(&fast_caches_of(flow->set)->runs, home,
			 &(struct atom_run){ .address = key->address,
					     .state = key->state,
					     .atoms = key->atoms,
					     .instructions = instructions & CALL_STEP_MAX_OFFSET,
					     .step_count = flow->log.count & 15,
					     .next_state = run_state(&flow->at, tag) },
			 &detail);
}

/*
 * Where the caches start from. After a break the flow gets a state that no entry has, because its
 * next run must take up a stack, which only cached_atoms() does.
 */
static struct cached_progress progress_from(struct flow *flow,
					    const struct address_history *history)
{
	uint64_t state = flow->at.block ? run_state(&flow->at, flow->space.tag) : STATE_SCRAMBLE;

	return (struct cached_progress){ .cache_state = { state, *history },
					 .queue = flow->counters->wants_paths
							  ? fast_caches_of(flow->set)->queue
							  : NULL,
					 .recent = flow_is_recorded(flow) ? &flow->recent : NULL };
}

bool cached_atoms(struct walk *walk, uint8_t header)
{
	struct flow *flow = walk->flow;
	struct run_cache *runs = &fast_caches_of(flow->set)->runs;
	uint64_t pc = walk->target->address;

	if (!walk->target->is_pending || pc % A64_SIZE || flow_is_recorded(flow) ||
	    !flow_peek(flow, pc))
		return walk_atoms(walk, header);

	struct run_key key = { address_pack(pc), run_state(&flow->at, flow->space.tag), header };
	struct atom_run *entry = run_cache_home(runs, &key);

	if (!run_matches(entry, &key) && !run_cache_promote(runs, entry, &key)) {
		learn(walk, entry, &key);
		return true;
	}

	struct cached_progress now = progress_from(flow, &(struct address_history){ 0 });
	struct cursor after = run_state_cursor(flow->counters, entry->next_state);

	walk->target->is_pending = false;
	flow_resume(flow, run_cache_detail(runs, entry)->first_block, pc);
	tally_hits(runs, &entry, 1, &now);
	drain(flow, &now);
	flow_commit_cached(flow, &after, &pc);
	return true;
}

/* Deals with a run that decode_hits() stopped before, and returns how many bytes that took. */
static size_t take_miss(struct walk *walk, size_t format, const uint8_t *packet,
			struct cached_progress *now)
{
	struct run_cache *runs = &fast_caches_of(walk->flow->set)->runs;
	struct address_history history = now->cache_state.history;
	struct run_key key = run_format_read(&run_formats[format], packet, address_newest(&history),
					     now->cache_state.state);
	struct atom_run *home = run_cache_home(runs, &key);

	if (run_cache_promote(runs, home, &key))
		return 0;
	apply(walk->flow, now);
	if (key.address)
		address_remember(&history, key.address);
	learn(walk, home, &key);
	*now = progress_from(walk->flow, &history);
	return run_format_size(format);
}

/* Takes a cycle count without leaving the caches, and returns its size; 0 for any other packet. */
static size_t take_cycle_count(struct flow *flow, const struct etm4_parser *parser,
			       const uint8_t *bytes, struct cached_progress *now)
{
	uint32_t cycles;
	size_t size = etm4_parse_cycle_count(parser, bytes, &cycles);

	if (size && now->has_moved) {
		drain(flow, now);
		flow->at = run_state_cursor(flow->counters, now->cache_state.state);
	}
	if (size)
		flow_cycles(flow, cycles);
	return size;
}

/* Decodes from `next` to the scan's end or a packet for the parser, and returns where. */
static const uint8_t *decode_runs(struct walk *walk, const struct etm4_parser *parser,
				  const struct run_scan *scan, const uint8_t *next,
				  struct cached_progress *now)
{
	struct atom_run *hits[SCAN_BYTES];
	size_t at = (size_t)(next - scan->start), size = 1;

	for (; size && scan->start + at < scan->end; at += size) {
		while (run_format_is_run(scan->formats[at])) {
			drain_if_due(walk->flow, now);
			at = decode_hits(&fast_caches_of(walk->flow->set)->runs, scan, at, now,
					 hits);
			if (run_format_is_run(scan->formats[at]))
				at += take_miss(walk, scan->formats[at], scan->start + at, now);
		}
		size = scan->start + at < scan->end
			       ? take_cycle_count(walk->flow, parser, scan->start + at, now)
			       : 0;
	}
	return scan->start + at;
}

/* Scans the sequence at `start`, and gives it its size and its runs' formats. */
static void measure_sequence(struct run_scan *scan, const uint8_t *start,
			     struct run_sequence *sequence, struct sequence_detail *detail)
{
	size_t size = 0, count = 0;

	run_scan_measure(scan, start, start + SEQUENCE_BYTES);
	for (uint8_t format; run_format_is_run(format = scan->formats[size]);
	     size += run_format_size(format)) {
		if (count == SEQUENCE_MAX_RUNS || size + run_format_size(format) > SEQUENCE_BYTES) {
			scan->end = start + size;
			scan->formats[size] = 0;
			break;
		}
		detail->runs[count++].format = format;
	}
	sequence->size = (uint8_t)size;
	sequence->run_count = (uint8_t)count;
}

/* Joins up what its runs do. Returns false if that is more than a sequence can hold. */
static bool describe_sequence(const struct run_cache *runs, struct atom_run *const *hits,
			      struct run_sequence *sequence, struct sequence_detail *detail)
{
	for (size_t i = 0; i < sequence->run_count; i++) {
		const struct run_detail *run = run_cache_detail(runs, hits[i]);

		for (size_t number = 0; number < hits[i]->step_count; number++) {
			struct call_step step = run->steps[number];
			uint32_t offset = sequence->instructions + step.offset;

			if (sequence->step_count == SEQUENCE_MAX_STEPS ||
			    offset > CALL_STEP_MAX_OFFSET)
				return false;
			step.offset = offset & CALL_STEP_MAX_OFFSET;
			detail->steps[sequence->step_count++] = step;
		}
		detail->runs[i].first_block = run->first_block & ((1U << POSITION_BITS) - 1);
		sequence->instructions += hits[i]->instructions;
	}
	return true;
}

/* Decodes as much of the sequence at `start` as the run cache has, and returns where that ends. */
static const uint8_t *take_new_sequence(struct fast_caches *caches, struct run_scan *scan,
					const uint8_t *start, struct cached_progress *now)
{
	struct atom_run *hits[SEQUENCE_MAX_RUNS];
	struct run_sequence sequence = { 0 };
	struct sequence_detail detail = { .before = now->cache_state };
	bool is_wanted = sequence_cache_miss(&caches->sequences, start, &detail.before);
	bool had_address = now->has_address;

	measure_sequence(scan, start, &sequence, &detail);
	if (!is_wanted || !sequence.size)
		return start;
	now->has_address = false;

	size_t size = decode_hits(&caches->runs, scan, 0, now, hits);

	if (size == sequence.size && describe_sequence(&caches->runs, hits, &sequence, &detail)) {
		memcpy(sequence.bytes, start, SEQUENCE_BYTES);
		detail.after = now->cache_state;
		sequence.has_address = now->has_address;
		sequence_cache_add(&caches->sequences, &sequence, &detail);
	}
	now->has_address |= had_address;
	return start + size;
}

/* Decodes what sequences it can from `next`, and scans what follows them, up to `end`. */
static const uint8_t *scan_ahead(struct fast_caches *caches, struct run_scan *scan,
				 const uint8_t *next, const uint8_t *end,
				 struct cached_progress *now)
{
	struct sequence_cache *sequences = &caches->sequences;

	if (!sequences->bypass_bytes && !now->recent && end - next > SEQUENCE_BYTES) {
		next = sequence_cache_run(sequences, next, end - SEQUENCE_BYTES - 1, now);
		if (end - next > SEQUENCE_BYTES)
			return take_new_sequence(caches, scan, next, now);
	}
	run_scan_measure(scan, next, end);
	sequence_cache_bypass(sequences, (size_t)(scan->end - next));
	return next;
}

void cached_decode(struct walk *walk, struct run_scan *scan, struct etm4_parser *parser,
		   struct trace_bytes *input)
{
	if (input->end - input->at <= RUN_MAX_SIZE)
		return;

	const uint8_t *next = input->bytes + input->at;
	const uint8_t *end = input->bytes + input->end - RUN_MAX_SIZE;
	struct cached_progress now = progress_from(walk->flow, &parser->history);

	do {
		drain_if_due(walk->flow, &now);
		if (!scan->end || next >= scan->end)
			next = scan_ahead(fast_caches_of(walk->flow->set), scan, next, end, &now);
		next = decode_runs(walk, parser, scan, next, &now);
	} while (next >= scan->end && next < end);
	apply(walk->flow, &now);
	parser->history = now.cache_state.history;
	input->at = (size_t)(next - input->bytes);
}
