#include "decode/watch/probed_call.h"

static bool is_watched(const struct incident_source *source, uint32_t function)
{
	return function_at(source->stacks->tree.functions, function)->watches & source->watches;
}

/* Entries of one thread that may all be within one call of the watched function. */
struct call_part {
	uint64_t first, end;
	uint64_t gap; /* its first entry after a gap, or 0 */
	int level;    /* of frames since its start, if that was seen and no gap has come */
	bool is_open, has_start, has_end;
};

static uint64_t length_of(const struct call_log *log, struct call_part part)
{
	return part.first < part.end
		       ? 1 + call_log_at(log, part.end - 1)->ns - call_log_at(log, part.first)->ns
		       : 0;
}

static void close_part(const struct call_log *log, struct call_part *part,
		       struct call_part *longest)
{
	if (length_of(log, *part) > length_of(log, *longest))
		*longest = *part;
	part->is_open = false;
}

static void follow_part(const struct incident_source *source, uint64_t number,
			struct call_part *part, struct call_part *longest)
{
	const struct log_entry *entry = call_log_at(source->log, number);

	if (entry->type == LOG_RESTART && !part->is_open)
		*part = (struct call_part){ number, number, .is_open = true };
	else if (entry->type == LOG_RESTART && !part->gap)
		part->gap = number;

	bool is_followed = part->has_start && !part->gap;

	if (part->is_open && entry->pops &&
	    (is_followed ? entry->pops >= part->level : is_watched(source, entry->from))) {
		part->end = number + 1;
		part->has_end = true;
		close_part(source->log, part, longest);
	}
	part->level += entry->pushes - entry->pops;
	if (!entry->pushes || !is_watched(source, entry->to) || (part->is_open && is_followed))
		return;
	/* Another call begins, so the one before has ended in its gap. */
	part->end = part->gap;
	if (part->is_open)
		close_part(source->log, part, longest);
	*part = (struct call_part){ number, number, .level = 1, .is_open = true,
				    .has_start = true };
}

/* Of all that can be one call at about the row's time, it is the longest. */
static void find_entries(struct incident_source *source, struct incident_row *row)
{
	const struct call_log *log = source->log;
	int64_t length = (int64_t)(row->duration_ns + source->own_ns);
	int64_t slack = (int64_t)min64(CLOCK_ERROR_NS, (uint64_t)length / 3);
	struct call_part part = { UINT64_MAX, .is_open = true },
			 longest = { .first = log->end, .end = log->end };

	for (uint64_t number = log->first; number < log->end; number++) {
		const struct log_entry *entry = call_log_at(log, number);
		int64_t age = (int64_t)(entry->ns - row->time_ns);

		if (entry->tid != row->tid || age < -slack || age > length + slack)
			continue;
		if (age > slack)
			part.first = min64(part.first, number);
		follow_part(source, number, &part, &longest);
		if (part.is_open && (age < length - slack || row->is_unfinished))
			part.end = number + 1;
	}
	if (part.is_open)
		close_part(log, &part, &longest);
	/* A whole call that is far too short is a neighbour, and the late one's trace is gone. */
	if (longest.has_start && longest.has_end && !longest.gap &&
	    length_of(log, longest) < row->duration_ns / 2)
		longest = (struct call_part){ .first = log->end, .end = log->end };

	int64_t error = longest.has_start
				? (int64_t)(call_log_at(log, longest.first)->ns - row->time_ns)
				: 0;

	source->first = longest.first;
	source->end = longest.end;
	source->has_start = longest.has_start;
	source->has_end = longest.has_end;
	source->clock_offset -= error <= slack ? (uint64_t)error : 0;
	row->time_ns += error <= slack ? (uint64_t)error : 0;
	row->is_truncated = !source->has_start || error > slack;
	row->gaps = source->first < source->end && !source->has_end && !row->is_unfinished;
}

#define WHOLE_CALL UINT64_MAX

/*
 * The length of the thread's gap or interrupt at that moment. With WHOLE_CALL it is the sum of all
 * of them, and of its system calls and faults: coretap's own time can be in any.
 */
