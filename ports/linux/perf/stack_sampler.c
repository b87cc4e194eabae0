#include "ports/linux/perf/stack_sampler.h"

#include "decode/base/bytes.h"
#include "ports/perf/stack_sample.h"

/*
 * It takes two samples to confirm a stack, so each short burst under a CPU budget gets several.
 * Other bursts are long.
 */
enum { SHORTEST_PERIOD_NS = 15000, USUAL_PERIOD_NS = 400000, SAMPLES_IN_A_BURST = 5 };

/*
 * A copy makes a large record. So that the ring does not overflow, they come less often where
 * bursts can be long, and seldom in a run whose bursts do not wait for room.
 */
enum { COPY_BYTES = 4000, BUDGETED_COPY_PERIOD_NS = 60000, USUAL_COPY_PERIOD_NS = 4000000 };

/* A 32-bit kernel cannot follow the frames of Thumb code, so the decoder does that. */
static bool copies_stacks(const struct plan *plan)
{
	return plan->topology->is_32bit;
}

static struct stack_layout layout_for(const struct plan *plan)
{
	bool has_kernel = plan->settings.traces_kernel;

	if (copies_stacks(plan))
		return (struct stack_layout){ .sample_type = SAMPLE_TID | SAMPLE_REGS_USER |
							     SAMPLE_STACK_USER,
					      .regs_user = SAMPLED_R14_AND_R15 };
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
	if (copies_stacks(plan) && !settings->traces_user)
		return 0;
	if (copies_stacks(plan) && !plan_is_budgeted(plan))
		return USUAL_COPY_PERIOD_NS;
	if (copies_stacks(plan))
		period = max64(period, BUDGETED_COPY_PERIOD_NS);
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
		.sample_stack_user = copies_stacks(plan) ? COPY_BYTES : 0,
		.exclude_user = !plan->settings.traces_user,
		.exclude_kernel = !plan->settings.traces_kernel || copies_stacks(plan),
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
