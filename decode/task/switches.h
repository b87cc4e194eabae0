/* Which thread ran on one CPU, and when, for trace that does not say. Keeps the latest switches. */
#ifndef DECODE_TASK_SWITCHES_H
#define DECODE_TASK_SWITCHES_H

#include "decode/model/event.h"

struct switch_record {
	uint64_t time;
	int32_t pid, tid;
};

struct switches {
	struct switch_record *records;
	uint32_t capacity;
	uint64_t count; /* ever added */
};

/* Keeps as many as fit `bytes`, which are taken at the first switch. */
void switches_init(struct switches *switches, size_t bytes);

/* Frees the records. */
void switches_fini(struct switches *switches);

/* Adds a copy, in time order, in place of the oldest if there is no room. */
void switches_add(struct switches *switches, const struct switch_record *record);

/* Returns the last switch at or before `time`; NULL if there was none, or it is no longer kept. */
const struct switch_record *switches_at(const struct switches *switches, uint64_t time);

/* The numbers of some records, each of which begins a thread's spell on the CPU. */
struct spells {
	uint64_t first, end;
};

/* Those that overlap the period, as far as they are kept. They last until the next is added. */
struct spells switches_spells(const struct switches *switches, uint64_t begin, uint64_t end);

static inline struct switch_record *switches_get(const struct switches *switches, uint64_t number)
{
	return &switches->records[number % switches->capacity];
}

/* Returns the one thread that has these spells, idling aside; NULL if there are none or more. */
const struct switch_record *switches_sole_thread(const struct switches *switches,
						 struct spells spells);

/* Returns false if the records show that the thread was not on this CPU in the period. */
bool switches_may_have_run(const struct switches *switches, int32_t tid, uint64_t begin,
			   uint64_t end);

/* Whether the CPU is known to have changed threads after `begin` and by `end`. */
bool switches_between(const struct switches *switches, uint64_t begin, uint64_t end);

#endif
