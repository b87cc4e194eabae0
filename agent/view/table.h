/* A profile as text for people. */
#ifndef AGENT_VIEW_TABLE_H
#define AGENT_VIEW_TABLE_H

#include "agent/view/label.h"
#include "agent/view/view.h"

/* Writes the totals, the lists that `settings` ask for, and the loss. Fails if memory is short. */
int table_write(FILE *to, const struct profile *profile, const struct view_settings *settings,
		struct error *error);

/* The lists beyond functions, in a build that has reports (agent/view/path_table.c). */
int path_table_write(FILE *to, const struct profile *profile, const struct view_settings *settings,
		     struct error *error);

/* Writes a name from the board so that a terminal only shows it, padded to `width` bytes. */
void table_put_name(FILE *to, const char *name, int width);

/* Starts a row with a count, and before that its share of `whole`. */
void table_put_weight(FILE *to, uint64_t count, uint64_t whole);

/* Says how far off a list may be, if its table was full. */
void table_put_error_bound(FILE *to, const struct profile *profile, enum profile_table table);

#endif
