/* Everything that can be refused before the hardware is touched. */
#include "decode/base/bytes.h"
#include "ports/linux/state.h"

#define LARGEST_BUFFER (1024 * MIB)

bool live_has_mode(enum live_mode mode)
{
	return mode == LIVE_PERF ? &perf_mode : &sysfs_mode;
}

static int choose_mode(struct live *live, struct error *error)
{
	const struct live_settings *settings = &live->settings;
	bool prefers_perf =
		live_has_mode(LIVE_PERF) && (live->topology.has_pmu || !live_has_mode(LIVE_SYSFS));
	bool uses_perf = settings->mode == LIVE_AUTO ? prefers_perf : settings->mode == LIVE_PERF;

	live->mode = uses_perf ? &perf_mode : &sysfs_mode;
	if (!live->mode)
		return fail(error, "this coretap was built without CONFIG_SOURCE_%s",
			    uses_perf ? "PERF" : "SYSFS");
	if (!uses_perf && (settings->processes.count || (settings->filters && *settings->filters)))
		return fail(error, "sysfs mode traces whole CPUs, so it takes no -p or --filter");
	return 0;
}

struct sink *live_sink_for(const struct live *live, int32_t cpu)
{
	const struct tracer_device *tracer = &live->topology.tracers[cpu];

	if (live->named_sink)
		return cpus_has(&live->named_sink->cpus, cpu) ? live->named_sink : NULL;
	return live->mode == &perf_mode ? tracer->best : tracer->best_shared;
}

/* An offline CPU may have no tracer until it first comes online, so it is not judged yet. */
static int choose_cpus(struct live *live, struct error *error)
{
	const struct topology *topology = &live->topology;
	const char *wanted = live->settings.cpus;
	cpu_set_t online, lacking;
	struct cpu_list these, those;

	cpus_read(&online, "online");
	CPU_ZERO(&lacking);
	if (wanted && !cpus_parse(&live->chosen, wanted))
		return fail(error, "-C %s: expected a list of CPUs, such as 0,2-3", wanted);
	for (int32_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		bool may_trace = cpus_has(&topology->traceable, cpu) ||
				 (cpu < topology->cpu_count && !cpus_has(&online, cpu));

		if (!wanted && may_trace)
			cpus_add(&live->chosen, cpu);
		if (!may_trace && cpus_has(&live->chosen, cpu))
			cpus_add(&lacking, cpu);
	}
	if (CPU_COUNT(&lacking))
		return fail(error, "there is no tracer for CPU %s; those with one are %s",
			    cpus_format(&these, &lacking),
			    cpus_format(&those, &topology->traceable));
	CPU_AND(&online, &online, &live->chosen);
	if (!CPU_COUNT(&online))
		return fail(error, "CPU %s is offline", cpus_format(&these, &live->chosen));
	return 0;
}

static int check_sinks(struct live *live, struct error *error)
{
	const char *name = live->settings.sink;
	cpu_set_t stranded, served;
	struct cpu_list these, those;

	live->named_sink = name ? topology_find_sink(&live->topology, name, error) : NULL;
	if (name && !live->named_sink)
		return -1;
	name = name ? live->named_sink->name : NULL;
	if (name && live->named_sink->kind == SINK_TRBE && live->mode != &perf_mode)
		return fail(error, "%s works only through perf", name);
	CPU_ZERO(&stranded);
	CPU_ZERO(&served);
	for (int32_t cpu = 0; cpu < live->topology.cpu_count; cpu++) {
		if (live_sink_for(live, cpu))
			cpus_add(&served, cpu);
		else if (cpus_has(&live->chosen, cpu) && cpu_is_online(cpu))
			cpus_add(&stranded, cpu);
	}
	if (!CPU_COUNT(&stranded))
		return 0;
	if (!CPU_COUNT(&served))
		return fail(error,
			    "no CPU reaches %s in %s mode; check the ports in the device tree, and "
			    "that the funnel and replicator drivers are loaded",
			    name ? name : "a sink", live->mode->name);
	return fail(error, "CPU %s cannot reach %s; use -C %s%s", cpus_format(&these, &stranded),
		    name ? name : "any sink", cpus_format(&those, &served),
		    name ? ", or leave out --sink" : "");
}

static int check_processes(const struct family *processes, struct error *error)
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

int live_plan(struct live *live, struct error *error)
{
	uint64_t size = page_size();

	if (live->settings.buffer_size > LARGEST_BUFFER)
		return fail(error, "--buffer-size is at most 1G");
	while (size < live->settings.buffer_size)
		size *= 2;
	live->settings.buffer_size = size;
	if (topology_read(&live->topology, error) || choose_mode(live, error) ||
	    choose_cpus(live, error) || check_sinks(live, error))
		return -1;
	return check_processes(&live->settings.processes, error);
}
