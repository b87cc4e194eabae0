/* A profile's rows as parts of all that ran, traced or not (agent/profile/estimator.h). */
#ifndef AGENT_PROFILE_SHARES_H
#define AGENT_PROFILE_SHARES_H

#include "agent/profile/profile.h"

/* Whether some of the run was sampled, so that shares are estimates. */
static inline bool profile_is_sampled(const struct profile *profile)
{
	return estimator_has_errors(&profile->estimator);
}

/* The share of any cost within the profile. */
static inline struct share profile_share(const struct profile *profile, struct cost cost,
					 enum metric metric)
{
	return estimator_share(&profile->estimator, cost, profile->cost, metric, NULL);
}

/* Shares are about as sure as from (NORMAL_LIMIT / this) squared draws. */
static inline double profile_error_scale(const struct profile *profile)
{
	return estimator_error_scale(&profile->estimator, profile->cost);
}

/* The share of a row of any table but those of warnings, edges and time away. */
struct share profile_row_share(const struct profile *profile, enum profile_table table,
			       const struct top_k_row *row, enum metric metric);

/*
 * Puts estimates of all that ran in place of the counts, for formats that have only one number for
 * a row. The profile must take no more rows.
 */
void profile_extrapolate(struct profile *profile);

#endif
