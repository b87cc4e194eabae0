/*
 * The life of a live source. Tracing runs in bursts, because a shared sink gives up its trace only
 * when every tracer that feeds it has stopped, and because decoding must fit the CPU budget.
 */
#include "ports/linux/live.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "decode/base/clock.h"
#include "ports/linux/journal.h"
#include "ports/linux/kernel_text.h"
#include "ports/linux/state.h"
#include "ports/linux/tee.h"

/* How often to look for CPUs and modules that have come or gone. */
#define SURVEY_NS (200 * NS_PER_MS)

static struct live *live_of(struct source *source)
{
	return CONTAINER_OF(source, struct live, source);
}

void live_deliver_chunk(struct live *live, const struct live_cpu *cpu, struct chunk *chunk,
			uint64_t time)
{
	uint64_t room = live->settings.buffer_size;

	if (cpu->sink->capacity)
		room = min64(room, cpu->sink->capacity);
	chunk->cpu = cpu->number;
	chunk->begin_time = cpu->begin_time;
	chunk->is_timed = live->has_sideband;
	chunk->outlives_delivery = true;
	live->consumer->deliver(live->consumer,
				&(struct event){ EVENT_CHUNK, time, .chunk = *chunk });
	FOR_EACH_CPU(other, live)
		if (other->sink == cpu->sink)
			other->begin_time = time;
	live->source.bytes_read += chunk->size;
	live->burst.bytes += chunk->size;
	live->burst.fill_percent =
		(unsigned)max64(live->burst.fill_percent, chunk->size * 100 / room);
}

void live_barrier(struct live *live)
{
	live->consumer->deliver(live->consumer, &(struct event){ .type = EVENT_BARRIER });
}

void live_start_failed(struct live *live, const struct live_cpu *cpu, const char *cause)
{
	live->has_failed_start = true;
	if (live->is_started)
		event_consumer_warn(live->consumer, ERROR_LIVE_SOURCE,
				    "tracing into %s did not start (%s); trying again",
				    cpu->sink->name, cause);
	else
		event_consumer_warn(live->consumer, ERROR_LIVE_SOURCE,
				    "CPU %d did not start tracing into %s: %s", cpu->number,
				    cpu->sink->name, cause);
}

/* Returns the time. */
static uint64_t keep_accounts(struct live *live)
{
	uint64_t now = monotonic_ns();

	pacer_update(&live->pacer, now, clock_ns(CLOCK_PROCESS_CPUTIME_ID));
	if (live->is_tracing && !live->has_failed_start)
		live->source.traced_ns += now - live->counted_ns;
	live->counted_ns = now;
	return now;
}

static void resume_tracing(struct live *live)
{
	live->has_failed_start = false;
	live->mode->resume(live);
	live->burst_began_ns = keep_accounts(live);
	live->is_tracing = true;
}

static void begin_burst(struct live *live)
{
	if (live->pacer.is_hopeless)
		event_consumer_warn(live->consumer, ERROR_LIVE_SOURCE,
				    "coretap needs more than its CPU budget even with tracing "
				    "off; raise --cpu-budget or --window");
	live->pacer.is_hopeless = false;
	live->mode->collect(live);
	FOR_EACH_CPU(cpu, live)
		cpu->begin_time = live->order.newest;
	resume_tracing(live);
}

/* The next burst overlaps the decoding of this one if that can neither feed back nor overspend. */
static void end_burst(struct live *live, bool may_go_on)
{
	live->burst.length_ns = keep_accounts(live) - live->burst_began_ns;
	live->is_tracing = false;
	if (live->mode->pause(live) && may_go_on && !live->traces_agent &&
	    pacer_can_afford_burst(&live->pacer))
		resume_tracing(live);
	live->mode->collect(live);
	keep_accounts(live);
	pacer_learn(&live->pacer, &live->burst);
	live->burst = (struct burst){ 0 };
	live->needs_restart = false;
}

