/*
 * Makes incidents of crashes.
 *
 * A source that tells of signals says where each fault was. The incident is made when the trace
 * comes there, before any handler runs, and waits to see whether the process dies. Without signals,
 * a crash is a thread whose trace ends in a fault, or in raising a signal.
 */
#ifndef DECODE_WATCH_CRASHES_H
#define DECODE_WATCH_CRASHES_H

#include "decode/watch/reporter.h"

/* The first of the signals by which a process may be dying. */
struct fault {
	uint64_t time; /* 0 in a free place */
	int signal;
	int32_t cpu;
	bool exits_in_handler;
	struct incident_row *incident; /* once the trace has come to it */
	struct thread_stack stack;
};

enum { FAULTS_KEPT = 8 };

/* All zero but for the reporter at first. */
struct crashes {
	struct reporter *reporter;
	bool knows_signals;
	struct fault faults[FAULTS_KEPT]; /* one for each process; the oldest makes way */
	uint64_t decoded_until;           /* the end of the latest chunk */
	bool has_exits;                   /* of threads that may yet prove to have crashed */
};

/* Frees the incidents of faults that no process died of. */
void crashes_fini(struct crashes *crashes);

/* Takes an EVENT_SIGNAL. */
void crashes_see_signal(struct crashes *crashes, const struct signal_event *signal, uint64_t time);

/* These take a STACK_EXCEPTION, and a STACK_RESUMED before it is logged. */
void crashes_see_exception(struct crashes *crashes, const struct stack_notice *notice);
void crashes_see_resumption(struct crashes *crashes, const struct stack_notice *notice);

/* Looks at how threads' traces have ended so far. Call it between chunks, as the next. */
void crashes_review(struct crashes *crashes);

/* Takes an EVENT_INCIDENT for a process that has died. */
void crashes_see_death(struct crashes *crashes, const struct trigger_event *death);

#endif
