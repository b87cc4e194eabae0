/*
 * One kind of perf event on one CPU, and the data ring for its records: either a single CPU-wide
 * event, or one for each thread of a process set, which their future children inherit.
 */
#ifndef PORTS_LINUX_OS_EVENT_RING_H
#define PORTS_LINUX_OS_EVENT_RING_H

#include "ports/linux/os/kernel.h"
#include "ports/linux/os/procfs.h"
#include "ports/perf/order.h"
#include "ringbuf/perf_ring.h"

/* What every record of a live event ends with. */
enum { LIVE_SAMPLE_TYPE = SAMPLE_TID | SAMPLE_TIME | SAMPLE_CPU };

/* Says what a ring's samples are, and so as what they are collected. */
enum ring_kind {
	RING_OF_STACKS,   /* RECORD_SAMPLE */
	RING_OF_SIDEBAND, /* RECORD_READ if they are a few counts, and else RECORD_TRACEPOINT */
	RING_OF_SCHEDULE, /* RECORD_TRACEPOINT, as is their loss */
};

/*
 * The stack samplers that an event can have beside it. Either kind goes by a timer, or at switches.
 */
enum sampler_kind { SAMPLER_OF_CHAINS, SAMPLER_OF_COPIES, SAMPLER_AT_SWITCHES, SAMPLER_KINDS = 4 };

/* In bytes. A longer one would count as a damaged record. */
enum { LONGEST_STACK_COPY = 8192 };

/* All zero is closed. */
struct event_ring {
	int *fds;
	int *samplers; /* beside each, an event of each kind that samples its stack; or -1 */
	enum sampler_kind sampler; /* the kind that is switched on and off */
	size_t count;
	size_t polled;   /* the first whose thread has not gone */
	uint64_t age_ns; /* of the first event, when last asked */
	enum ring_kind kind;
	struct perf_event_mmap_page *page;
	struct perf_ring data;
	uint64_t head, time; /* when it was chosen; of the last record that was read */
	struct event_ring *next_chosen;
};

/*
 * Opens the events, CPU-wide if `processes` is empty, and a ring of `size` bytes. Completes `attr`
 * with what all live events share. An error names the permission that is missing, and leaves the
 * ring closed.
 *
 * Unless `samplers` is NULL, it has one of each kind. Each event gets those that have a period, if
 * the kernel permits and supports that. A sampler is not in the event's group: from Linux 6.16, a
 * throttled sampler would stop its whole group. Nor does an exec enable it: trace from there on
 * needs no samples.
 */
int event_ring_open(struct event_ring *ring, struct perf_event_attr *attr,
		    struct perf_event_attr *samplers, const struct process_set *processes,
		    int32_t cpu, size_t size, struct error *error);

/* Has the ring also take the records of event `fd`. */
int event_ring_share(const struct event_ring *ring, int fd, struct error *error);

/* Closes the events and unmaps the ring. Accepts a ring that is closed. */
void event_ring_close(struct event_ring *ring);

/*
 * Replaces the ring with an empty one, dropping its records. Any AUX ring must be unmapped first.
 */
int event_ring_remap(struct event_ring *ring, struct error *error);

/* Whether a CPU-wide event that is never disabled has stopped, as once its CPU has been offline. */
bool event_ring_is_dead(struct event_ring *ring);

/* Makes one request of every event. Returns -1, with errno set, if any refuses. */
int event_ring_control(struct event_ring *ring, unsigned long request, uintptr_t argument);

/* From now on, enables the samplers of that kind; or of chains for copies, or the reverse, if it
 * lacks them. */
void event_ring_choose_sampler(struct event_ring *ring, enum sampler_kind kind);

/*
 * Enables each event, after its sampler if asked. One call reaches all of a command's threads in
 * turn, so the other way round their trace would begin long before its first sample.
 */
void event_ring_enable(struct event_ring *ring, bool with_samples);

/* Disables each event, and then its sampler. */
void event_ring_disable(struct event_ring *ring);

/* Disables only the samplers. */
void event_ring_stop_samples(struct event_ring *ring);

/* Adds a ring, which may be NULL or closed, to a list for the next function. Returns the list. */
struct event_ring *event_ring_choose(struct event_ring *ring, struct event_ring *others);

/*
 * Moves the records that the rings had when they were chosen into `order`, and returns how many
 * were damaged. No ring gets more than one record ahead of the others, so a backlog beyond the
 * queue's room is still in order, though a few dozen copies of stacks fill that.
 */
unsigned event_rings_collect(struct event_ring *chosen, struct order *order);

/* What to poll for new records; a descriptor of -1 if the ring is NULL or closed. */
struct pollfd event_ring_poll(const struct event_ring *ring);

/* Takes the result of polling what event_ring_poll() gave. */
void event_ring_polled(struct event_ring *ring, const struct pollfd *result);

/* Whether this process may open events of this reach. Finds out by opening a disabled event. */
bool perf_permits(bool cpu_wide, bool kernel_too);

/* What an agent that perf_permits() refuses should be given, as a phrase. */
const char *perf_privilege_needed(void);

#endif
