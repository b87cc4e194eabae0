/*
 * Rows summed up, in fixed memory. The total cost and the loss are always exact; each table keeps
 * its heaviest rows and states its own error bound (decode/base/top_k.h).
 */
#ifndef AGENT_PROFILE_PROFILE_H
#define AGENT_PROFILE_PROFILE_H

#include "agent/profile/by_test.h"
#include "agent/profile/entry.h"
#include "agent/profile/timings.h"

/* A row's weight is its cost in the profile's metric, unless it says otherwise here. */
enum profile_table {
	PROFILE_CPUS,
	PROFILE_PROCESSES,
	PROFILE_THREADS,
	PROFILE_OWNERS, /* each thread on each CPU */
	PROFILE_IMAGES,
	PROFILE_FUNCTIONS,
	PROFILE_MARKS,
	PROFILE_WARNINGS, /* times given */
	PROFILE_BLOCKS,   /* instructions */
	PROFILE_EDGES,    /* times taken */
	PROFILE_CALLS,
	PROFILE_PATHS, /* instructions */
	PROFILE_AWAY,  /* nanoseconds */
	PROFILE_TABLES
};

/* Whether the table's values start with a struct weighed_cost. */
static inline bool table_has_costs(enum profile_table table)
{
	return table <= PROFILE_MARKS || table == PROFILE_CALLS;
}

/* Whether they start with a struct weighed_count, for the row's weight. */
static inline bool table_has_counts(enum profile_table table)
{
	return table == PROFILE_BLOCKS || table == PROFILE_EDGES || table == PROFILE_PATHS;
}

/* What may be left out, as bits. */
enum profile_detail {
	DETAIL_BLOCKS = 1 << 0,    /* and edges */
	DETAIL_PATHS = 1 << 1,     /* call paths and block paths */
	DETAIL_HOT_CALLS = 1 << 2, /* only those that profile_add_hot_calls() brings */
	DETAIL_THREADS = 1 << 3,   /* call paths are kept apart by process and thread */
	DETAIL_CPUS = 1 << 4,      /* and by CPU; also fills PROFILE_OWNERS */
	DETAIL_LATENCY = 1 << 5,
	DETAIL_INCIDENTS = 1 << 6,      /* as many as the agent was asked to keep */
	DETAIL_WORST_INCIDENT = 1 << 7, /* only one, which is all that an agent has room for */
	DETAIL_EVERY_CALL = 1 << 8,     /* functions and call paths grow, and never fold */
	DETAIL_TESTS = 1 << 9,          /* `by_test`, which ignores the scope, and grows */
	DETAIL_ALL = DETAIL_BLOCKS | DETAIL_PATHS,
};

struct profile {
	struct row_consumer consumer;
	unsigned detail; /* enum profile_detail */

	/* These two may be set before the first row. */
	enum metric metric;
	/* Whose cost is counted. Blocks, edges, block paths, marks, latency and time away have no
	 * owner, so a narrow scope leaves them out. Loss is never split between owners. */
	struct owner scope;

	WEIGHED_COST;
	struct estimator estimator;
	uint64_t test;         /* a hash of the latest window's mark */
	uint64_t out_of_scope; /* instructions */
	uint64_t in_calls;     /* instructions with a call path */
	struct weighed_cost in_whole_stacks;
	struct totals totals;                      /* as they came; see profile_totals() */
	uint64_t live_ns, traced_ns, agent_cpu_ns; /* summed over live windows */
	uint32_t known_frames; /* how many of the last call row came before an unknown one */
	struct top_k tables[PROFILE_TABLES];
	struct timings timings;
	struct by_test by_test; /* with DETAIL_TESTS */
};

/* A fraction, which is unknown if `whole` is zero. */
struct ratio {
	uint64_t part, whole;
};

/* Reserves `bytes` for a profile of every owner, by instructions. A failure leaves nothing held. */
int profile_init(struct profile *profile, size_t bytes, unsigned detail, struct error *error);

/* Frees the tables. Also takes a profile that is all zero. */
void profile_fini(struct profile *profile);

/* Forgets every row, and keeps the detail, the metric and the scope. Not for DETAIL_TESTS. */
void profile_clear(struct profile *profile);

/* Makes `to` equal `from`. Both must have the same size and detail, and no timings or tests. */
void profile_copy(struct profile *to, const struct profile *from);

/* Adds the call paths that hold a thousandth or more of `part`, such as one window of `sum`. */
void profile_add_hot_calls(struct profile *sum, const struct profile *part);

/* These never return NULL: a row that was folded away, or a stand-in, has a name in brackets. */
const struct image_info *profile_image(const struct profile *profile, uint64_t id);
const struct function_info *profile_function(const struct profile *profile, uint64_t id);

/* The name of a process, or with a `tid` that of a thread; "" if it is unknown. */
const char *profile_comm(const struct profile *profile, int32_t pid, int32_t tid);

/* The totals within the scope, with the rows that this profile has folded added to the loss. */
struct totals profile_totals(const struct profile *profile);

/* The share of the execution that is counted; where the source cannot tell, that of the time. */
struct ratio profile_run_coverage(const struct profile *profile);

/* Whether the scope is part of a sampled run. Its coverage may be far from the whole run's. */
static inline bool profile_estimates_coverage(const struct profile *profile)
{
	return profile->out_of_scope && (profile->totals.coverage.shortfalls & SHORTFALL_SAMPLED);
}

/* The run's coverage, or the estimate of the scope's own: all zero if bursts may have missed it. */
struct ratio profile_coverage(const struct profile *profile);

/* The estimated share of the instructions whose call path has no unknown frame. */
static inline struct ratio profile_whole_stacks(const struct profile *profile)
{
	return (struct ratio){ cost_estimate(profile->in_whole_stacks.cost, METRIC_INSTRUCTIONS),
			       cost_estimate(profile->cost, METRIC_INSTRUCTIONS) };
}

/* The whole cost, in the profile's metric. */
static inline uint64_t profile_weight(const struct profile *profile)
{
	return cost_in(profile->cost, profile->metric);
}

/* A row's cost; or in a table that has none, its weight as instructions. */
struct cost profile_row_cost(enum profile_table table, const struct top_k_row *row);

/*
 * Returns at most `limit` rows (0 for all), in an array that the caller frees. They are heaviest
 * first, by the estimate of all that ran.
 * Returns NULL, with `*count` zero, if memory is short.
 */
const struct top_k_row **profile_heaviest(const struct profile *profile, enum profile_table table,
					  uint64_t limit, size_t *count);

#endif
