/*
 * Times each call of the watched functions, from its first instruction to the return, or to the
 * jump or exception that unwinds it. The time includes all that it calls, and any time away.
 */
#ifndef DECODE_WATCH_MISSEDNCY_H
#define DECODE_WATCH_MISSEDNCY_H

#include "decode/stack/state.h"
#include "decode/watch/open_calls.h"

struct call_distribution {
	uint64_t cut;
	struct call_counts counts; /* whose facts last */
	unsigned sent_facts;
	struct histogram ns, cycles, instructions;
};

struct call_timer {
	const struct timing_settings *settings;
	const struct trace_clocks *clocks;
	/*
	 * Gets each whole call, when its time is final; but of a recursion, only the levels that
	 * are not just the greater part of another. The CPU's thread is the call's. It also
	 * gets a call that is cut, which has not ended, as it was when the thread last stopped.
	 */
	void (*ended)(struct call_timer *timer, struct cpu_stack *cpu,
		      const struct open_call *call);
	struct call_distribution *distributions; /* by request */
	struct open_calls *open;
};

/* The first three members must be set. Returns -1 if memory is short; it needs latency_fini()
 * anyway. */
int latency_init(struct call_timer *timer);

/* Also takes a timer that is all zero. */
void latency_fini(struct call_timer *timer);

/*
 * The CPU's thread enters a function that `watches` match, with this entry of the log. If too many
 * calls are open, it is counted as cut.
 */
void latency_begin(struct call_timer *timer, struct cpu_stack *cpu, uint16_t watches,
		   uint64_t log_entry);

/*
 * The thread leaves the node of such a function. A call whose start was not seen is counted as cut.
 */
void latency_end(struct call_timer *timer, struct cpu_stack *cpu, uint16_t watches, uint32_t node,
		 uint64_t log_end);

/* Counts all the open calls of the CPU's thread as cut. */
void latency_cut(struct call_timer *timer, struct cpu_stack *cpu);

/* The CPU's thread stops, or goes on. */
void latency_stop(struct call_timer *timer, struct cpu_stack *cpu, uint64_t log_end);
void latency_resume(struct call_timer *timer, struct cpu_stack *cpu);

/* The CPU's readings since its thread went on were `error` too low. */
void latency_correct(struct call_timer *timer, struct cpu_stack *cpu, int64_t error);

/* Whether the thread is within a watched call. */
bool latency_is_open(const struct call_timer *timer, int32_t tid);

/*
 * Takes `own_ns` of the thread's latest absence out of the calls that it was in. Returns the first
 * log entry of those, or UINT64_MAX.
 */
uint64_t latency_leave_out(struct call_timer *timer, int32_t tid, uint64_t own_ns);

/*
 * Leaves to probes the open calls of those watches, if they began in this epoch of the stacks. No
 * gap cuts them.
 */
void latency_bequeath(struct call_timer *timer, uint16_t probed, uint32_t epoch);

/* Takes the innermost of the thread's calls that were so left. Returns false if it has none. */
bool latency_take_bequeathed(struct call_timer *timer, int32_t tid, unsigned watch,
			     struct open_call *taken);

/* Counts such a call, whose return a probe has seen. */
void latency_add_call(struct call_timer *timer, unsigned watch, uint64_t ns);

/* Notes a fact of each of those watches, for good. */
void latency_add_fact(struct call_timer *timer, unsigned watches, enum watch_fact fact);

/* Adds the calls of an EVENT_PROBES. */
void latency_add_probed(struct call_timer *timer, const struct probe_event *probes);

/* Sends a row for each function that has had calls, and starts again from zero. */
void latency_flush(struct call_timer *timer, const struct images *images);

#endif
