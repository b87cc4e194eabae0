/*
 * Watches threads' events take turns on a shared sink, which the kernel does not do safely.
 *
 * The last event to stop drains the sink, and only afterwards gives it up. An event that starts in
 * between finds the sink in use, and does not restart it: its trace is lost, and the old buffer is
 * delivered again. Two events that stop at once each leave the draining to the other. No record
 * flags either, so any overlap of two CPUs is reason for doubt.
 */
#ifndef PORTS_LINUX_PERF_SHARED_SINK_H
#define PORTS_LINUX_PERF_SHARED_SINK_H

#include "ports/linux/tracing/trace_finding.h"

enum { RECENT_DRAINS = 4 };

/* All zero is a sink that has not been used. */
struct shared_sink {
	bool is_running;       /* an event has started since the sink was last drained */
	bool is_contended;     /* and so has an event on another CPU */
	bool was_contended;    /* the chunk before was contended */
	int32_t first_cpu;     /* that started the sink */
	int32_t last_tid;      /* whose event started last */
	int32_t drained_cpu;   /* that last drained the sink */
	uint64_t drained_time; /* of the last drain */
	/* The record of a repeat may come after those of other CPUs' chunks. */
	struct drained {
		uint64_t digest;
		int32_t cpu;
		bool is_doubtful; /* it was contended, and is still its CPU's latest */
	} recent[RECENT_DRAINS];
	unsigned drains;
};

/* A thread's event has started. Returns FAULT_CONTENDED or zero. Calls come in time order. */
unsigned shared_sink_start(struct shared_sink *shared, int32_t cpu, int32_t tid, uint64_t time);

/* Every event is known to be off. */
void shared_sink_stop(struct shared_sink *shared);

/*
 * The sink has been drained into a chunk that is in memory. Returns FAULT_STALE, FAULT_CONTENDED or
 * zero. An ETB10 copies to the ring of the CPU that started it.
 */
unsigned shared_sink_drain(struct shared_sink *shared, const struct chunk *chunk, uint64_t time,
			   bool is_etb10);

#endif
