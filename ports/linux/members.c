/*
 * Which CPUs take part. Every online CPU is watched for sideband, since a traced process may map
 * its code on any of them; the chosen ones are traced too.
 */
#include "decode/model/registers.h"
#include "ports/linux/state.h"

/* For all CPUs together, within limits for each. An exec takes about a kilobyte. */
#define RECORD_BYTES (256 * KIB)
#define SMALLEST_RING (32 * KIB)

size_t live_ring_size(const struct live *live)
{
	size_t size = RECORD_BYTES / 2;

	while (size > SMALLEST_RING && size * (size_t)live->topology.cpu_count > RECORD_BYTES)
		size /= 2;
	return size;
}

static int trace_cpu(struct live *live, struct live_cpu *cpu, struct error *error)
{
	struct event described = { .type = EVENT_TRACER };
	struct event routed = { .type = EVENT_ROUTE, .route.cpu = cpu->number };

	cpu->sink = live_sink_for(live, cpu->number);
	if (!cpu->sink)
		return fail(error, "it has no tracer, or does not reach the sink");
	if (topology_describe(&live->topology, cpu->number, &described.tracer, error) ||
	    live->mode->add_cpu(live, cpu, &described.tracer, &routed.route.id, error)) {
		cpu->sink = NULL;
		return -1;
	}
	cpu->has_switches =
		!tracer_is_etm4(&described.tracer) ||
		!(described.tracer.config & (CONFIG_CONTEXT_ID | CONFIG_VMID_IS_CONTEXT));
	live->consumer->deliver(live->consumer, &described);
	live->consumer->deliver(live->consumer, &routed);
	return 0;
}

static int add_cpu(struct live *live, struct live_cpu *cpu, struct error *error)
{
	int result = cpus_has(&live->chosen, cpu->number) ? trace_cpu(live, cpu, error) : 0;

	cpu->is_watched = true;
	if (live->has_sideband && (!result || live->is_started) && sideband_open(live, cpu, error))
		return -1;
	return result;
}

int live_add_cpus(struct live *live, struct error *error)
{
	FOR_EACH_CPU(cpu, live)
		if (cpu_is_online(cpu->number) && add_cpu(live, cpu, error))
			return -1;
	return 0;
}

void live_remove_cpu(struct live *live, struct live_cpu *cpu)
{
	if (cpu->sink && live->mode->remove_cpu)
		live->mode->remove_cpu(cpu);
	event_ring_close(&cpu->sideband);
	*cpu = (struct live_cpu){ .number = cpu->number };
}

/*
 * The kernel abandons a CPU-wide event for good when its CPU goes offline, if only for a moment.
 * A thread's events wait for the CPU to come back.
 */
static bool has_left(const struct live *live, struct live_cpu *cpu, bool is_online)
{
	uint64_t before = cpu->age_ns;

	if (!cpu->is_watched || live->family.count)
		return false;
	if (!is_online || !cpu->sideband.count)
		return !is_online;
	cpu->age_ns = kernel.event_age(cpu->sideband.fds[0]);
	return cpu->age_ns == before;
}

void live_follow_hotplug(struct live *live, void (*stop_tracing)(struct live *live))
{
	cpu_set_t online;
	struct error error;

	cpus_read(&online, "online");
	FOR_EACH_CPU(cpu, live) {
		bool is_online = cpus_has(&online, cpu->number);

		if (has_left(live, cpu, is_online)) {
			stop_tracing(live);
			live_remove_cpu(live, cpu);
		}
		if (!is_online || cpu->is_watched)
			continue;
		stop_tracing(live);
		topology_update(&live->topology);
		live->needs_procfs = true;
		if (add_cpu(live, cpu, &error))
			event_consumer_warn(live->consumer, ERROR_LIVE_SOURCE,
					    "CPU %d came online, and is not traced: %s",
					    cpu->number, error.text);
	}
}
