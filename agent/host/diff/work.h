/*
 * All the work of two runs whose counts are partial: what the cores' counters say ran in user
 * space, traced or not.
 */
#ifndef AGENT_HOST_DIFF_WORK_H
#define AGENT_HOST_DIFF_WORK_H

#include "agent/host/diff/comparison.h"

/* Sets the counts of `work`. Returns false unless a run is partial, and both were audited. */
bool work_of_runs(const struct comparison *comparison, struct change *work);

/*
 * Whether that is one command from start to exit in both, so that its growth means something. With
 * tests it is not: the counters include the clients that marked them, where those went untraced.
 */
bool work_is_comparable(const struct comparison *comparison);

#endif
