#include "ports/linux/tracing/fairness.h"

#include "decode/base/bytes.h"

/* If one thread is all that runs, it loses its turn to no other's gain. */
void fairness_take_upset(struct fairness *fairness, struct upset upset, const struct roster *roster)
{
	fairness->is_rejected = roster_has(roster, upset.waiter_pid);
	fairness->displaced +=
		upset.displaced_tid != fairness->tid && roster_has(roster, upset.displaced_pid);
}

void fairness_judge(struct fairness *fairness, struct trace_finding *finding)
{
	if (finding->tid && (!fairness->threads || finding->tid != fairness->tid)) {
		fairness->tid = finding->tid;
		fairness->crowded += ++fairness->threads == 2 && !fairness->is_rejected;
	}
	if (!fairness->is_rejected || !finding->chunk.size)
		return;
	finding->faults |= FAULT_UNFAIR;
	fairness->rejected += !fairness->has_trace;
	fairness->has_trace = true;
}

/* A burst may be reported after its trace has been read, so a rejection may wait for the next
 * report. */
void fairness_discount(struct fairness *fairness, struct coverage *figures, bool is_in_turns)
{
	uint64_t rejected = min64(fairness->rejected, figures->bursts);
	uint64_t unfair = fairness->crowded + fairness->displaced;

	figures->bursts -= rejected;
	if (is_in_turns && unfair)
		figures->blind += figures->ran * unfair /
				  max64(figures->bursts + fairness->displaced, unfair);
	fairness->rejected -= rejected;
	fairness->crowded = fairness->displaced = 0;
}
