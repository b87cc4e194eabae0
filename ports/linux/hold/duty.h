/*
 * Keeps holds within the kernel's limit on real-time threads. Once those have had 95% of a second,
 * the kernel gives the rest to ordinary threads, and so to a target that should be held.
 */
#ifndef PORTS_LINUX_HOLD_DUTY_H
#define PORTS_LINUX_HOLD_DUTY_H

#include <stdbool.h>
#include <stdint.h>

struct duty {
	unsigned percent;    /* of the time that holds may take */
	uint64_t counted_ns; /* up to when time has been counted */
	uint64_t debt_ns;    /* that ordinary threads are owed */
};

/* Starts at `now_ns`, for a kernel that gives real-time threads `limit_percent` of each second. */
struct duty duty_begin(unsigned limit_percent, uint64_t now_ns);

/* Counts the time since the last call, in which the CPUs were held or were not. */
void duty_count(struct duty *duty, bool was_held, uint64_t now_ns);

/* Whether ordinary threads must have the CPUs for a while, before the hold goes on. */
bool duty_is_owed(const struct duty *duty);

/* Whether a long hold could begin now, before that is so. */
bool duty_has_room(const struct duty *duty);

#endif
