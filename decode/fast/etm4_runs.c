#include "decode/fast/etm4_runs.h"

#include "decode/etm4/atoms.h"
#include "decode/fast/caches.h"
#include "decode/fast/run_format.h"

/* Looking up many runs at once is quicker for each, but costs more to start. */
enum { LONG_STREAK = 8 };

_Static_assert(STEP_QUEUE_DRAIN_AT + (SCAN_BYTES + 1) * STEP_GROUP <= STEP_QUEUE_SIZE,
	       "the queue has room for the steps of a whole scan");
_Static_assert(sizeof(struct address_history) == READER_STATE_WORDS * sizeof(uint64_t),
	       "a sequence's state has the history");

struct decoding {
	struct etm4_runs *runs;
	struct walk *walk;
	struct flow *flow;
	struct fast_caches *caches;
	struct etm4_parser *parser;
	const uint8_t *next, *end; /* a whole run can be read at any place before `end` */
	bool logs_hits;            /* their tallies are wanted */
};

/* Takes an address packet's value, which the walk has yet to go to. */
static inline void take_address(struct decoding *now, uint64_t packed)
{
	address_remember(&now->parser->history, packed);
	target_set(now->walk->target, address_unpack(packed));
}

/* Walks a run's atom packets, which end at `next`. False if `next` had to go back to one of them.
 */
static bool walk_packets(struct decoding *now, uint32_t packets)
{
	while (packets) {
		uint32_t rest = packets;
		uint64_t left = walk_atoms(now->walk, atoms_join(&rest));

		if (LIKELY(left == NO_ATOMS)) {
			packets = rest;
			continue;
		}
		/* Goes back over the packets that were not joined, and then those not begun. */
		for (; rest; rest >>= 8)
			now->next--;
		for (unsigned count = atoms_count(left), held = 0; held < count;) {
			held += atoms_count(atoms_of(*--now->next));
			now->runs->atoms_left =
				atoms_of(*now->next) >> (held > count ? held - count : 0);
		}
		return false;
	}
	return true;
}

static __attribute__((noinline)) bool learn_run(struct decoding *now, const struct run_key *key)
{
	struct walk_mark from = walk_mark(now->walk);

	if (!walk_packets(now, key->atoms))
		return false;
	if (key->tag && key->tag == now->flow->space.tag)
		run_cache_add(&now->caches->runs, key, now->walk, from);
	return true;
}

/* Takes one run, or an address with no atoms after it. Returns false if the walk is stuck. */
static inline bool take_run(struct decoding *now, size_t format)
{
	struct walk *walk = now->walk;
	struct branch_target *target = walk->target;
	const uint64_t *newest = address_newest(&now->parser->history);
	struct run_key key = run_format_read(&run_formats[format], now->next, newest);

	now->next += run_format_size(format);
	if (key.address)
		take_address(now, key.address);
	if (!key.atoms)
		return true;
	if (target->returns.is_enabled)
		return walk_packets(now, key.atoms);
	key.address = target->is_pending ? address_pack(target->address) : 0;
	key.tag = now->flow->space.tag;
	key.cursor = cursor_pack(&now->flow->at);

	struct cached_run *run = run_cache_find(&now->caches->runs, &key);

	if (!run)
		return learn_run(now, &key);
	run_cache_take_hit(walk, run_effect(run));
	if (now->logs_hits)
		run_cache_log_hit(&now->flow->counters->log, run_effect(run));
	if (target->is_pending)
		walk_anchor(walk, target->address);
	target->is_pending = false;
	now->flow->at = cursor_unpack(run->next_cursor);
	return true;
}

/* Takes the cached runs that come next in the scan. The target must not be pending. */
static void take_cached_runs(struct decoding *now)
{
	const struct run_scan *scan = &now->runs->scan;
	struct address_history *history = &now->parser->history;
	/* The history grows along this, which takes fewer instructions than shifting it. */
	uint64_t addresses[ADDRESS_HISTORY + SCAN_BYTES / 2 + 1];
	uint64_t *newest = &addresses[ADDRESS_HISTORY - 1];
	struct effect *hits[SCAN_BYTES], **hit = hits;
	const struct memo cache = now->caches->runs;
	const uint8_t *trace = scan->start;
	size_t at = (size_t)(now->next - trace);
	uint32_t cursor = cursor_pack(&now->flow->at), tag = now->flow->space.tag;

	for (int i = 0; i < ADDRESS_HISTORY; i++)
		addresses[i] = history->packed[i];
	for (;;) {
		size_t format = scan->formats[at];
		struct run_key key = run_format_read(&run_formats[format], trace + at, newest);

		key.tag = tag;
		key.cursor = cursor;

		struct cached_run *run = run_cache_find(&cache, &key);

		if (UNLIKELY(!run))
			break;
		newest[1] = key.address;
		newest = (void *)((char *)newest + run_formats[format].history_step);
		at += run_format_size(format);
		cursor = run->next_cursor;
		*hit++ = run_effect(run);
	}
	for (int i = 0; i < ADDRESS_HISTORY; i++)
		history->packed[i] = newest[i + 1 - ADDRESS_HISTORY];
	if (newest != &addresses[ADDRESS_HISTORY - 1])
		walk_anchor(now->walk, address_unpack(*newest));
	now->next = trace + at;
	now->flow->at = cursor_unpack(cursor);
	run_cache_take_hits(now->walk, hits, (size_t)(hit - hits));
}

