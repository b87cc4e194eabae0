#include "ports/linux/watch/sentry.h"

#include <stdlib.h>
#include <unistd.h>

#include "decode/base/clock.h"
#include "ports/linux/watch/command_files.h"
#include "ports/linux/watch/probes.h"

#define RING_BYTES (256 * KIB)
#define RING_BYTES_FOR_SIGNALS (16 * KIB)

/*
 * Probes may be hit once in so long on average, and so many times at once. Beyond that they would
 * take over a quarter of a core from the target.
 */
enum { NS_PER_HIT = 8000, HITS_AT_ONCE = 16384 };

struct sentry {
	struct sideband *sideband;
	struct event_ring *rings; /* by CPU */
	struct event_list events;
	struct order order;
	bool follows_switches, has_fault, was_too_costly;
	int32_t own_pid;
	uint16_t probed, missed;
	uint64_t paid_until; /* the time by which the hits so far are within the rate */
	uint64_t clock_lead, lead_seen_ns; /* of the agent's clock over perf's */
	struct probes probes;
	struct probe_timer timer;
};

static void take_tracepoint(struct sentry *sentry, const struct record *record, uint16_t id)
{
	const struct tracepoints *tracepoints = &sentry->sideband->tracepoints;
	struct thread_stack stack;
	struct event wake;

	sentry->has_fault |= id == tracepoints->signal.id;
	if (id == tracepoints->sched_waking.id &&
	    tracepoints_to_event(tracepoints, record, &wake, &stack))
		probe_timer_wake(&sentry->timer, wake.schedule.to, record->time);
}

static void take_hit(struct sentry *sentry, const struct record *record)
{
	struct thread_stack stack;
	struct tracepoint_hit hit;
	struct probe_hit probe = { .cpu = record->cpu, .time = record->time, .stack = &stack };

	if (!tracepoint_parse(record, &hit, &stack))
		return;
	if (!probes_identify(&sentry->probes, &hit, &probe)) {
		take_tracepoint(sentry, record, hit.id);
		return;
	}
	probe.sp = hit.sp;
	sentry->paid_until = max64(sentry->paid_until, record->time) + NS_PER_HIT;
	if ((sentry->probed >> probe.watch & 1) && record->pid != sentry->own_pid)
		probe_timer_hit(&sentry->timer, &probe);
}

static void take_switch(struct sentry *sentry, const struct record *record)
{
	struct schedule_event change = {
		.from = record->tid,
		.to = (int32_t)load32(record->body + sizeof(uint32_t)),
		.cpu = (int16_t)record->cpu,
		.change = record->misc & MISC_SWITCH_PREEMPT ? SCHEDULE_PREEMPT : SCHEDULE_BLOCK,
	};

	probe_timer_switch(&sentry->timer, &change,
			   (int32_t)load32(record->body) == sentry->own_pid, record->time);
}

/* Of the records that were lost, about half of those that were no switch began a call. */
static void take_loss(struct sentry *sentry, const struct record *record)
{
	probe_timer_abandon(&sentry->timer, NO_TASK, record->time);
	for (unsigned i = 0; sentry->probed >> i; i++)
		if (sentry->probed >> i & 1)
			sentry->timer.calls[i].begun += (load64(record->body + 8) + 1) / 2;
}

static void take_record(struct order *order, const struct record *record)
{
	struct sentry *sentry = CONTAINER_OF(order, struct sentry, order);

	if (record->type == RECORD_SAMPLE)
		take_hit(sentry, record);
	else if (record->type == RECORD_SWITCH_CPU_WIDE && (record->misc & MISC_SWITCH_OUT))
		take_switch(sentry, record);
	else if (record->type == RECORD_EXIT)
		probe_timer_abandon(&sentry->timer, record->tid, record->time);
	else if (record->type == RECORD_LOST)
		take_loss(sentry, record);
}

static bool open_ring(struct sentry *sentry, int32_t cpu)
{
	static const struct process_set everyone;
	const struct sideband *sideband = sentry->sideband;
	const struct timing_settings *timing = &sideband->plan->settings.timing;
	size_t size = timing->watch_count ? RING_BYTES : RING_BYTES_FOR_SIGNALS;
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.wakeup_watermark = (uint32_t)size / 4 };

	if (event_ring_open(&sentry->rings[cpu], &attr, NULL, &everyone, cpu, size,
			    &(struct error){ 0 }))
		return false;
	if (timing->triggers_on_crash)
		tracepoints_open_signals(&sideband->tracepoints, &sentry->events, cpu,
					 &sentry->rings[cpu]);
	return true;
}

struct sentry *sentry_new(struct sideband *sideband)
{
	const struct plan *plan = sideband->plan;
	const struct timing_settings *timing = &plan->settings.timing;
	size_t cpus = (size_t)plan->topology->cpu_count;
	struct sentry *sentry = sideband->tracepoints.has_signals &&
						(timing->watch_count || timing->triggers_on_crash)
					? calloc(1, sizeof(*sentry))
					: NULL;

	if (!sentry)
		return NULL;
	sentry->sideband = sentry->probes.sideband = sideband;
	sentry->own_pid = getpid();
	sentry->rings = calloc(cpus, sizeof(*sentry->rings));

	bool is_ready = sentry->rings && !order_init(&sentry->order, take_record) &&
			!probe_timer_init(&sentry->timer, timing, cpus);

