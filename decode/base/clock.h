/* This machine's clocks, in nanoseconds. */
#ifndef DECODE_BASE_CLOCK_H
#define DECODE_BASE_CLOCK_H

#include <time.h>

#include "decode/base/bytes.h"

/* The time on any of clock_gettime()'s clocks. */
uint64_t clock_ns(clockid_t clock);

/* For deadlines and durations: it never goes back. */
uint64_t monotonic_ns(void);

#endif
