/*
 * Follows threads through their calls and their time away, in the order of the trace. Unlike an
 * observer it does not see blocks, so the caches stay on. It needs call paths.
 */
#ifndef DECODE_FLOW_WATCHER_H
#define DECODE_FLOW_WATCHER_H

#include "decode/count/call_step.h"
#include "decode/count/compaction.h"
#include "decode/task/parked_stack.h"

struct flow;

enum { RECENT_RUNS = 32 };

/* The last stretches of code that a flow has run, in a ring. */
struct recent_runs {
	struct recent_run {
		uint32_t first_block;
		uint32_t packets; /* up to four atom packets; 0 for just that block */
		bool taken;       /* then: whether its branch was */
	} runs[RECENT_RUNS];
	uint64_t count;
};

/* Adds a run in place of the oldest. */
static inline void recent_runs_add(struct recent_runs *recent, struct recent_run run)
{
	recent->runs[recent->count++ % RECENT_RUNS] = run;
}

/* What the watcher keeps for each CPU. */
struct watched_cpu {
	uint64_t logged_position, logged_cycles; /* as of its last entry in the flight recorder */
	uint64_t resumed_at;                     /* the entry with which its thread went on */
	/* The absence before that, if `away` is set, while it awaits a timestamp. */
	uint64_t left_ns, back_ns;
	uint16_t left_from; /* a function */
	uint8_t away;       /* enum away_kind */
};

struct flow_watcher {
	/*
	 * A step has led from node `from` to the flow's. Every step that enters or leaves a node
	 * with NODE_SPECIAL is reported, and with `wants_everything` all others too.
	 */
	void (*stepped)(struct flow_watcher *watcher, struct flow *flow, uint32_t from,
			struct call_step step);
	/* The thread has stopped in node `in`, and `stack` is what was parked; NULL at a gap. */
	void (*stopped)(struct flow_watcher *watcher, struct flow *flow, uint32_t in,
			struct parked_stack *stack);
	/* It goes on in the flow's node. It had stopped in `from`, as `stack` says; or that is 0.
	 */
	void (*resumed)(struct flow_watcher *watcher, struct flow *flow, uint32_t from,
			const struct parked_stack *stack, bool is_entry);
	/* It has taken an exception, whether or not it was running. */
	void (*excepted)(struct flow_watcher *watcher, struct flow *flow, enum exception_kind kind);
	/* It has branched to code that cannot be read, and is about to stop. */
	void (*strayed)(struct flow_watcher *watcher, struct flow *flow, uint64_t pc);
	/* A timestamp has come after a break, and the readings since then were `error` too low. */
	void (*corrected)(struct flow_watcher *watcher, struct flow *flow, int64_t error);
	/* Sends its rows. Blocks may be renumbered afterwards. */
	void (*flush)(struct flow_watcher *watcher);
	/* Names its call nodes for a compaction. */
	void (*keep_stacks)(struct flow_watcher *watcher, struct compaction *compaction);
	/* Functions are about to be renumbered. */
	void (*forget_functions)(struct flow_watcher *watcher);
	bool wants_everything; /* every step, and the flows' `recent` runs */
};

#endif
