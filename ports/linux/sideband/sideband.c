#include "ports/linux/sideband/sideband.h"

#include <stdlib.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/clock.h"
#include "ports/linux/os/kernel_text.h"

static void take_tracepoint(struct sideband *sideband, const struct record *record)
{
	struct thread_stack stack;
	struct event event;

	if (!tracepoints_to_event(&sideband->tracepoints, record, &event, &stack))
		return;
	if (event.type == EVENT_SIGNAL) {
		if (sideband->plan->has_processes && !roster_has(&sideband->roster, stack.pid))
			return;
		sideband->has_fault = true;
		if (event.signal.is_fatal && sideband->death_count < MAX_DEATHS)
			sideband->deaths[sideband->death_count++] =
				(struct trigger_event){ TRIGGER_CRASH, stack.pid,
							.signal = event.signal.number };
	}
	sideband->consumer->deliver(sideband->consumer, &event);
}

/* The two clocks may drift apart, by less than a thousandth. */
void sideband_date(struct sideband *sideband, uint64_t time)
{
	uint64_t now = monotonic_ns();
	int64_t lead = (int64_t)(now - time);
	int64_t known = sideband->clock_lead_ns + (int64_t)((now - sideband->dated_ns) / 1024);

	sideband->clock_lead_ns = sideband->dated_ns && known < lead ? known : lead;
	sideband->dated_ns = now;
}

static void hold_file(struct sideband *sideband, struct mapping_event *mapping, uint64_t time)
{
	uint64_t now = monotonic_ns(), made_by = time + (uint64_t)sideband->clock_lead_ns;

	mapped_files_hold(sideband->files, mapping, now,
			  sideband->dated_ns ? now - min64(now, made_by) : 0);
}

void sideband_take_record(struct sideband *sideband, const struct record *record)
{
	struct event event;

	if (record->type == RECORD_TRACEPOINT)
		take_tracepoint(sideband, record);
	ledger_take_record(&sideband->ledger, record, &sideband->roster);
	if (!record_to_event(record, &event))
		return;

	/* A thread's own events describe no strangers. */
	if (sideband->plan->has_processes && !roster_admit(&sideband->roster, &event) &&
	    !sideband->plan->follows_threads)
		return;
	if (sideband->roster.is_short_of_memory)
		event_consumer_loss(sideband->consumer, LOSS_SIDEBAND_RECORDS, 1);
	sideband->roster.is_short_of_memory = false;
	if (event.type == EVENT_MAPPING) {
		mapping_identify(&event.mapping);
		hold_file(sideband, &event.mapping, record->time);
	}
	sideband->needs_procfs |= record->type == RECORD_LOST;
	sideband->consumer->deliver(sideband->consumer, &event);
}

int sideband_init(struct sideband *sideband, const struct plan *plan,
		  const struct live_target *target, struct mapped_files *files,
		  struct event_consumer *consumer)
{
	*sideband = (struct sideband){
		.plan = plan,
		.target = target,
		.files = files,
		.consumer = consumer,
		.has_events = true,
		.rings = calloc(2 * (size_t)plan->topology->cpu_count, sizeof(*sideband->rings)),
	};
	if (!sideband->rings)
		return -1;
	sideband->alarms = sideband->rings + plan->topology->cpu_count;
	if (tracepoints_init(&sideband->tracepoints, plan))
		return -1;
	return plan->has_processes && !plan->follows_threads ? ledger_init(&sideband->ledger, plan)
							     : 0;
}

void sideband_fini(struct sideband *sideband)
{
	if (!sideband->rings)
		return;
	FOR_EACH_CPU(cpu, sideband->plan)
		sideband_remove_cpu(sideband, cpu);
	tracepoints_fini(&sideband->tracepoints);
	ledger_fini(&sideband->ledger);
	roster_fini(&sideband->roster);
	free(sideband->rings);
	sideband->rings = NULL;
}

void sideband_forgo_events(struct sideband *sideband)
{
	sideband->has_events = false;
	event_consumer_warn(
		sideband->consumer, ERROR_LIVE_SOURCE,
		"without perf events, processes that end within a burst are not decoded");
}

int sideband_add_cpu(struct sideband *sideband, int32_t cpu, bool with_switches,
		     struct error *error)
{
	static const struct process_set everyone;
	const struct process_set *processes =
		sideband->plan->follows_threads ? &sideband->target->processes : &everyone;
	size_t size = plan_ring_size(sideband->plan);
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.exclude_kernel = true,
					.mmap = true,
					.mmap2 = true,
					.comm = true,
					.comm_exec = true,
					.task = true,
					.context_switch = with_switches };

	if (!sideband->has_events)
		return 0;
	/*
	 * A few processes' mappings are read at once, to get hold of their files in time. With
	 * --lossless this ring has records of every slice, so an alarm tells of the mappings.
	 */
	attr.wakeup_watermark =
		processes->count && !sideband->plan->settings.is_lossless ? 1 : (uint32_t)size / 4;
	if (event_ring_open(&sideband->rings[cpu], &attr, NULL, processes, cpu, size, error))
		return -1;
	attr = (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_DUMMY,
					 .exclude_kernel = true,
					 .mmap = true,
					 .mmap2 = true,
					 .wakeup_watermark = 1 };
	if (sideband->plan->settings.is_lossless)
		event_ring_open(&sideband->alarms[cpu], &attr, NULL, processes, cpu, 0, error);
	tracepoints_add_cpu(&sideband->tracepoints, cpu, &sideband->rings[cpu]);
	return ledger_add_cpu(&sideband->ledger, cpu, &sideband->rings[cpu], error);
}