	FOR_EACH_CPU(cpu, plan)
		is_ready = is_ready && (!cpu_is_online(cpu) || open_ring(sentry, cpu));
	if (is_ready)
		return sentry;
	sentry_free(sentry);
	return NULL;
}

void sentry_free(struct sentry *sentry)
{
	if (!sentry)
		return;
	probes_fini(&sentry->probes);
	event_list_close(&sentry->events);
	FOR_EACH_CPU(cpu, sentry->sideband->plan)
		if (sentry->rings)
			event_ring_close(&sentry->rings[cpu]);
	probe_timer_fini(&sentry->timer);
	order_fini(&sentry->order);
	free(sentry->rings);
	free(sentry);
}

void sentry_see_mapping(struct sentry *sentry, const struct mapping_event *mapping)
{
	if (sentry && sentry->timer.settings->watch_count)
		probes_see_mapping(&sentry->probes, mapping);
}

static void see_command_file(void *context, const char *path)
{
	struct sentry *sentry = context;

	probes_see_mapping(&sentry->probes,
			   &(struct mapping_event){ .pid = sentry->sideband->target->command_pid,
						    .kind = MAPPING_FILE,
						    .path = path });
}

void sentry_see_command(struct sentry *sentry, char *const *argv)
{
	if (sentry && sentry->timer.settings->watch_count)
		command_files_visit(argv, see_command_file, sentry);
}

void sentry_arm(struct sentry *sentry)
{
	uint16_t watches = probes_open(&sentry->probes, sentry->rings);
	struct perf_event_attr switches = { .type = PERF_TYPE_SOFTWARE,
					    .config = PERF_COUNT_SW_DUMMY,
					    .task = true,
					    .context_switch = true };

	FOR_EACH_CPU(cpu, sentry->sideband->plan) {
		struct event_ring *ring = &sentry->rings[cpu];

		if (!watches || sentry->follows_switches || !ring->page)
			continue;
		tracepoint_open(&sentry->probes.events, switches, NO_TASK, cpu, ring);
		tracepoints_open_wakes(&sentry->sideband->tracepoints, &sentry->probes.events, cpu,
				       ring);
	}
	sentry->follows_switches |= watches;
	sentry->missed |= watches;
}

struct event_ring *sentry_ring(struct sentry *sentry, int32_t cpu)
{
	return &sentry->rings[cpu];
}

/*
 * The time on perf's clock. This thread's own waking makes a record, so the newest is seldom more
 * than a few microseconds old. The two clocks may drift by a part in 1,000.
 */
static uint64_t find_time(struct sentry *sentry)
{
	enum { DRIFT = 1000 };
	uint64_t now = monotonic_ns(), lead = now - sentry->order.newest;

	sentry->clock_lead += (now - sentry->lead_seen_ns) / DRIFT;
	if (!sentry->lead_seen_ns || (int64_t)(lead - sentry->clock_lead) < 0)
		sentry->clock_lead = lead;
	sentry->lead_seen_ns = sentry->order.newest ? now : 0;
	return now - sentry->clock_lead;
}

/* Returns the time. */
static uint64_t read_rings(struct sentry *sentry, uint64_t pause_ns)
{
	struct event_ring *rings = NULL;

	FOR_EACH_CPU(cpu, sentry->sideband->plan)
		rings = event_ring_choose(&sentry->rings[cpu], rings);
	event_rings_collect(rings, &sentry->order);

	uint64_t now = find_time(sentry);

	sentry->timer.pause_begin = now - min64(now, pause_ns);
	sentry->timer.pause_end = now;
	order_release(&sentry->order, UINT64_MAX);
	return now;
}

bool sentry_take_over(struct sentry *sentry)
{
	sentry_arm(sentry);
	if (sentry->probed || !probes_watches(&sentry->probes))
		return false;
	probe_timer_inherit(&sentry->timer, read_rings(sentry, 0));
	sentry->probed = probes_watches(&sentry->probes);
	sentry->missed = 0;
	return true;
}

struct sentry_news sentry_look(struct sentry *sentry, uint64_t pause_ns, bool is_last)
{
	struct probe_timer *timer = &sentry->timer;
	uint64_t now = read_rings(sentry, pause_ns);
	struct sentry_news news;

	if (sentry->probed && sentry->paid_until > now + (uint64_t)NS_PER_HIT * HITS_AT_ONCE) {
		probes_close(&sentry->probes);
		sentry->was_too_costly = true;
	}
	news.probed = probes_watches(&sentry->probes);
	if (is_last || (sentry->probed & ~news.probed))
		probe_timer_abandon(timer, NO_TASK, now);
	news.lateness = probe_timer_review(timer, now);
	news.lateness.wait_ns = news.probed ? news.lateness.wait_ns : UINT64_MAX;
	news.has_fault = sentry->has_fault;
	news.missed = sentry->missed;
	sentry->missed = 0;
	news.ended = timer->ended;
	sentry->probed = news.probed;
	sentry->has_fault = false;
	timer->ended = NULL;
	return news;
}

bool sentry_take_calls(struct sentry *sentry, struct probed_calls *calls)
{
	size_t size = sentry->timer.settings->watch_count * sizeof(*calls);

	memcpy(calls, sentry->timer.calls, size);
	memset(sentry->timer.calls, 0, size);
	return sentry->was_too_costly;
}
