/*
 * How numbers, functions, owners and block paths are written for people. Each function that takes
 * `text` writes there, cutting to fit, and returns it. Names are not yet safe for a terminal.
 */
#ifndef AGENT_VIEW_LABEL_H
#define AGENT_VIEW_LABEL_H

#include "agent/profile/shares.h"

enum { GROUPED_SIZE = 28, LABEL_SIZE = NAME_MAX_BYTES };

/* 1234567 as "1,234,567". */
const char *grouped(char text[GROUPED_SIZE], uint64_t value);

/* Nanoseconds to three digits or so, as "125 us". */
const char *duration_label(char text[GROUPED_SIZE], uint64_t ns);

/* `part` as a percentage of `whole`, or 0 if that is zero. */
static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* How many decimal places of a percentage mean something, given its error as a fraction. */
int places_for_error(double error);

/* An error in percentage points, rounded up to those places: "+-0.5". */
const char *error_label(char text[GROUPED_SIZE], double error);

/*
 * A share as a percentage, 7 wide. In a sampled profile its error follows, in 7 more: " 23.4%
 * +-0.5".
 */
const char *share_label(char text[GROUPED_SIZE], const struct profile *profile, struct share share);

/* What follows "  Share" to head those: "  Error" or nothing. */
const char *error_heading(const struct profile *profile);

/* "Instructions" or "Cycles", to head a column. */
const char *metric_heading(enum metric metric);

/* The function's name; without a symbol its image and address, as in "libc.so.6+0x1a40". */
const char *function_label(char text[LABEL_SIZE], const struct profile *profile, uint64_t id);

/* "721 can-rx" for a thread, "719 service" for a process, or a CPU's number. */
const char *owner_label(char text[LABEL_SIZE], const struct profile *profile, struct owner owner);

/* A block path as offsets into its function, "+0x0..0x1c > +0x40..0x58". Adjoining blocks join. */
const char *path_label(char text[LABEL_SIZE], const struct profile *profile,
		       const struct top_k_row *path);

/* The reasons for time away, for JSON and for people alike. */
extern const char *const away_names[AWAY_KINDS];

#endif
