/* The life of a live source: it makes the parts, and calls each in its turn. */
#include "ports/linux/live.h"

#include <stdlib.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/clock.h"
#include "ports/linux/bursts.h"
#include "ports/linux/hotplug.h"
#include "ports/linux/journal.h"
#include "ports/linux/tee.h"

/* How often to look for CPUs and modules that have come or gone. */
#define RESCAN_NS (200 * NS_PER_MS)

struct live {
	struct source source;
	struct path kcore, kallsyms;

	/* From live_open() on. */
	struct topology topology;
	struct plan plan;
	struct target target;
	struct opener opener;
	struct tee *tee;
	struct pollfd *polls; /* two for each CPU */

	/* While it runs. */
	struct sideband sideband;
	struct tracing tracing;
	struct hotplug hotplug;
	struct bursts bursts;
	uint64_t next_rescan_ns;
};

static struct live *live_of(struct source *source)
{
	return CONTAINER_OF(source, struct live, source);
}

static void report_progress(struct live *live)
{
	live->source.bytes_read = live->tracing.bytes_read;
	live->source.traced_ns = live->bursts.traced_ns;
}

static void rescan(struct live *live)
{
	uint64_t now = monotonic_ns();

	if (now < live->next_rescan_ns)
		return;
	live->next_rescan_ns = now + RESCAN_NS;
	if (hotplug_scan(&live->hotplug)) {
		bursts_stop(&live->bursts);
		hotplug_apply(&live->hotplug);
	}
	sideband_rescan(&live->sideband);
	opener_expire(&live->opener, now);
}

/* Each CPU's sideband ring has an even index, and its trace event's ring the next. */
static struct event_ring *ring_at(struct live *live, size_t index)
{
	const struct trace_mode *mode = live->plan.mode;
	int32_t cpu = (int32_t)(index / 2);

	if (index % 2 == 0)
		return sideband_ring(&live->sideband, cpu);
	return mode->ring ? mode->ring(&live->tracing, cpu) : NULL;
}

static void wait_for_rings(struct live *live, uint64_t timeout_ns)
{
	size_t count = 2 * (size_t)live->topology.cpu_count;

	for (size_t i = 0; i < count; i++)
		live->polls[i] = event_ring_poll(ring_at(live, i));
	kernel.wait(live->polls, count, timeout_ns);
	for (size_t i = 0; i < count; i++)
		event_ring_polled(ring_at(live, i), &live->polls[i]);
}

static enum source_state live_step(struct source *source, unsigned wait_ms, struct error *error)
{
	struct live *live = live_of(source);

	(void)error;
	if (target_has_ended(&live->target))
		return SOURCE_FINISHED;
	rescan(live);
	wait_for_rings(live, min64(bursts_before_wait(&live->bursts), wait_ms * NS_PER_MS));
	bursts_after_wait(&live->bursts);
	report_progress(live);
	return SOURCE_RUNNING;
}

static int live_drain(struct source *source, struct error *error)
{
	(void)error;
	bursts_drain(&live_of(source)->bursts);
	report_progress(live_of(source));
	return 0;
}

static int release_hardware(struct live *live, struct error *error)
{
	int result = tracing_close(&live->tracing, error);

	sideband_fini(&live->sideband);
	return result;
}

static int live_stop(struct source *source, struct error *error)
{
	struct live *live = live_of(source);

	bursts_stop(&live->bursts);
	report_progress(live);

	int result = release_hardware(live, error) | tee_close(live->tee, error);

	live->tee = NULL;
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

static int claim_hardware(struct live *live, struct event_consumer *consumer, struct error *error)
{
	if (sideband_init(&live->sideband, &live->plan, &live->target, &live->opener, consumer))
		return fail(error, "out of memory");
	if (undo_abandoned_changes(consumer, error) ||
	    tracing_open(&live->tracing, &live->sideband, error))
		return -1;
	return hotplug_begin(&live->hotplug, &live->topology, &live->tracing, error);
}

static int start_tracing(struct live *live, struct error *error)
{
	sideband_begin(&live->sideband);
	bursts_begin(&live->bursts, &live->tracing);
	tracing_collect(&live->tracing);
	if (live->tracing.has_failed_start)
		return fail(error, "tracing did not start: is another perf or coretap using the "
				   "tracers or the sink? `coretap probe` shows what is in use");
	live->tracing.is_started = true;
	if (target_release(&live->target, error))
		return -1;
	bursts_restart_clock(&live->bursts);
	live->next_rescan_ns = monotonic_ns() + RESCAN_NS;
	return 0;
}

static int live_start(struct source *source, struct event_consumer *consumer, struct error *error)
{
	struct live *live = live_of(source);
	struct error unused;

	if (live->tee)
		consumer = tee_insert(live->tee, consumer);
	if (!claim_hardware(live, consumer, error) && !start_tracing(live, error))
		return 0;
	if (live->bursts.is_on)
		tracing_pause(&live->tracing);
	release_hardware(live, &unused);
	source->exit_status = live->target.child.status;
	return -1;
}

static void live_free(struct source *source)
{
	struct live *live = live_of(source);
	struct error unused;

	target_end(&live->target);
	tee_close(live->tee, &unused);
	opener_fini(&live->opener);
	topology_fini(&live->topology);
	free(live->polls);
	free(live);
}

static int prepare(struct live *live, const struct live_settings *settings, struct error *error)
{
	if (topology_read(&live->topology, error) ||
	    plan_make(&live->plan, settings, &live->topology, error) ||
	    target_init(&live->target, &live->plan, error))
		return -1;
	live->polls = calloc(2 * (size_t)live->topology.cpu_count, sizeof(*live->polls));
	if (!live->polls)
		return fail(error, "out of memory");
	live->source.kind = live->plan.mode->name;
	live->source.opener = &live->opener.base;
	live->source.kallsyms = board_path(&live->kallsyms, "/proc/kallsyms");
	if (!access(board_path(&live->kcore, "/proc/kcore"), F_OK))
		live->source.kcore = live->kcore.text;
	if (settings->tee)
		live->tee = tee_open(settings, &live->plan.cpus, error);
	return settings->tee && !live->tee ? -1 : 0;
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
	opener_init(&live->opener);
	if (!prepare(live, settings, error))
		return &live->source;
	live_free(&live->source);
	return NULL;
}
