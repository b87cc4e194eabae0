/* What some code cost, and who ran it. */
#ifndef DECODE_MODEL_COST_H
#define DECODE_MODEL_COST_H

#include <stdbool.h>

#include "decode/base/bytes.h"

/* The part of a cost that a profile is ranked by. */
#define METRIC_NAMES "instructions|cycles"
enum metric { METRIC_INSTRUCTIONS, METRIC_CYCLES };
enum { METRICS = METRIC_CYCLES + 1 };

/* Cycles are zero unless the trace has cycle counts. */
struct cost {
	uint64_t instructions, cycles;
	uint64_t cycleless;         /* the instructions that came in rows without cycles */
	uint64_t untraced[METRICS]; /* how much more a sampled run is estimated to have run */
};

/* The cost that one row states. */
static inline struct cost cost_of(uint64_t instructions, uint64_t cycles)
{
	return (struct cost){ instructions, cycles, .cycleless = cycles ? 0 : instructions };
}

/* Adds `part` to `sum`. */
static inline void cost_add(struct cost *sum, struct cost part)
{
	sum->instructions += part.instructions;
	sum->cycles += part.cycles;
	sum->cycleless += part.cycleless;
	sum->untraced[METRIC_INSTRUCTIONS] += part.untraced[METRIC_INSTRUCTIONS];
	sum->untraced[METRIC_CYCLES] += part.untraced[METRIC_CYCLES];
}

/* The one number of the cost that the metric names. */
static inline uint64_t cost_in(struct cost cost, enum metric metric)
{
	return metric == METRIC_CYCLES ? cost.cycles : cost.instructions;
}

/* The same for all that ran, traced or not. */
static inline uint64_t cost_estimate(struct cost cost, enum metric metric)
{
	return cost_in(cost, metric) + cost.untraced[metric];
}

/* Takes `part` from `rest`, which stops at zero. Where no count is left, no estimate is. */
static inline void cost_take(struct cost *rest, struct cost part)
{
	rest->instructions -= min64(rest->instructions, part.instructions);
	rest->cycles -= min64(rest->cycles, part.cycles);
	rest->cycleless -= min64(rest->cycleless, part.cycleless);
	for (enum metric metric = 0; metric <= METRIC_CYCLES; metric++)
		rest->untraced[metric] -=
			min64(rest->untraced[metric],
			      cost_in(*rest, metric) ? part.untraced[metric] : UINT64_MAX);
}

/* Rounds an estimate, which must not be negative. It stops far short of overflowing a sum. */
static inline uint64_t whole_number(double estimate)
{
	return estimate < 1e18 ? (uint64_t)(estimate + 0.5) : (uint64_t)1e18;
}

/* In a field of an owner: all processes, threads or CPUs. An unknown one is -1 instead. */
#define OWNER_ANY INT32_MIN

struct owner {
	int32_t pid, tid, cpu;
};

#define EVERY_OWNER ((struct owner){ OWNER_ANY, OWNER_ANY, OWNER_ANY })

/* Whether `owner` matches each field of `scope` that is not OWNER_ANY. */
static inline bool owner_is_within(struct owner owner, struct owner scope)
{
	return (scope.pid == OWNER_ANY || scope.pid == owner.pid) &&
	       (scope.tid == OWNER_ANY || scope.tid == owner.tid) &&
	       (scope.cpu == OWNER_ANY || scope.cpu == owner.cpu);
}

/* Whether the scope leaves out any process, thread or CPU. */
static inline bool owner_is_narrow(struct owner scope)
{
	return !owner_is_within(EVERY_OWNER, scope);
}

#endif
