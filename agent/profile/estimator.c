#include "agent/profile/estimator.h"

/*
 * A few stretches that agree may all have missed something. This much of the bound allows for it.
 */
#define DOUBT 0.1

static double least(double a, double b)
{
	return a < b ? a : b;
}

static double most(double a, double b)
{
	return a > b ? a : b;
}

static double fraction(uint64_t part, uint64_t whole)
{
	return whole ? least(1, (double)part / (double)whole) : 0;
}

/* By Newton's method, which comes down to it from above. The agent does not link libm. */
double root_of_fraction(double square)
{
	double root = 1;

	if (square <= 0)
		return 0;
	for (double next; (next = (root + square / root) / 2) < root;)
		root = next;
	return root;
}

void estimator_count(struct estimator *estimator, uint64_t instructions, bool is_in_scope)
{
	estimator->instructions += instructions;
	estimator->in_scope += is_in_scope ? instructions : 0;
}

/*
 * The variance of a stretch's mean, for bursts that vary by 1. Bursts that cover most of it leave
 * short gaps, which vary as much as they do.
 */
static double noise_of(double untraced, uint64_t bursts)
{
	return untraced * least(1, 2 * untraced) / (double)max64(bursts, 1);
}

static void add_stretch(struct estimator *estimator, struct stretch_end *end)
{
	const struct coverage *coverage = &estimator->totals.coverage;
	double size =
		end->weight * end->weight * (double)estimator->instructions * end->instructions;
	double blind = fraction(coverage->blind, coverage->ran) * end->weight *
		       (double)estimator->instructions *
		       root_of_fraction(end->instructions / (double)estimator->instructions);
	double noise = noise_of(1 - 1 / end->weight, coverage->bursts);
	double pair = least(size * noise, estimator->last_variance);

	end->pair_factor = pair / (noise + estimator->last_noise);
	estimator->variance += size * noise;
	/* What makes the bursts blind in one stretch is likely to do the same in the next. */
	estimator->blind_variance += blind * (2 * estimator->blind + blind);
	estimator->blind += blind;
	estimator->pairs += pair;
	estimator->squared_pairs += pair * pair;
	estimator->last_variance = size * noise;
	estimator->last_noise = noise;
}

/* What ran in a stretch with no trace. Without counters, bursts that saw nothing are believed. */
static double unseen_work(const struct coverage *coverage, const struct stand_in *stand_in)
{
	if (!(coverage->shortfalls & SHORTFALL_SAMPLED))
		return 0;
	if (coverage_has(coverage, FIGURE_AUDIT))
		return (double)coverage->retired.user;
	return coverage->covered ? 0 : (double)coverage->ran * stand_in->per_ns;
}

bool estimator_take_totals(struct estimator *estimator, const struct totals *totals,
			   struct stretch_end *end)
{
	const struct coverage *coverage = &estimator->totals.coverage;
	struct stand_in *stand_in = &estimator->stand_in;

	totals_add(&estimator->totals, totals);
	if (!totals->coverage.ends_stretch)
		return false;
	*end = (struct stretch_end){ .weight = 1 };
	if (estimator->instructions) {
		end->weight = coverage_weight(coverage, estimator->instructions);
		stand_in->stretch = estimator->stretch;
		stand_in->instructions = estimator->instructions;
		stand_in->in_scope = estimator->in_scope;
		stand_in->per_ns = end->weight * (double)estimator->instructions /
				   (double)max64(coverage->ran, 1);
	} else {
		double unseen = unseen_work(coverage, stand_in);

		stand_in->unplaced += unseen;
		estimator->blind_variance += unseen * unseen;
	}
	end->stretch = stand_in->stretch;
	end->instructions = (double)stand_in->in_scope;
	if (end->weight > 1 && stand_in->in_scope)
		add_stretch(estimator, end);
	if (stand_in->instructions) {
		end->weight += stand_in->unplaced / (double)stand_in->instructions;
		stand_in->unplaced = 0;
	}
	estimator->stretch++;
	estimator->totals = (struct totals){ 0 };
	estimator->instructions = estimator->in_scope = 0;
	return end->weight > 1 && stand_in->in_scope;
}

