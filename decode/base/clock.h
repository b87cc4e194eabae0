/* This machine's clocks, in nanoseconds. */
#ifndef DECODE_BASE_CLOCK_H
#define DECODE_BASE_CLOCK_H

#include <time.h>

#include "decode/base/bytes.h"

/* A time or a date, as one number. */
static inline uint64_t timespec_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

/* The time on any of clock_gettime()'s clocks. */
uint64_t clock_ns(clockid_t clock);

/* For deadlines and durations: it never goes back. */
uint64_t monotonic_ns(void);

#endif