static void stop_tracing(struct live *live)
{
	if (live->is_tracing)
		end_burst(live, false);
	else
		live->mode->collect(live);
}

static void survey(struct live *live, uint64_t now)
{
	live->next_survey_ns = now + SURVEY_NS;
	live_follow_hotplug(live, stop_tracing);
	if (live->settings.traces_kernel)
		kernel_modules_describe(&live->modules_digest, live->order.newest, live->consumer);
	opener_expire(&live->opener, now);
}

static bool has_target_ended(struct live *live)
{
	const struct family *processes = &live->settings.processes;

	if (live->settings.command)
		return child_has_ended(&live->child);
	for (size_t i = 0; i < processes->count; i++)
		if (process_is_running(processes->roots[i]))
			return false;
	return processes->count;
}

static void wait_for_rings(struct live *live, uint64_t timeout_ns)
{
	struct pollfd *poll = live->polls;

	FOR_EACH_CPU(cpu, live) {
		*poll++ = event_ring_poll(&cpu->sideband);
		*poll++ = event_ring_poll(&cpu->trace);
	}
	kernel.wait(live->polls, (size_t)(poll - live->polls), timeout_ns);
	poll = live->polls;
	FOR_EACH_CPU(cpu, live) {
		event_ring_polled(&cpu->sideband, poll++);
		event_ring_polled(&cpu->trace, poll++);
	}
}

/* Trace that arrives within a burst is decoded there and then, if that is harmless. */
static bool must_stop_to_decode(const struct live *live)
{
	if (!live->traces_agent && !pacer_rest_ns(&live->pacer))
		return false;
	FOR_EACH_CPU(cpu, live)
		if (cpu->aux.size && perf_ring_distance(&cpu->aux, perf_ring_head(&cpu->aux)))
			return true;
	return false;
}

static uint64_t rest_of_burst(const struct live *live, uint64_t now)
{
	uint64_t end = live->burst_began_ns + live->pacer.burst_ns;

	return end > now && !live->needs_restart ? end - now : 0;
}

static enum source_state live_step(struct source *source, unsigned wait_ms, struct error *error)
{
	struct live *live = live_of(source);
	uint64_t now = keep_accounts(live);

	(void)error;
	if (has_target_ended(live))
		return SOURCE_FINISHED;
	if (now >= live->next_survey_ns)
		survey(live, now);
	if (!live->is_tracing && (!pacer_rest_ns(&live->pacer) || live->pacer.is_hopeless))
		begin_burst(live);

	uint64_t due = live->is_tracing ? rest_of_burst(live, keep_accounts(live))
					: pacer_rest_ns(&live->pacer);

	wait_for_rings(live, min64(due, wait_ms * NS_PER_MS));
	now = monotonic_ns();
	if (live->is_tracing && (!rest_of_burst(live, now) || must_stop_to_decode(live)))
		end_burst(live, true);
	else
		live->mode->collect(live);
	keep_accounts(live);
	return SOURCE_RUNNING;
}

static int live_drain(struct source *source, struct error *error)
{
	struct live *live = live_of(source);
	bool was_tracing = live->is_tracing;

	(void)error;
	stop_tracing(live);
	/* What follows a mark is the start of a test, so it is traced even if that runs up a debt.
	 */
	if (was_tracing)
		begin_burst(live);
	return 0;
}

static int release_hardware(struct live *live, struct error *error)
{
	FOR_EACH_CPU(cpu, live)
		live_remove_cpu(live, cpu);
	return live->mode->close(live, error);
}

static int live_stop(struct source *source, struct error *error)
{
	struct live *live = live_of(source);

	stop_tracing(live);

	int result = release_hardware(live, error) | tee_close(live->tee, error);

	live->tee = NULL;
	child_end(&live->child);
	source->exit_status = live->child.status;
	return result;
}

