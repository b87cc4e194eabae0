/* Every reason for which trace was not decoded, or detail was not kept. */
#ifndef DECODE_MODEL_LOSS_H
#define DECODE_MODEL_LOSS_H

#include <stdbool.h>

enum loss_cause {
	/* Trace that never reached coretap. */
	LOSS_OVERFLOWS,
	LOSS_TRUNCATED,
	LOSS_COLLISIONS,
	LOSS_PARTIAL,
	LOSS_WRAPS,
	LOSS_FAILED_STARTS,
	LOSS_STALE_BUFFERS,
	LOSS_MISSING_BYTES,
	LOSS_SIDEBAND_RECORDS,
	LOSS_UNFLAGGED_GAPS,
	/* Trace that arrived and could not be decoded. */
	LOSS_DAMAGED_RECORDS,
	LOSS_UNCLAIMED_BYTES,
	LOSS_UNKNOWN_ID_BYTES,
	LOSS_UNSYNCED_BYTES,
	LOSS_BAD_PACKETS,
	LOSS_NO_IMAGE,
	LOSS_UNMAPPED,
	LOSS_DISAGREEMENTS,
	LOSS_PATHLESS_INSTRUCTIONS,
	LOSS_GUESSED_THREADS,
	LOSS_GUESSED_MAPPINGS,
	LOSS_PATCHED_CODE,
	/* What the audit found, whatever its cause. */
	LOSS_UNCOUNTED_INSTRUCTIONS,
	LOSS_SURPLUS_INSTRUCTIONS,
	/* Detail that the board did not give. */
	LOSS_THROTTLES,
	LOSS_UNTIMED_CALLS,
	/* Detail given up to stay within the memory budget. */
	LOSS_CACHE_RESETS,
	LOSS_EVICTED_PROCESSES,
	LOSS_EVICTED_MAPPINGS,
	LOSS_EVICTED_IMAGES,
	LOSS_EVICTED_SYMBOLS,
	LOSS_EVICTED_STACKS,
	LOSS_FOLDED_ROWS,
	LOSS_DROPPED_INCIDENTS,
	/* Results that did not reach this reader. */
	LOSS_MISSED_WINDOWS,
	LOSS_DROPPED_SAMPLES,
	LOSS_CAUSES
};

/* What a loss's number counts, which says whether the size of the loss is known. */
enum loss_unit {
	COUNTS_TIMES, /* each of which may have cost any number of instructions */
	COUNTS_BYTES, /* of trace */
	COUNTS_INSTRUCTIONS,
};

/*
 * Each text must leave room for its terminator. Pointers would cost a board more, in relocations.
 */
struct loss_description {
	char name[23];       /* the JSON field, which never changes */
	char meaning[62];    /* what is counted, for people */
	bool affects_totals; /* false if only detail was lost */
	enum loss_unit unit : 8;
};

extern const struct loss_description loss_descriptions[LOSS_CAUSES];

#endif
