/* The life of a live source: it makes the parts, and calls each in its turn. */
#include "ports/linux/live.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/clock.h"
#include "ports/linux/board/journal.h"
#include "ports/linux/board/trace_users.h"
#include "ports/linux/perf/perf_mode.h"
#include "ports/linux/schedule/schedule.h"
#include "ports/linux/sysfs/sysfs_mode.h"
#include "ports/linux/tee.h"
#include "ports/linux/tracing/hotplug.h"
#include "ports/linux/watch/blocked_stacks.h"

/* How often to look for CPUs and modules that have come or gone. */
#define RESCAN_NS (200 * NS_PER_MS)

struct live {
	struct source source;
	struct path kcore, kallsyms;

	/* From live_open() on. */
	struct topology topology;
	const struct trace_mode *mode;
	struct plan plan;
	struct live_target target;
	struct mapped_files files;
	struct tee *tee;
	struct bell nudge; /* open under --lossless, and for the strobe's lookout */
	bool has_run;

	/* While the source runs. */
	struct event_consumer consumer, *next;
	struct sideband sideband;
	struct tracing tracing;
	struct hotplug hotplug;
	struct coverage_meter meter;
	struct poller poller;
	struct sentry *sentry;
	struct schedule *schedule;
	uint64_t scanned_ns; /* when CPUs and modules were last looked at */
};

static struct live *live_of(struct source *source)
{
	return CONTAINER_OF(source, struct live, source);
}

static void report_progress(struct live *live)
{
	live->source.bytes_read = live->tracing.bytes_read;
	live->source.traced_ns = live->schedule->traced_ns;
	live->source.free_ns = live->schedule->free_ns;
}

/* A window may close in the middle of a step, and needs the time that was traced in it. */
static void pass_on(struct event_consumer *consumer, const struct event *event)
{
	struct live *live = CONTAINER_OF(consumer, struct live, consumer);

	if (event->type == EVENT_COVERAGE && event->coverage.ends_stretch)
		report_progress(live);
	if (event->type == EVENT_MAPPING) {
		mapped_files_keep_vdso(live->sideband.files, &event->mapping);
		sentry_see_mapping(live->sentry, &event->mapping);
	}
	live->next->deliver(live->next, event);
}

/* Whatever has run on a new CPU since the last scan was not traced. */
static bool scan_cpus(struct live *live, uint64_t now)
{
	bool has_changed = hotplug_scan(&live->hotplug);

	if (CPU_COUNT(&live->hotplug.arrived))
		coverage_meter_add_unseen_cpu(&live->meter, now - live->scanned_ns);
	live->scanned_ns = now;
	return has_changed;
}

static void rescan(struct live *live)
{
	uint64_t now = monotonic_ns();

	if (now < live->scanned_ns + RESCAN_NS)
		return;
	if (scan_cpus(live, now)) {
		live->schedule->ops->drain(live->schedule);
		if (live->schedule->ops->before_hotplug)
			live->schedule->ops->before_hotplug(live->schedule);
		hotplug_apply(&live->hotplug);
		coverage_meter_follow_cpus(&live->meter);
		tracing_mark_gap(&live->tracing);
	}
	sideband_rescan(&live->sideband, record_queue_time(&live->tracing.records));
	mapped_files_expire(&live->files, now);
}

static void recall(struct live *live, bool wants_trace, bool is_last)
{
	if (live->schedule->ops->recall)
		live->schedule->ops->recall(live->schedule, wants_trace, is_last);
}

/*
 * The sentry has had the trace kept. A death that comes to light meanwhile waits for the next call.
 */
static void report_deaths(struct live *live)
{
	struct sideband *sideband = &live->sideband;
	unsigned count = sideband->death_count;

	if (count && live->plan.settings.timing.triggers_on_crash)
		live->schedule->ops->drain(live->schedule);
	for (unsigned i = 0; i < count; i++)
		live->consumer.deliver(
			&live->consumer,
			&(struct event){ .type = EVENT_INCIDENT, .trigger = sideband->deaths[i] });
	sideband->death_count -= count;
	memmove(sideband->deaths, sideband->deaths + count,
		sideband->death_count * sizeof(*sideband->deaths));
}

