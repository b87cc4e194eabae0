#include "ports/linux/perf/stack_sampler.h"

#include <elf.h>

#include "decode/base/bytes.h"
#include "ports/linux/perf/stack_copy.h"
#include "ports/perf/stack_sample.h"

/*
 * It takes two samples to confirm a stack, so each short burst under a CPU budget gets several.
 * Other bursts are long.
 */
enum { SHORTEST_PERIOD_NS = 15000, USUAL_PERIOD_NS = 400000, SAMPLES_IN_A_BURST = 5 };

/* A small budget cuts bursts that are meant to be long. */
enum { LONGEST_BURST_PERIOD_NS = 40000 };

/*
 * A copy makes a large record. So they come less often, and seldom in a run whose bursts do not
 * wait for room.
 */
enum { SHORTEST_COPY_PERIOD_NS = 24000, RARE_PERIOD_NS = 4000000 };

static struct stack_layout layout_for(const struct plan *plan, enum sampler_kind kind)
{
	bool has_kernel = plan->settings.traces_kernel, has_copy = kind & SAMPLER_OF_COPIES;

	if (plan->topology->is_32bit)
		return (struct stack_layout){ .sample_type = SAMPLE_TID | SAMPLE_REGS_USER |
							     SAMPLE_STACK_USER,
					      .regs_user = SAMPLED_AARCH32 };
	return (struct stack_layout){ SAMPLE_TID | SAMPLE_CALLCHAIN | SAMPLE_REGS_USER |
					      (has_copy ? SAMPLE_STACK_USER : 0) |
					      (has_kernel ? SAMPLE_REGS_INTR : 0),
				      SAMPLED_LINK_REGISTER | (has_copy ? SAMPLED_POINTERS : 0),
				      has_kernel ? SAMPLED_LINK_REGISTER : 0 };
}

static bool may_migrate_unseen(const struct plan *plan)
{
	return !plan->follows_threads && !plan->topology->is_32bit && CPU_COUNT(&plan->cpus) > 1;
}

/* A 32-bit kernel warns when the end of user space cuts a copy to an odd number of words. */
static bool copies_may_panic(const struct plan *plan)
{
	struct path path;

	return plan->topology->is_32bit &&
	       read_number(board_path(&path, "/proc/sys/kernel/panic_on_warn"), 0);
}

static uint64_t period_for(const struct plan *plan, enum sampler_kind kind, uint64_t room)
{
	const struct live_settings *settings = &plan->settings;
	uint64_t period =
		plan_is_budgeted(plan)
			? min64(plan_shortest_burst_ns(plan, false, false) / SAMPLES_IN_A_BURST,
				LONGEST_BURST_PERIOD_NS)
			: USUAL_PERIOD_NS;

	if (settings->counts_agent)
		return 0;
	/*
	 * Such a run has no gap from its first instruction on. But a thread that changes its CPU
	 * within one buffer may be decoded out of order, and would then lack its callers for good.
	 */
	if (settings->is_lossless && !settings->processes.count)
		return kind == SAMPLER_OF_CHAINS && may_migrate_unseen(plan) ? RARE_PERIOD_NS : 0;
	/* On a quiet CPU, the samples would be most of what the kernel is shown to do. */
	if (plan_traces_own_interrupts(plan) && !settings->traces_user)
		return 0;
	/* A 32-bit kernel cannot follow the frames of Thumb code. */
	if (kind == SAMPLER_OF_CHAINS
		    ? plan->topology->is_32bit
		    : !stack_copy_bytes() || !settings->traces_user || copies_may_panic(plan))
		return 0;
	if (kind == SAMPLER_OF_COPIES && !plan_is_budgeted(plan))
		return RARE_PERIOD_NS;
	if (kind == SAMPLER_OF_COPIES)
		period = max64(period, SHORTEST_COPY_PERIOD_NS);
	/* The trace of such a kernel's boards costs more to decode, so their bursts are often cut
	 * short. */
	if (plan->topology->is_32bit && !settings->traces_kernel)
		period = SHORTEST_PERIOD_NS;
	/* A burst in a small sink lasts about a nanosecond for each of its bytes. */
	return max64(min64(period, room / 4), SHORTEST_PERIOD_NS);
}

struct perf_event_attr stack_sampler_event(const struct plan *plan, enum sampler_kind kind,
					   uint64_t room)
{
	struct stack_layout layout = layout_for(plan, kind);
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config =
			plan->follows_threads ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = period_for(plan, kind & SAMPLER_OF_COPIES, room),
		.sample_type = layout.sample_type,
		.sample_regs_user = layout.regs_user,
		.sample_regs_intr = layout.regs_intr,
		.sample_stack_user = kind & SAMPLER_OF_COPIES ? stack_copy_bytes() : 0,
		.exclude_user = !plan->settings.traces_user,
		.exclude_kernel = !plan->settings.traces_kernel || plan->topology->is_32bit,
		.exclude_callchain_kernel = !plan->settings.traces_kernel,
		.exclude_idle = !plan->settings.traces_kernel,
	};

	/* A turn may be shorter than any timer's period, and ends in a context switch. */
	if (kind & SAMPLER_AT_SWITCHES) {
		attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
		attr.sample_period = attr.sample_period && plan->samples_in_turns;
		attr.exclude_kernel = false;
	}
	return attr;
}

bool stack_sampler_needs_copies(int32_t pid)
{
	char start[EI_NIDENT] = "";
	struct path path;

	read_line(board_path(&path, "/proc/%d/exe", pid), start, sizeof(start));
	return start[EI_CLASS] == ELFCLASS32;
}

void stack_sampler_deliver(const struct plan *plan, const struct record *sample,
			   struct event_consumer *consumer)
{
	struct event event;

	/* A sample that fits no layout costs no counts, and so is not reported as loss. */
	for (enum sampler_kind kind = 0; kind <= SAMPLER_OF_COPIES; kind++) {
		struct stack_layout layout = layout_for(plan, kind);

		if (stack_sample_to_event(sample, &layout, &event)) {
			consumer->deliver(consumer, &event);
			return;
		}
	}
}
