/*
 * Watches threads' events take turns on a shared sink, which the kernel does not do safely.
 *
 * The last event to stop drains the sink, and only afterwards gives it up. An event that starts in
 * between finds the sink in use, and does not restart it: its trace is lost, and the old buffer is
 * delivered again. Two events that stop at once each leave the draining to the other. No record
 * flags either, so any overlap of two CPUs is reason for doubt.
 */
#ifndef PORTS_LINUX_SHARING_H
#define PORTS_LINUX_SHARING_H

#include "decode/model/event.h"

/* One sink. All zero is one that has not been used. */
struct sharing {
	bool is_running;       /* an event has started since the sink was last drained */
	bool is_contended;     /* and so has one on another CPU */
	bool was_contended;    /* so it was for the chunk before */
	int32_t first_cpu;     /* that started it */
	int32_t drained_cpu;   /* that last drained it */
	uint64_t drained_time; /* when */
	uint64_t digest;       /* of the last chunk */
};

enum sharing_verdict {
	SHARING_SOUND,
	SHARING_DOUBTFUL, /* the chunk is good, but trace may be missing beside it */
	SHARING_STALE,    /* its bytes are old ones, and must not be counted */
};

/* An event has started on `cpu`. Calls must come in time order. */
void sharing_start(struct sharing *sharing, int32_t cpu, uint64_t time);

/* Every event is known to be off. */
void sharing_stop(struct sharing *sharing);

/* Judges a chunk that is in memory. An ETB10 copies to the ring of the CPU that started it. */
enum sharing_verdict sharing_drain(struct sharing *sharing, const struct chunk *chunk,
				   uint64_t time, bool is_etb10);

#endif
