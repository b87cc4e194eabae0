/* The parts that all tables of text share. */
#ifndef AGENT_VIEW_TABLE_CELLS_H
#define AGENT_VIEW_TABLE_CELLS_H

#include <stdio.h>

#include "agent/view/label.h"

/* Writes a name from the board so that a terminal only shows it, padded to `width` bytes. */
void table_put_name(FILE *to, const char *name, int width);

/* Starts a row with a count, and before that its share. */
void table_put_weight(FILE *to, const struct profile *profile, struct share share, uint64_t count);

/* Says how far off a list may be, if its table was full. */
void table_put_error_bound(FILE *to, const struct profile *profile, enum profile_table table);

#endif
