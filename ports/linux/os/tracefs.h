/* The kernel's tracepoints, which perf events know by numbers that only tracefs tells. */
#ifndef PORTS_LINUX_OS_TRACEFS_H
#define PORTS_LINUX_OS_TRACEFS_H

#include "ports/linux/os/event_list.h"
#include "ports/linux/os/event_ring.h"

enum { TRACEPOINT_MAX_FIELDS = 4 };

struct tracepoint {
	uint16_t id;                            /* 0 if there is no such tracepoint */
	uint8_t offsets[TRACEPOINT_MAX_FIELDS]; /* of the fields that were asked for */
};

/* What a tracepoint's sample has. */
struct tracepoint_hit {
	uint16_t id;
	const uint8_t *fields; /* the tracepoint's own */
	uint64_t sp;           /* like the link register, 0 unless the thread runs A64 code */
};

/*
 * Opens the root of tracefs. If that is not mounted, this mounts one that no other process sees.
 * Returns -1 if it may do neither.
 */
int tracefs_open(void);

/* Looks up an event, such as "sched/sched_switch". `fields` are names, each followed by ";". */
struct tracepoint tracefs_find(int tracefs, const char *event, const char *fields);

/* Adds or removes a user-space probe. Returns -1 on failure. */
int tracefs_edit_probes(int tracefs, const char *format, ...) PRINTF_LIKE(2);

/* The event for each hit of a tracepoint, with the thread's registers and, if asked, its stack. */
struct perf_event_attr tracepoint_event(struct tracepoint tracepoint, bool with_stack);

/*
 * Opens that event, or any other, and has it write to `ring`. Returns its descriptor, which `list`
 * owns; or -1, with errno set.
 */
int tracepoint_open(struct event_list *list, struct perf_event_attr attr, int32_t tid, int32_t cpu,
		    const struct event_ring *ring);

/* Splits a sample of such an event. Returns false if it is too short. */
bool tracepoint_parse(const struct record *record, struct tracepoint_hit *hit,
		      struct thread_stack *stack);

#endif
