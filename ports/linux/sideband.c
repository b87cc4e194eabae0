/*
 * Forks, execs and mappings, as they happen. They come from a dummy event of their own, which stays
 * enabled between bursts.
 */
#include <unistd.h>

#include "decode/base/bytes.h"
#include "ports/linux/kernel_text.h"
#include "ports/linux/state.h"

static void take_record(struct order *order, const struct record *record)
{
	struct live *live = CONTAINER_OF(order, struct live, order);
	struct event event;

	if (record->type == RECORD_AUX)
		live->mode->take_aux(live, record);
	if (!record_to_event(record, &event))
		return;
	if (event.type == EVENT_MAPPING) {
		mapping_identify(&event.mapping);
		opener_hold(&live->opener, &event.mapping, live->pacer.now_ns);
	}
	live->needs_procfs |= record->type == RECORD_LOST;
	live->consumer->deliver(live->consumer, &event);
}

int sideband_init(struct live *live)
{
	return order_init(&live->order, take_record);
}

int sideband_open(struct live *live, struct live_cpu *cpu, struct error *error)
{
	size_t size = live_ring_size(live);
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.exclude_kernel = true,
					.mmap = true,
					.mmap2 = true,
					.comm = true,
					.comm_exec = true,
					.task = true,
					.context_switch = cpu->has_switches };

	/* A few processes' mappings are read at once, to get hold of their files in time. */
	attr.wakeup_watermark = live->family.count && !cpu->has_switches ? 1 : (uint32_t)size / 4;
	return event_ring_open(&cpu->sideband, &attr, &live->family, cpu->number, size, error);
}

/* No later load may pass this one, which is what a reader under a sequence lock needs. */
#define ACQUIRE(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

static void describe_clock(struct live *live, const volatile struct perf_event_mmap_page *page)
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
		live->consumer->deliver(live->consumer, &event);
}

void sideband_begin(struct live *live)
{
	struct event agent = { .type = EVENT_IGNORE, .task.pid = getpid() };

	FOR_EACH_CPU(cpu, live) {
		if (cpu->sideband.page) {
			describe_clock(live, cpu->sideband.page);
			break;
		}
	}
	live->consumer->deliver(live->consumer, &agent);
	if (live->settings.traces_kernel) {
		kernel_text_describe(live->consumer);
		kernel_modules_describe(&live->modules_digest, 0, live->consumer);
	}
	/* A command's own exec will say all that there is to say. */
	if (live->family.roots != &live->command_pid)
		procfs_describe(&live->family, 0, live->consumer);
}

static void read_rings(struct live *live)
{
	unsigned damaged = 0;

	FOR_EACH_CPU(cpu, live)
		damaged += event_ring_collect(&cpu->sideband, &live->order);
	FOR_EACH_CPU(cpu, live)
		damaged += event_ring_collect(&cpu->trace, &live->order);
	event_consumer_loss(live->consumer, LOSS_DAMAGED_RECORDS, damaged);
}

static void catch_up(struct live *live)
{
	if (live->needs_procfs)
		procfs_describe(&live->family, live->order.newest, live->consumer);
	live->needs_procfs = false;
}

/* A ring read early in one pass may since have got records older than those of a ring read late. */
void sideband_collect(struct live *live)
{
	catch_up(live);
	read_rings(live);

	uint64_t complete_until = live->order.newest;

	read_rings(live);
	order_release(&live->order, complete_until);
	catch_up(live);
}
