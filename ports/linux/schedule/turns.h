/*
 * Turns, in which the target is traced when its sink holds only microseconds of trace. The warden
 * or the strobe sleeps for a moment on the target's own CPU. Its timer then preempts the target,
 * and the kernel empties the sink at that context switch.
 *
 * Most of such a sleep goes on switching, and no one can say beforehand how much. So this finds the
 * shortest sleep in which the target runs at all, and adds the time that is safe for the sink.
 */
#ifndef PORTS_LINUX_SCHEDULE_TURNS_H
#define PORTS_LINUX_SCHEDULE_TURNS_H

#include "ports/linux/os/event_ring.h"

struct turns {
	uint64_t reach_ns;    /* the shortest sleep that has given trace, or the one being tried */
	uint32_t empty_bytes; /* what a tracer makes by only starting and stopping */
	unsigned barren;      /* turns in a row that gave no more than that */
	unsigned until_probe; /* turns before a shorter sleep is tried */
	bool has_reached, is_in_haste;
};

static inline struct turns turns_begin(void)
{
	return (struct turns){ .empty_bytes = UINT32_MAX };
}

/* For a sample, whose turns are too few to be patient. The first to give trace may be too long. */
static inline struct turns turns_begin_in_haste(void)
{
	return (struct turns){ .empty_bytes = UINT32_MAX, .is_in_haste = true };
}

/* How long to sleep next. The target then runs for at most one and a half times `safe_ns`. */
uint64_t turns_next_ns(const struct turns *turns, uint64_t safe_ns);

enum turn_outcome { TURN_TAKEN, TURN_UNWANTED, TURN_TOO_SHORT };

/* Sleeps on the CPU whose trace events have this ring, and says whether a traced thread came. */
enum turn_outcome turn_give(const struct event_ring *ring, uint64_t sleep_ns, uint64_t safe_ns);

/* That sleep gave so many bytes. Leave out a turn in which the target did not want to run. */
void turns_learn(struct turns *turns, uint64_t safe_ns, uint32_t bytes);

/* That sleep left other threads hardly any time. */
void turns_learn_too_short(struct turns *turns, uint64_t safe_ns);

/* That sleep overflowed the sink. */
void turns_learn_too_long(struct turns *turns, uint64_t safe_ns);

#endif
