/*
 * A row filter for one test, process or CPU. Only call paths and totals know their process and CPU,
 * so choosing either leaves out blocks, edges and block paths. Loss is never split between them.
 */
#ifndef AGENT_REPORT_FILTER_H
#define AGENT_REPORT_FILTER_H

#include "agent/cli/options.h"
#include "decode/model/row.h"

#define FILTER_ANY UINT64_MAX

struct owner_filter {
	uint64_t pid, cpu; /* or FILTER_ANY */
};

/* --pid and --cpu, for a struct owner_filter. */
extern const struct option_spec owner_options[];

static inline bool owner_filter_is_set(const struct owner_filter *filter)
{
	return filter->pid != FILTER_ANY || filter->cpu != FILTER_ANY;
}

static inline bool owner_filter_accepts(const struct owner_filter *filter, int32_t pid, int32_t cpu)
{
	return (filter->pid == FILTER_ANY || filter->pid == (uint32_t)pid) &&
	       (filter->cpu == FILTER_ANY || filter->cpu == (uint32_t)cpu);
}

struct filter {
	struct row_consumer consumer;
	struct row_consumer *next;
	const char *mark; /* NULL for all */
	struct owner_filter owner;
	bool is_in_mark, is_in_unmarked, has_seen_mark, has_seen_instructions;
	uint64_t kept; /* instructions, since the last totals */
	char other_marks[512];
};

/* Call before each input. Returns the consumer to feed: `next` itself if there is nothing to
 * filter. */
struct row_consumer *filter_start(struct filter *filter, struct row_consumer *next);

/* Fails if it was the filter that left the profile empty, saying what there is to choose from. */
int filter_check(const struct filter *filter, uint64_t instructions, struct error *error);

#endif
