/*
 * Keeps what incidents are made from, and sends them.
 *
 * A storm is limited. Once `max_incidents` have been sent, another is sent only if it is worse than
 * the mildest of the worst so far; after twice as many again between two flushes, only if it is 3%
 * worse. A reader keeps the worst. The rest are counted as loss.
 */
#ifndef DECODE_WATCH_REPORTER_H
#define DECODE_WATCH_REPORTER_H

#include "decode/watch/incident.h"

/* Above any duration, so that no storm of slow calls can crowd these out. */
#define SEVERITY_REQUEST (UINT64_C(1) << 52)
#define SEVERITY_CRASH (SEVERITY_REQUEST + 1)

struct reporter {
	const struct timing_settings *settings;
	struct stacks *stacks;
	const struct counters *counters;
	struct tags *tags;
	struct call_log log; /* has no entries unless timing_needs_log() */
	struct schedule_log schedule;
	struct branch_histories *histories;
	struct descent descent;
	struct worst worst;
	unsigned sent_since_flush;
};

/*
 * The first four members must be set. Reserves `log_bytes` if a log is needed. Returns -1 if
 * memory is short; it needs reporter_fini() anyway.
 */
int reporter_init(struct reporter *reporter, size_t log_bytes);

/* Also takes a reporter that is all zero. */
void reporter_fini(struct reporter *reporter);

/* Forgets the calls and branches so far. */
void reporter_forget(struct reporter *reporter);

/* Brings the branch history of the CPU's thread up to date, and returns it. */
struct branch_history *reporter_history(struct reporter *reporter, struct cpu_stack *cpu);

/* Returns whether to send an incident. An earlier incident that it displaces counts as loss. */
bool reporter_admit(struct reporter *reporter, uint64_t severity);

/* A source for an incident of that thread, where it last stopped. */
struct incident_source reporter_source(struct reporter *reporter, int32_t tid);

/* As incident_make(), after naming the row's thread. */
struct incident_row *reporter_make(struct reporter *reporter, struct incident_row *row,
				   const struct incident_source *source);

/* Sends what that made as a row of `type`, and frees it. NULL counts as loss. */
void reporter_send(struct reporter *reporter, enum row_type type, struct incident_row *made);

#endif
