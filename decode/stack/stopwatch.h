/*
 * Tells one CPU's time between its timestamps, which may be thousands of instructions apart.
 *
 * It goes on from the last timestamp by the cycle counts, at the rate that earlier timestamps have
 * shown, and from the last count by instructions. Without counts it has only the instructions.
 *
 * A "position" is the number of instructions that the CPU has run.
 */
#ifndef DECODE_STACK_STOPWATCH_H
#define DECODE_STACK_STOPWATCH_H

#include "decode/base/bytes.h"

#include <stdbool.h>

/* All zero, it knows nothing, and reads one nanosecond for each cycle or instruction. */
struct stopwatch {
	uint64_t cycles;      /* in traced code so far */
	uint64_t counted_at;  /* the position at the last count */
	uint32_t least_count; /* so far, which shows the tracer's threshold; 0 before the first */
	/*
	 * A timestamp may carry the cycles since the last count, and the next count includes those
	 * cycles again. `part` is that overlap, and `part_away` its share in untraced code.
	 */
	uint32_t part, part_away;
	/* The last timestamp, and the position and progress then: cycles, or else the position. */
	uint64_t stamp_ns, stamp_position, stamp_progress;
	/* Over the latest stretches that ran without a break. */
	uint64_t recent_ns, recent_progress;
	uint64_t last_reading, last_estimate; /* of time and of cycles */
	bool has_stamp;
	bool is_exact; /* there has been no break since that timestamp */
};

/* Takes a cycle count, or 0 for an unknown count. Returns how much of it was in traced code. */
static inline uint32_t stopwatch_count(struct stopwatch *watch, uint32_t cycles, uint64_t position)
{
	uint32_t traced = cycles - (uint32_t)min64(cycles, watch->part_away);

	watch->cycles += cycles - min64(cycles, watch->part);
	watch->counted_at = position;
	watch->part = watch->part_away = 0;
	if (UNLIKELY(cycles - 1 < watch->least_count - 1))
		watch->least_count = cycles;
	return traced;
}

/*
 * Takes the cycles since the last count, from the timestamp that comes next. A tracer may count on
 * while no traced code runs, which two timestamps with a break and nothing else between them show.
 */
static inline void stopwatch_count_part(struct stopwatch *watch, uint32_t cycles, uint64_t position)
{
	if (cycles <= watch->part)
		return;
	if (!watch->is_exact && watch->has_stamp && position == watch->stamp_position) {
		watch->part_away += cycles - watch->part;
	} else {
		watch->cycles += cycles - watch->part;
		watch->counted_at = position;
	}
	watch->part = cycles;
}

/* Says that an unknown time has passed. Readings are too low by that until the next timestamp. */
static inline void stopwatch_break(struct stopwatch *watch)
{
	watch->is_exact = false;
}

/* The cycles so far, with an estimate of those since the last count. It never goes back. */
static inline uint64_t stopwatch_cycles(struct stopwatch *watch, uint64_t position)
{
	if (position == watch->counted_at)
		return watch->last_estimate = max64(watch->last_estimate, watch->cycles);

	/* No count has come, so fewer cycles have passed than the tracer's threshold. */
	uint64_t since =
		min64(watch->least_count - min64(watch->least_count, watch->part),
		      scale64(position - watch->counted_at, watch->cycles, watch->counted_at));

	watch->last_estimate = max64(watch->last_estimate, watch->cycles + since);
	return watch->last_estimate;
}

/* How far the CPU has come: in cycles, or without counts in instructions. */
static inline uint64_t stopwatch_progress(struct stopwatch *watch, uint64_t position)
{
	return watch->least_count ? stopwatch_cycles(watch, position) : position;
}

/* Call it before the first timestamp after a break. Returns what to add to the readings since. */
int64_t stopwatch_correct(struct stopwatch *watch, uint64_t ns, uint64_t position);

/*
 * Takes a timestamp. Of several in a row with no break, count or reading in between, all but the
 * first and the last may be left out, with their cycles.
 */
static inline void stopwatch_stamp(struct stopwatch *watch, uint64_t ns, uint64_t position)
{
	uint64_t now = stopwatch_progress(watch, position);

	if (watch->is_exact && ns >= watch->stamp_ns && now >= watch->stamp_progress) {
		watch->recent_ns += ns - watch->stamp_ns;
		watch->recent_progress += now - watch->stamp_progress;
	}
	watch->stamp_ns = ns;
	watch->stamp_position = position;
	watch->stamp_progress = now;
	watch->has_stamp = watch->is_exact = true;
}

/* The time. It never goes back, unless a timestamp after a break says so. */
uint64_t stopwatch_read(struct stopwatch *watch, uint64_t position);

/* Turns cycles, or without counts instructions, into nanoseconds. */
uint64_t stopwatch_scale(const struct stopwatch *watch, uint64_t amount);

/* Whether readings are in real nanoseconds. */
static inline bool stopwatch_is_calibrated(const struct stopwatch *watch)
{
	return watch->recent_ns;
}

#endif
