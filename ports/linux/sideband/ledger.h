/*
 * What a target's processes run while whole CPUs are traced. At each context switch the kernel
 * records the CPU's own instruction counts, and the difference goes to the thread that leaves. So
 * the ledger needs no event of the target's, which a set-ID program would lose, and its figures
 * come in step with the trace.
 *
 * The trace events record switches only while they are on. A turn that lacks either of those
 * records was therefore not all traced.
 */
#ifndef PORTS_LINUX_SIDEBAND_LEDGER_H
#define PORTS_LINUX_SIDEBAND_LEDGER_H

#include "ports/linux/os/event_list.h"
#include "ports/linux/os/event_ring.h"
#include "ports/linux/plan/plan.h"
#include "ports/linux/sideband/roster.h"

struct cpu_account {
	struct event_list events; /* the switches, and then the counters if the core has them */
	uint64_t time;            /* of the last switch; zero before the first */
	struct retired counts;    /* at that time */
	uint64_t recent_ns;       /* of the target's, for ledger_idlest_cpu() */
	bool has_exit;            /* of a thread of the target's, in this turn */
	bool came_in_traced;      /* the thread whose turn it is */
	bool has_counts;          /* since the last traced switch */
	bool must_leave_traced;   /* the target's turn has ended, with no record of that yet */
};

/* All zero is closed. */
struct ledger {
	const struct plan *plan;
	struct cpu_account *cpus; /* by number */
	uint64_t ran_ns;          /* in all turns that have ended */
	struct retired retired;   /* not yet taken */
	bool lacks_counters, has_missed, has_escaped;
};

/* Opens no event yet. The plan must outlive the ledger. Returns -1 if memory is short. */
int ledger_init(struct ledger *ledger, const struct plan *plan);

/* Every CPU must have been removed. Accepts a ledger that is closed. */
void ledger_fini(struct ledger *ledger);

/* These three do nothing to a ledger that is closed. The CPU's records go into `ring`. */
int ledger_add_cpu(struct ledger *ledger, int32_t cpu, struct event_ring *ring,
		   struct error *error);
void ledger_remove_cpu(struct ledger *ledger, int32_t cpu);
/* Takes every ring's records in time order, each before the roster does. */
void ledger_take_record(struct ledger *ledger, const struct record *record,
			const struct roster *roster);

/*
 * Gives the instructions of the turns that have ended since the last call. Returns false if the
 * cores have no counters, or some counts are missing.
 */
bool ledger_take_counts(struct ledger *ledger, struct retired *retired);

/*
 * Whether the target has run untraced on a traced CPU since the last call. `is_settled` says that
 * the records end at a moment when it was held.
 */
bool ledger_take_escape(struct ledger *ledger, bool is_settled);

/* The one of `cpus` on which the target has run least of late. NO_CPU if the set is empty. */
int32_t ledger_idlest_cpu(struct ledger *ledger, const cpu_set_t *cpus);

#endif
