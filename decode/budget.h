/* Divides a decoder's memory among its tables. */
#ifndef DECODE_BUDGET_H
#define DECODE_BUDGET_H

#include "decode/fast/caches.h"
#include "decode/stack/stacks.h"

/* Bytes for each part. */
struct budget {
	size_t tasks, call_log, switches_per_cpu;
	struct functions_budget functions;
	struct counters_budget counters;
	struct stacks_budget stacks;
	struct cache_budget caches;
	struct images_budget images;
};

/* Shares out `bytes`. Only triggers and timelines need the call log. */
struct budget budget_divide(size_t bytes, bool has_log);

/* Divides `bytes` likewise, but keeps as much of the sideband as `whole` does, and no symbols. */
struct budget budget_for_clients(size_t bytes, const struct budget *whole);

#endif
