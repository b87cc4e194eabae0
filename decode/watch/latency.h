/*
 * Times each call of the watched functions, from its first instruction to the return, or to the
 * jump or exception that unwinds it. The time includes all that it calls, and any time away.
 */
#ifndef DECODE_WATCH_LATENCY_H
#define DECODE_WATCH_LATENCY_H

#include "decode/flow/flow.h"
#include "decode/watch/open_calls.h"

struct call_distribution {
	uint64_t cut;
	struct histogram ns, cycles, instructions;
};

struct latency {
	const struct timing_settings *settings;
	/* Gets each whole call, when its time is final. The flow's thread is the call's. */
	void (*ended)(struct latency *latency, struct flow *flow, const struct open_call *call);
	struct call_distribution *distributions; /* by request */
	struct open_calls *open;
};

/* Both members above must be set. Returns -1 if memory is short; it needs latency_fini() anyway. */
int latency_init(struct latency *latency);

/* Frees it. Also takes one that is all zero. */
void latency_fini(struct latency *latency);

/*
 * The flow's thread enters a function that `watches` match, with this entry of the log. If too many
 * calls are open, the oldest is counted as cut.
 */
void latency_begin(struct latency *latency, struct flow *flow, uint16_t watches,
		   uint64_t log_entry);

/* It leaves the node of such a function. A call whose start was not seen is counted as cut. */
void latency_end(struct latency *latency, struct flow *flow, uint32_t node, uint64_t log_end);

/* Counts all the thread's open calls as cut. */
void latency_cut(struct latency *latency, int32_t tid);

/* The flow's thread stops, or goes on. */
void latency_stop(struct latency *latency, struct flow *flow);
void latency_resume(struct latency *latency, struct flow *flow);

/* The flow's readings since its thread went on were `error` too low. */
void latency_correct(struct latency *latency, struct flow *flow, int64_t error);

/* Sends a row for each function that has had calls, and starts again from zero. */
void latency_flush(struct latency *latency, struct row_consumer *consumer);

#endif
