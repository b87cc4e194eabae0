#include "decode/fast/runs.h"

#include "decode/fast/caches.h"
#include "decode/fast/straight_walk.h"

struct decoding {
	const struct run_parser *parser;
	struct run_scan *scan;
	struct walk *walk;
	struct flow *flow;
	struct sequence_cache *sequences;
	struct run_source source;
	struct run_position *at;
	struct item_taker taker;
	bool is_in_run; /* it has stopped in one, which `at` is past */
};

COLD void runs_start(struct runs *runs, const struct run_parser *parser, struct flow *flow,
		     struct branch_target *target, enum block_form form)
{
	runs->walk = (struct walk){ .flow = flow,
				    .target = target,
				    .queue = fast_caches_of(flow->set)->queue,
				    .form = form };
	runs->parser = parser;
	runs->scan.end = NULL;
}

/* Starts a scan where the decoding is. */
static void scan_up_to(const struct decoding *now, const uint8_t *end)
{
	const uint8_t *start = now->at->next;

	if (now->parser->needs_formats) {
		run_scan_measure(now->scan, start, end);
		return;
	}
	now->scan->start = start;
	now->scan->end = start + min_size(SCAN_BYTES, (size_t)(end - start));
}

static bool is_in_scan(const struct decoding *now)
{
	return now->scan->end && now->at->next < now->scan->end;
}

/* Parses runs, and no other item, without moving the decoding. */
static struct item *parse_runs(const struct decoding *now, struct run_position *after,
			       struct item *first, struct item *limit)
{
	*after = *now->at;
	return now->parser->parse(&(struct run_source){ now->scan, now->source.end, NULL }, after,
				  first, limit);
}

/* Decodes up to `most` items. Returns false if the walk is stuck, or the parser has stopped. */
static bool take_items(struct decoding *now, size_t most)
{
	struct item items[LIST_MAX_ITEMS];
	struct run_position after = *now->at;
	const struct item *end = now->parser->parse(&now->source, &after, items, items + most);
	const struct item *stop = item_list_take(&now->taker, items, end);

	if (LIKELY(stop == end)) {
		*now->at = after;
		return end == items + most || !is_in_scan(now);
	}
	/* The parser has gone too far. It starts again, and stops after a run or before a stamp. */
	now->is_in_run = stop->atoms;
	now->parser->parse(&now->source, now->at, items, items + (stop - items) + now->is_in_run);
	return false;
}

/* Decodes to the scan's end. Returns false if it has to stop before. */
static bool decode_scan(struct decoding *now)
{
	while (now->at->next < now->scan->end) {
		walk_make_room(now->walk);
		if (!take_items(now, now->taker.logs_hits ? 1 : LIST_MAX_ITEMS))
			return false;
	}
	return true;
}

/* Whether a sequence may start or end here: its state has everything that is pending. */
static bool is_between_sequences(const struct decoding *now)
{
	return !now->walk->target->is_pending &&
	       (!now->at->pending || now->parser->takes_next_address);
}

static inline struct sequence_state state_of(const struct decoding *now)
{
	const struct run_position *at = now->at;
	uint32_t tag = now->flow->space.tag | now->parser->spelling.mark;

	return (struct sequence_state){ walk_pack(now->walk),
					2 * tag + now->walk->target->returns.is_enabled,
					{ now->parser->takes_next_address ? at->pending
									  : at->state[0],
					  at->state[1], at->state[2] } };
}

/* Decodes the runs at the start of the scan, and keeps them as a sequence. False if it is stuck. */
static bool learn_sequence(struct decoding *now, const struct sequence_state *before)
{
	const uint8_t *start = now->scan->start;
	const uint8_t *limit = start + SEQUENCE_BYTES - now->parser->takes_next_address;
	struct sequence_draft draft;
	struct run_position next;
	struct item run;

	walk_make_room(now->walk);
	sequence_draft_begin(&draft, now->walk, before);
	now->taker.logs_hits = true;
	while (parse_runs(now, &next, &run, &run + 1) != &run && next.next <= limit) {
		*now->at = next;
		now->is_in_run = item_list_take(&now->taker, &run, &run + 1) == &run;

		struct sequence_state after = state_of(now);

		if (now->is_in_run || !is_between_sequences(now) ||
		    !sequence_draft_extend(&draft, now->walk, &after, (size_t)(next.next - start)))
			break;
		draft.has_address |= run.value != 0;
	}
	now->taker.logs_hits = false;
	if (draft.size)
		sequence_cache_add(now->sequences, now->walk, start, &draft);
	return !now->is_in_run;
}

