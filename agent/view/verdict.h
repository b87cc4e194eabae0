/* Says what a profile lacks, and why. */
#ifndef AGENT_VIEW_VERDICT_H
#define AGENT_VIEW_VERDICT_H

#include "decode/profile/profile.h"

/* Fails if nothing was decoded, naming the first stage that gave nothing. */
int verdict_check(const struct profile *profile, struct error *error);

/* Warns on standard error of each loss that the totals suffer from. */
void verdict_warn_of_loss(const struct profile *profile);

#endif
