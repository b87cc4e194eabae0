#include "ports/linux/schedule/coverage_meter.h"

#include <errno.h>

#include "decode/base/bytes.h"
#include "decode/base/clock.h"

/* Of code that calls and returns a lot, until the run has shown denser trace. */
#define USUAL_BYTES_PER_MS (256 * KIB)

/* Returns -1, with errno set, if some thread gets none. */
static int open_clocks(struct event_list *clocks, const struct live_target *target)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = PERF_ATTR_SIZE_VER5,
					.config = PERF_COUNT_SW_DUMMY,
					.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
					.inherit = true,
					.disabled = target->is_command,
					.enable_on_exec = target->is_command,
					.exclude_kernel = true };
	struct thread_walk walk;
	int cause = 0;

	for (thread_walk_begin(&walk, &target->processes); !cause && thread_walk_next(&walk);)
		if (event_list_add(clocks, &attr, walk.tid, NO_CPU) && errno != ESRCH)
			cause = errno;
	thread_walk_end(&walk);
	errno = cause;
	return cause ? -1 : 0;
}

static bool is_filtered(const struct plan *plan)
{
	return plan->settings.filters && *plan->settings.filters;
}

/* No counter can leave out what a filter does. */
static void open_counters(struct coverage_meter *meter)
{
	if (is_filtered(meter->plan))
		return;
	core_counter_open(&meter->user, meter->plan, meter->target, false);
	core_counter_open(&meter->kernel, meter->plan, meter->target, true);
}

static void close_counters(struct coverage_meter *meter)
{
	core_counter_close(&meter->user);
	core_counter_close(&meter->kernel);
}

int coverage_meter_open(struct coverage_meter *meter, struct sideband *sideband,
			struct error *error)
{
	const struct live_target *target = sideband->target;

	*meter = (struct coverage_meter){ .plan = sideband->plan,
					  .target = target,
					  .roster = &sideband->roster,
					  .densest_per_ms = USUAL_BYTES_PER_MS };
	if (sideband->ledger.cpus) {
		meter->ledger = &sideband->ledger;
		return 0;
	}
	if (target->processes.count && open_clocks(&meter->clocks, target)) {
		error_set(error, "cannot count the CPU time of each thread: %m");
		coverage_meter_close(meter);
		return -1;
	}
	open_counters(meter);
	return 0;
}

void coverage_meter_close(struct coverage_meter *meter)
{
	event_list_close(&meter->clocks);
	close_counters(meter);
}

/* A thread's events follow it to any CPU, but a CPU's event dies when the CPU goes offline. */
void coverage_meter_follow_cpus(struct coverage_meter *meter)
{
	if (meter->plan->has_processes)
		return;
	close_counters(meter);
	open_counters(meter);
}

uint64_t coverage_meter_read(const struct coverage_meter *meter)
{
	uint64_t sum = 0;

	if (meter->ledger)
		return meter->ledger->ran_ns;
	for (size_t i = 0; i < meter->clocks.count; i++)
		sum += kernel.event_age(meter->clocks.fds[i]);
	return meter->clocks.fds ? sum : monotonic_ns();
}

/* Only ETMv4 and ETE, which alone give context IDs, say at which level each instruction ran. */
static bool can_tell_user_space(const struct plan *plan)
{
	return plan->settings.traces_user && !is_filtered(plan) &&
	       (!plan->settings.traces_kernel || topology_has_context_ids(plan->topology));
}

static void set_figures(struct coverage *coverage, const struct plan *plan, bool has_user,
			bool has_kernel)
{
	coverage->known = (has_user ? FIGURE_USER : 0) | (has_kernel ? FIGURE_KERNEL : 0);
	if (can_tell_user_space(plan))
		coverage->known |= FIGURE_SYSTEM_CALLS | (has_user ? FIGURE_AUDIT : 0);
	coverage->unknown = ALL_FIGURES & ~coverage->known;
}

/* The figures that the meter was able to open counters for. */
static struct coverage possible_figures(const struct coverage_meter *meter)
{
	bool has_ledger = meter->ledger && !meter->ledger->lacks_counters;
	struct coverage figures = { 0 };

