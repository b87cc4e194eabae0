/*
 * Judges whether trace is whole. Every finding of either mode passes through completeness_judge(),
 * which alone counts the hardware's losses and decides where the gaps between chunks are.
 */
#ifndef PORTS_LINUX_TRACING_COMPLETENESS_H
#define PORTS_LINUX_TRACING_COMPLETENESS_H

#include "ports/linux/tracing/burst.h"
#include "ports/linux/tracing/trace_finding.h"

/* Starts as all zero. Only the functions below change the fields. */
struct completeness {
	bool has_failed_start; /* since tracing was last switched on */
	bool needs_restart;    /* the kernel has stopped a tracer whose ring filled up */
	bool is_after_gap;     /* the next chunk follows a gap */
	/* Since the last burst ended. */
	bool is_in_doubt;
	bool has_overflowed;
	uint64_t stale_bytes;
};

enum verdict {
	VERDICT_NOTHING,      /* there is no chunk, or none worth keeping */
	VERDICT_DECODE,       /* the chunk is to be counted */
	VERDICT_FAILED_START, /* the user should be told the finding's `cause` */
};

/*
 * Takes findings in time order. Delivers their losses to `consumer`, and sets the chunk's
 * `is_continuous`, `follows_gap` and `precedes_gap`.
 */
enum verdict completeness_judge(struct completeness *completeness, struct trace_finding *finding,
				struct event_consumer *consumer);

/* Says that the target may have run untraced between the last chunk and the next. */
void completeness_add_gap(struct completeness *completeness);

/* Says that every tracer is about to be switched on. */
void completeness_restart(struct completeness *completeness);

/* Notes in `burst` what went wrong since the last call. */
void completeness_end_burst(struct completeness *completeness, struct burst *burst);

#endif
