#include "decode/task/switches.h"

#include <stdlib.h>

#include "decode/base/bytes.h"

void switches_init(struct switches *switches, size_t bytes)
{
	*switches =
		(struct switches){ .capacity = (uint32_t)(bytes / sizeof(struct switch_record)) };
}

void switches_fini(struct switches *switches)
{
	free(switches->records);
}

void switches_add(struct switches *switches, const struct switch_record *record)
{
	if (!switches->records)
		switches->records = calloc(switches->capacity, sizeof(*record));
	if (!switches->records)
		return;
	/* The kernel reports each switch twice: out of one thread, and into the next. */
	if (!switches->count || switches_get(switches, switches->count - 1)->tid != record->tid)
		*switches_get(switches, switches->count++) = *record;
}

static uint64_t first_kept(const struct switches *switches)
{
	return switches->count - min64(switches->count, switches->capacity);
}

static uint64_t first_after(const struct switches *switches, uint64_t time)
{
	uint64_t low = first_kept(switches), high = switches->count;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (switches_get(switches, middle)->time <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct switch_record *switches_at(const struct switches *switches, uint64_t time)
{
	uint64_t after = first_after(switches, time);

	return after > first_kept(switches) ? switches_get(switches, after - 1) : NULL;
}

struct spells switches_spells(const struct switches *switches, uint64_t begin, uint64_t end)
{
	uint64_t first = first_after(switches, begin);

	return (struct spells){ first - (first > first_kept(switches)),
				first_after(switches, end) };
}

const struct switch_record *switches_sole_thread(const struct switches *switches,
						 struct spells spells)
{
	const struct switch_record *sole = NULL;

	for (uint64_t from = spells.first; from < spells.end; from++) {
		const struct switch_record *record = switches_get(switches, from);

		if (record->tid <= 0)
			continue;
		if (sole && sole->tid != record->tid)
			return NULL;
		sole = record;
	}
	return sole;
}

bool switches_may_have_run(const struct switches *switches, int32_t tid, uint64_t begin,
			   uint64_t end)
{
	uint64_t from = first_after(switches, begin), to = first_after(switches, end);

	/* Before the first that is kept, the CPU may have been running any thread. */
	if (from == first_kept(switches))
		return true;
	for (from--; from < to; from++)
		if (switches_get(switches, from)->tid == tid)
			return true;
	return false;
}

bool switches_between(const struct switches *switches, uint64_t begin, uint64_t end)
{
	return first_after(switches, begin) < first_after(switches, end);
}
