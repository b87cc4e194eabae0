/*
 * Sums a decoder's rows into two small profiles: the open window's, whose hottest rows make its
 * summary, and the whole session's. It wants full paths.
 *
 * A large program has far more rows than the profiles hold, so once a table has had to fold, light
 * rows go straight to its remainder (top_k_skip()). No path is understated that way by more than a
 * 1024th of its window or the one before, and no function by more than a 4096th of its profile.
 */
#ifndef AGENT_SESSION_SUMMARIZER_H
#define AGENT_SESSION_SUMMARIZER_H

#include "agent/profile/profile.h"

enum { SUMMARY_PATHS = 5 };

/* What keeps the light rows out of a table of paths. */
struct path_sieve {
	struct top_k_sieve sieve;
	uint16_t tags[TOP_K_SIEVE_BUCKETS]; /* of the last key that each bucket let through */
	uint64_t heaviest[SUMMARY_PATHS];   /* weights of rows, the greatest first */
};

struct summarizer {
	struct profile window, total;
	uint64_t last_instructions; /* of the window before */

	/* The window's names by index, for a caller that is too light to have stayed in the
	 * profile. */
	uint32_t *name_places;
	char *names;
	size_t names_used, names_size;

	/* Of the last call row: a hash of so many frames, whose lowest bit says that one is
	 * unknown. */
	uint32_t stack_hashes[CALL_MAX_DEPTH + 1];
	uint32_t named_frames; /* that the window's profile is known to have */
	uint64_t in_calls[2];  /* since the last totals: in whole stacks, and in others */

	struct top_k_sieve window_functions, total_functions;
	struct path_sieve calls, paths;
};

/* Takes one that is all zero. `bytes` is beside its own size, and a quarter is left for what
 * grows with the decoder's functions, here and in the packers. Call summarizer_fini() either way.
 */
int summarizer_init(struct summarizer *summarizer, size_t bytes, struct error *error);

/* Also takes one that is all zero. */
void summarizer_fini(struct summarizer *summarizer);

/* Takes any row but a warning or a window. */
void summarizer_put(struct summarizer *summarizer, const struct row *row);

/* Adds the window to the session's profile, and empties the window's. */
void summarizer_close_window(struct summarizer *summarizer, const struct window_row *window);

#endif
