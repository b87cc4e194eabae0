/*
 * The warden: a thread at the agent's highest priority, which runs the slices of --lossless and has
 * the guards hold every traced CPU between them. A slice ends on time whatever the decoding thread
 * does, since that thread has no part in it. Where there are CPUs enough, the next slice begins
 * while the last is decoded, and only the decoding thread's CPU is held.
 *
 * A hold cannot simply last until the decoding is done. The decoding thread may be waiting for a
 * thread that is held, such as the kernel's for a disk, and the kernel limits real-time threads. In
 * either case the warden lends the CPUs out, traced, a moment at a time, while the rings have room.
 *
 * With a small sink, both slices and loans are made of turns (see turns.h).
 *
 * Every call must come from the decoding thread.
 */
#ifndef PORTS_LINUX_SCHEDULE_WARDEN_H
#define PORTS_LINUX_SCHEDULE_WARDEN_H

#include "ports/linux/schedule/schedule.h"

struct warden;

/* What has happened since the slice before. */
struct slice {
	uint64_t length_ns; /* for which the target was free to run, with the loans */
	bool has_escaped;   /* some CPU could not be taken before its tracing went off */
	bool is_full;       /* it ended for want of room, and nothing else waits for the caller */
};

/* Starts the threads, and holds nothing yet. `own_cpus` are those on which the caller may run.
 * They and the parts must outlive the warden. NULL on failure. */
struct warden *warden_new(const struct schedule *parts, const cpu_set_t *own_cpus,
			  struct error *error);

/* Lets the target go, and ends the threads. Accepts NULL. */
void warden_free(struct warden *warden);

/*
 * Lets the target run, traced, until a sink or a ring fills, a child ends, the poller is nudged, or
 * `wait_ns` has passed. Returns with the target held and all its trace in the rings. Until the next
 * call, the caller may collect, but must not switch tracing, nor add or remove a CPU.
 */
struct slice warden_run_slice(struct warden *warden, uint64_t wait_ns);

/*
 * For whole CPUs, between tracing_fetch() and tracing_deliver(): begins the next slice now, on all
 * CPUs but `cpu`. The caller has that one to itself, untraced, until its next call. If the slice
 * ends first, the target is held until then. Does nothing if real-time threads have had their
 * share.
 */
void warden_overlap(struct warden *warden, int32_t cpu);

/* Whether the target has been free to run since the last slice ended. Ask before an overlap. */
bool warden_has_lent(const struct warden *warden);

/* Lets the target go, and leaves tracing to the caller, until the next slice. */
void warden_stand_aside(struct warden *warden);

#endif
