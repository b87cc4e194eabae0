/*
 * Time away, latency, incidents and the timeline: all of this folder, as the rest of the decoder
 * sees it. It learns what threads do as the stacks' listener (decode/stack/listener.h).
 */
#ifndef DECODE_WATCH_WATCH_H
#define DECODE_WATCH_WATCH_H

#include "decode/count/counters.h"
#include "decode/task/address_space.h"
#include "decode/watch/watched_cpu.h"

struct watch;

/* What a watch reads. All of it must outlive the watch. */
struct watch_inputs {
	const struct timing_settings *settings;
	struct stacks *stacks;           /* which must keep call paths */
	const struct counters *counters; /* for the blocks of recent paths */
	const struct trace_clocks *clocks;
	struct tags *tags; /* for the address spaces of stacks that were not traced */
};

/*
 * Makes a watch, and makes that the stacks' listener. The call log takes `log_bytes` if the
 * settings need one. Returns -1 if memory is short; `*made` needs watch_free() either way.
 */
int watch_new(struct watch **made, const struct watch_inputs *inputs, size_t log_bytes);

/* This and all the functions below do nothing if `watch` is NULL. */
void watch_free(struct watch *watch);

/*
 * Gives a CPU the place for its state, which must be all zero. Call it before the CPU's first step.
 * Returns whether the CPU's block paths must be added to `watched->recent`.
 */
bool watch_add_cpu(struct watch *watch, struct cpu_stack *cpu, struct watched_cpu *watched);

/* Sees an event before the rest of the decoder does. */
void watch_see_event(struct watch *watch, const struct event *event);

/* Says that the chunk which was last seen has been decoded, and when that chunk ends. */
void watch_end_chunk(struct watch *watch, uint64_t end_time);

/* Sends the rows of latency and time away. Blocks may be renumbered afterwards. */
void watch_flush(struct watch *watch);

/* Right after a flush: forgets all that names a function, so that functions may be renumbered. */
void watch_forget_functions(struct watch *watch);

/* Sends the ROW_TIMELINE, if the settings ask for one. Call it between chunks. */
void watch_send_timeline(struct watch *watch);

#endif
