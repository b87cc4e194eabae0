/*
 * Tracing through sysfs, for boards where perf mode does not work. Tracers are stopped before a
 * sink is read: each dump then begins with a sync, and no source is disabled under an open device.
 */
#include "ports/linux/sysfs/sysfs_mode.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "decode/model/registers.h"
#include "ports/linux/board/journal.h"
#include "ports/linux/board/trace_users.h"

/* The bits of a tracer's `mode` file. Without STARTED an ETMv4 waits for a start address. */
enum { ETM3_CYCLE_COUNTS = 1 << 1, ETM3_TIMESTAMPS = 1 << 3 };
enum {
	ETM4_CYCLE_COUNTS = 1 << 5,
	ETM4_CONTEXT_ID = 1 << 6,
	ETM4_TIMESTAMPS = 1 << 11,
	ETM4_RETURN_STACK = 1 << 12,
	ETM4_STARTED = 1 << 27
};
#define MODE_NO_KERNEL (UINT32_C(1) << 30)
#define MODE_NO_USER (UINT32_C(1) << 31)

#define BARRIER_WORD UINT32_C(0x7fffffff)
#define SMALLEST_BUFFER (16 * KIB)

struct sysfs_state {
	int journal;
	uint8_t *dump; /* one sink's trace; it takes the place of the AUX rings */
	size_t dump_size;
	cpu_set_t programmed;
};

static const char *tracer_name(const struct hardware *hardware, int32_t cpu)
{
	return hardware->plan->topology->tracers[cpu].name;
}

/*
 * Whether a CPU is the first that is traced into its sink. That sink's trace is read in its name.
 */
static bool leads_sink(const struct hardware *hardware, int32_t cpu)
{
	const struct traced_cpu *first = hardware->cpus, *own = &hardware->cpus[cpu];

	while (first->sink != own->sink)
		first++;
	return own->sink && first == own;
}

/* The first marked sink on a path gets the trace, so a mark on any of them is in the way. */
static int check_unused(const struct hardware *hardware, struct error *error)
{
	for (const struct sink *sink = hardware->plan->topology->sinks; sink; sink = sink->next) {
		cpu_set_t shared;

		CPU_AND(&shared, &sink->cpus, &hardware->plan->cpus);
		if (CPU_COUNT(&shared) && sink_is_in_use(sink))
			return fail_as(
				error, ERROR_BUSY,
				"%s is in use by someone else; if nobody is tracing, write 0 to "
				"the tracers' enable_source and to its enable_sink",
				sink->name);
	}
	FOR_EACH_CPU(cpu, hardware->plan) {
		const char *name = tracer_name(hardware, cpu);

		if (cpus_has(&hardware->plan->cpus, cpu) && device_number(name, "enable_source", 0))
			return fail_as(error, ERROR_BUSY, "%s is in use by someone else", name);
	}
	/* Between a perf user's bursts, the devices look free. */
	if (trace_users_exist())
		return fail_as(error, ERROR_BUSY,
			       "sysfs mode would take the tracers from under it");
	return 0;
}

static int set_number(const struct hardware *hardware, const char *device, const char *attribute,
		      uint64_t value, struct error *error)
{
	const struct sysfs_state *state = hardware->mode_state;
	char text[24];

	snprintf(text, sizeof(text), "0x%" PRIx64, value);
	return journal_set(state->journal, device, attribute, text, error);
}

static int claim_sink(const struct hardware *hardware, const struct sink *sink, struct error *error)
{
	const struct sysfs_state *state = hardware->mode_state;
	struct path path;

	if (device_number(sink->name, "enable_sink", 0))
		return 0;
	if (access(board_path(&path, "/dev/%s", sink->name), R_OK))
		return fail(error, "cannot read %s: %m", path.text);
	if (sink->kind == SINK_ETR && device_has(sink->name, "buffer_size") &&
	    set_number(hardware, sink->name, "buffer_size", hardware->buffer_size, error))
		return -1;
	return journal_set(state->journal, sink->name, "enable_sink", "1", error);
}

/*
 * perf leaves its address filters in the driver. They are widened to cover everything, because a
 * reset cannot be undone: on Linux 6.1 it changes the trace ID for good, which breaks perf.
 */
static int widen_filters(const struct hardware *hardware, const char *name, struct error *error)
{
	const struct sysfs_state *state = hardware->mode_state;
	struct path path;
	char view[128];

	if (!device_has(name, "addr_cmp_view"))
		return 0;
	if (set_number(hardware, name, "addr_idx", 0, error))
		return -1;
	read_line(device_path(&path, name, "addr_cmp_view"), view, sizeof(view));
	if (strstr(view, "unused"))
		return 0;
	if (!strstr(view, "include"))
		return fail(error, "%s has an address filter (%s); write 1 to its reset file", name,
			    view);
	return journal_set(state->journal, name, "addr_range", "0x0 0xffffffffffffffff", error) ||
	       set_number(hardware, name, "addr_exlevel_s_ns", 0, error) ||
	       set_number(hardware, name, "addr_idx", 1, error) ||
	       set_number(hardware, name, "addr_exlevel_s_ns", 0, error) ||
	       set_number(hardware, name, "addr_idx", 0, error);
}

