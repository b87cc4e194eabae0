#include "decode/stack/stopwatch.h"

/* About as long as a core keeps one clock rate at the least. */
#define RATE_MEMORY_NS NS_PER_MS

uint64_t stopwatch_scale(const struct stopwatch *watch, uint64_t amount)
{
	if (!watch->recent_ns || !watch->recent_progress)
		return amount;
	return scale64(amount, watch->recent_ns, watch->recent_progress);
}

uint64_t stopwatch_read(struct stopwatch *watch, uint64_t position)
{
	uint64_t now = stopwatch_progress(watch, position),
		 since = now - min64(now, watch->stamp_progress);

	for (; watch->recent_ns > 2 * RATE_MEMORY_NS; watch->recent_ns /= 2)
		watch->recent_progress /= 2;
	watch->last_reading =
		max64(watch->last_reading, watch->stamp_ns + stopwatch_scale(watch, since));
	return watch->last_reading;
}

int64_t stopwatch_correct(struct stopwatch *watch, uint64_t ns, uint64_t position)
{
	int64_t error = (int64_t)(ns - stopwatch_read(watch, position));

	watch->last_reading = ns;
	return error;
}
