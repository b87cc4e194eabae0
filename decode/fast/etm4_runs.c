#include "decode/fast/etm4_runs.h"

#include "decode/etm4/atoms.h"
#include "decode/etm4/time_packet.h"
#include "decode/fast/caches.h"
#include "decode/fast/item_list.h"
#include "decode/fast/run_format.h"

_Static_assert(sizeof(struct address_history) == READER_STATE_WORDS * sizeof(uint64_t),
	       "a sequence's state has the history");

_Static_assert((int)ATOMS_MOST_JOINED <= (int)WALK_MAX_ATOMS, "a walk takes what is joined");

/* Addresses are spelled packed, and atoms as up to four packets, the first lowest. */
static const struct spelling spelling = { address_unpack, atoms_join, .tag_mark = 0 };

struct decoding {
	struct etm4_runs *runs;
	struct walk *walk;
	struct flow *flow;
	struct fast_caches *caches;
	struct etm4_parser *parser;
	struct item_taker taker;
	const uint8_t *next, *end; /* a whole run can be read at any place before `end` */
};

/* Items, and the state of the parser after the last of them. */
struct parsed {
	struct item items[LIST_MAX_ITEMS], *end;
	/* The history grows along this, which takes fewer instructions than shifting it. */
	uint64_t addresses[ADDRESS_HISTORY + SCAN_BYTES + 1], *newest;
	uint64_t pending; /* an address that no run has taken, or 0 */
	uint64_t timestamp;
	size_t at; /* in the scan */
};

/*
 * Parses from `at` in the scan, until it has `most` items or meets any other packet. There is no
 * branch on the kind of run here. Which kind comes next is as good as random, and one misprediction
 * costs more than a whole run.
 */
static void parse(const struct decoding *now, struct parsed *list, size_t most)
{
	const struct run_scan *scan = &now->runs->scan;
	const uint8_t *trace = scan->start;
	struct item *item = list->items;
	uint64_t *newest = list->newest, pending = list->pending, timestamp = list->timestamp;
	size_t at = list->at, scanned = (size_t)(scan->end - trace),
	       available = (size_t)(now->end - trace);

	while (item < list->items + most) {
		size_t number = scan->formats[at];
		struct etm4_time time;

		if (UNLIKELY(!number)) {
			if (at >= scanned ||
			    !etm4_parse_time(now->parser, trace + at, timestamp, &time) ||
			    at + time.size > available || time.cycles > ITEM_MAX_CYCLES)
				break;
			at += time.size;
			timestamp = item->value = time.ticks;
			item->atoms = 0;
			item->kind =
				(time.is_stamp ? ITEM_STAMP + time.has_cycles : ITEM_CYCLES) & 3U;
			item->cycles = time.cycles & ITEM_MAX_CYCLES;
			item++;
			continue;
		}

		const struct run_format *format = &run_formats[number];
		uint64_t address = address_apply(&format->address, newest, trace + at);
		uint32_t atoms = load32(trace + at + format->address.size) & format->atoms_mask;

		at += run_format_size(number);
		newest[1] = address;
		newest = (void *)((char *)newest + format->history_step);
		pending = address ? address : pending;
		if (LIKELY(atoms)) {
			item->value = pending;
			item++->atoms = atoms;
			pending = 0;
		}
	}
	list->timestamp = timestamp;
	list->end = item;
	list->newest = newest;
	list->pending = pending;
	list->at = at;
}

/* Parses from where the decoding is, with any address that the walk has yet to go to. */
static void parse_afresh(const struct decoding *now, struct parsed *list, size_t most)
{
	const struct address_history *history = &now->parser->history;
	const struct branch_target *target = now->walk->target;

	list->addresses[0] = history->packed[0];
	list->addresses[1] = history->packed[1];
	list->addresses[2] = history->packed[2];
	list->newest = &list->addresses[ADDRESS_HISTORY - 1];
	list->pending = target->is_pending ? address_pack(target->address) : 0;
	list->timestamp = now->parser->timestamp;
	list->at = (size_t)(now->next - now->runs->scan.start);
	parse(now, list, most);
}

/* Moves the decoding to the end of what has been parsed. */
static void accept(struct decoding *now, const struct parsed *list)
{
	struct address_history *history = &now->parser->history;

	history->packed[0] = list->newest[-2];
	history->packed[1] = list->newest[-1];
	history->packed[2] = list->newest[0];
	now->parser->timestamp = list->timestamp;
	now->next = now->runs->scan.start + list->at;
	if (list->pending)
		target_set(now->walk->target, address_unpack(list->pending));
}

/* Goes back from the end of a run to the packet with the first atom that the walk has left. */
static void return_to_atom(struct decoding *now)
{
	for (uint32_t rest = now->taker.spelled_left; rest; rest >>= 8)
		now->next--;
	for (unsigned count = atoms_count(now->taker.atoms_left), held = 0; held < count;) {
		held += atoms_count(atoms_of(*--now->next));
		now->runs->atoms_left = atoms_of(*now->next) >> (held > count ? held - count : 0);
	}
}

/* Decodes up to `most` items. Returns false if the next packet is for the parser and the flow. */
static bool take_items(struct decoding *now, size_t most)
{
	struct branch_target *target = now->walk->target;
	struct parsed list;

	parse_afresh(now, &list, most);

	bool was_pending = target->is_pending;
	uint64_t first_address = target->address;

	target->is_pending = false;

	const struct item *stop = item_list_take(&now->taker, list.items, list.end);

	if (LIKELY(stop == list.end)) {
		accept(now, &list);
		return list.end == list.items + most || now->next >= now->runs->scan.end;
	}

	/* The parser has gone too far, so it starts again, and stops after a run or before a stamp.
	 */
	struct branch_target stopped = *target;
	bool is_in_run = stop->atoms;

	target->is_pending = was_pending;
	target->address = first_address;
	parse_afresh(now, &list, (size_t)(stop - list.items) + is_in_run);
	*target = stopped;
	accept(now, &list);
	if (is_in_run)
		return_to_atom(now);
	return false;
}

/* Decodes to the scan's end. Returns false if it has to stop before. */
static bool decode_scan(struct decoding *now)
{
	while (now->next < now->runs->scan.end) {
		walk_make_room(now->walk);
		if (!take_items(now, now->taker.logs_hits ? 1 : LIST_MAX_ITEMS))
			return false;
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
	now->taker.logs_hits = true;
	for (size_t at = 0, format; run_format_is_run(format = scan->formats[at]);) {
		at += run_format_size(format);
		if (at > SEQUENCE_BYTES || !(can_go_on = take_items(now, 1)))
			break;

		struct sequence_state after = state_of(now);

		if (!sequence_draft_extend(&draft, now->walk, &after, at))
			break;
		draft.has_address |= run_formats[format].address.is_address;
	}
	now->taker.logs_hits = false;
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
		walk_anchor(now->walk, state.reader[ADDRESS_HISTORY - 1], address_unpack);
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
	if (!sequences->bypass_bytes && !now->taker.logs_hits && now->flow->space.tag &&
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
				.taker = { &runs->walk, &fast_caches_of(flow->set)->runs, &spelling,
					   .logs_hits = flow->notes_paths } };

	while (now.next < now.end &&
	       (runs->scan.end && now.next < runs->scan.end ? decode_scan(&now) : scan_on(&now)))
		continue;
	walk_end(&runs->walk);
	input->at = (size_t)(now.next - input->bytes);
}
