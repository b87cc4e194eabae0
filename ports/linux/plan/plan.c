#include "ports/linux/plan/plan.h"

#include "decode/base/bytes.h"
#include "ports/linux/board/idle_guard.h"
#include "ports/linux/os/event_ring.h"
#include "ports/linux/os/realtime.h"

#define LARGEST_BUFFER (1024 * MIB)
#define LARGEST_SMALL_SINK (64 * KIB)

/* For all CPUs' data rings together, within limits for each. An exec takes about a kilobyte. */
#define RECORD_BYTES (256 * KIB)
#define SMALLEST_RING (32 * KIB)

static int check_mode(const struct plan *plan, struct error *error)
{
	const struct live_settings *settings = &plan->settings;

	if ((settings->processes.count && !plan->mode->follows_threads) ||
	    (settings->filters && *settings->filters && !plan->mode->has_filters))
		return fail(error, "%s mode traces whole CPUs, so it takes no -p or --filter",
			    plan->mode->name);
	return 0;
}

const struct sink *plan_sink_for(const struct plan *plan, int32_t cpu)
{
	const struct tracer_device *tracer = &plan->topology->tracers[cpu];

	if (plan->named_sink)
		return cpus_has(&plan->named_sink->cpus, cpu) ? plan->named_sink : NULL;
	return plan->mode->can_use_trbe ? tracer->best : tracer->best_shared;
}

/* An offline CPU may have no tracer until it first comes online, so it is not judged yet. */
static int choose_cpus(struct plan *plan, struct error *error)
{
	const struct topology *topology = plan->topology;
	const char *wanted = plan->settings.cpus;
	cpu_set_t online, lacking;
	struct cpu_list these, those;

	cpus_read(&online, "online");
	CPU_ZERO(&lacking);
	if (wanted && !cpus_parse(&plan->cpus, wanted))
		return fail(error, "-C %s: expected a list of CPUs, such as 0,2-3", wanted);
	for (int32_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		bool may_trace = cpus_has(&topology->traceable, cpu) ||
				 (cpu < topology->cpu_count && !cpus_has(&online, cpu));

		if (!wanted && may_trace)
			cpus_add(&plan->cpus, cpu);
		if (!may_trace && cpus_has(&plan->cpus, cpu))
			cpus_add(&lacking, cpu);
	}
	if (CPU_COUNT(&lacking))
		return fail(error, "there is no tracer for CPU %s; those with one are %s",
			    cpus_format(&these, &lacking),
			    cpus_format(&those, &topology->traceable));
	CPU_AND(&online, &online, &plan->cpus);
	if (!CPU_COUNT(&online))
		return fail(error, "CPU %s is offline", cpus_format(&these, &plan->cpus));
	return 0;
}

static int check_sinks(struct plan *plan, struct error *error)
{
	const char *name = plan->settings.sink;
	cpu_set_t stranded, served;
	struct cpu_list these, those;

	plan->named_sink = name ? topology_find_sink(plan->topology, name, error) : NULL;
	if (name && !plan->named_sink)
		return -1;
	name = name ? plan->named_sink->name : NULL;
	if (name && plan->named_sink->kind == SINK_TRBE && !plan->mode->can_use_trbe)
		return fail(error, "%s works only through perf", name);
	CPU_ZERO(&stranded);
	CPU_ZERO(&served);
	FOR_EACH_CPU(cpu, plan) {
		if (plan_sink_for(plan, cpu))
			cpus_add(&served, cpu);
		else if (cpus_has(&plan->cpus, cpu) && cpu_is_online(cpu))
			cpus_add(&stranded, cpu);
	}
	if (!CPU_COUNT(&stranded))
		return 0;
	if (!CPU_COUNT(&served))
		return fail(error,
			    "no CPU reaches %s in %s mode; check the ports in the device tree, and "
			    "that the funnel and replicator drivers are loaded",
			    name ? name : "a sink", plan->mode->name);
	return fail(error, "CPU %s cannot reach %s; use -C %s%s", cpus_format(&these, &stranded),
		    name ? name : "any sink", cpus_format(&those, &served),
		    name ? ", or leave out --sink" : "");
}