static enum source_state live_step(struct source *source, unsigned wait_ms, struct error *error)
{
	struct live *live = live_of(source);

	(void)error;
	if (target_has_ended(&live->target))
		return SOURCE_FINISHED;
	live->schedule->ops->step(live->schedule, wait_ms * NS_PER_MS);
	report_deaths(live);
	rescan(live);
	report_progress(live);
	return SOURCE_RUNNING;
}

static void live_nudge(struct source *source)
{
	if (live_of(source)->nudge.is_open)
		bell_ring(&live_of(source)->nudge);
}

static int live_drain(struct source *source, struct error *error)
{
	struct live *live = live_of(source);

	(void)error;
	live->schedule->ops->drain(live->schedule);
	report_progress(live);
	return 0;
}

static int live_trigger(struct source *source, struct error *error)
{
	struct live *live = live_of(source);
	struct event event = { .type = EVENT_INCIDENT };

	recall(live, true, false);
	live_drain(source, error);
	event.time = record_queue_time(&live->tracing.records);
	blocked_stacks_deliver(&event, &live->target.processes, NULL, live->tracing.consumer);
	return 0;
}

/* Without signals, only the command's status tells of a crash. With them, a handler may have
 * exited.
 */
static void look_for_crash(struct live *live)
{
	struct sideband *sideband = &live->sideband;
	int signal = live->target.child.signal;
	bool is_fault =
		(signal >= SIGILL && signal <= SIGFPE) || signal == SIGSEGV || signal == SIGSYS;

	if (!live->plan.settings.timing.triggers_on_crash ||
	    (sideband->tracepoints.has_signals ? signal || !sideband->has_fault : !is_fault))
		return;
	recall(live, true, true);
	live->schedule->ops->drain(live->schedule);
	if (is_fault)
		sideband->deaths[sideband->death_count++] =
			(struct trigger_event){ TRIGGER_CRASH, live->target.command_pid,
						.signal = signal };
}

/* A command that only sets how long the run lasts leaves nothing out by ending as it does. */
static void report_command(struct live *live, bool has_ended)
{
	const struct child *child = &live->target.child;
	struct coverage coverage = { .command = { COMMAND_EXITED, (uint8_t)child->status } };

	if (!has_ended) {
		coverage.command = (struct command_end){ .fate = COMMAND_STILL_RUNNING };
		coverage.shortfalls = SHORTFALL_CUT_SHORT;
	} else if (child->signal) {
		coverage.command.fate = COMMAND_KILLED;
		coverage.shortfalls = SHORTFALL_KILLED;
	} else if (roster_has_running(&live->sideband.roster)) {
		coverage.shortfalls = SHORTFALL_LEFT_RUNNING;
	}
	if (live->plan.settings.is_cpu_wide || live->plan.settings.processes.count)
		coverage.shortfalls = 0;
	event_consumer_coverage(live->tracing.consumer, &coverage);
}

static void live_end_stretch(struct source *source)
{
	struct schedule *schedule = live_of(source)->schedule;

	if (schedule->ops->end_stretch)
		schedule->ops->end_stretch(schedule);
}

static void live_begin_test(struct source *source)
{
	struct schedule *schedule = live_of(source)->schedule;

	if (schedule->ops->begin_test)
		schedule->ops->begin_test(schedule);
}

static int release_hardware(struct live *live, struct error *error)
{
	if (live->schedule)
		live->schedule->ops->free(live->schedule);
	live->schedule = NULL;
	sentry_free(live->sentry);
	live->sentry = NULL;
	poller_fini(&live->poller);
	coverage_meter_close(&live->meter);

	int result = tracing_close(&live->tracing, error);

	sideband_fini(&live->sideband);
	return result;
}

