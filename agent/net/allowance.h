/* A limit on how often something may be done, which lets a burst through at once. */
#ifndef AGENT_NET_ALLOWANCE_H
#define AGENT_NET_ALLOWANCE_H

#include "decode/base/clock.h"
#include <stdbool.h>

/* Each use costs some time. Uses may run ahead of the clock by the burst. Starts as zero. */
struct allowance {
	uint64_t paid_until_ms;
};

/* Whether another use may go ahead now. */
static inline bool allowance_is_left(const struct allowance *allowance, unsigned burst_ms)
{
	return allowance->paid_until_ms <= monotonic_ns() / NS_PER_MS + burst_ms;
}

/* Counts one use. */
static inline void allowance_spend(struct allowance *allowance, uint64_t cost_ms)
{
	allowance->paid_until_ms =
		max64(allowance->paid_until_ms, monotonic_ns() / NS_PER_MS) + cost_ms;
}

#endif