static int check_processes(const struct process_set *processes, struct error *error)
{
	for (size_t i = 0; i < processes->count; i++) {
		int32_t pid = processes->roots[i], owner = process_of_thread(pid);

		if (owner == NO_TASK)
			return fail(error, "there is no process %d", pid);
		if (owner != pid)
			return fail(error, "%d is a thread; use -p %d for its process", pid, owner);
	}
	return 0;
}

/* Whether some CPU that is to be traced has a sink that passes the test. */
static bool has_sink(const struct plan *plan, bool (*test)(const struct sink *sink))
{
	FOR_EACH_CPU(cpu, plan)
		if (cpus_has(&plan->cpus, cpu) && plan_sink_for(plan, cpu) &&
		    test(plan_sink_for(plan, cpu)))
			return true;
	return false;
}

static bool is_trbe(const struct sink *sink)
{
	return sink->kind == SINK_TRBE;
}

/*
 * Threads' events can lose trace when they share a sink (see shared_sink.h), end at a set-ID exec,
 * and have the target's own threads copy the sink. So --lossless traces whole CPUs, and leaves out
 * other processes by their context IDs. Tracing whole CPUs needs permission, and a hold that no
 * waking thread gets past. It does not go with filters, nor with tracing the kernel, in which a
 * thread runs on while it is being held.
 */
static bool prefers_whole_cpus(const struct plan *plan)
{
	const struct live_settings *settings = &plan->settings;

	return plan->hold_priority && plan->can_use_context_ids &&
	       topology_has_context_ids(plan->topology) && !settings->traces_kernel &&
	       !(settings->filters && *settings->filters) && !has_sink(plan, idle_guard_forbids) &&
	       perf_permits(true, false);
}

static bool is_small(const struct sink *sink)
{
	return sink && sink->capacity && sink->capacity <= LARGEST_SMALL_SINK;
}

/* A command is put on the last CPU that it may use. Running processes must be on one already. */
static int32_t choose_lone_cpu(const struct plan *plan, bool needs_small_sink)
{
	const struct process_set *processes = &plan->settings.processes;
	cpu_set_t allowed, own;
	int32_t chosen = NO_CPU;

	CPU_ZERO(&allowed);
	for (size_t i = 0; i < max64(processes->count, 1); i++)
		if (!sched_getaffinity(processes->count ? processes->roots[i] : 0, sizeof(own),
				       &own))
			CPU_OR(&allowed, &allowed, &own);
	CPU_AND(&allowed, &allowed, &plan->cpus);
	FOR_EACH_CPU(cpu, plan)
		if (cpus_has(&allowed, cpu) &&
		    (!needs_small_sink || is_small(plan_sink_for(plan, cpu))))
			chosen = cpu;
	return processes->count && CPU_COUNT(&allowed) > 1 ? NO_CPU : chosen;
}

/* Only the trace shows that a turn has reached the target's own code, so it must have just that. */
static bool can_take_turns(const struct plan *plan)
{
	const struct live_settings *settings = &plan->settings;

	return !settings->traces_kernel && !(settings->filters && *settings->filters) &&
	       timers_are_fine();
}

/*
 * A whole CPU's turn would have as much of the agent's trace as of the target's, and a flight
 * recorder leaves time for too few. The context switch that ends a turn takes its stack sample,
 * which needs leave to sample the kernel. A turn is fair only with the CPU's switch log.
 */
static bool must_sample_in_turns(const struct plan *plan)
{
	return plan_is_budgeted(plan) && plan->follows_threads && !plan_has_recorder(plan) &&
	       has_sink(plan, is_small) && can_take_turns(plan) &&
	       policy_of(0).kind == SCHED_OTHER && realtime_top_priority() &&
	       perf_permits(true, true);
}

/*
 * A TRBE's ring is mapped anew during holds. For threads' events that waits for an RCU grace
 * period, which does not come while the CPUs are taken.
 */