/*
 * Makes the tracer trace at every level until `mode` says otherwise, with a sync every 4096 bytes.
 */
static int clear_etm4(const struct hardware *hardware, const char *name, struct error *error)
{
	enum { ALWAYS = 1, SYNC_PERIOD_LOG2 = 12, USUAL_THRESHOLD = 256 };
	const struct live_settings *settings = &hardware->plan->settings;
	const struct sysfs_state *state = hardware->mode_state;

	/* Some tracers have a fixed period, and refuse. */
	set_number(hardware, name, "syncfreq", SYNC_PERIOD_LOG2, error);
	if (settings->wants_cycles &&
	    set_number(hardware, name, "cyc_threshold",
		       settings->cycle_threshold ? settings->cycle_threshold : USUAL_THRESHOLD,
		       error))
		return -1;
	return widen_filters(hardware, name, error) ||
	       journal_note(state->journal, name, "s_exlevel_vinst", NULL, error) ||
	       set_number(hardware, name, "ns_exlevel_vinst", 0, error) ||
	       set_number(hardware, name, "event_vinst", ALWAYS, error);
}

/* Here `mode` programs address comparators too, which only a reset takes back. */
static int clear_etm3(const struct hardware *hardware, const char *name, struct error *error)
{
	const struct sysfs_state *state = hardware->mode_state;
	struct path path;

	if (journal_note(state->journal, name, "sync_freq", NULL, error) ||
	    journal_note(state->journal, name, "mode", NULL, error) ||
	    journal_note(state->journal, name, "reset", "1", error))
		return -1;
	kernel.write_file(device_path(&path, name, "reset"), "1");
	return 0;
}

static uint32_t mode_for(const struct plan *plan, struct tracer *tracer)
{
	const struct live_settings *settings = &plan->settings;
	uint32_t mode = (settings->traces_kernel ? 0 : MODE_NO_KERNEL) |
			(settings->traces_user ? 0 : MODE_NO_USER);

	/*
	 * The driver never switches an ETMv3's context IDs off again, which would break perf mode.
	 */
	if (!tracer_is_etm4(tracer))
		return mode | (settings->wants_timestamps ? ETM3_TIMESTAMPS : 0) |
		       (settings->wants_cycles ? ETM3_CYCLE_COUNTS : 0);
	/* `mode` cannot ask for the VMID that has the thread when the kernel is at EL2. */
	if (!threads_are_in_vmid()) {
		mode |= ETM4_CONTEXT_ID;
		tracer->config = CONFIG_CONTEXT_ID;
	}
	if (plan_wants_return_stack(plan, tracer)) {
		mode |= ETM4_RETURN_STACK;
		tracer->config |= CONFIG_RETURN_STACK;
	}
	return mode | ETM4_STARTED | (settings->wants_timestamps ? ETM4_TIMESTAMPS : 0) |
	       (settings->wants_cycles ? ETM4_CYCLE_COUNTS : 0);
}

static int switch_tracer(const struct hardware *hardware, int32_t cpu, bool on)
{
	struct path path;

	return kernel.write_file(device_path(&path, tracer_name(hardware, cpu), "enable_source"),
				 on ? "1" : "0");
}

/* An ETR allocates its buffer when the first tracer starts. */
static int try_tracer(struct hardware *hardware, int32_t cpu, struct error *error)
{
	uint64_t *size = &hardware->buffer_size, wanted = *size;

	while (switch_tracer(hardware, cpu, true)) {
		if (errno != ENOMEM || hardware->cpus[cpu].sink->kind != SINK_ETR ||
		    *size <= max64(SMALLEST_BUFFER, page_size()))
			return fail_as(error, errno == EBUSY ? ERROR_BUSY : ERROR_LIVE_SOURCE,
				       "CPU %d cannot trace into %s: %m", cpu,
				       hardware->cpus[cpu].sink->name);
		*size /= 2;
		if (set_number(hardware, hardware->cpus[cpu].sink->name, "buffer_size", *size,
			       error))
			return -1;
	}
	if (*size < wanted)
		event_consumer_warn(hardware->consumer, ERROR_LIVE_SOURCE,
				    "%s has memory for only %" PRIu64 " KiB; raise cma=",
				    hardware->cpus[cpu].sink->name, *size / KIB);
	return 0;
}

/* The configuration and the trace ID are known only while the tracer runs, so it runs briefly. */
static int sysfs_add_cpu(struct hardware *hardware, struct tracer *tracer, uint8_t *id,
			 struct error *error)
{
	struct sysfs_state *state = hardware->mode_state;
	int32_t cpu = tracer->cpu;
	const char *name = tracer_name(hardware, cpu);
	bool is_etm4 = tracer_is_etm4(tracer);
	uint32_t mode = mode_for(hardware->plan, tracer);

