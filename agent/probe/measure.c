/* The measurements that need no other process. */
#include "agent/probe/measure.h"

#include <inttypes.h>

#include "agent/probe/known_loop.h"
#include "decode/base/bytes.h"
#include "ports/linux/os/kernel.h"

const struct sink *bench_sink(const struct bench *bench, int32_t cpu)
{
	const struct tracer_device *tracer = &bench->topology->tracers[cpu];

	return bench->mode == LIVE_PERF ? tracer->best : tracer->best_shared;
}

void measure_timestamps(const struct bench *bench, struct trial *trial, struct finding *line)
{
	/* Enough to outweigh the timestamps of the system calls around the loop. */
	enum { CALLS = 6000, HZ_PER_MHZ = 1000000 };
	struct live_settings settings = { .mode = bench->mode,
					  .buffer_size = MIB,
					  .wants_timestamps = true };

	if (!trial_begin_on(trial, bench->first_cpu, settings))
		return;
	known_loop_run_ordinary(CALLS);
	trial_end(trial);
	if (!trial->instructions) {
		finding_add(line, "unknown: no trace was decoded");
	} else if (!trial->timestamps) {
		finding_add(line, "the generator is off: every timestamp is zero");
	} else {
		if (trial->ticks_per_second > 0)
			finding_add(line, "%.2f MHz", trial->ticks_per_second / (double)HZ_PER_MHZ);
		else
			finding_add(line, "at an unknown rate");
		finding_add(line,
			    ", one in %" PRIu64 " instructions, %.2f bytes of trace an instruction",
			    trial->instructions / trial->timestamps,
			    (double)trial->totals.trace_bytes / (double)trial->instructions);
	}
	finding_add_loss(line, &trial->totals);
}

struct spread {
	uint64_t least, most;
};

static void spread_add(struct spread *range, uint64_t value)
{
	*range = (struct spread){ min64(range->least, value), max64(range->most, value) };
}

void measure_switching(const struct bench *bench, struct trial *trial, struct finding *line)
{
	/* The rest lets the other CPUs reach a deep idle state. */
	enum { ROUNDS = 5, REST_MS = 20, NS_PER_MICROSECOND = 1000 };
	struct spread start = { UINT64_MAX, 0 }, stop = start;

	if (!trial_begin(trial, &bench->cpus, (struct live_settings){ .mode = bench->mode }))
		return;
	trial_pause(trial);
	for (unsigned round = 0; round < ROUNDS; round++) {
		poll(NULL, 0, REST_MS);
		spread_add(&start, trial_resume(trial) / NS_PER_MICROSECOND);
		poll(NULL, 0, REST_MS);
		spread_add(&stop, trial_pause(trial) / NS_PER_MICROSECOND);
	}
	trial_end(trial);
	finding_add(line,
		    "%" PRIu64 " to %" PRIu64 " us to start, %" PRIu64 " to %" PRIu64
		    " us to stop, with the other CPUs idle",
		    start.least, start.most, stop.least, stop.most);
}

/* From Linux 6.7 the driver says which kinds of buffer it could use. */
static void add_buffer_modes(struct finding *line, const struct sink *sink)
{
	struct path path;
	char preferred[16], available[64];

	if (!read_line(device_path(&path, sink->name, "buf_mode_preferred"), preferred,
		       sizeof(preferred)))
		return;
	read_line(device_path(&path, sink->name, "buf_modes_available"), available,
		  sizeof(available));
	for (size_t end = strlen(available); end && available[end - 1] == ' ';)
		available[--end] = '\0';
	finding_add(line, " (mode %s, of: %s)", preferred, available);
}

void measure_etr(const struct bench *bench, struct trial *trial, struct finding *line)
{
	/* More trace than the FIFOs on the way to an ETR hold back. */
	enum { CALLS = 20000 };
	const struct sink *sink = bench_sink(bench, bench->first_cpu);

	if (sink->kind != SINK_ETR) {
		finding_add(line, "none is in use; the sink is %s", sink->name);
		return;
	}
	if (!trial_begin_on(trial, bench->first_cpu, (struct live_settings){ .mode = bench->mode }))
		return;

	uint64_t before = sink_etr_fill(sink);

	known_loop_run_ordinary(CALLS);

	bool has_moved = sink_etr_fill(sink) != before;

	finding_add(line, "%s, %" PRIu64 " KiB, %s", sink->name, sink_etr_size(sink) / KIB,
		    sink_etr_shows_fill(sink) ? "flat" : "scatter-gather");
	trial_end(trial);
	add_buffer_modes(line, sink);
	finding_add(line, "; its write pointer %s while it captures",
		    has_moved ? "moves" : "does not move");
}
