/*
 * One CPU's timestamps, kept in a scratch file, and from them the time of any of its instructions.
 * An estimate lies between the timestamps on either side of it, and times never go back.
 *
 * It is first written whole. Then two cursors go through it, each only forwards.
 */
#ifndef AGENT_SAMPLES_TIMELINE_H
#define AGENT_SAMPLES_TIMELINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "decode/base/error.h"

/* The first `position` instructions ran before `time`. */
struct anchor {
	uint64_t position, time;
};

struct anchor_buffer {
	struct anchor anchors[64];
	size_t at, count;
	uint64_t offset; /* in the file, after these */
};

struct timeline_cursor {
	struct anchor_buffer buffer;
	struct anchor before, after;
	bool has_begun;
};

struct timeline {
	int fd;
	struct anchor_buffer unwritten;
	uint64_t latest;
	struct timeline_cursor for_times, for_positions;
};

/* Fails if there can be no scratch file. Call timeline_fini() either way. */
int timeline_init(struct timeline *timeline, struct error *error);

/* Closes the scratch file. */
void timeline_fini(struct timeline *timeline);

/* Positions must not go back. Fails if the file cannot be written. */
int timeline_add(struct timeline *timeline, struct anchor anchor, struct error *error);

/* Writes out the last anchors, after which the two functions below may be used. */
int timeline_end_writing(struct timeline *timeline, struct error *error);

/* The time of the instruction at `position`, counting from 1. */
uint64_t timeline_time(struct timeline *timeline, uint64_t position);

/* The first instruction after `position` that is in a later period; UINT64_MAX if none is. */
uint64_t timeline_next_period(struct timeline *timeline, uint64_t position, uint64_t period);

#endif
