/*
 * The state of one CPU's flow, and of what all flows share. Only decode/flow writes it, with these
 * exceptions: `stack` belongs to decode/stack, `watched` to decode/watch, `observer_state` to the
 * observer, the fast engine moves `at` while it is ahead of the flow, and the decoder sets the
 * set's `clocks`, `cache`, `watch` and `observer`. The engines and decode/demux may read all of it.
 */
#ifndef DECODE_FLOW_STATE_H
#define DECODE_FLOW_STATE_H

#include "decode/count/owners.h"
#include "decode/count/tally.h"
#include "decode/flow/observer.h"
#include "decode/flow/thread_tracker.h"
#include "decode/stack/cpu_stack.h"
#include "decode/watch/watch.h"

struct flow {
	/* Where the CPU is in the code. */
	struct cursor at;
	uint32_t last_node; /* while the flow is paused, for cycle counts that come late */
	uint64_t bias;      /* turns the last block's addresses into run-time ones */
	uint64_t next_pc;   /* where execution goes on, if `knows_next` */
	bool knows_next;    /* the code alone tells: no indirect branch was taken */
	bool next_is_thumb;
	bool notes_paths; /* in `watched.recent`, which bypasses the sequence cache */

	/* What the CPU has run, and not yet credited to a thread. */
	uint64_t instructions, cycles;
	enum engine_kind engine;

	struct address_space space;
	struct thread_tracker thread;
	struct trace_time time;
	bool has_perf_clock; /* timestamps can be turned into the time by which sideband is dated */
	bool is_settled;     /* no later time in this chunk can change the thread or its mappings */
	struct cpu_stack stack;
	struct watched_cpu watched;

	int32_t cpu;
	struct tracer tracer;
	struct chunk_facts chunk;
	uint64_t last_start, start_before; /* when the tracer started, the last two times */
	uint64_t thumb_return;  /* the return address of the last direct call in Thumb code */
	uint64_t unreadable_pc; /* the last place with no image that the CPU went to */
	struct block kept[2];   /* those of `at` and `last_node`, during a compaction */
	uint64_t call_site; /* the last instruction that ran, if the observer wants call sites */
	void *observer_state;

	/* The decoder's, shared by all its flows. */
	struct counters *counters;
	struct images *images;
	struct diagnostics *diagnostics;
	struct flow_set *set;
	struct flow *next;
};

/* An engine's cache, which holds counts that are not in the tables yet, and numbers of rows. */
struct count_cache {
	/* Adds the cache's counts to the tables. */
	void (*flush)(struct count_cache *cache);
	/* Forgets all entries, which have been flushed. */
	void (*clear)(struct count_cache *cache);
};

struct flow_set {
	/* These belong to the decoder, and outlive the set. */
	struct counters *counters;
	struct stacks *stacks;
	struct tasks *tasks;
	struct diagnostics *diagnostics;
	struct watch *watch;            /* may be NULL */
	struct count_cache *cache;      /* may be NULL */
	struct flow_observer *observer; /* may be NULL; changes only between chunks */

	struct flow *first; /* one for each CPU, linked by `next` */
	struct owners owners;
	struct tags tags;
	struct trace_clocks clocks;
	uint64_t timestamps;     /* that were not zero, on all CPUs */
	bool has_seen_nonsecure; /* so that secure code is firmware, and not the system itself */
};

/* The block that ran last; all zero while the flow is paused. */
static inline struct block flow_block(const struct flow *flow)
{
	return path_graph_block(&flow->counters->graph, flow->at.node);
}

/* Counts and empties the log of tallies. */
static inline void flow_take_tallies(struct flow *flow)
{
	struct tally_log *log = &flow->counters->log;

	if (UNLIKELY(flow->notes_paths))
		recent_paths_add_tallies(&flow->watched.recent, log->tallies, log->count);
	count_log(flow->counters);
	log->count = log->counted = 0;
}

#endif