/* Runs cached sequences, and scans the one that misses. Returns false if the walk is stuck. */
static bool take_sequences(struct decoding *now)
{
	struct run_position *at = now->at;
	struct sequence_state state = state_of(now);
	const uint8_t *last = now->source.end - SEQUENCE_BYTES - 1;
	bool has_address = false;

	at->next =
		sequence_cache_run(now->sequences, now->walk, at->next, last, &state, &has_address);
	memcpy(at->state, state.reader, sizeof(state.reader));
	if (now->parser->takes_next_address)
		at->pending = state.reader[0];
	if (has_address && !now->walk->target->returns.is_enabled)
		walk_anchor(now->walk, state.reader[READER_STATE_WORDS - 1],
			    now->parser->spelling.address);
	scan_up_to(now, at->next > last ? now->source.end : at->next + SEQUENCE_BYTES);
	if (at->next > last || !sequence_cache_miss(now->sequences, at->next, &state))
		return true;

	bool can_go_on = learn_sequence(now, &state);

	/* The next sequence starts where this one ended. */
	if (at->next > now->scan->start)
		now->scan->end = NULL;
	return can_go_on;
}

/* Gets to a place from which a new scan goes on. Returns false if the walk is stuck. */
static bool scan_on(struct decoding *now)
{
	walk_make_room(now->walk);
	if (!now->sequences->bypass_bytes && !now->taker.logs_hits && now->flow->space.tag &&
	    is_between_sequences(now) && now->source.end - now->at->next > SEQUENCE_BYTES)
		return take_sequences(now);
	scan_up_to(now, now->source.end);
	sequence_cache_bypass(now->sequences, (size_t)(now->scan->end - now->scan->start));
	return true;
}

/* The walk must have begun. Returns false as item_list_finish_run() does. */
static bool walk_ahead(struct decoding *now)
{
	struct branch_target *target = now->walk->target;

	if (target->is_pending && !now->walk->loose) {
		now->at->pending = now->parser->spell(target->address);
		target->is_pending = false;
	}
	while (now->at->next < now->source.end &&
	       (is_in_scan(now) ? decode_scan(now) : scan_on(now)))
		continue;
	walk_end(now->walk);
	return !now->is_in_run || item_list_finish_run(&now->taker);
}

/* Whether an atom would change nothing, and an address only until the next atom. */
static bool is_adrift(const struct walk *walk)
{
	const struct flow *flow = walk->flow;
	const struct return_stack *returns = &walk->target->returns;

	return flow->thread.is_ignored && !flow->at.node && !flow->knows_next &&
	       !flow_knows_when(flow) && !walk->target->is_pending && !returns->depth &&
	       !returns->awaits_target;
}

/* The first run whose address shows that the thread has come into scope, or `end`. */
static const struct item *first_in_scope(const struct decoding *now, const struct item *run,
					 const struct item *end)
{
	if (!flow_watches_addresses(now->flow))
		return end;
	while (run < end && !(run->value &&
			      flow_reach(now->flow, without_thumb_bit(now->parser->spelling.address(
							    run->value)))))
		run++;
	return run;
}

/* Passes over the runs of a thread that is out of scope. Only the parser has to follow them. */
static void skip_runs(struct decoding *now)
{
	struct item runs[LIST_MAX_ITEMS], *limit = runs + LIST_MAX_ITEMS;

	for (bool goes_on = true; goes_on && now->at->next < now->source.end;) {
		if (!is_in_scan(now))
			scan_up_to(now, now->source.end);

		struct run_position after;
		const struct item *end = parse_runs(now, &after, runs, limit);
		const struct item *stop = first_in_scope(now, runs, end);

		if (stop != end)
			parse_runs(now, &after, runs, runs + (stop - runs));
		*now->at = after;
		goes_on = stop == limit || (stop == end && !is_in_scan(now));
	}
}

bool runs_decode(struct runs *runs, const struct etm4_parser *times, struct run_position *at,
		 struct trace_bytes *input)
{
	if (input->end - input->at <= RUN_MAX_SIZE)
		return true;

	struct walk *walk = &runs->walk;
	struct fast_caches *caches = fast_caches_of(walk->flow->set);
	struct decoding now = {
		.parser = runs->parser,
		.scan = &runs->scan,
		.walk = walk,
		.flow = walk->flow,
		.sequences = &caches->sequences,
		.source = { &runs->scan, input->bytes + input->end - RUN_MAX_SIZE, times },
		.at = at,
		.taker = { walk, &caches->runs, &runs->parser->spelling,
			   .logs_hits = walk->flow->notes_paths },
	};
	bool is_sound = true;

	if (runs->scanned_for != input->moves)
		runs->scan.end = NULL;
	runs->scanned_for = input->moves;
	at->next = input->bytes + input->at;
	do {
		at->pending = 0;
		now.is_in_run = false;
		if (walk_begin(walk))
			is_sound = walk_ahead(&now);
		else if (is_adrift(walk))
			skip_runs(&now);
		if (at->pending)
			walk_go_to(walk, now.parser->spelling.address(at->pending));
	} while (is_sound && now.is_in_run);
	/* A damaged packet that was parsed ahead may have taken the first zeros of a sync. */
	while (!is_sound && at->next > input->bytes + input->at && !at->next[-1])
		at->next--;
	input->at = (size_t)(at->next - input->bytes);
	return is_sound;
}
