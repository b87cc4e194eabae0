/*
 * How the decoding thread waits: for the rings, for a child, and for a moment that it must not
 * miss. A tracer runs on until the agent stops it, so a late wake-up overflows the sink. And a
 * wake-up that comes only when the target leaves the CPU makes a biased sample.
 */
#ifndef PORTS_LINUX_SCHEDULE_POLLER_H
#define PORTS_LINUX_SCHEDULE_POLLER_H

#include "ports/linux/os/bell.h"
#include "ports/linux/tracing/tracing.h"

struct poller {
	struct tracing *tracing;
	struct pollfd *polls;     /* three for each CPU, the children's signal, and two bells */
	const struct bell *nudge; /* ends a wait, if not NULL */
	bool may_be_realtime, is_realtime;
	bool has_child_news; /* a wait has seen a child change state; for the caller to clear */
	bool is_nudged;      /* likewise */
};

/* For the calling thread, whose timers it makes exact. Returns -1 if memory is short. */
int poller_init(struct poller *poller, struct tracing *tracing);

/* Ends any real-time priority. Accepts a poller that is all zero. */
void poller_fini(struct poller *poller);

/*
 * Raises the thread to the lowest real-time priority, or lowers it again, if the system permits and
 * the user has not chosen a policy. Never decode at that priority, which would hold up the target.
 */
void poller_set_realtime(struct poller *poller, bool is_on);

/*
 * Waits for at most `timeout_ns`, or until a child changes state. Returns whether a ring has
 * records.
 */
bool poller_wait(struct poller *poller, uint64_t timeout_ns);

/* The same, and also until the bell rings, which is left for the caller to hear. */
bool poller_wait_for_bell(struct poller *poller, uint64_t timeout_ns, const struct bell *bell);

#endif