void weighed_cost_settle(struct weighed_cost *sum, const struct stretch_end *end)
{
	for (size_t metric = 0; sum->recent.stretch == end->stretch && metric < METRICS; metric++)
		sum->cost.untraced[metric] +=
			whole_number((end->weight - 1) * sum->recent.counts[metric]);
}

void weighed_count_settle(struct weighed_count *sum, const struct stretch_end *end)
{
	if (sum->stretch == end->stretch)
		sum->untraced += (float)(end->weight - 1) * sum->recent;
}

void share_history_settle(struct share_history *history, const struct recent_cost *recent,
			  const struct stretch_end *end)
{
	double share = recent->stretch == end->stretch
			       ? recent->counts[METRIC_INSTRUCTIONS] / end->instructions
			       : 0;
	double change = share - history->last_share;

	history->unrest += (float)(end->pair_factor * change * change);
	history->last_share = (float)share;
}

/* The square of Student's 97.5th percentile over the normal one; within 7% for any `freedom`. */
static double widening(double freedom)
{
	double inverse = 1 / freedom, squared = inverse * inverse;

	return 1 + 2.4 * inverse + 5.5 * squared + 34 * squared * squared * inverse;
}

/* How much a function's share varies among bursts, as far as its history bears out. */
static double observed_spread(const struct estimator *estimator,
			      const struct share_history *history, double bound)
{
	/* Each stretch is in two pairs, so these are worth two thirds of as many apart. */
	double freedom =
		(1 + 2 * estimator->pairs * estimator->pairs / estimator->squared_pairs) / 3;

	return widening(freedom) * (history->unrest / estimator->pairs + DOUBT * bound / freedom);
}

/*
 * From a share to the further end of Wilson's interval, which unlike the normal one stays wide near
 * 0 and 1. `noise` is one over the number of draws, of which there is at least one.
 */
static double wilson_error(double share, double noise)
{
	double k = NORMAL_LIMIT * NORMAL_LIMIT * least(1, noise), pull = k / (1 + k);

	return pull * most(share - 0.5, 0.5 - share) +
	       root_of_fraction(pull * ((1 - pull) * share * (1 - share) + pull / 4));
}

double estimator_error_scale(const struct estimator *estimator, struct cost whole)
{
	double size = most(1, (double)cost_estimate(whole, METRIC_INSTRUCTIONS));
	double variance = (estimator->variance + estimator->blind_variance) / size / size;

	return NORMAL_LIMIT * root_of_fraction(variance);
}

struct share estimator_share(const struct estimator *estimator, struct cost part, struct cost whole,
			     enum metric metric, const struct share_history *history)
{
	uint64_t all = cost_estimate(whole, metric), own = cost_estimate(part, metric);
	double size = (double)cost_estimate(whole, METRIC_INSTRUCTIONS);

	if (!all || size == 0)
		return (struct share){ 0 };

	double drawn = estimator->variance / size / size;
	double blind = estimator->blind_variance / size / size;
	/* Only the part that was not traced is in doubt. */
	double doubted =
		most((double)whole.untraced[METRIC_INSTRUCTIONS] / size, root_of_fraction(blind));
	double share = fraction(own, all);
	double in_gaps = whole.untraced[metric]
				 ? fraction(part.untraced[metric], whole.untraced[metric])
				 : share;
	double bound = most(share * (1 - share), in_gaps * (1 - in_gaps));

	if (doubted <= 0)
		return (struct share){ share, 0 };
	if (history && metric == METRIC_INSTRUCTIONS && estimator->pairs > 0) {
		bound = most(bound, least(0.25, drawn));
		drawn *= least(1, observed_spread(estimator, history, bound) / bound);
	}

	double noise = (drawn + blind) / doubted / doubted;

	/* What was seen only while all was traced may have run as much in the gaps. */
	return (struct share){ share, doubted * most(wilson_error(share, noise),
						     wilson_error(in_gaps, noise)) };
}
