#include "agent/profile/shares.h"

struct share profile_row_share(const struct profile *profile, enum profile_table table,
			       const struct top_k_row *row, enum metric metric)
{
	const struct owner *scope = &profile->scope;

	/* The scope leaves such a table one row, whatever ran unseen. */
	if ((table == PROFILE_CPUS && scope->cpu != OWNER_ANY) ||
	    (table == PROFILE_PROCESSES && scope->pid != OWNER_ANY) ||
	    ((table == PROFILE_PROCESSES || table == PROFILE_THREADS) && scope->tid != OWNER_ANY))
		return (struct share){ cost_in(entry_cost(row), metric) > 0, 0 };
	return estimator_share(&profile->estimator, profile_row_cost(table, row), profile->cost,
			       table_has_costs(table) ? metric : METRIC_INSTRUCTIONS,
			       table == PROFILE_FUNCTIONS ? &function_info_of(row)->history : NULL);
}

static void scale(uint64_t *count, double factor)
{
	*count = whole_number((double)*count * factor);
}

/* Returns by how much the instructions grew. */
static double extrapolate_cost(struct cost *cost)
{
	struct cost all = cost_of(cost_estimate(*cost, METRIC_INSTRUCTIONS),
				  cost_estimate(*cost, METRIC_CYCLES));
	double factor =
		cost->instructions ? (double)all.instructions / (double)cost->instructions : 1;

	*cost = all;
	return factor;
}

static void extrapolate_costs(struct profile *profile, enum profile_table table)
{
	top_k_for_each(row, &profile->tables[table]) {
		double factor = extrapolate_cost(top_k_value(row));

		row->weight = cost_in(entry_cost(row), profile->metric);
		if (table == PROFILE_CALLS)
			scale(&((struct call_info *)top_k_value(row))->calls, factor);
	}
}

static void extrapolate_counts(struct profile *profile, enum profile_table table)
{
	top_k_for_each(row, &profile->tables[table]) {
		struct weighed_count *weighed = top_k_value(row);
		struct block_info *block = top_k_value(row);
		struct path_info *path = top_k_value(row);
		double factor = row->weight ? 1 + weighed->untraced / (double)row->weight : 1;

		*weighed = (struct weighed_count){ 0 };
		if (table == PROFILE_BLOCKS && block->count) {
			uint64_t length = row->weight / block->count;

			scale(&block->count, factor);
			scale(&block->taken, factor);
			scale(&block->cycles, factor);
			row->weight = length * block->count;
			continue;
		}
		if (table == PROFILE_PATHS)
			scale(&path->count, factor);
		scale(&row->weight, factor);
	}
}

/* Rounding must not leave a remainder where the call paths had none. */
void profile_extrapolate(struct profile *profile)
{
	struct cost left = profile->cost;

	if (!profile_is_sampled(profile))
		return;
	top_k_for_each(row, &profile->tables[PROFILE_CALLS])
		cost_take(&left, entry_cost(row));
	for (enum profile_table table = 0; table < PROFILE_TABLES; table++) {
		if (table_has_costs(table))
			extrapolate_costs(profile, table);
		else if (table_has_counts(table))
			extrapolate_counts(profile, table);
	}
	extrapolate_cost(&left);
	top_k_for_each(row, &profile->tables[PROFILE_CALLS])
		cost_add(&left, entry_cost(row));
	profile->cost = left;
}
