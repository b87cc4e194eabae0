/*
 * Estimates what a sampled run did from what was counted, and says how sure that is.
 *
 * A run is a series of stretches, such as windows. Within one, every instruction was as likely to
 * be traced as any other, so each that was counted stands for the same number: the stretch's
 * weight. The weight is known only when the stretch ends. Until then a row notes what it has been
 * given. A stretch with no trace has no rows, so its work goes to those of the latest stretch that
 * had some, or else of the next.
 *
 * For the error, each burst is one draw. At worst a burst lies all inside a function or all
 * outside, which bounds the variance. A function whose share hardly changes from one stretch to the
 * next has shown that its bursts agree better than that, and gets a narrower interval.
 */
#ifndef AGENT_PROFILE_ESTIMATOR_H
#define AGENT_PROFILE_ESTIMATOR_H

#include "decode/model/row.h"

/* What a row has been given in one stretch. */
struct recent_cost {
	float counts[METRICS];
	uint32_t stretch;
};

/* A cost that is being weighed. */
struct weighed_cost {
	struct cost cost;
	struct recent_cost recent;
};

/* As a member: `weighed` for adding to it, and plain `cost` for reading it. */
#define WEIGHED_COST                         \
	union {                              \
		struct cost cost;            \
		struct weighed_cost weighed; \
	}

/* The same in less room, for a row that has one count. */
struct weighed_count {
	float recent, untraced;
	uint32_t stretch;
};

/* How a function's share of the instructions has varied from stretch to stretch. */
struct share_history {
	float last_share, unrest;
};

/* A part of the whole, from 0 to 1, and half the width of its 95% interval. */
struct share {
	double value, error;
};

/* The latest stretch that had trace, and the work since then that no row stands for yet. */
struct stand_in {
	uint32_t stretch;
	uint64_t instructions, in_scope;
	double per_ns; /* instructions, traced or not, for each nanosecond that the target ran */
	double unplaced;
};

/* Starts as all zero. The variances are in instructions squared, for bursts that vary by 1. */
struct estimator {
	uint32_t stretch;      /* the number of the open one */
	struct totals totals;  /* of the open stretch */
	uint64_t instructions; /* of the open stretch, whoever ran them */
	uint64_t in_scope;     /* of those */
	struct stand_in stand_in;

	double variance;       /* from the choice of bursts */
	double blind_variance; /* from work near which there was no burst at all */
	double blind;          /* the instructions of that work, in stretches with trace */
	double last_variance, last_noise; /* of the latest sampled stretch */
	double pairs, squared_pairs;      /* sums of how much each two stretches in a row tell */
};

/* What the rows need to know of a stretch that has ended. */
struct stretch_end {
	uint32_t stretch;
	double weight;       /* 1 if nothing ran untraced */
	double instructions; /* in scope */
	double pair_factor;  /* for the squared change in a share since the stretch before */
};

/* The normal distribution's 97.5th percentile: an error is so many standard deviations. */
#define NORMAL_LIMIT 1.96

/* The square root, kept within 0 and 1. */
double root_of_fraction(double square);

/* Counts instructions of the open stretch. */
void estimator_count(struct estimator *estimator, uint64_t instructions, bool is_in_scope);

/* The open stretch is of another test than the last, so neither stands for the other. */
static inline void estimator_change_test(struct estimator *estimator)
{
	estimator->stand_in = (struct stand_in){ 0 };
}

/*
 * Adds totals to the open stretch. If they end it, and it was sampled, returns true: every row must
 * then be given `*end`, which may be for an earlier stretch that stands for this one.
 */
bool estimator_take_totals(struct estimator *estimator, const struct totals *totals,
			   struct stretch_end *end);

/* Adds to a row, in the open stretch. */
static inline void weighed_cost_add(struct weighed_cost *sum, struct cost part, uint32_t stretch)
{
	cost_add(&sum->cost, part);
	if (!part.instructions && !part.cycles)
		return;
	if (sum->recent.stretch != stretch)
		sum->recent = (struct recent_cost){ .stretch = stretch };
	sum->recent.counts[METRIC_INSTRUCTIONS] += (float)part.instructions;
	sum->recent.counts[METRIC_CYCLES] += (float)part.cycles;
}

static inline void weighed_count_add(struct weighed_count *sum, uint64_t count, uint32_t stretch)
{
	sum->recent = (sum->stretch == stretch ? sum->recent : 0) + (float)count;
	sum->stretch = stretch;
}

/* These give a row the end of a stretch. */
void weighed_cost_settle(struct weighed_cost *sum, const struct stretch_end *end);
void weighed_count_settle(struct weighed_count *sum, const struct stretch_end *end);
void share_history_settle(struct share_history *history, const struct recent_cost *recent,
			  const struct stretch_end *end);

/* Whether any stretch so far was sampled, so that shares have errors. */
static inline bool estimator_has_errors(const struct estimator *estimator)
{
	return estimator->variance > 0 || estimator->blind_variance > 0;
}

/*
 * Makes the errors fit shares of `scope`, which is a part of `whole`, the cost that was in scope.
 */
static inline void estimator_narrow(struct estimator *estimator, struct cost scope,
				    struct cost whole)
{
	double part = (double)cost_estimate(scope, METRIC_INSTRUCTIONS) /
		      (double)max64(cost_estimate(whole, METRIC_INSTRUCTIONS), 1);

	estimator->variance *= part;
	estimator->blind_variance *= part;
}

/* Shares of `whole` are about as sure as from (NORMAL_LIMIT / this) squared draws. */
double estimator_error_scale(const struct estimator *estimator, struct cost whole);

/* The share that `part` has of `whole`, the cost in scope. `history` may be NULL. */
struct share estimator_share(const struct estimator *estimator, struct cost part, struct cost whole,
			     enum metric metric, const struct share_history *history);

#endif
