/* All that one decoder's CPUs share, and what happens when its tables fill. */
#ifndef DECODE_FLOW_WORKSPACE_H
#define DECODE_FLOW_WORKSPACE_H

#include "decode/budget.h"
#include "decode/fast/sequence_cache.h"
#include "decode/task/address_space.h"

struct flow;
struct flow_observer;

/* Instructions of one process on one CPU, on their way to becoming a row. */
struct owner {
	int32_t pid, cpu;
	uint64_t instructions;
	char comm[COMM_SIZE];
};

enum { OWNERS_CACHED = 256 };

struct workspace {
	struct diagnostics diagnostics;
	struct images images;
	struct tasks tasks;
	struct tags tags;
	struct counters counters;
	struct run_cache runs;
	struct sequence_cache sequences;
	struct owner owners[OWNERS_CACHED];
	struct trace_clock clock; /* mult is 0 if there is none */
	struct flow *flows;       /* one for each CPU */
	struct flow_observer *observer;
	uint32_t stack_epoch; /* goes up whenever parked call stacks can no longer be trusted */
	uint32_t collections; /* goes up whenever row numbers change */
	uint32_t index_base;
};

int workspace_init(struct workspace *workspace, const struct budget *budget, bool wants_paths,
		   const struct image_search *search, struct row_consumer *consumer);
void workspace_fini(struct workspace *workspace);

void workspace_credit(struct workspace *workspace, const struct owner *owner);

/* Sends all counts so far as one batch of rows. */
void workspace_flush(struct workspace *workspace);

/* Empties the sequence and run caches, with no count lost. */
void workspace_clear_caches(struct workspace *workspace);

/*
 * Flushes, then empties the tables of all but the CPUs' positions and the threads' call stacks.
 * No count is lost, but block paths in progress are counted as two.
 */
void workspace_collect(struct workspace *workspace);

#endif
