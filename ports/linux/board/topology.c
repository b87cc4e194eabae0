#include "ports/linux/board/topology.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "decode/model/registers.h"
#include "ports/linux/os/kernel.h"

/* Deeper than any real chain of funnels and replicators. */
enum { MAX_LINKS = 16 };

const char *const sink_kind_names[SINK_KINDS] = { "TRBE", "ETR", "ETF", "ETB", "SMB" };

static struct sink *sink_named(const struct topology *topology, const char *name)
{
	struct sink *sink = topology->sinks;

	while (sink && strcmp(sink->name, name) != 0)
		sink = sink->next;
	return sink;
}

/* Names are "tmc_etr0" and the like; before Linux 5.3, "20070000.etr". */
static enum sink_kind kind_of(const char *name)
{
	static const struct {
		char part[8];
		enum sink_kind kind;
	} kinds[] = { { "trbe", SINK_TRBE },   { "etr", SINK_ETR },   { "etf", SINK_ETF },
		      { "tmc_etb", SINK_ETF }, { "etb", SINK_ETB10 }, { "smb", SINK_SMB } };

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (strstr(name, kinds[i].part))
			return kinds[i].kind;
	return SINK_KINDS;
}

static uint64_t capacity_of(const char *name, enum sink_kind kind)
{
	enum { WORD = 4 };

	if (kind == SINK_SMB)
		return device_number(name, "mgmt/buf_size", 0);
	if (kind == SINK_ETF || kind == SINK_ETB10)
		return WORD * device_number(name, kind == SINK_ETF ? "mgmt/rsz" : "mgmt/rdp", 0);
	return 0;
}

static void add_device(struct topology *topology, const char *name)
{
	enum sink_kind kind = kind_of(name);
	uint64_t cpu = device_number(name, "cpu", UINT64_MAX);
	bool has_cpu = cpu < (uint64_t)topology->cpu_count;
	struct sink *sink, **end = &topology->sinks;

	if (has_cpu && (device_has(name, "trcidr") || device_has(name, "mgmt/etmidr"))) {
		memcpy(topology->tracers[cpu].name, name, strlen(name) + 1);
		cpus_add(&topology->traceable, (int32_t)cpu);
		return;
	}
	if (kind == SINK_KINDS || sink_named(topology, name) ||
	    (kind != SINK_TRBE && !device_has(name, "enable_sink")))
		return;
	sink = calloc(1, sizeof(*sink));
	if (!sink)
		return;
	memcpy(sink->name, name, strlen(name) + 1);
	sink->kind = kind;
	sink->capacity = capacity_of(name, kind);
	if (has_cpu)
		cpus_add(&sink->cpus, (int32_t)cpu);
	while (*end && strverscmp((*end)->name, name) < 0)
		end = &(*end)->next;
	sink->next = *end;
	*end = sink;
}

/* Sinks are met nearest first, so the nearest of the best kind stays. */
static void reach(struct topology *topology, int32_t cpu, struct sink *sink)
{
	struct tracer_device *tracer = &topology->tracers[cpu];

	cpus_add(&sink->cpus, cpu);
	if (!tracer->best || sink->kind < tracer->best->kind)
		tracer->best = sink;
	if (sink->kind != SINK_TRBE &&
	    (!tracer->best_shared || sink->kind < tracer->best_shared->kind))
		tracer->best_shared = sink;
}

static void follow_links(struct topology *topology, int32_t cpu, const char *device, int depth)
{
	struct path path;
	DIR *links = depth < MAX_LINKS ? opendir(device_path(&path, device, "connections")) : NULL;

	if (!links)
		return;
	for (const struct dirent *link; (link = readdir(links));) {
		ssize_t length =
			readlinkat(dirfd(links), link->d_name, path.text, sizeof(path.text) - 1);

		if (length <= 0 || strncmp(link->d_name, "out:", strlen("out:")) != 0)
			continue;
		path.text[length] = '\0';

		const char *next = basename(path.text);
		struct sink *sink = sink_named(topology, next);

		if (sink)
			reach(topology, cpu, sink);
		follow_links(topology, cpu, next, depth + 1);
	}
	closedir(links);
}

static void connect_tracer(struct topology *topology, int32_t cpu)
{
	const char *name = topology->tracers[cpu].name;
	/* Older kernels do not show the links, so that only trying can tell. */
	bool is_unknown = !device_has(name, "connections") && !strstr(name, "ete");

	follow_links(topology, cpu, name, 0);
	for (struct sink *sink = topology->sinks; sink; sink = sink->next)
		if (sink->kind == SINK_TRBE ? cpus_has(&sink->cpus, cpu) : is_unknown)
			reach(topology, cpu, sink);
}

void topology_update(struct topology *topology)
{
	struct path path;
	DIR *devices = opendir(board_path(&path, CORESIGHT_DEVICES));

	if (!devices)
		return;
	for (const struct dirent *device; (device = readdir(devices));)
		if (device->d_name[0] != '.' && strlen(device->d_name) < DEVICE_NAME_SIZE)
			add_device(topology, device->d_name);
	closedir(devices);
	for (int32_t cpu = 0; cpu < topology->cpu_count; cpu++) {
		if (!cpus_has(&topology->traceable, cpu))
			continue;
		connect_tracer(topology, cpu);
		topology->is_32bit |= !device_has(topology->tracers[cpu].name, "trcidr");
	}
}