static uint64_t absent_ns(const struct incident_source *source, int32_t tid, uint64_t moment)
{
	uint64_t left_ns = UINT64_MAX, sum = 0;

	for (uint64_t number = source->first; number < source->end; number++) {
		const struct log_entry *entry = call_log_at(source->log, number);

		if (entry->tid != tid)
			continue;

		bool is_interruption = log_entry_ends_interruption(entry);

		if (moment == WHOLE_CALL
			    ? is_interruption || entry->away
			    : is_interruption && left_ns <= moment && moment <= entry->ns)
			sum += entry->ns - min64(entry->ns, left_ns);
		left_ns = entry->ns;
	}
	return sum;
}

/*
 * Probes know coretap's turns on the CPU only from switch to switch. The trace also has the way
 * into each and out again, which stops the tracer and copies the sink.
 */
static uint64_t switching_ns(const struct incident_source *source, const struct incident_row *row)
{
	/* What is longer has more in it, as a gap in which the thread ran has. */
	enum { LONGEST_SWITCHING_NS = 200000 };
	uint64_t sum = 0;

	for (struct wait wait = { .first_entry = source->schedule->end }; schedule_previous_wait(
		     source->schedule, row->tid, row->time_ns + source->clock_offset, &wait);) {
		uint64_t length = wait.in - wait.out;
		uint64_t middle = wait.out + length / 2 - source->clock_offset;

		if (!schedule_began_with_own(source->schedule, wait, source->stacks->tasks))
			continue;

		uint64_t absence = absent_ns(source, row->tid, middle);

		sum += absence - length <= LONGEST_SWITCHING_NS ? absence - length : 0;
	}
	return sum;
}

/*
 * For how long the thread ran in gaps in which it also lost its CPU: all but those waits, and the
 * usual time to switch out and in. Any other gap may be all switching, from another CPU.
 */
static uint64_t untraced_ns(const struct incident_source *source, int32_t tid)
{
	enum { USUAL_SWITCHING_NS = 30000 };
	uint64_t sum = 0, left = 0;

	for (uint64_t number = source->first; number < source->end; number++) {
		const struct log_entry *entry = call_log_at(source->log, number);
		uint64_t back = entry->ns + source->clock_offset, waited = 0;
		struct wait wait = { .first_entry = source->schedule->end };

		if (entry->tid != tid)
			continue;
		while (entry->type == LOG_RESTART && left &&
		       schedule_previous_wait(source->schedule, tid, left, &wait))
			if (wait.out < back)
				waited += wait.in - wait.out + USUAL_SWITCHING_NS;
		if (waited && left + waited < back)
			sum += back - left - waited;
		left = back;
	}
	return sum;
}

/* The first probe and the last are each only half within the call, and so count as one. */
static uint64_t probing_ns(const struct incident_source *source, int32_t tid)
{
	uint64_t sum = 0, latest = 0, left_ns = UINT64_MAX;

	for (uint64_t number = source->first; number < source->end; number++) {
		const struct log_entry *entry = call_log_at(source->log, number);

		if (entry->tid != tid)
			continue;
		if (entry->away == AWAY_PROBE) {
			sum += latest;
			latest = entry->ns - min64(entry->ns, left_ns);
		}
		left_ns = entry->ns;
	}
	return sum;
}

void probed_call_find(struct incident_source *source, struct incident_row *row)
{
	find_entries(source, row);

	uint64_t span = row->duration_ns + source->own_ns;

	source->own_ns = min64(
		source->own_ns + switching_ns(source, row) + probing_ns(source, row->tid), span);
	/* The thread may run on while its tracer is being switched. */
	if (source->has_start && source->has_end) {
		uint64_t traced = call_log_at(source->log, source->end - 1)->ns -
				  call_log_at(source->log, source->first)->ns;
		uint64_t least = traced - min64(traced, absent_ns(source, row->tid, WHOLE_CALL)) +
				 untraced_ns(source, row->tid);

		source->own_ns = min64(source->own_ns, span - min64(span, least));
	}
	row->duration_ns = span - source->own_ns;
}
