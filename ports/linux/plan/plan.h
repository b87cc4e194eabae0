/* What a live run will do: its settings, checked against the board before anything is touched. */
#ifndef PORTS_LINUX_PLAN_PLAN_H
#define PORTS_LINUX_PLAN_PLAN_H

#include "decode/base/bytes.h"
#include "decode/model/registers.h"
#include "ports/linux/board/topology.h"
#include "ports/linux/plan/settings.h"

/* What a mode, which is one way to drive the hardware, can do. */
struct mode_features {
	const char *name;
	bool follows_threads; /* can trace some processes, and not only whole CPUs */
	bool has_filters;
	bool can_use_trbe;
	bool reports_switches; /* says which thread runs when, without the sideband's help */
};

/* Taking the CPUs needs so many priorities: the warden's, the decoding's and the guards'. */
enum { HOLD_PRIORITIES = 3 };

/* A plan never changes once it is made. */
struct plan {
	struct live_settings settings;   /* with the buffer's size rounded up */
	const struct topology *topology; /* which may gain devices as CPUs come online */
	const struct mode_features *mode;
	const struct sink *named_sink; /* NULL if each CPU uses its best */
	cpu_set_t cpus;                /* to trace, whenever they are online */
	bool has_processes;            /* only some processes count, and not all that runs */
	bool follows_threads;          /* the trace events are those threads', and not the CPUs' */
	bool can_use_context_ids;      /* context IDs are the sideband's thread IDs */
	bool brakes_for_trbe;          /* threads are traced into a TRBE, so no CPU may be taken */
	bool takes_turns;              /* --lossless has a small sink (see schedule/turns.h) */
	int32_t lone_cpu; /* to which the target keeps, for turns or a shared sink; or NO_CPU */
	bool samples_in_turns; /* a budgeted run has one (see schedule/rounds.h) */
	/*
	 * The highest real-time priority with which --lossless takes the CPUs; zero if it does not.
	 */
	int hold_priority;
};

/* Counts `cpu` through the numbers of the CPUs that are present, traced or not. */
#define FOR_EACH_CPU(cpu, plan) for (int32_t(cpu) = 0; (cpu) < (plan)->topology->cpu_count; (cpu)++)

/*
 * Picks the CPUs and their sinks. Fails if the settings cannot work on this board, as when a CPU
 * reaches no sink. The mode, the topology and what the settings point to must outlive the plan.
 */
int plan_make(struct plan *plan, const struct live_settings *settings,
	      const struct mode_features *mode, const struct topology *topology,
	      struct error *error);

/* The sink for a CPU's trace; NULL if it has no tracer, or reaches none that the plan allows. */
const struct sink *plan_sink_for(const struct plan *plan, int32_t cpu);

/* The size in bytes of each CPU's data ring, for an event that makes many records. */
size_t plan_ring_size(const struct plan *plan);

/* Whether the run may have to be sampled, to keep within a CPU budget. */
static inline bool plan_is_budgeted(const struct plan *plan)
{
	return !plan->settings.is_lossless && plan->settings.budget_percent != WHOLE_BUDGET;
}

/* Whether the trace has the interrupts by which coretap reads or switches another CPU's events. */
static inline bool plan_traces_own_interrupts(const struct plan *plan)
{
	return plan->settings.traces_kernel && !plan->has_processes;
}

/* Whether the hardware traces between bursts too, in case a trigger needs that trace. */
static inline bool plan_has_recorder(const struct plan *plan)
{
	return plan_is_budgeted(plan) && plan->mode->follows_threads &&
	       timing_has_triggers(&plan->settings.timing);
}

/*
 * The most of the flight recorder's trace that the kernel may copy out of a sink at once, which it
 * does with interrupts off.
 */
static inline uint64_t plan_recorder_bytes(uint64_t buffer_size)
{
	return max64(buffer_size / 32, min64(buffer_size / 8, 128 * KIB));
}

/* For samples that copy the stack. */
enum { COPIES_BURST_NS = 80000 };

/* The shortest burst that is worth decoding, if it must hold whole calls, or copies of stacks. */
uint64_t plan_shortest_burst_ns(const struct plan *plan, bool times_calls, bool has_copies);

/*
 * A guess at how many times more a byte costs to decode than one of plain A64 trace. The decoder
 * follows each call of timed trace, and a 32-bit core has half the registers for its wide sums.
 */
static inline unsigned plan_decoding_dearness(const struct plan *plan)
{
	return (plan->settings.timing.watch_count ? 3U : 1U) * (plan->topology->is_32bit ? 3U : 1U);
}

/*
 * Whether to have a tracer leave out the targets of returns, which halves its trace.
 *
 * A return from code that is not decoded then leads nowhere, and hides the caller up to its next
 * indirect branch. So it is for runs that need all their code to be readable anyway, and not for
 * the kernel, where a thread returns from calls that the agent's own threads made.
 */
static inline bool plan_wants_return_stack(const struct plan *plan, const struct tracer *tracer)
{
	return tracer_has_return_stack(tracer) && plan->settings.is_lossless &&
	       !plan->settings.traces_kernel;
}

#endif
