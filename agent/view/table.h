/* A profile as text for people. */
#ifndef AGENT_VIEW_TABLE_H
#define AGENT_VIEW_TABLE_H

#include "agent/view/view.h"

/* The totals, the loss, and the lists that `settings` ask for. */
int table_write(FILE *to, const struct profile *profile, const struct view_settings *settings,
		struct error *error);

/* The lists beyond functions, in a build that has reports (agent/view/path_table.c). */
int path_table_write(FILE *to, const struct profile *profile, const struct view_settings *settings,
		     struct error *error);

enum { GROUPED_SIZE = 28 };

/* Writes 1234567 as "1,234,567", and returns `text`. */
const char *grouped(char text[GROUPED_SIZE], uint64_t value);

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* Writes a name from the board so that a terminal only shows it, padded to `width` bytes. */
void table_put_name(FILE *to, const char *name, int width);

/* Starts a row with a share of all instructions and a count. */
void table_put_weight(FILE *to, const struct profile *profile, uint64_t instructions);

/* Says how far off a list may be, if its table was full. */
void table_put_error_bound(FILE *to, const struct profile *profile, enum profile_table table);

#endif
