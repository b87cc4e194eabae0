/* Says what a profile lacks, and why. */
#ifndef AGENT_VIEW_DIAGNOSIS_H
#define AGENT_VIEW_DIAGNOSIS_H

#include "decode/profile/profile.h"

/* Fails if nothing was decoded, naming the first stage that gave nothing. */
int diagnosis_check(const struct profile *profile, struct error *error);

/* Warns on standard error of each loss that the totals suffer from. */
void diagnosis_warn_of_loss(const struct profile *profile);

#endif
