/*
 * Measures coverage: how much the target has run, and how much of that is in the counts. The cores'
 * counters give the instructions that ran, against which the decoder audits its own. Time is
 * measured too, for boards without such counters: CPU time for processes, and wall time for CPUs.
 */
#ifndef PORTS_LINUX_SCHEDULE_COVERAGE_METER_H
#define PORTS_LINUX_SCHEDULE_COVERAGE_METER_H

#include "ports/linux/schedule/core_counter.h"
#include "ports/linux/sideband/sideband.h"
#include "ports/linux/tracing/burst.h"

struct coverage_meter {
	const struct plan *plan;
	const struct live_target *target;
	struct roster *roster;
	struct ledger *ledger;    /* if not NULL, it stands in for the clocks and the counters */
	struct event_list clocks; /* one for each thread, which its children inherit */
	struct core_counter user, kernel;
	uint64_t reported;       /* the reading up to which `ran` has been delivered */
	uint64_t densest_per_ms; /* the most bytes of trace for a millisecond of the target's */
	struct coverage pending; /* not yet delivered */
};

/*
 * Starts measuring: a command from its exec, and anything else from now. Failure leaves the meter
 * closed. It measures the sideband's target, and the sideband must outlive it.
 */
int coverage_meter_open(struct coverage_meter *meter, struct sideband *sideband,
			struct error *error);

/* Closes the events. Accepts a meter that is all zero. */
void coverage_meter_close(struct coverage_meter *meter);

/* How much the target has run, in nanoseconds since some fixed point. A ledger knows only of the
 * records that have been collected. */
uint64_t coverage_meter_read(const struct coverage_meter *meter);

/* Leaves out what the target has run before tracing begins, and returns the meter's reading. */
uint64_t coverage_meter_start(struct coverage_meter *meter, struct event_consumer *consumer);

/* Call this when CPUs have come or gone, straight after a report. */
void coverage_meter_follow_cpus(struct coverage_meter *meter);

/*
 * Counts a burst in which the target ran for `ran`. If the sink overflowed, only part is covered;
 * if a tracer did not start, none.
 */
void coverage_meter_add_burst(struct coverage_meter *meter, const struct burst *burst,
			      uint64_t ran);

/* Says that what has been reported since the meter was last settled will not be audited. */
void coverage_meter_forgo_audit(const struct coverage_meter *meter,
				struct event_consumer *consumer);

/* Says that the target may have run untraced. */
void coverage_meter_add_gap(struct coverage_meter *meter);

/* The same for a CPU that has been online and untraced, for at most so long. */
void coverage_meter_add_unseen_cpu(struct coverage_meter *meter, uint64_t longest_ns);

/*
 * Delivers what has been counted, and what ran up to `reading`, which must cover all those bursts.
 * `is_settled` says that all trace has been delivered, and that the target can make no more until
 * this returns. Only then is the count audited.
 */
void coverage_meter_report(struct coverage_meter *meter, uint64_t reading, bool is_settled,
			   struct event_consumer *consumer);

/*
 * The first half of a report, for one whose trace is yet to be delivered: sets what has run up to
 * `reading` in `figures`. Another thread may call this, in place of the one that delivers.
 */
void coverage_meter_take(struct coverage_meter *meter, uint64_t reading, struct coverage *figures);

/* The second half: delivers those figures, with what has been counted meanwhile. */
void coverage_meter_deliver(struct coverage_meter *meter, const struct coverage *figures,
			    struct event_consumer *consumer);

#endif
