/*
 * The strobe's two halves: strobe.c decides when to switch tracing, and strobe_burst.c switches it
 * and keeps the accounts. Every call here is made under the lock.
 */
#ifndef PORTS_LINUX_SCHEDULE_STROBE_STATE_H
#define PORTS_LINUX_SCHEDULE_STROBE_STATE_H

#include "ports/linux/schedule/lookout.h"
#include "ports/linux/schedule/pacer.h"
#include "ports/linux/schedule/rounds.h"
#include "ports/linux/schedule/strobe_notes.h"

/* All but the first six members are under the lock. */
struct strobe {
	struct tracing *tracing;
	struct coverage_meter *meter;
	pthread_t thread;
	bool has_thread;
	int top_priority; /* zero unless the thread is to be real-time */
	int priority;     /* the thread's own, once it has set one */
	struct bell changed;
	pthread_mutex_t lock;

	struct pacer pacer;
	struct traced_cpu tightest; /* a copy, since the decoding thread changes the original */
	struct idle_guard awake;
	bool is_held, is_ending, must_restart;
	bool is_on, is_unbroken; /* the latter if the burst is to go on until the sink is full */
	bool had_gap;            /* the target may have run untraced since the last note of that */
	bool takes_samples;
	unsigned dilution;            /* that was needed when the stretch began */
	unsigned short_bursts;        /* that could not be diluted */
	uint64_t stacks_ns;           /* for how long a burst needs samples */
	uint64_t paused_ns;           /* how long it took to end this burst's samples early */
	uint64_t fill;                /* of the sink at the last look; zero if it did not say */
	uint64_t began_ns, looked_ns; /* when the burst began, and was last counted */
	uint64_t turn_ns;             /* the target's time in it, if it is a turn; or zero */
	uint64_t starting_ns;         /* how long it took to begin */
	uint64_t gap_ns, ran_at_gap;  /* when the last gap ended; the meter's reading then */
	uint64_t ran_at_look, ran_at_off, ran_at_drain;
	uint64_t cpu_ns, switching_ns;    /* the thread's, when last read; that not yet counted */
	uint32_t began, counted, decoded; /* positions in the trace */

	struct strobe_note report; /* in the making */
	uint64_t reported_ns, overdue_ns;
	uint64_t bytes_read; /* the tracing's, when the decoding thread last told of them */
	struct strobe_notes notes;
	struct lookout lookout;
	struct rounds rounds;
	struct pollfd polls[]; /* the bell, and then the lookout's */
};

/* Gives the strobe's own thread, which must be the caller, the top priority or the lowest. */
void burst_set_urgency(struct strobe *strobe, bool is_urgent);

/* Begins a burst, of the kind that the pacer has planned. */
void burst_begin(struct strobe *strobe);

/* Ends it. Only the strobe's own thread has its CPU time charged for that. */
void burst_end(struct strobe *strobe, bool is_own_thread);

/* Gives a whole burst, as a turn on the next CPU. It releases the lock meanwhile. */
void burst_give_turn(struct strobe *strobe);

/* Tells the pacer what an unbroken burst has traced since the last look. Returns the bytes. */
uint32_t burst_look(struct strobe *strobe, uint64_t now_ns);

/* Notes an upset, if this burst has turned out to have one. Call this before its trace is read. */
void burst_note_upset(struct strobe *strobe);

/* Completes the figures of the report. It takes the position only when it is noted. */
struct strobe_note burst_take_report(struct strobe *strobe);

#endif
