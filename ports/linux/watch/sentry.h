/*
 * Watches for what the flight recorder must be stopped for at once: a signal that may be a crash,
 * and a call that runs late. Neither needs any trace to be decoded.
 *
 * The strobe makes every call under its lock, but for those of the first four functions.
 */
#ifndef PORTS_LINUX_WATCH_SENTRY_H
#define PORTS_LINUX_WATCH_SENTRY_H

#include "ports/linux/sideband/sideband.h"
#include "ports/linux/watch/probe_timer.h"

struct sentry;

struct sentry_news {
	bool has_fault;
	struct lateness lateness;
	struct late_call *ended; /* for the caller to free */
	uint16_t probed;         /* the watches that probes time from now on */
	uint16_t missed; /* those that have got probes in a file whose calls were going unseen */
};

/* Returns NULL if there is nothing to watch for, or no means. The sideband must outlive it. */
struct sentry *sentry_new(struct sideband *sideband);

/* Takes all probes out of the target. This and the next two take NULL. */
void sentry_free(struct sentry *sentry);

/* Gets ready to put probes on the watched functions that a mapping has. */
void sentry_see_mapping(struct sentry *sentry, const struct mapping_event *mapping);

/* The same for a command that has yet to start, so that they are ready for its first call. */
void sentry_see_command(struct sentry *sentry, char *const *argv);

/* Puts in the probes that are ready. They count from the end of the next look. */
void sentry_arm(struct sentry *sentry);

/*
 * The same, just before trace that has had every call breaks off. Returns whether probes count from
 * now on, and so will see the returns of the calls that are open.
 */
bool sentry_take_over(struct sentry *sentry);

/* A CPU's ring, to wait on. */
struct event_ring *sentry_ring(struct sentry *sentry, int32_t cpu);

/*
 * Reads what has happened. The last `pause_ns` went on switching tracers. With `is_last`, calls
 * that are late are not waited for.
 */
struct sentry_news sentry_look(struct sentry *sentry, uint64_t pause_ns, bool is_last);

/* Moves out the calls so far, by request. Returns whether probes had to go for their cost. */
bool sentry_take_calls(struct sentry *sentry, struct probed_calls *calls);

#endif
