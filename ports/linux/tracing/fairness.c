#include "ports/linux/tracing/fairness.h"

#include "decode/base/bytes.h"
#include "ports/linux/os/realtime.h"

/* About how long switching takes, for all of which a sleeping thread's event is on. */
enum { SWITCHING_NS = 100000 };

/* If one thread is all that runs, it loses its turn to no other's gain. */
void fairness_take_upset(struct fairness *fairness, struct upset upset, const struct roster *roster)
{
	fairness->is_rejected = roster_has(roster, upset.waiter_pid);
	fairness->stretch.waited += fairness->is_rejected && !upset.pid;
	if (upset.has_slept)
		fairness->stretch.blocked +=
			roster_has(roster, upset.pid) && policy_of(upset.tid).priority;
	else
		fairness->stretch.displaced +=
			upset.tid != fairness->tid && roster_has(roster, upset.pid);
}

void fairness_judge(struct fairness *fairness, struct trace_finding *finding)
{
	if (finding->tid && (!fairness->threads || finding->tid != fairness->tid)) {
		fairness->tid = finding->tid;
		fairness->stretch.crowded += ++fairness->threads == 2 && !fairness->is_rejected;
	}
	fairness->stretch.sleepy +=
		finding->is_sleep && !fairness->has_sleep && fairness->lacks_log;
	fairness->has_sleep |= finding->is_sleep;
	if (!fairness->is_rejected || !finding->chunk.size)
		return;
	finding->faults |= FAULT_UNFAIR;
	fairness->rejected += !fairness->has_trace;
	fairness->has_trace = true;
}

/* A burst may be reported after its trace has been read, so its rejection may have to wait. */
void fairness_discount(struct fairness *fairness, struct coverage *figures, enum burst_kind kind)
{
	bool is_in_turns = kind == BURSTS_IN_TURNS;
	struct stretch_draws *stretch = &fairness->stretch;
	uint64_t rejected = min64(fairness->rejected, figures->bursts);

	fairness->rejected -= rejected;
	figures->bursts -= rejected;
	stretch->ran += figures->ran;
	stretch->covered += figures->covered;
	stretch->bursts += figures->bursts;

	uint64_t missed = stretch->blocked + stretch->displaced * is_in_turns;
	/* The second thread loses half a turn on average, and a timer up to a quarter. */
	uint64_t unfair = missed + (stretch->crowded / 2 + stretch->waited / 4) * is_in_turns +
			  stretch->sleepy * stretch->bursts * SWITCHING_NS /
				  max64(stretch->covered, SWITCHING_NS);
	uint64_t blind = stretch->ran * unfair / max64(stretch->bursts + missed, unfair + 1);

	if (kind == BURSTS_FOR_EVADED_TURNS)
		blind = max64(blind, stretch->ran / 4);
	figures->blind += blind - min64(blind, stretch->blind);
	stretch->blind = max64(blind, stretch->blind);
	if (figures->ends_stretch)
		*stretch = (struct stretch_draws){ 0 };
}