static void choose_hold(struct plan *plan)
{
	int top = plan->settings.is_lossless ? realtime_top_priority() : 0;

	plan->hold_priority = top >= HOLD_PRIORITIES ? top : 0;
	plan->lone_cpu = plan->hold_priority && plan->has_processes && can_take_turns(plan)
				 ? choose_lone_cpu(plan, true)
				 : NO_CPU;
	plan->takes_turns = plan->lone_cpu != NO_CPU;
	/* A 32-bit board cannot trace whole CPUs for a target, and threads' events lose trace to
	 * each other. */
	if (plan->settings.is_lossless && plan->topology->is_32bit && !plan->takes_turns)
		plan->lone_cpu = choose_lone_cpu(plan, false);
	plan->follows_threads =
		plan->takes_turns || (plan->has_processes && !prefers_whole_cpus(plan));
	plan->brakes_for_trbe =
		plan->follows_threads && !plan->takes_turns && has_sink(plan, is_trbe);
	if (plan->brakes_for_trbe)
		plan->hold_priority = 0;
}

static int choose_events(struct plan *plan, struct error *error)
{
	const struct live_settings *settings = &plan->settings;

	plan->can_use_context_ids = !agent_has_own_pid_namespace();
	plan->has_processes =
		settings->processes.count ||
		(settings->command && !settings->is_cpu_wide && plan->mode->follows_threads);
	choose_hold(plan);
	plan->samples_in_turns = must_sample_in_turns(plan);
	if (settings->is_lossless && !plan->mode->follows_threads)
		return fail(error, "--lossless needs perf mode, and %s mode traces whole CPUs",
			    plan->mode->name);
	if (!plan->has_processes && !plan->can_use_context_ids)
		return fail(error,
			    "coretap is in a PID namespace, where threads have other numbers "
			    "than in the trace, so it can trace only a command or -p; to trace "
			    "whole CPUs, give its container the host's (--pid=host)");
	return 0;
}

int plan_make(struct plan *plan, const struct live_settings *settings,
	      const struct mode_features *mode, const struct topology *topology,
	      struct error *error)
{
	*plan = (struct plan){ .settings = *settings, .topology = topology, .mode = mode };
	if (settings->buffer_size > LARGEST_BUFFER)
		return fail(error, "--buffer-size is at most 1G");
	plan->settings.buffer_size = page_size();
	while (plan->settings.buffer_size < settings->buffer_size)
		plan->settings.buffer_size *= 2;
	/* Only the strobe has probes and a flight recorder, for what even a whole core cannot
	 * decode.
	 */
	if (settings->budget_percent == WHOLE_BUDGET && mode->follows_threads &&
	    (settings->timing.watch_count || timing_has_triggers(&settings->timing)))
		plan->settings.budget_percent--;
	/* ETMv3 and PTM count the cycles of every branch, which would crowd out an incident's
	 * trace. */
	plan->settings.wants_cycles |=
		timing_has_triggers(&settings->timing) && !topology->is_32bit;
	if (check_mode(plan, error) || choose_cpus(plan, error) || check_sinks(plan, error) ||
	    choose_events(plan, error))
		return -1;
	return check_processes(&settings->processes, error);
}

size_t plan_ring_size(const struct plan *plan)
{
	size_t size = RECORD_BYTES / 2;

	while (size > SMALLEST_RING && size * (size_t)plan->topology->cpu_count > RECORD_BYTES)
		size /= 2;
	return size;
}

/*
 * Trace of the kernel has the switching in it, which a long burst dwarfs. Whole CPUs take longer to
 * switch than threads, and all are interrupted for stack samples.
 */
uint64_t plan_shortest_burst_ns(const struct plan *plan, bool times_calls, bool has_copies)
{
	enum {
		FOR_STACKS_NS = 40000,
		FOR_CPUS_NS = 150000,
		FOR_CALLS_NS = 500000,
		FOR_KERNEL_NS = 1000000
	};

	if (plan->settings.traces_kernel)
		return FOR_KERNEL_NS;
	if (times_calls)
		return FOR_CALLS_NS;
	if (!plan->has_processes)
		return FOR_CPUS_NS;
	return has_copies || plan->topology->is_32bit ? COPIES_BURST_NS : FOR_STACKS_NS;
}
