#include "ports/linux/meter.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/clock.h"
#include "ports/linux/kernel.h"

/* Of code that calls and returns a lot, until the run has shown denser trace. */
#define USUAL_BYTES_PER_MS (256 * KIB)

static int add_clock(struct meter *meter, const struct target *target, int32_t tid)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = PERF_ATTR_SIZE_VER5,
					.config = PERF_COUNT_SW_DUMMY,
					.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
					.inherit = true,
					.exclude_kernel = true,
					.disabled = target->is_command,
					.enable_on_exec = target->is_command };
	int *clocks = realloc(meter->clocks, (meter->clock_count + 1) * sizeof(int));

	if (!clocks)
		return -1;
	meter->clocks = clocks;

	int fd = kernel.open_event(&attr, tid, NO_CPU, NO_GROUP);

	if (fd >= 0)
		clocks[meter->clock_count++] = fd;
	return fd >= 0 || errno == ESRCH ? 0 : -1;
}

int meter_open(struct meter *meter, const struct target *target, struct error *error)
{
	struct thread_walk walk;
	int result = 0;

	*meter = (struct meter){ .densest_per_ms = USUAL_BYTES_PER_MS };
	if (target->processes.count) {
		for (thread_walk_begin(&walk, &target->processes);
		     !result && thread_walk_next(&walk);)
			if (add_clock(meter, target, walk.tid))
				result = fail(error, "cannot count the CPU time of thread %d: %s",
					      walk.tid, strerror(errno));
		thread_walk_end(&walk);
	}
	if (result)
		meter_close(meter);
	meter->reported = meter_read(meter);
	return result;
}

void meter_close(struct meter *meter)
{
	while (meter->clock_count)
		close(meter->clocks[--meter->clock_count]);
	free(meter->clocks);
	meter->clocks = NULL;
}

uint64_t meter_read(const struct meter *meter)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < meter->clock_count; i++)
		sum += kernel.event_age(meter->clocks[i]);
	return meter->clocks ? sum : monotonic_ns();
}

/* Nothing says how much was overwritten, so what is left is taken to be of the densest kind. */
void meter_add_burst(struct meter *meter, const struct burst *burst, uint64_t ran)
{
	if (ran)
		meter->densest_per_ms =
			max64(meter->densest_per_ms, burst->bytes * NS_PER_MS / ran);
	if (burst->fill_percent >= 100) {
		ran = min64(ran, burst->bytes * NS_PER_MS / meter->densest_per_ms);
		meter_add_gap(meter);
	}
	if (burst->stale_bytes)
		ran = ran * burst->bytes / (burst->bytes + burst->stale_bytes);
	meter->pending.covered += ran;
}

void meter_add_gap(struct meter *meter)
{
	meter->pending.shortfalls |= SHORTFALL_SAMPLED;
}

void meter_report(struct meter *meter, uint64_t reading, struct event_consumer *consumer)
{
	struct coverage *pending = &meter->pending;

	pending->ran = reading - min64(reading, meter->reported);
	meter->reported += pending->ran;
	if (pending->ran || pending->covered || pending->bursts || pending->shortfalls)
		event_consumer_coverage(consumer, pending);
	*pending = (struct coverage){ 0 };
}
