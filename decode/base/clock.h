/* This machine's clocks, in nanoseconds. */
#ifndef DECODE_BASE_CLOCK_H
#define DECODE_BASE_CLOCK_H

#include <time.h>

#include "decode/base/bytes.h"

/* The time on any of clock_gettime()'s clocks. */
static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

/* For deadlines and durations: it never goes back. */
static inline uint64_t monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

#endif