	if (claim_sink(hardware, hardware->cpus[cpu].sink, error))
		return -1;
	if (!cpus_has(&state->programmed, cpu) &&
	    ((is_etm4 ? clear_etm4(hardware, name, error) : clear_etm3(hardware, name, error)) ||
	     set_number(hardware, name, "mode", mode, error) ||
	     journal_note(state->journal, name, "enable_source", "0", error)))
		return -1;
	cpus_add(&state->programmed, cpu);
	if (try_tracer(hardware, cpu, error))
		return -1;
	tracer->config =
		(uint32_t)device_number(name, is_etm4 ? "mgmt/trcconfig" : "mgmt/etmcr", 0);
	*id = (uint8_t)device_number(name, is_etm4 ? "mgmt/trctraceid" : "traceid", 0);
	switch_tracer(hardware, cpu, false);
	hardware->has_unread_sinks = true;
	return 0;
}

static int sysfs_open(struct hardware *hardware, struct error *error)
{
	struct sysfs_state *state = hardware->mode_state = calloc(1, sizeof(*state));

	if (!state)
		return fail(error, "out of memory");
	state->journal = journal_open(error);
	if (state->journal < 0 || check_unused(hardware, error))
		return -1;
	state->dump_size = (size_t)hardware->buffer_size;
	for (const struct sink *sink = hardware->plan->topology->sinks; sink; sink = sink->next)
		state->dump_size = (size_t)max64(state->dump_size, sink->capacity);
	state->dump = malloc(state->dump_size);
	if (!state->dump)
		return fail(error, "out of memory; lower --buffer-size");
	return 0;
}

static int sysfs_close(struct hardware *hardware, struct error *error)
{
	struct sysfs_state *state = hardware->mode_state;
	int result = state && state->journal >= 0 ? journal_undo(state->journal, error) : 0;

	if (state)
		free(state->dump);
	free(state);
	return result;
}

static bool sysfs_pause(struct hardware *hardware)
{
	FOR_EACH_CPU(cpu, hardware->plan)
		if (hardware->cpus[cpu].sink)
			switch_tracer(hardware, cpu, false);
	hardware->has_unread_sinks = true;
	return false;
}

/* An ETB10 dumps itself anew at every read, so its first must take everything. */
static size_t read_sink(struct hardware *hardware, const struct sink *sink)
{
	struct sysfs_state *state = hardware->mode_state;
	struct path path;
	int fd = open(board_path(&path, "/dev/%s", sink->name), O_RDONLY | O_CLOEXEC);
	size_t size = 0;
	ssize_t got;

	/* EINVAL means only that the sink has not run since it was last read. */
	if (fd < 0 && errno != EINVAL)
		event_consumer_warn(hardware->consumer, ERROR_LIVE_SOURCE, "cannot read %s: %m",
				    path.text);
	if (fd < 0)
		return 0;
	do {
		got = read(fd, state->dump + size, state->dump_size - size);
		size += got > 0 ? (size_t)got : 0;
	} while (got > 0 && size < state->dump_size && sink->kind != SINK_ETB10);
	close(fd);
	return size;
}

static struct trace_finding sysfs_end_collection(struct hardware *hardware, int32_t cpu)
{
	const struct sysfs_state *state = hardware->mode_state;
	struct trace_finding finding = { .cpu = cpu };

	if (!hardware->has_unread_sinks || !leads_sink(hardware, cpu))
		return finding;
	finding.chunk = (struct chunk){ .cpu = cpu,
					.pid = NO_TASK,
					.tid = NO_TASK,
					.is_formatted = true,
					.size = read_sink(hardware, hardware->cpus[cpu].sink),
					.pieces = { state->dump } };
	/* A wrapped buffer is read whole, and its first frame is a barrier. */
	if (finding.chunk.size >= sizeof(uint32_t) && load32(state->dump) == BARRIER_WORD)
		finding.faults = FAULT_WRAPPED;
	return finding;
}

static void sysfs_resume(struct hardware *hardware)
{
	FOR_EACH_CPU(cpu, hardware->plan) {
		struct traced_cpu *traced = &hardware->cpus[cpu];
		int cause = traced->sink && switch_tracer(hardware, cpu, true) ? errno : 0;

		traced->start_error = cause && cpu_is_online(cpu) ? cause : 0;
		if (traced->sink && !cause)
			hardware_has_started(hardware);
	}
}

const struct trace_mode sysfs_mode = { .features = { .name = "sysfs" },
				       .open = sysfs_open,
				       .close = sysfs_close,
				       .add_cpu = sysfs_add_cpu,
				       .resume = sysfs_resume,
				       .pause = sysfs_pause,
				       .end_collection = sysfs_end_collection };
