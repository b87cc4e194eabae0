/* Reads the call log for an incident: its sums, and its timeline. */
#include <stdlib.h>

#include "decode/watch/incident_builder.h"

static void add_span(struct builder *builder, struct incident_span span, int level)
{
	struct incident_row *row = builder->row;

	span.begin_ns = max64(span.begin_ns, row->time_ns) - row->time_ns;
	span.end_ns = max64(max64(span.end_ns, row->time_ns) - row->time_ns, span.begin_ns);
	if (!builder->is_keeping) {
		histogram_add(&builder->lengths, span.end_ns - span.begin_ns);
	} else if (span.end_ns - span.begin_ns >= builder->least_length &&
		   row->span_count < builder->span_room) {
		span.tid = builder->tid;
		span.function = builder_index(builder, span.function);
		span.depth = (uint16_t)level;
		builder->spans[row->span_count++] = span;
	}
}

static bool has_level(int level)
{
	return level >= 0 && level < LEVELS;
}

static void pop(struct builder *builder, uint64_t ns, bool ends_later)
{
	int level = builder->level--;

	if (has_level(level) && builder->open[level].function)
		add_span(
			builder,
			(struct incident_span){ .begin_ns = builder->open[level].begin_ns,
						.end_ns = ns,
						.function = builder->open[level].function,
						.began_earlier = builder->open[level].began_earlier,
						.ends_later = ends_later,
						.order = builder->open[level].order },
			level);
	if (builder->level >= builder->lowest)
		return;
	builder->lowest = builder->level;
	if (has_level(builder->level))
		builder->open[builder->level] =
			(struct open_span){ builder->began_ns, 0, true, builder->began_order };
}

static void end_stack(struct builder *builder, uint64_t ns)
{
	for (int lowest = builder->lowest; builder->level >= lowest;)
		pop(builder, ns, true);
}

static void begin_stack(struct builder *builder, uint64_t ns, uint16_t function)
{
	builder->level = builder->lowest = FIRST_LEVEL;
	builder->began_ns = ns;
	builder->began_order = builder->next_order++;
	builder->open[FIRST_LEVEL] = (struct open_span){ ns, function, true, builder->began_order };
}

static void take_step(struct builder *builder, const struct log_entry *entry)
{
	for (unsigned i = 0; i < entry->pops; i++)
		pop(builder, entry->ns, false);
	builder->level += entry->pushes;
	if (!has_level(builder->level))
		return;
	if (entry->pushes)
		builder->open[builder->level] =
			(struct open_span){ entry->ns, entry->to, false, builder->next_order++ };
	else if (!builder->has_call_start || builder->level > FIRST_LEVEL)
		builder->open[builder->level].function = entry->to;
}

static void add_up(struct builder *builder, const struct log_entry *entry, uint64_t last_ns)
{
	struct incident_row *row = builder->row;

	if (entry->instructions || entry->cycles) {
		struct incident_function *from =
			&builder->functions[builder_index(builder, entry->from)];

		from->instructions += entry->instructions;
		from->cycles += entry->cycles;
		row->instructions += entry->instructions;
		row->cycles += entry->cycles;
	}
	if (entry->pushes)
		builder->functions[builder_index(builder, entry->to)].calls++;
	if (!entry->away) {
		builder->running_ns += entry->type == LOG_RESTART ? 0 : entry->ns - last_ns;
		return;
	}
	row->away_ns[entry->away] += entry->ns - last_ns;
	if (entry->ns - last_ns > builder->longest_away_ns) {
		builder->longest_away_at = last_ns;
		builder->longest_away_ns = entry->ns - last_ns;
	}
}

/* Of other threads beside a call, only what ran during that call belongs to it. */
static bool belongs(const struct builder *builder, const struct log_entry *entry)
{
	const struct incident_row *row = builder->row;

	return entry->tid == builder->tid &&
	       (entry->tid == row->tid || !builder->source->is_one_call ||
		entry->ns - row->time_ns <= row->duration_ns);
}

/*
 * Nothing says which interrupts and gaps were coretap's, so the first ones give up that time. A
 * sleep gives up the wait for coretap at its end.
 */
static void leave_out_own_time(struct builder *builder, struct log_entry *entry, uint64_t last_ns)
{
	const struct incident_source *source = builder->source;
	uint64_t length = entry->ns - last_ns, shift = source->clock_offset + builder->left_out_ns;
	uint64_t own = min64(length, source->own_ns - builder->left_out_ns);

	if (!own || (!entry->away && entry->type != LOG_RESTART))
		return;
	if (!log_entry_ends_interruption(entry))
		own = min64(own,
			    schedule_own_ns_between(source->schedule, entry->tid, last_ns + shift,
						    entry->ns + shift + CLOCK_ERROR_NS,
						    source->stacks->tasks));
	builder->left_out_ns += own;
	entry->ns -= own;
	if (own && own == length)
		entry->away = AWAY_NOT;
}