static int live_stop(struct source *source, struct error *error)
{
	struct live *live = live_of(source);
	bool has_ended = target_has_ended(&live->target);

	recall(live, false, true);
	live_drain(source, error);
	look_for_crash(live);
	report_deaths(live);
	if (live->target.command_pid)
		report_command(live, has_ended);
	else if (has_ended && roster_has_running(&live->sideband.roster))
		event_consumer_coverage(live->tracing.consumer,
					&(struct coverage){ .shortfalls = SHORTFALL_LEFT_RUNNING });
	scan_cpus(live, monotonic_ns());
	/* A sample ends with its last burst, however long that takes to decode. */
	if (plan_is_budgeted(&live->plan))
		coverage_meter_deliver(&live->meter, &(struct coverage){ 0 },
				       live->tracing.consumer);
	else
		coverage_meter_report(&live->meter, live->meter.reported, false,
				      live->tracing.consumer);

	uint64_t idle_ns = monotonic_ns() - clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int result = release_hardware(live, error) | tee_close(live->tee, error);
	uint64_t idle_after_ns = monotonic_ns() - clock_ns(CLOCK_THREAD_CPUTIME_ID);

	source->closing_ns = idle_after_ns - min64(idle_after_ns, idle_ns);
	live->tee = NULL;
	mapped_files_expire(&live->files, UINT64_MAX);
	source->exit_status = target_end(&live->target);
	return result;
}

static int undo_abandoned_changes(struct event_consumer *consumer, struct error *error)
{
	if (!journal_is_abandoned())
		return 0;

	int journal = journal_open(error);

	if (journal < 0 || journal_undo(journal, error))
		return -1;
	event_consumer_warn(consumer, ERROR_LIVE_SOURCE,
			    "put back the sysfs settings of a coretap that was killed");
	return 0;
}

static bool has_strobe(const struct live *live)
{
	return plan_is_budgeted(&live->plan) && live->mode->ring;
}

static int make_schedule(struct live *live, struct error *error)
{
	struct schedule parts = { .target = &live->target,
				  .tracing = &live->tracing,
				  .meter = &live->meter,
				  .poller = &live->poller };

	if (live->plan.settings.is_lossless)
		live->schedule = (live->plan.hold_priority ? preempting_new : braking_new)(&parts);
	else if (has_strobe(live))
		live->schedule = strobing_new(&parts);
	else
		live->schedule = bursts_new(&parts);
	if (!live->schedule)
		return fail(error, "out of memory");
	return live->schedule->ops->attach ? live->schedule->ops->attach(live->schedule, error) : 0;
}

static int claim_hardware(struct live *live, struct event_consumer *consumer, struct error *error)
{
	if (sideband_init(&live->sideband, &live->plan, &live->target, &live->files, consumer))
		return fail(error, "out of memory");
	if (undo_abandoned_changes(consumer, error) || make_schedule(live, error) ||
	    tracing_open(&live->tracing, live->mode, &live->sideband, error) ||
	    hotplug_begin(&live->hotplug, &live->topology, &live->tracing, error) ||
	    coverage_meter_open(&live->meter, &live->sideband, error))
		return -1;
	if (poller_init(&live->poller, &live->tracing))
		return fail(error, "out of memory");
	live->tracing.hardware.stack_needs = &live->source.stack_needs;
	live->schedule->sentry = live->sentry =
		has_strobe(live) ? sentry_new(&live->sideband) : NULL;
	live->poller.nudge = live->nudge.is_open ? &live->nudge : NULL;
	return 0;
}

static int start_tracing(struct live *live, struct error *error)
{
	sideband_begin(&live->sideband);
	live->target.processes.is_lone = false;
	if (live->target.is_command)
		sentry_see_command(live->sentry, live->plan.settings.command);
	if (live->schedule->ops->start(live->schedule, error))
		return -1;
	live->scanned_ns = monotonic_ns();
	return 0;
}

