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

static struct switch_record *record_number(const struct switches *switches, uint64_t number)
{
	return &switches->records[number % switches->capacity];
}

void switches_add(struct switches *switches, const struct switch_record *record)
{
	if (!switches->records)
		switches->records = calloc(switches->capacity, sizeof(*record));
	if (!switches->records)
		return;
	/* The kernel reports each switch twice: out of one thread, and into the next. */
	if (!switches->count || record_number(switches, switches->count - 1)->tid != record->tid)
		*record_number(switches, switches->count++) = *record;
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

		if (record_number(switches, middle)->time <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct switch_record *switches_at(const struct switches *switches, uint64_t time)
{
	uint64_t after = first_after(switches, time);

	return after > first_kept(switches) ? record_number(switches, after - 1) : NULL;
}

const struct switch_record *switches_sole_thread(const struct switches *switches, uint64_t begin,
						 uint64_t end)
{
	const struct switch_record *sole = NULL;
	uint64_t from = first_after(switches, begin), to = first_after(switches, end);

	for (from -= from > first_kept(switches); from < to; from++) {
		const struct switch_record *record = record_number(switches, from);

		if (record->tid <= 0)
			continue;
		if (sole && sole->tid != record->tid)
			return NULL;
		sole = record;
	}
	return sole;
}

const struct switch_record *switches_longest_spell(const struct switches *switches, uint64_t begin,
						   uint64_t end, int32_t except_pid)
{
	const struct switch_record *best = NULL;
	uint64_t from = first_after(switches, begin), to = first_after(switches, end), longest = 0;

	for (from -= from > first_kept(switches); from < to; from++) {
		const struct switch_record *record = record_number(switches, from);
		uint64_t until = from + 1 < to ? record_number(switches, from + 1)->time : end;
		uint64_t spell = until - max64(record->time, begin);

		if (record->tid > 0 && record->pid != except_pid && spell > longest) {
			best = record;
			longest = spell;
		}
	}
	return best;
}

bool switches_may_have_run(const struct switches *switches, int32_t tid, uint64_t begin,
			   uint64_t end)
{
	uint64_t from = first_after(switches, begin), to = first_after(switches, end);

	/* Before the first that is kept, the CPU may have been running any thread. */
	if (from == first_kept(switches))
		return true;
	for (from--; from < to; from++)
		if (record_number(switches, from)->tid == tid)
			return true;
	return false;
}

bool switches_between(const struct switches *switches, uint64_t begin, uint64_t end)
{
	return first_after(switches, begin) < first_after(switches, end);
}
