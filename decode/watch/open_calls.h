/*
 * The calls of watched functions that have begun and not ended, in all threads. A thread's are in
 * the order in which they began, so recursion ends the innermost first.
 */
#ifndef DECODE_WATCH_OPEN_CALLS_H
#define DECODE_WATCH_OPEN_CALLS_H

#include "decode/base/row_ref.h"
#include "decode/model/cost.h"

struct open_call {
	int32_t tid;
	uint16_t watches;              /* a bit for each request that it matches */
	bool is_timed;                 /* both ends are, or will be once they have been corrected */
	bool begins_early, ends_early; /* that reading came after a break, and awaits a timestamp */
	bool has_ended;
	bool was_away;     /* in its thread's latest absence, whose length is yet to be known */
	uint32_t epoch;    /* of the stacks, when it began */
	uint32_t unopened; /* calls within it, for which there was no room */
	uint64_t begin_ns, end_ns;
	uint64_t unscaled;   /* the part of `begin_ns` that was read before the rate was known */
	struct cost cost;    /* so far; while the thread runs, less its CPU's whole cost */
	uint64_t log_entry;  /* the entry that began the call */
	uint64_t log_end;    /* the entry after that which ended the call */
	struct row_ref node; /* of the watched function */
};

enum { MAX_OPEN_CALLS = 16384 };

/* All zero, it is empty. */
struct open_calls {
	unsigned count;
	struct open_call calls[MAX_OPEN_CALLS];
};

/* Loops over a thread's calls from the innermost. The body may remove `call`. */
#define FOR_EACH_OPEN_CALL(call, open, thread)                          \
	for (struct open_call * (call) = (open)->calls + (open)->count; \
	     (call) > (open)->calls && (call)--;)                       \
		if ((call)->tid == (thread))

/* Removes a call, and moves the later ones down. */
static inline void open_calls_remove(struct open_calls *open, struct open_call *call)
{
	open->count--;
	for (; call < open->calls + open->count; call++)
		call[0] = call[1];
}

#endif
