#include "ports/linux/tracing/hotplug.h"

#include <inttypes.h>

#include "decode/base/bytes.h"

/* Once the run has begun, a CPU that cannot be traced is still watched. */
static int add_cpu(struct hotplug *hotplug, int32_t cpu, struct error *error)
{
	struct tracing *tracing = hotplug->tracing;
	const struct traced_cpu *traced = &tracing->hardware.cpus[cpu];
	int result = cpus_has(&tracing->plan->cpus, cpu) ? tracing_add_cpu(tracing, cpu, error) : 0;

	cpus_add(&hotplug->watched, cpu);
	sideband_remove_cpu(tracing->sideband, cpu);
	if (result && !tracing->hardware.is_started)
		return -1;
	return sideband_add_cpu(tracing->sideband, cpu, traced->needs_switches, error) | result;
}

static void remove_cpu(struct hotplug *hotplug, int32_t cpu)
{
	tracing_remove_cpu(hotplug->tracing, cpu);
	sideband_remove_cpu(hotplug->tracing->sideband, cpu);
	CPU_CLR((size_t)cpu, &hotplug->watched);
}

/* A thread's events can wait for an offline CPU, and so see an exec there before any scan does. */
static int add_online_cpus(struct hotplug *hotplug, struct error *error)
{
	struct tracing *tracing = hotplug->tracing;

	FOR_EACH_CPU(cpu, tracing->plan)
		if (cpu_is_online(cpu) && add_cpu(hotplug, cpu, error))
			return -1;
	FOR_EACH_CPU(cpu, tracing->plan)
		if (tracing->plan->follows_threads && !cpus_has(&hotplug->watched, cpu))
			sideband_add_cpu(tracing->sideband, cpu, false, error);
	return 0;
}

int hotplug_begin(struct hotplug *hotplug, struct topology *topology, struct tracing *tracing,
		  struct error *error)
{
	uint64_t wanted = tracing->hardware.buffer_size;
	bool has_shrunk = false;

	*hotplug = (struct hotplug){ .topology = topology, .tracing = tracing };
	/* The limit on locked memory is for all rings together, so they all shrink alike. */
	for (; add_online_cpus(hotplug, error); has_shrunk = true) {
		if (!tracing_shrink_buffers(tracing))
			return -1;
		FOR_EACH_CPU(cpu, tracing->plan)
			remove_cpu(hotplug, cpu);
	}
	if (has_shrunk)
		event_consumer_warn(
			tracing->consumer, ERROR_LIVE_SOURCE,
			"the kernel refused AUX rings of %" PRIu64 " KiB, so they have %" PRIu64
			" KiB; the limits are kernel.perf_event_mlock_kb, ulimit -l and cma=",
			wanted / KIB, tracing->hardware.buffer_size / KIB);
	return 0;
}

/*
 * The kernel abandons a CPU-wide event for good when its CPU goes offline, if only for a moment.
 * A thread's events wait for the CPU to come back. Only the sideband's event can tell, since the
 * trace event may just have been off.
 */
static bool has_left(struct hotplug *hotplug, int32_t cpu, bool is_online)
{
	struct tracing *tracing = hotplug->tracing;

	if (!cpus_has(&hotplug->watched, cpu) || tracing->plan->follows_threads)
		return false;
	return !is_online || event_ring_is_dead(sideband_ring(tracing->sideband, cpu));
}

bool hotplug_scan(struct hotplug *hotplug)
{
	cpu_set_t online;

	cpus_read(&online, "online");
	CPU_ZERO(&hotplug->left);
	CPU_ZERO(&hotplug->arrived);
	FOR_EACH_CPU(cpu, hotplug->tracing->plan) {
		bool is_online = cpus_has(&online, cpu),
		     is_gone = has_left(hotplug, cpu, is_online);

		if (is_gone)
			cpus_add(&hotplug->left, cpu);
		if (is_online && (is_gone || !cpus_has(&hotplug->watched, cpu)))
			cpus_add(&hotplug->arrived, cpu);
	}
	return CPU_COUNT(&hotplug->left) || CPU_COUNT(&hotplug->arrived);
}

void hotplug_apply(struct hotplug *hotplug)
{
	struct tracing *tracing = hotplug->tracing;
	struct error error;

	FOR_EACH_CPU(cpu, tracing->plan) {
		if (cpus_has(&hotplug->left, cpu))
			remove_cpu(hotplug, cpu);
		if (!cpus_has(&hotplug->arrived, cpu))
			continue;
		topology_update(hotplug->topology);
		sideband_missed(tracing->sideband);
		if (add_cpu(hotplug, cpu, &error))
			event_consumer_warn(tracing->consumer, ERROR_LIVE_SOURCE,
					    "CPU %d came online, and is not traced: %s", cpu,
					    error.text);
	}
}
