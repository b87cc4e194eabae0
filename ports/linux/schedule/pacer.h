/*
 * Decides when tracing is on, and for how long.
 *
 * While the CPU budget affords it, everything is traced. After that, bursts sample the run. Their
 * rate follows the cost of the trace, which would favour cheap code, so it changes only between
 * stretches: each has its own weight (struct coverage). Within a stretch, every period has one
 * burst at a random place, so every instruction is as likely to be traced as any other.
 *
 * Costs are measured as the run goes. A run begins with a second's budget, and has paid that back
 * after five. With the whole budget, everything is always traced.
 */
#ifndef PORTS_LINUX_SCHEDULE_PACER_H
#define PORTS_LINUX_SCHEDULE_PACER_H

#include "ports/linux/plan/settings.h"
#include "ports/linux/tracing/burst.h"

struct pacer_settings {
	unsigned percent;     /* of one core */
	uint64_t safe_ns;     /* a burst that the fastest trace would need to fill half the sink */
	uint64_t shortest_ns; /* a burst that is worth decoding */
	uint64_t longest_ns;  /* with a flight recorder, unless the shortest is longer; or 0 */
	unsigned dearness;    /* how many times the usual a byte is guessed to cost; or zero */
	bool has_turns;       /* a burst of a sample is then as short as the sink needs */
};

/* Some tracing, and what it took. */
struct pacer_work {
	uint64_t traced_ns; /* wall time */
	uint64_t bytes;
	uint64_t switching_ns; /* the agent's CPU time, apart from decoding */
	uint64_t ran_ns;       /* the target's; needed only while everything is traced */
};

/* One amount for each of another, in which the past fades. */
struct running_ratio {
	double amount, base;
};

struct pacer {
	struct pacer_settings settings; /* these may be changed, but for `percent` */
	bool only_samples;              /* may be set: everything is then not traced again */
	uint64_t began_ns, now_ns, cpu_ns;
	int64_t credit_ns; /* CPU time that may be spent at once; negative while in debt */
	uint64_t captured_bytes, decoded_bytes;
	uint64_t switched_ns; /* charged since the last pacer_charge() */

	struct running_ratio byte_cost;  /* decoding time for a byte */
	struct running_ratio burst_cost; /* switching time for a burst of a sampled stretch */
	struct running_ratio overhead;   /* all other CPU time, for wall time */
	double sampled_density;          /* bytes a nanosecond in the last sampled stretch */
	struct pacer_work stretch, recent;

	bool is_whole;                /* everything is to be traced */
	uint64_t burst_ns, period_ns; /* otherwise */
	uint64_t due_ns;              /* when the next burst should begin */
	uint64_t period_end_ns;       /* of that burst's period */
	uint64_t longest_ns;          /* a burst that the sink is thought to hold */
	uint64_t grace_ns;            /* of the target's time, which is traced whatever it costs */
	uint64_t planned_ns, lasting_ns; /* when the rate was set, and for how long at most */
	double part_of_core;             /* that the rate is meant to take */
	int64_t floor_ns, ceiling_ns;    /* of the spare credit, outside which the plan is wrong */
	unsigned ramp;                   /* how many of the first, short stretches have begun */
	bool awaits_cost; /* the next of those begins once decoding has been measured */
	unsigned random;
	bool is_over_budget; /* even idling overspends, so a debt was written off */
};

/* The clocks are wall time, and the CPU time of the whole agent. Everything is traced at first. */
void pacer_init(struct pacer *pacer, const struct pacer_settings *settings, uint64_t now_ns,
		uint64_t cpu_ns);

/*
 * Charges the agent's CPU time up to `cpu_ns`. Since the last call, `decoding_ns` of it has decoded
 * `bytes`. Here and below, no clock may go back.
 */
void pacer_charge(struct pacer *pacer, uint64_t now_ns, uint64_t cpu_ns, uint64_t decoding_ns,
		  uint64_t bytes);

/* Counts tracing since the last call. Its bytes are owed for until they have been decoded. */
void pacer_count(struct pacer *pacer, uint64_t now_ns, struct pacer_work work);

/* Plans the next burst, after one that has been counted, and that filled so much of the sink. */
void pacer_end_burst(struct pacer *pacer, uint64_t length_ns, unsigned fill_percent);

/*
 * Puts off a sample's next burst, if it is due already when the work on the last has ended. It
 * would go on where that one stopped, and so see too much of what that one has held up.
 */
void pacer_leave_gap(struct pacer *pacer, uint64_t now_ns);

/* Whether so much trace would take a good part of the credit to decode. */
bool pacer_is_large(const struct pacer *pacer, uint64_t bytes);

/* How much more trace may be captured before pacer_is_short(). */
uint64_t pacer_affordable_bytes(const struct pacer *pacer);

/* Whether more has been spent than was planned. */
bool pacer_is_short(const struct pacer *pacer);

/* Returns true if the rate has had to change, so that the stretch ends now. */
bool pacer_review(struct pacer *pacer);

/* Sets the rate for a new stretch, where one ends anyway. */
void pacer_begin_stretch(struct pacer *pacer);

/* Begins a sampled stretch, because decoding cannot keep up with tracing everything. */
void pacer_fall_behind(struct pacer *pacer);

/* Begins a stretch for a test, which is traced from its start even if that overspends. */
void pacer_begin_test(struct pacer *pacer);

/* How long the next burst should last. */
uint64_t pacer_burst_ns(const struct pacer *pacer);

/* For how long usual trace may be left to fill the sink. */
uint64_t pacer_usual_ns(const struct pacer *pacer);

/* How long the trace that has been counted, and not decoded, should take to decode. */
uint64_t pacer_backlog_ns(const struct pacer *pacer);

/*
 * For how long the next burst has been overdue at `now_ns`, counting from `since_ns` at the
 * earliest. A small delay gives zero, as it hardly spoils the sample.
 */
uint64_t pacer_overdue_ns(const struct pacer *pacer, uint64_t since_ns, uint64_t now_ns);

#endif
