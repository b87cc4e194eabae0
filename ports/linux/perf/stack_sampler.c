#include "ports/linux/perf/stack_sampler.h"

#include "decode/base/bytes.h"
#include "ports/perf/stack_sample.h"

/*
 * It takes two samples to confirm a stack, so each short burst under a CPU budget gets several.
 * Other bursts are long.
 */
enum { SHORTEST_PERIOD_NS = 15000, USUAL_PERIOD_NS = 400000, SAMPLES_IN_A_BURST = 5 };

static struct stack_layout layout_for(const struct plan *plan)
{
	bool has_kernel = plan->settings.traces_kernel;

	return (struct stack_layout){ SAMPLE_TID | SAMPLE_CALLCHAIN | SAMPLE_REGS_USER |
					      (has_kernel ? SAMPLE_REGS_INTR : 0),
				      SAMPLED_LINK_REGISTER,
				      has_kernel ? SAMPLED_LINK_REGISTER : 0 };
}

static uint64_t period_for(const struct plan *plan, uint64_t room)
{
	const struct live_settings *settings = &plan->settings;
	uint64_t period = plan_is_budgeted(plan)
				  ? plan_shortest_burst_ns(plan, false) / SAMPLES_IN_A_BURST
				  : USUAL_PERIOD_NS;

	/* These runs are traced without a gap from their first instruction, so need no samples. */
	if (settings->counts_agent || (settings->is_lossless && !settings->processes.count))
		return 0;
	/* On a quiet CPU, the samples would be most of what the kernel is shown to do. */
	if (plan_traces_own_interrupts(plan) && !settings->traces_user)
		return 0;
	/* A burst in a small sink lasts about a nanosecond for each of its bytes. */
	return max64(min64(period, room / 4), SHORTEST_PERIOD_NS);
}

struct perf_event_attr stack_sampler_event(const struct plan *plan, uint64_t room)
{
	struct stack_layout layout = layout_for(plan);

	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config =
			plan->follows_threads ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = period_for(plan, room),
		.sample_type = layout.sample_type,
		.sample_regs_user = layout.regs_user,
		.sample_regs_intr = layout.regs_intr,
		.exclude_user = !plan->settings.traces_user,
		.exclude_kernel = !plan->settings.traces_kernel,
		.exclude_callchain_kernel = !plan->settings.traces_kernel,
		.exclude_idle = !plan->settings.traces_kernel,
	};
}

void stack_sampler_deliver(const struct plan *plan, const struct record *sample,
			   struct event_consumer *consumer)
{
	struct stack_layout layout = layout_for(plan);
	struct event event;

	/* A sample that does not fit the layout costs no counts, and so is not reported as loss. */
	if (stack_sample_to_event(sample, &layout, &event))
		consumer->deliver(consumer, &event);
}