/* Takes a cycle count, or a timestamp that changes nothing but the time. False at other packets. */
static bool take_time(struct decoding *now)
{
	struct flow *flow = now->flow;
	struct etm4_time time;
	size_t size = etm4_parse_time(now->parser, now->next, &time);

	if (!size || now->next + size > now->end ||
	    (time.is_stamp && !flow_timestamp_is_quiet(flow, time.ticks)))
		return false;
	now->next += size;
	walk_drain(now->walk);
	if (!time.is_stamp) {
		flow_cycles(flow, time.cycles);
		return true;
	}
	now->parser->timestamp = time.ticks;
	if (time.has_cycles)
		flow_cycles_so_far(flow, time.cycles);
	flow_timestamp(flow, time.ticks);
	return true;
}

/* Decodes to the scan's end. Returns false if it has to stop before. */
static bool decode_scan(struct decoding *now)
{
	struct etm4_runs *runs = now->runs;
	const struct branch_target *target = now->walk->target;
	bool may_batch = !now->logs_hits && !target->returns.is_enabled;

	while (now->next < runs->scan.end) {
		walk_make_room(now->walk);
		if (may_batch && runs->streak >= LONG_STREAK && !target->is_pending) {
			take_cached_runs(now);
			if (now->next >= runs->scan.end)
				break;
			walk_make_room(now->walk);
		}

		size_t format = runs->scan.formats[now->next - runs->scan.start];

		if (format) {
			runs->streak++;
			if (!take_run(now, format))
				return false;
		} else {
			runs->streak = 0;
			if (!take_time(now))
				return false;
		}
	}
	return true;
}

static inline struct sequence_state state_of(const struct decoding *now)
{
	const uint64_t *history = now->parser->history.packed;

	return (struct sequence_state){ cursor_pack(&now->flow->at),
					2 * now->flow->space.tag +
						now->walk->target->returns.is_enabled,
					{ history[0], history[1], history[2] } };
}

/* Decodes the runs at the start of the scan, and keeps them as a sequence. False if it is stuck. */
static bool learn_sequence(struct decoding *now, const struct sequence_state *before)
{
	const struct run_scan *scan = &now->runs->scan;
	struct sequence_draft draft;
	bool can_go_on = true;

	walk_make_room(now->walk);
	sequence_draft_begin(&draft, now->walk, before);
	now->logs_hits = true;
	for (size_t at = 0, format; run_format_is_run(format = scan->formats[at]);) {
		at += run_format_size(format);
		if (at > SEQUENCE_BYTES || !(can_go_on = take_run(now, format)))
			break;

		struct sequence_state after = state_of(now);

		if (!sequence_draft_extend(&draft, now->walk, &after, at))
			break;
		draft.has_address |= run_formats[format].address.is_address;
	}
	now->logs_hits = false;
	if (draft.size)
		sequence_cache_add(&now->caches->sequences, now->walk, scan->start, &draft);
	return can_go_on;
}

/* Runs cached sequences, and scans the one that misses. Returns false if the walk is stuck. */
static bool take_sequences(struct decoding *now)
{
	struct sequence_cache *sequences = &now->caches->sequences;
	struct run_scan *scan = &now->runs->scan;
	struct sequence_state state = state_of(now);
	const uint8_t *last = now->end - SEQUENCE_BYTES - 1;
	bool has_address = false;

	now->next = sequence_cache_run(sequences, now->walk, now->next, last, &state, &has_address);
	memcpy(&now->parser->history, state.reader, sizeof(state.reader));
	if (has_address && !now->walk->target->returns.is_enabled)
		walk_anchor(now->walk, address_unpack(*address_newest(&now->parser->history)));
	if (now->next > last) {
		run_scan_measure(scan, now->next, now->end);
		return true;
	}
	run_scan_measure(scan, now->next, now->next + SEQUENCE_BYTES);
	if (!sequence_cache_miss(sequences, now->next, &state))
		return true;

	bool can_go_on = learn_sequence(now, &state);

	/* The next sequence starts where this one ended. */
	if (now->next > scan->start)
		scan->end = NULL;
	return can_go_on;
}

/* Gets to a place from which a new scan goes on. Returns false if the walk is stuck. */
static bool scan_on(struct decoding *now)
{
	struct sequence_cache *sequences = &now->caches->sequences;
	struct run_scan *scan = &now->runs->scan;

	walk_make_room(now->walk);
	if (!sequences->bypass_bytes && !now->logs_hits && now->flow->space.tag &&
	    !now->walk->target->is_pending && now->end - now->next > SEQUENCE_BYTES)
		return take_sequences(now);
	run_scan_measure(scan, now->next, now->end);
	sequence_cache_bypass(sequences, (size_t)(scan->end - scan->start));
	return true;
}

void etm4_runs_decode(struct etm4_runs *runs, struct etm4_parser *parser, struct trace_bytes *input)
{
	struct flow *flow = runs->walk.flow;

	if (input->end - input->at <= RUN_MAX_SIZE || runs->atoms_left || !walk_begin(&runs->walk))
		return;

	struct decoding now = { .runs = runs,
				.walk = &runs->walk,
				.flow = flow,
				.caches = fast_caches_of(flow->set),
				.parser = parser,
				.next = input->bytes + input->at,
				.end = input->bytes + input->end - RUN_MAX_SIZE,
				.logs_hits = flow->notes_paths };

	while (now.next < now.end &&
	       (runs->scan.end && now.next < runs->scan.end ? decode_scan(&now) : scan_on(&now)))
		continue;
	walk_end(&runs->walk);
	input->at = (size_t)(now.next - input->bytes);
}
