/*
 * The figures of agent/profile/profile.h that are read from a profile: coverage, totals and ranks.
 */
#include <stdlib.h>

#include "agent/profile/profile.h"
#include "decode/base/bytes.h"

/* Which engine decoded an owner is not kept, so the engines share it as they share the whole. */
static void share_among_engines(uint64_t engines[ENGINE_KINDS], uint64_t instructions)
{
	uint64_t all = engines[ENGINE_FAST] + engines[ENGINE_OPENCSD];
	double share = all ? (double)engines[ENGINE_OPENCSD] / (double)all : 0;

	engines[ENGINE_OPENCSD] =
		share < 1 ? (uint64_t)(share * (double)instructions) : instructions;
	engines[ENGINE_FAST] = instructions - engines[ENGINE_OPENCSD];
}

struct ratio profile_run_coverage(const struct profile *profile)
{
	uint64_t part, whole = totals_coverage(&profile->totals, &part);

	if (whole)
		return (struct ratio){ part, whole };
	return (struct ratio){ totals_are_complete(&profile->totals) ? profile->live_ns
								     : profile->traced_ns,
			       profile->live_ns };
}

/* Three bursts' worth of work can go unseen, which would be over a tenth of so small a scope. */
static bool may_have_been_missed(const struct profile *profile)
{
	enum { UNSEEN_BURSTS = 3, PARTS = 10 };
	struct ratio run = profile_run_coverage(profile);
	double untraced = (double)(profile->cost.instructions + profile->out_of_scope) *
			  (double)(run.whole - min64(run.whole, run.part)) /
			  (double)max64(run.part, 1);
	double burst = untraced / (double)max64(profile->totals.coverage.bursts, 1);

	return (double)profile->cost.untraced[METRIC_INSTRUCTIONS] < burst / 2 &&
	       (double)profile->cost.instructions < UNSEEN_BURSTS * PARTS * burst;
}

struct ratio profile_coverage(const struct profile *profile)
{
	if (!profile_estimates_coverage(profile))
		return profile_run_coverage(profile);
	if (may_have_been_missed(profile))
		return (struct ratio){ 0 };
	return (struct ratio){ profile->cost.instructions,
			       cost_estimate(profile->cost, METRIC_INSTRUCTIONS) };
}

struct totals profile_totals(const struct profile *profile)
{
	struct totals totals = profile->totals;

	if (owner_is_narrow(profile->scope)) {
		share_among_engines(totals.by_engine, profile->cost.instructions);
		totals.coverage.unknown = ALL_FIGURES; /* they are not kept by owner */
	}
	for (size_t i = 0; i < PROFILE_TABLES; i++)
		totals.loss[LOSS_FOLDED_ROWS] += profile->tables[i].folded_rows;
	totals.loss[LOSS_FOLDED_ROWS] += profile->timings.dropped_latencies;
	/* A decoder counts those that a worse one displaces, but knows nothing of other inputs. */
	if (profile->detail & DETAIL_INCIDENTS)
		totals.loss[LOSS_DROPPED_INCIDENTS] = max64(totals.loss[LOSS_DROPPED_INCIDENTS],
							    profile->timings.dropped_incidents);
	return totals;
}

struct cost profile_row_cost(enum profile_table table, const struct top_k_row *row)
{
	const struct weighed_count *weighed = top_k_value(row);
	struct cost cost = cost_of(row->weight, 0);

	if (table_has_counts(table))
		cost.untraced[METRIC_INSTRUCTIONS] = whole_number(weighed->untraced);
	return table_has_costs(table) ? entry_cost(row) : cost;
}

struct ranking {
	enum profile_table table;
	enum metric metric;
};

static int compare_estimates(const void *left, const void *right, void *context)
{
	const struct top_k_row *a = *(const struct top_k_row *const *)left,
			       *b = *(const struct top_k_row *const *)right;
	const struct ranking *by = context;
	int order = compare64(cost_estimate(profile_row_cost(by->table, b), by->metric),
			      cost_estimate(profile_row_cost(by->table, a), by->metric));

	return order ? order : memcmp(a->data, b->data, min_size(a->key_size, b->key_size));
}

const struct top_k_row **profile_heaviest(const struct profile *profile, enum profile_table table,
					  uint64_t limit, size_t *count)
{
	const struct top_k *top_k = &profile->tables[table];
	bool is_weighed = profile->cost.untraced[METRIC_INSTRUCTIONS];
	size_t most = min_size(top_k->count, limit ? limit : UINT64_MAX);
	const struct top_k_row **rows =
		calloc((is_weighed ? top_k->count : most) + 1, sizeof(const struct top_k_row *));
	struct ranking by = { table,
			      table_has_costs(table) ? profile->metric : METRIC_INSTRUCTIONS };

	if (!rows || !is_weighed) {
		*count = rows ? top_k_heaviest(top_k, rows, most) : 0;
		return rows;
	}
	*count = 0;
	top_k_for_each(row, top_k)
		rows[(*count)++] = row;
	qsort_r(rows, *count, sizeof(const struct top_k_row *), compare_estimates, &by);
	*count = most;
	return rows;
}