static void read_thread(struct builder *builder)
{
	const struct incident_source *source = builder->source;
	bool is_own = builder->tid == builder->row->tid;
	uint64_t end = is_own ? builder->end : source->log->end;
	struct log_entry previous, *last = NULL;

	builder->has_call_start = is_own && source->has_start;
	builder->left_out_ns = 0;
	for (uint64_t number = is_own ? builder->first : source->log->first; number < end;
	     number++) {
		if (!belongs(builder, call_log_at(source->log, number)))
			continue;

		struct log_entry entry = *call_log_at(source->log, number);

		/* A time that cycle counts gave may be past the next timestamp. Spans must still
		 * nest. */
		entry.ns = max64(entry.ns - builder->left_out_ns, last ? last->ns : 0);
		if (is_own && last)
			leave_out_own_time(builder, &entry, last->ns);
		if (entry.away == AWAY_PROBE)
			entry.away = AWAY_NOT;
		/*
		 * What ran before the first entry is not part of it, nor what follows a call's end.
		 */
		if (!last) {
			begin_stack(builder, entry.ns, builder->has_call_start ? 0 : entry.from);
			entry.instructions = entry.cycles = entry.away = 0;
			entry.pops = builder->has_call_start ? 0 : entry.pops;
		}
		if (is_own && source->has_end && last && number + 1 == end) {
			entry.pushes = 0;
			entry.to = 0;
		}
		if (!builder->is_keeping && (is_own || source->adds_all_threads))
			add_up(builder, &entry, last ? last->ns : entry.ns);
		if (entry.away && last)
			add_span(builder,
				 (struct incident_span){ last->ns, entry.ns, .function = entry.from,
							 .away = entry.away,
							 .order = builder->next_order++ },
				 builder->level + 1);
		if (entry.type == LOG_RESTART) {
			builder->row->gaps += last && is_own && !builder->is_keeping;
			builder->has_call_start &= !last;
			end_stack(builder, last ? last->ns : entry.ns);
			begin_stack(builder, entry.ns, entry.to);
		} else if (entry.type != LOG_STOP) {
			take_step(builder, &entry);
		}
		previous = entry;
		last = &previous;
	}
	if (last)
		end_stack(builder, last->ns);
}

static bool has_thread(const struct builder *builder, int32_t tid)
{
	for (unsigned i = 0; i < builder->track_count; i++)
		if (builder->tids[i] == tid)
			return true;
	return false;
}

/* Chooses the threads, those that ran last first, and finds when their log begins and ends. */
static void survey_log(struct builder *builder)
{
	const struct incident_source *source = builder->source;
	struct incident_row *row = builder->row;
	uint64_t begin = UINT64_MAX, end = 0;

	builder->tids[builder->track_count++] = row->tid;
	for (uint64_t number = builder->end; number-- > builder->first;) {
		const struct log_entry *entry = call_log_at(source->log, number);

		if (!has_thread(builder, entry->tid)) {
			if (!source->has_all_threads)
				continue;
			row->is_truncated |= builder->track_count == MAX_TRACKS;
			if (builder->track_count == MAX_TRACKS)
				continue;
			builder->tids[builder->track_count++] = entry->tid;
		}
		begin = min64(begin, entry->ns);
		end = max64(end, entry->ns);
	}
	if (source->is_one_call || begin > end)
		return;
	row->time_ns = begin;
	row->duration_ns = end - begin;
}

/* Keeps whole buckets of lengths from the longest down, for as long as they fit. */
static uint64_t least_length_to_keep(const struct histogram *lengths, uint64_t room)
{
	unsigned bucket = HISTOGRAM_BUCKETS;
	uint64_t count = 0;

	for (; bucket && (!count || count + lengths->buckets[bucket - 1] <= room); bucket--)
		count += lengths->buckets[bucket - 1];
	return histogram_bucket_start(bucket);
}

static int compare_spans(const void *left, const void *right)
{
	const struct incident_span *a = left, *b = right;
	int order = compare64(a->begin_ns, b->begin_ns);

	/* Calls may begin at the same time. All that began before the log have one `order`. */
	if (!order)
		order = compare64(a->order, b->order);
	return order ? order : compare64(a->depth, b->depth);
}

void builder_add_up(struct builder *builder)
{
	survey_log(builder);
	builder->tid = builder->row->tid;
	read_thread(builder);
}

static bool is_logged(struct builder *builder, int32_t tid)
{
	const struct call_log *log = builder->source->log;

	builder->tid = tid;
	for (uint64_t number = log->first; number < log->end; number++)
		if (belongs(builder, call_log_at(log, number)))
			return true;
	return false;
}

/* A thread that had the CPU gets a track of its calls, or else of its turns. */
static void add_turns(struct builder *builder)
{
	for (unsigned i = 0; i < builder->turn_count; i++) {
		struct incident_span turn = builder->turns[i];

		if (!builder->is_keeping && !has_thread(builder, turn.tid) &&
		    builder->track_count < MAX_TRACKS && !builder->row->is_wake_up &&
		    is_logged(builder, turn.tid))
			builder->tids[builder->track_count++] = turn.tid;
		builder->tid = turn.tid;
		turn.order = builder->next_order++;
		if (!has_thread(builder, turn.tid) || turn.away)
			add_span(builder, turn, 0);
	}
}

void builder_add_spans(struct builder *builder)
{
	struct incident_row *row = builder->row;

	add_turns(builder);
	for (unsigned i = 1; i < builder->track_count; i++) {
		builder->tid = builder->tids[i];
		read_thread(builder);
	}
	builder->is_keeping = true;
	builder->least_length = least_length_to_keep(&builder->lengths, builder->span_room);
	for (unsigned i = 0; i < builder->track_count; i++) {
		uint32_t first = row->span_count;
		uint16_t outermost = UINT16_MAX;

		builder->tid = builder->tids[i];
		read_thread(builder);
		for (uint32_t at = first; at < row->span_count; at++)
			outermost = (uint16_t)min64(outermost, builder->spans[at].depth);
		for (uint32_t at = first; at < row->span_count; at++)
			builder->spans[at].depth -= outermost;
	}
	add_turns(builder);
	row->omitted_spans = builder->lengths.count - row->span_count;
	qsort(builder->spans, row->span_count, sizeof(*builder->spans), compare_spans);
}
