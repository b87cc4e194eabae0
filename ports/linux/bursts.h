/*
 * Switches tracing on and off as the pacer says. Tracing runs in bursts because a shared sink gives
 * up its trace only when every tracer that feeds it has stopped, and because decoding must fit the
 * CPU budget.
 */
#ifndef PORTS_LINUX_BURSTS_H
#define PORTS_LINUX_BURSTS_H

#include "ports/linux/tracing.h"

struct bursts {
	struct tracing *tracing;
	struct pacer pacer;
	bool is_on;
	uint64_t began_ns;   /* the present burst */
	uint64_t traced_ns;  /* in all, up to `counted_ns` */
	uint64_t counted_ns; /* when the accounts were last brought up to date */
};

/* Begins the first burst. It borrows `tracing`, and owns nothing. */
void bursts_begin(struct bursts *bursts, struct tracing *tracing);

/* Times the present burst from now, because the target has only just begun to run. */
void bursts_restart_clock(struct bursts *bursts);

/* Begins a burst if one is due. Returns how long to wait before bursts_after_wait(). */
uint64_t bursts_before_wait(struct bursts *bursts);

/* Ends the burst if that is due, and delivers what has arrived. */
void bursts_after_wait(struct bursts *bursts);

/* Switches tracing off, and delivers all trace. */
void bursts_stop(struct bursts *bursts);

/* Delivers all trace up to now, and goes on. */
void bursts_drain(struct bursts *bursts);

#endif