	set_figures(&figures, meter->plan, has_ledger || meter->user.target.count,
		    has_ledger || meter->kernel.target.count);
	return figures;
}

/* Takes what has been counted since the last call, and says which figures that gives. */
static void take_counts(struct coverage_meter *meter, struct coverage *coverage)
{
	bool has_user, has_kernel;

	if (meter->ledger) {
		has_user = has_kernel = ledger_take_counts(meter->ledger, &coverage->retired);
	} else {
		has_user = core_counter_take(&meter->user, &coverage->retired.user);
		has_kernel = core_counter_take(&meter->kernel, &coverage->retired.kernel);
	}
	set_figures(coverage, meter->plan, has_user, has_kernel);
}

/* A command's counters begin at its exec, as its trace does. */
uint64_t coverage_meter_start(struct coverage_meter *meter, struct event_consumer *consumer)
{
	struct coverage figures = possible_figures(meter);

	if (!meter->target->is_command || meter->ledger)
		take_counts(meter, &(struct coverage){ 0 });
	event_consumer_coverage(consumer, &figures);
	meter->reported = coverage_meter_read(meter);
	return meter->reported;
}

/* Nothing says how much was overwritten, so what is left is taken to be of the densest kind. */
void coverage_meter_add_burst(struct coverage_meter *meter, const struct burst *burst, uint64_t ran)
{
	if (burst->has_failed_start || burst->is_in_doubt)
		coverage_meter_add_gap(meter);
	if (burst->has_failed_start)
		return;
	if (ran)
		meter->densest_per_ms =
			max64(meter->densest_per_ms, burst->bytes * NS_PER_MS / ran);
	if (burst->fill_percent >= 100) {
		ran = min64(ran, burst->bytes * NS_PER_MS / meter->densest_per_ms);
		coverage_meter_add_gap(meter);
	}
	if (burst->stale_bytes)
		ran = ran * burst->bytes / (burst->bytes + burst->stale_bytes);
	meter->pending.covered += ran;
}

void coverage_meter_forgo_audit(const struct coverage_meter *meter, struct event_consumer *consumer)
{
	struct coverage figures = possible_figures(meter);

	figures.known &= ALL_FIGURES & ~FIGURE_AUDIT;
	figures.unknown |= FIGURE_AUDIT;
	event_consumer_coverage(consumer, &figures);
}

void coverage_meter_add_gap(struct coverage_meter *meter)
{
	meter->pending.shortfalls |= SHORTFALL_SAMPLED;
}

void coverage_meter_add_unseen_cpu(struct coverage_meter *meter, uint64_t longest_ns)
{
	coverage_meter_add_gap(meter);
	/* The ledger has nothing of that CPU, so the target may have run there all the while. */
	if (meter->ledger) {
		meter->pending.ran += longest_ns;
		meter->pending.unknown |= FIGURE_USER | FIGURE_KERNEL | FIGURE_AUDIT;
	}
	meter->pending.blind +=
		meter->ledger ? longest_ns : min64(longest_ns, coverage_meter_read(meter));
}

void coverage_meter_take(struct coverage_meter *meter, uint64_t reading, struct coverage *figures)
{
	take_counts(meter, figures);
	figures->ran = reading - min64(reading, meter->reported);
	meter->reported += figures->ran;
}

void coverage_meter_deliver(struct coverage_meter *meter, const struct coverage *figures,
			    struct event_consumer *consumer)
{
	struct coverage sum = *figures;

	coverage_add(&sum, &meter->pending);
	meter->pending = (struct coverage){ 0 };
	/* Such a process has lost its own events, both counters and trace. */
	if (roster_take_detached(meter->roster) && !meter->ledger) {
		sum.shortfalls |= SHORTFALL_SET_ID;
		set_figures(&sum, meter->plan, false, false);
	}
	event_consumer_coverage(consumer, &sum);
}

void coverage_meter_report(struct coverage_meter *meter, uint64_t reading, bool is_settled,
			   struct event_consumer *consumer)
{
	struct coverage figures = { .is_settled = is_settled };

	coverage_meter_take(meter, reading, &figures);
	coverage_meter_deliver(meter, &figures, consumer);
}