/* An agent whose last client has only just left takes a moment to let the hardware go. */
static int claim_when_free(struct live *live, struct event_consumer *consumer, struct error *error)
{
	enum { ATTEMPTS = 10, PAUSE_MS = 50 };
	struct error unused;

	for (int attempt = 1; claim_hardware(live, consumer, error); attempt++) {
		if (error->code != ERROR_BUSY || attempt == ATTEMPTS)
			return -1;
		release_hardware(live, &unused);
		poll(NULL, 0, PAUSE_MS);
	}
	return 0;
}

static int live_start(struct source *source, struct event_consumer *consumer, struct error *error)
{
	struct live *live = live_of(source);
	struct error unused;
	char users[TRACE_USERS_BYTES];

	source->bytes_read = source->traced_ns = source->free_ns = 0;
	live->consumer.deliver = pass_on;
	live->next = live->tee ? tee_insert(live->tee, consumer) : consumer;
	if (live->has_run)
		topology_update(&live->topology);
	live->has_run = true;
	if (!claim_when_free(live, &live->consumer, error) && !start_tracing(live, error))
		return 0;
	release_hardware(live, &unused);
	if (error->code == ERROR_BUSY && trace_users_describe(users))
		error_prefix(error, "%s", users);
	source->exit_status = live->target.child.status;
	return -1;
}

static void live_free(struct source *source)
{
	struct live *live = live_of(source);
	struct error unused;

	bell_close(&live->nudge);
	target_fini(&live->target);
	tee_close(live->tee, &unused);
	mapped_files_fini(&live->files);
	topology_fini(&live->topology);
	free(live);
}

bool live_has_mode(enum live_mode mode)
{
	return (mode == LIVE_PERF ? perf_mode : sysfs_mode).open;
}

static int choose_mode(struct live *live, enum live_mode wanted, struct error *error)
{
	bool prefers_perf = live_has_mode(LIVE_PERF) &&
			    (live->topology.pmu_names_sinks || !live_has_mode(LIVE_SYSFS));
	bool uses_perf = wanted == LIVE_AUTO ? prefers_perf : wanted == LIVE_PERF;

	live->mode = uses_perf ? &perf_mode : &sysfs_mode;
	if (!live->mode->open)
		return fail(error, "this coretap was built without CONFIG_SOURCE_%s",
			    uses_perf ? "PERF" : "SYSFS");
	return 0;
}

static int prepare(struct live *live, const struct live_settings *settings, struct error *error)
{
	if (topology_read(&live->topology, error) || choose_mode(live, settings->mode, error) ||
	    plan_make(&live->plan, settings, &live->mode->features, &live->topology, error) ||
	    target_init(&live->target, &live->plan, error))
		return -1;
	if ((settings->is_lossless || plan_has_recorder(&live->plan)) && bell_open(&live->nudge))
		return fail(error, "cannot make an eventfd: %m");
	live->source.holds_target = settings->is_lossless;
	live->source.kind = live->plan.mode->name;
	live->source.can_restart = !settings->command && !settings->tee;
	live->source.opener = &live->files.base;
	live->source.kallsyms = board_path(&live->kallsyms, "/proc/kallsyms");
	if (!access(board_path(&live->kcore, "/proc/kcore"), F_OK))
		live->source.kcore = live->kcore.text;
	if (settings->tee)
		live->tee = tee_open(settings, &live->plan.cpus, &live->files.base, error);
	return settings->tee && !live->tee ? -1 : 0;
}

struct source *live_open(const struct live_settings *settings, struct error *error)
{
	static const struct source_ops ops = { .start = live_start,
					       .step = live_step,
					       .nudge = live_nudge,
					       .drain = live_drain,
					       .trigger = live_trigger,
					       .end_stretch = live_end_stretch,
					       .begin_test = live_begin_test,
					       .stop = live_stop,
					       .free = live_free };
	struct live *live = calloc(1, sizeof(*live));

	if (!live) {
		error_set(error, "out of memory");
		return NULL;
	}
	live->source = (struct source){ .ops = &ops, .is_live = true };
	mapped_files_init(&live->files);
	if (!prepare(live, settings, error))
		return &live->source;
	live_free(&live->source);
	return NULL;
}