static int undo_abandoned_changes(struct live *live, struct error *error)
{
	if (!journal_is_abandoned())
		return 0;

	int journal = journal_open(error);

	if (journal < 0 || journal_undo(journal, error))
		return -1;
	event_consumer_warn(live->consumer, ERROR_LIVE_SOURCE,
			    "put back the sysfs settings of a coretap that was killed");
	return 0;
}

static int start_tracing(struct live *live, struct error *error)
{
	sideband_begin(live);
	pacer_init(&live->pacer, live->settings.budget_percent, monotonic_ns(),
		   clock_ns(CLOCK_PROCESS_CPUTIME_ID));
	begin_burst(live);
	live->mode->collect(live);
	if (live->has_failed_start)
		return fail(error, "tracing did not start: is another perf or coretap using the "
				   "tracers or the sink? `coretap probe` shows what is in use");
	live->is_started = true;
	if (live->settings.command && child_release(&live->child, error))
		return -1;
	live->burst_began_ns = keep_accounts(live);
	live->next_survey_ns = live->burst_began_ns + SURVEY_NS;
	return 0;
}

static int live_start(struct source *source, struct event_consumer *consumer, struct error *error)
{
	struct live *live = live_of(source);
	struct error unused;

	live->consumer = live->tee ? tee_insert(live->tee, consumer) : consumer;
	if (undo_abandoned_changes(live, error))
		return -1;
	if (!live->mode->open(live, error) && !start_tracing(live, error))
		return 0;
	if (live->is_tracing)
		live->mode->pause(live);
	release_hardware(live, &unused);
	source->exit_status = live->child.status;
	return -1;
}

static void live_free(struct source *source)
{
	struct live *live = live_of(source);
	struct error unused;

	child_end(&live->child);
	tee_close(live->tee, &unused);
	order_fini(&live->order);
	opener_fini(&live->opener);
	topology_fini(&live->topology);
	free(live->polls);
	free(live->cpus);
	free(live);
}

static int choose_target(struct live *live, struct error *error)
{
	const struct live_settings *settings = &live->settings;
	struct rlimit files;

	if (settings->command && child_fork(&live->child, settings->command, error))
		return -1;
	live->family = settings->processes;
	live->command_pid = live->child.pid;
	if (settings->command && !settings->processes.count && !settings->is_cpu_wide &&
	    live->mode == &perf_mode)
		live->family = (struct family){ &live->command_pid, 1 };
	/* After the fork, so that the command inherits neither of these. */
	live->traces_agent = !live->family.count && !cpus_avoid(&live->chosen);
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	return 0;
}

static int prepare(struct live *live, struct error *error)
{
	if (live_plan(live, error) || choose_target(live, error))
		return -1;

	size_t count = (size_t)live->topology.cpu_count;

	live->cpus = calloc(count, sizeof(*live->cpus));
	live->polls = calloc(2 * count, sizeof(*live->polls));
	if (!live->cpus || !live->polls || sideband_init(live))
		return fail(error, "out of memory");
	FOR_EACH_CPU(cpu, live)
		cpu->number = (int32_t)(cpu - live->cpus);
	live->source.kind = live->mode->name;
	live->source.opener = &live->opener.base;
	live->source.kallsyms = board_path(&live->kallsyms, "/proc/kallsyms");
	if (!access(board_path(&live->kcore, "/proc/kcore"), F_OK))
		live->source.kcore = live->kcore.text;
	if (live->settings.tee)
		live->tee = tee_open(&live->settings, &live->chosen, error);
	return live->settings.tee && !live->tee ? -1 : 0;
}

struct source *live_open(const struct live_settings *settings, struct error *error)
{
	static const struct source_ops ops = { live_start, live_step, live_drain, live_stop,
					       live_free };
	struct live *live = calloc(1, sizeof(*live));

	if (!live) {
		error_set(error, "out of memory");
		return NULL;
	}
	live->source = (struct source){ .ops = &ops, .is_live = true };
	live->settings = *settings;
	opener_init(&live->opener);
	if (!prepare(live, error))
		return &live->source;
	live_free(&live->source);
	return NULL;
}
