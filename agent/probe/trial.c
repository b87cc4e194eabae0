#include "agent/probe/trial.h"

#include "agent/probe/known_loop.h"
#include "decode/base/bytes.h"
#include "decode/base/clock.h"

static void take_row(struct row_consumer *rows, const struct row *row)
{
	struct trial *trial = CONTAINER_OF(rows, struct trial, rows);

	if (row->type == ROW_BLOCK) {
		trial->instructions += row->block.count * row->block.instructions;
		trial->calls += row->block.start == trial->callee ? row->block.count : 0;
	} else if (row->type == ROW_TOTALS) {
		totals_add(&trial->totals, row->totals);
	} else if (row->type == ROW_WARNING) {
		finding_add(&trial->warnings, "    warning: %s\n", row->warning.text);
	}
}

static void take_event(void *context, const struct event *event)
{
	struct trial *trial = context;

	if (!trial->first_event_ns)
		trial->first_event_ns = monotonic_ns();
	if (event->type == EVENT_TRACER)
		trial->counts_perf_time = event->tracer.counts_perf_time;
	else if (event->type == EVENT_TICK_RATE)
		trial->ticks_per_second = (double)event->rates.ticks;
	else if (event->type == EVENT_CLOCK && trial->counts_perf_time && event->clock.mult)
		trial->ticks_per_second = (double)NS_PER_SECOND *
					  (double)(UINT64_C(1) << event->clock.shift) /
					  (double)event->clock.mult;
}

static void release(struct trial *trial)
{
	if (trial->pipeline.decoder) {
		decoder_flush(trial->pipeline.decoder);
		trial->timestamps = decoder_facts(trial->pipeline.decoder).timestamps;
	}
	pipeline_fini(&trial->pipeline);
	source_free(trial->source);
	trial->source = NULL;
}

bool trial_begin(struct trial *trial, const cpu_set_t *cpus, struct live_settings settings)
{
	struct pipeline_plan plan = { .consumer = &trial->rows,
				      .memory_percent = 100,
				      .on_event = take_event,
				      .context = trial };

	*trial = (struct trial){ .decode = decode_defaults(),
				 .rows.put = take_row,
				 .callee = known_loop_callee() };
	/* The fast engine passes over timestamps that the next one supersedes. */
	if (settings.wants_timestamps)
		trial->decode.engine = ENGINE_CHOICE_OPENCSD;
	settings.cpus = cpus_format(&trial->cpus, cpus);
	settings.traces_user = settings.counts_agent = true;
	settings.budget_percent = WHOLE_BUDGET;
	if (!settings.buffer_size)
		settings.buffer_size = (uint64_t)CONFIG_AUX_RING_KIB * KIB;
	trial->source = live_open(&settings, &trial->error);
	trial->has_failed =
		!trial->source ||
		pipeline_init(&trial->pipeline, trial->source, &trial->decode, &plan,
			      &trial->error) ||
		trial->source->ops->start(trial->source, &trial->pipeline.consumer, &trial->error);
	if (trial->has_failed)
		release(trial);
	return !trial->has_failed;
}

static cpu_set_t set_of(int32_t cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	cpus_add(&only, cpu);
	return only;
}

bool trial_begin_on(struct trial *trial, int32_t cpu, struct live_settings settings)
{
	cpu_set_t only = set_of(cpu);

	return trial_begin(trial, &only, settings);
}

uint64_t trial_pause(struct trial *trial)
{
	uint64_t began_ns = monotonic_ns();

	trial->first_event_ns = 0;
	trial->has_failed |= trial->source->ops->drain(trial->source, &trial->error) != 0;
	return (trial->first_event_ns ? trial->first_event_ns : monotonic_ns()) - began_ns;
}

uint64_t trial_resume(struct trial *trial)
{
	uint64_t began_ns = monotonic_ns();

	trial->source->ops->begin_test(trial->source);
	return monotonic_ns() - began_ns;
}

void trial_await_target(struct trial *trial)
{
	enum { STEP_MS = 100 };
	enum source_state state;

	do
		state = trial->source->ops->step(trial->source, STEP_MS, &trial->error);
	while (state == SOURCE_RUNNING);
	trial->has_failed |= state == SOURCE_FAILED;
}

bool trial_end(struct trial *trial)
{
	trial->has_failed |= trial->source->ops->stop(trial->source, &trial->error) != 0;
	release(trial);
	return !trial->has_failed;
}

void trial_fail(struct trial *trial, const char *reason)
{
	trial->has_failed = true;
	error_set(&trial->error, "%s", reason);
}

bool trial_pin(int32_t pid, int32_t cpu)
{
	cpu_set_t only = set_of(cpu);

	return !sched_setaffinity(pid, sizeof(only), &only);
}