bool sideband_take_alarms(struct sideband *sideband, int32_t cpu)
{
	struct perf_ring *ring = &sideband->alarms[cpu].data;
	bool has_new_file = false;
	struct {
		struct perf_event_header header;
		uint64_t thread, address, size, offset, device, inode, generation;
	} record;

	while (perf_ring_in_use(ring)) {
		perf_ring_copy(ring, &record, sizeof(record));
		perf_ring_take(ring, record.header.size);
		perf_ring_release(ring);

		uint32_t key =
			(uint32_t)(record.inode + 31 * (record.generation + (record.device >> 32)));
		uint32_t *known = &sideband->alarmed_files[key % ALARMED_FILES];

		if (record.header.type != RECORD_MMAP2)
			continue;
		has_new_file |= *known != key;
		*known = key;
	}
	return has_new_file;
}

void sideband_remove_cpu(struct sideband *sideband, int32_t cpu)
{
	if (sideband->tracepoints.cpus)
		tracepoints_remove_cpu(&sideband->tracepoints, cpu);
	ledger_remove_cpu(&sideband->ledger, cpu);
	event_ring_close(&sideband->alarms[cpu]);
	event_ring_close(&sideband->rings[cpu]);
}

/* No later load may pass this one, which is what a reader under a sequence lock needs. */
#define ACQUIRE(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

static void describe_clock(struct sideband *sideband,
			   const volatile struct perf_event_mmap_page *page)
{
	enum { HAS_ZERO = 1 << 4, IS_SHORT = 1 << 5 };
	/* Spelled out, because older kernel headers lack these fields. */
	enum { CYCLES = 80 / sizeof(uint64_t), MASK };
	const volatile uint64_t *words = (const volatile uint64_t *)page;
	struct event event = { .type = EVENT_CLOCK };
	uint32_t sequence;

	do {
		sequence = ACQUIRE(page->lock);
		event.clock = (struct trace_clock){
			ACQUIRE(page->time_zero), ACQUIRE(page->time_mult),
			ACQUIRE(page->time_shift), ACQUIRE(words[CYCLES]),
			ACQUIRE(page->capabilities) & IS_SHORT ? ACQUIRE(words[MASK]) : 0
		};
	} while (sequence != page->lock);
	if (page->capabilities & HAS_ZERO)
		sideband->consumer->deliver(sideband->consumer, &event);
}

/*
 * Leaves out the agent, and its clients such as `coretap mark`, which may run inside the traced
 * command. A client is a program with the usual name, or with the name of the agent's own file.
 */
static void ignore_coretap(struct sideband *sideband)
{
	struct event event = { .type = EVENT_IGNORE,
			       .task = { .pid = getpid(), .comm = "coretap" } };
	char path[PATH_MAX] = "";

	sideband->consumer->deliver(sideband->consumer, &event);
	if (readlink("/proc/self/exe", path, sizeof(path) - 1) <= 0)
		return;
	snprintf(event.task.comm, sizeof(event.task.comm), "%.*s", COMM_SIZE - 1, basename(path));
	sideband->consumer->deliver(sideband->consumer, &event);
}

void sideband_begin(struct sideband *sideband)
{
	struct event other_processes = { .type = EVENT_IGNORE, .task.pid = NO_TASK };
	const struct plan *plan = sideband->plan;

	FOR_EACH_CPU(cpu, sideband->plan) {
		if (sideband->rings[cpu].page) {
			describe_clock(sideband, sideband->rings[cpu].page);
			break;
		}
	}
	if (sideband->tracepoints.has_signals)
		sideband->consumer->deliver(sideband->consumer,
					    &(struct event){ .type = EVENT_SIGNAL });
	if (plan->settings.timing.wake_up.trigger && !sideband->tracepoints.sched_waking.id)
		event_consumer_warn(
			sideband->consumer, ERROR_LIVE_SOURCE,
			"no wake-up is seen: that needs root, tracefs, and the host's PID "
			"namespace");
	if (!plan->settings.counts_agent)
		ignore_coretap(sideband);
	if (plan->has_processes && !plan->follows_threads)
		sideband->consumer->deliver(sideband->consumer, &other_processes);
	/* The modules come first, so that one reading of kallsyms serves them and the kernel. */
	sideband_rescan(sideband, 0);
	if (plan->settings.traces_kernel)
		kernel_text_describe(sideband->consumer);
	if (plan->has_processes)
		roster_add_running(&sideband->roster, &sideband->target->processes);
	/* A command's own exec will say all that there is to say. */
	if (!sideband->target->is_command)
		procfs_describe(&sideband->target->processes, 0, sideband->consumer);
}

void sideband_missed(struct sideband *sideband)
{
	sideband->needs_procfs = true;
}

void sideband_catch_up(struct sideband *sideband, uint64_t time)
{
	if (!sideband->needs_procfs)
		return;
	if (sideband->plan->has_processes)
		roster_add_running(&sideband->roster, &sideband->target->processes);
	procfs_describe(&sideband->target->processes, time, sideband->consumer);
	sideband->needs_procfs = false;
}

void sideband_rescan(struct sideband *sideband, uint64_t time)
{
	roster_prune(&sideband->roster);
	if (sideband->plan->settings.traces_kernel)
		kernel_modules_describe(&sideband->modules_digest, time, sideband->consumer);
}

void sideband_await_cpu(const struct sideband *sideband, int32_t cpu)
{
	if (sideband->rings[cpu].count)
		kernel.event_age(sideband->rings[cpu].fds[0]);
}

struct event_ring *sideband_ring(struct sideband *sideband, int32_t cpu)
{
	return &sideband->rings[cpu];
}