int topology_read(struct topology *topology, struct error *error)
{
	struct path path;
	cpu_set_t present;

	*topology = (struct topology){ .has_pmu = !access(board_path(&path, CORESIGHT_PMU), F_OK) };
	topology->pmu_names_sinks = !access(board_path(&path, CORESIGHT_PMU "/sinks"), F_OK);
	if (access(board_path(&path, CORESIGHT_DEVICES), F_OK))
		return fail(
			error,
			"this machine has no CoreSight, or no driver for it (%s is missing); an "
			"Arm board needs CONFIG_CORESIGHT, CONFIG_CORESIGHT_SOURCE_ETM4X (or "
			"_ETM3X), and CONFIG_CORESIGHT_LINK_AND_SINK_TMC or "
			"CONFIG_CORESIGHT_TRBE, built in or loaded",
			path.text);
	cpus_read(&present, "present");
	for (int32_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (cpus_has(&present, cpu))
			topology->cpu_count = cpu + 1;
	topology->tracers = calloc((size_t)topology->cpu_count + 1, sizeof(*topology->tracers));
	if (!topology->tracers)
		return fail(error, "out of memory");
	topology_update(topology);
	if (!CPU_COUNT(&topology->traceable))
		return fail(error,
			    "the CoreSight driver is loaded, but no CPU has a tracer; enable "
			    "CONFIG_CORESIGHT_SOURCE_ETM4X (or _ETM3X), and check that the "
			    "device tree or ACPI describes the tracers");
	if (!topology->sinks)
		return fail(error, "there are tracers, but no sink to hold their trace; enable "
				   "CONFIG_CORESIGHT_LINK_AND_SINK_TMC or CONFIG_CORESIGHT_TRBE, "
				   "and check that the device tree or ACPI describes the sink");
	return 0;
}

void topology_fini(struct topology *topology)
{
	for (struct sink *sink; (sink = topology->sinks); free(sink))
		topology->sinks = sink->next;
	free(topology->tracers);
}

struct sink *topology_find_sink(const struct topology *topology, const char *name,
				struct error *error)
{
	/* perf writes a sink as "@name". */
	struct sink *found = sink_named(topology, name + (name[0] == '@'));

	error_set(error, "there is no sink named %s; this board has", name);
	for (const struct sink *sink = topology->sinks; sink; sink = sink->next) {
		size_t used = strlen(error->text);

		snprintf(error->text + used, sizeof(error->text) - used, " %s%s", sink->name,
			 sink->next ? "," : "");
	}
	return found;
}

int topology_describe(const struct topology *topology, int32_t cpu, struct tracer *tracer,
		      struct error *error)
{
	const char *name = topology->tracers[cpu].name;
	char attribute[32];

	*tracer = (struct tracer){ .cpu = cpu,
				   .devarch = (uint32_t)device_number(name, "mgmt/trcdevarch", 0),
				   .counts_perf_time = device_number(name, "ts_source", 0) == 1 };
	if (device_has(name, "trcidr")) {
		tracer->protocol = devarch_is_ete(tracer->devarch) ? PROTOCOL_ETE : PROTOCOL_ETM4;
		for (unsigned i = 0; i < COUNT_OF(tracer->idr); i++) {
			snprintf(attribute, sizeof(attribute), "trcidr/trcidr%u", i);
			tracer->idr[i] = (uint32_t)device_number(name, attribute, 0);
		}
	} else {
		tracer->idr[0] = (uint32_t)device_number(name, "mgmt/etmidr", 0);
		tracer->ccer = (uint32_t)device_number(name, "mgmt/etmccer", 0);
		tracer->protocol = etmidr_is_ptm(tracer->idr[0]) ? PROTOCOL_PTM : PROTOCOL_ETM3;
	}
	return tracer_check(tracer, error);
}

bool topology_is_locked(const struct topology *topology, int32_t cpu)
{
	uint64_t status = device_number(topology->tracers[cpu].name, "mgmt/trcauthstatus", 0);

	return authstatus_forbids_trace(status);
}

/*
 * A kernel without `contextid2` gives a useless ID if it runs at EL2, and does not say if it does.
 */
bool topology_has_context_ids(const struct topology *topology)
{
	struct path path;

	return !topology->is_32bit &&
	       !access(board_path(&path, CORESIGHT_PMU "/format/contextid2"), F_OK);
}

bool threads_are_in_vmid(void)
{
	struct path path;
	char usual[32], at_el2[32];

	read_line(board_path(&path, CORESIGHT_PMU "/format/contextid"), usual, sizeof(usual));
	return read_line(board_path(&path, CORESIGHT_PMU "/format/contextid2"), at_el2,
			 sizeof(at_el2)) &&
	       !strcmp(usual, at_el2);
}

bool sink_is_in_use(const struct sink *sink)
{
	enum { IS_CAPTURING = 1 };

	return device_number(sink->name, "enable_sink", 0) ||
	       (device_number(sink->name, "mgmt/ctl", 0) & IS_CAPTURING);
}

uint64_t sink_etr_size(const struct sink *sink)
{
	return sizeof(uint32_t) * device_number(sink->name, "mgmt/rsz", 0);
}

bool sink_etr_shows_fill(const struct sink *sink)
{
	enum { AXICTL_SCATTER_GATHER = 1 << 7 };

	return !(device_number(sink->name, "mgmt/axictl", AXICTL_SCATTER_GATHER) &
		 AXICTL_SCATTER_GATHER);
}

uint64_t sink_etr_fill(const struct sink *sink)
{
	return device_number(sink->name, "mgmt/rwp", 0) - device_number(sink->name, "mgmt/dba", 0);
}
