/*
 * The call log: the latest calls and returns of all threads, with their times, in a ring. An
 * incident is made from this log, with no second decoding.
 */
#ifndef DECODE_WATCH_CALL_LOG_H
#define DECODE_WATCH_CALL_LOG_H

#include <stdbool.h>

#include "decode/base/bytes.h"
#include "decode/model/timing.h"

enum log_entry_type {
	LOG_STEP,    /* it left `pops` functions, and with `pushes` entered one */
	LOG_STOP,    /* its trace broke off */
	LOG_RESUME,  /* a step after a stop, and the time `away` */
	LOG_RESTART, /* it goes on with a stack that has nothing to do with the last */
};

/* What one thread did since its last entry, and what it does now. */
struct log_entry {
	uint64_t ns;
	uint32_t instructions, cycles; /* in `from` */
	int32_t tid, pid;
	uint16_t from, to; /* functions */
	uint8_t pops;      /* at most UINT8_MAX are told */
	uint8_t type;
	uint8_t away; /* enum away_kind */
	bool pushes;
};

/* The time away of a probe, which is coretap's own. It is in no row. */
enum { AWAY_PROBE = AWAY_KINDS };

/*
 * Whether the time since the thread's last entry was a gap, an interrupt or a probe.
 */
static inline bool log_entry_ends_interruption(const struct log_entry *entry)
{
	return entry->away == AWAY_INTERRUPT || entry->away == AWAY_PREEMPTED ||
	       entry->away == AWAY_PROBE || entry->type == LOG_RESTART;
}

/* Entries are numbered from the first ever. Those from `first` up to `end` are kept. */
struct call_log {
	struct log_entry *entries;
	size_t capacity;
	uint64_t first, end;
};

/* An entry that is kept. */
static inline struct log_entry *call_log_at(const struct call_log *log, uint64_t number)
{
	return &log->entries[number & (log->capacity - 1)];
}

/* Adds a copy, in place of the oldest if need be. The capacity is a power of two. */
static inline void call_log_add(struct call_log *log, const struct log_entry *entry)
{
	*call_log_at(log, log->end++) = *entry;
	log->first += log->end - log->first > log->capacity;
}

#endif
