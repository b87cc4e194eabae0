#include "agent/samples/synthesis.h"

#include <stdlib.h>
#include <unistd.h>

#include "agent/samples/merger.h"
#include "agent/samples/sample_perf.h"
#include "agent/samples/sample_text.h"
#include "agent/samples/timeline.h"
#include "agent/session/pipeline.h"
#include "agent/view/sample_json.h"

enum { DECODER_PERCENT = 50 };

struct synthesis {
	struct sample_consumer consumer;
	const struct synthesis_settings *settings;
	struct error *error;
	bool has_failed;
	/* From the first pass. */
	struct timeline *timelines[MAX_CPUS];
	bool has_time, has_raw_ticks, has_kernel;
	unsigned cpu_count;
	/* For the second. Each sample is formatted as a piece, which is written now or merged
	 * later. */
	FILE *output, *piece;
	char *piece_bytes;
	size_t piece_size;
	bool merges;
	struct merger merger;
	struct name_cache names;
	struct perf_export export;
};

static struct synthesis *owner_of(struct sample_consumer *consumer)
{
	return CONTAINER_OF(consumer, struct synthesis, consumer);
}

static bool has_perf_time(const struct synthesis *synthesis)
{
	return synthesis->has_time && !synthesis->has_raw_ticks;
}

static void note_timestamp(struct sample_consumer *consumer, const struct sample_timestamp *stamp)
{
	struct synthesis *synthesis = owner_of(consumer);
	struct timeline **timeline = &synthesis->timelines[stamp->cpu];

	synthesis->has_time = true;
	synthesis->has_raw_ticks |= !stamp->is_perf_time;
	if (!*timeline && !synthesis->has_failed) {
		*timeline = malloc(sizeof(**timeline));
		synthesis->has_failed = *timeline ? timeline_init(*timeline, synthesis->error)
						  : fail(synthesis->error, "out of memory");
	}
	if (!synthesis->has_failed)
		synthesis->has_failed =
			timeline_add(*timeline, (struct anchor){ stamp->position, stamp->time },
				     synthesis->error);
}

static uint64_t never_due(struct sample_consumer *consumer, int32_t cpu, uint64_t position)
{
	(void)consumer;
	(void)cpu;
	(void)position;
	return UINT64_MAX;
}

static uint64_t next_due(struct sample_consumer *consumer, int32_t cpu, uint64_t position)
{
	const struct itrace *itrace = &owner_of(consumer)->settings->itrace;
	struct timeline *timeline = owner_of(consumer)->timelines[cpu];

	if (!itrace->is_period_in_ns)
		return itrace->period ? position + itrace->period : UINT64_MAX;
	return timeline ? timeline_next_period(timeline, position, itrace->period) : UINT64_MAX;
}

static void write_out(void *context, const char *bytes, size_t size)
{
	struct synthesis *synthesis = context;

	if (!synthesis->output)
		writer_bytes(&synthesis->export.writer, bytes, size);
	else if (fwrite(bytes, 1, size, synthesis->output) < size)
		synthesis->has_failed = fail(synthesis->error, "cannot write samples: %m");
}

static void format(struct synthesis *synthesis, const struct sample *sample, uint64_t time_ns)
{
	char buffer[BUFSIZ];
	struct json json = json_start(buffer, sizeof(buffer), synthesis->piece);

	rewind(synthesis->piece);
	if (synthesis->settings->format == SAMPLES_TEXT) {
		sample_text(synthesis->piece, sample, time_ns, &synthesis->names);
	} else if (synthesis->settings->format == SAMPLES_PERF) {
		perf_export_sample(&synthesis->export, synthesis->piece, sample, time_ns);
	} else {
		json_open(&json, NULL, '{');
		sample_json(&json, sample, time_ns, &synthesis->names);
		json_end_line(&json);
	}
	fflush(synthesis->piece);
}

static bool take_sample(struct sample_consumer *consumer, const struct sample *sample)
{
	struct synthesis *synthesis = owner_of(consumer);
	struct timeline *timeline = synthesis->timelines[sample->cpu];
	uint64_t time = timeline ? timeline_time(timeline, sample->position) : 0;

	if (synthesis->has_failed)
		return true;
	/* Ticks that cannot be converted still put the CPUs in order. */
	format(synthesis, sample, has_perf_time(synthesis) ? time : 0);
	if (synthesis->merges)
		synthesis->has_failed =
			merger_add(&synthesis->merger, sample->cpu, time, synthesis->piece_bytes,
				   synthesis->piece_size, synthesis->error);
	else
		write_out(synthesis, synthesis->piece_bytes, synthesis->piece_size);
	return true;
}

static void on_event(void *context, const struct event *event)
{
	struct synthesis *synthesis = context;

	synthesis->has_kernel |=
		event->type == EVENT_MAPPING && event->mapping.kind == MAPPING_KERNEL;
	if (synthesis->piece && !synthesis->output)
		perf_export_event(&synthesis->export, event);
}

static bool on_batch(void *context, size_t bytes)
{
	(void)bytes;
	return !((const struct synthesis *)context)->has_failed;
}

static int run_pass(struct synthesis *synthesis, const struct sampler_settings *wanted,
		    struct row_consumer *rows)
{
	const struct synthesis_settings *settings = synthesis->settings;
	struct source *source =
		pipeline_open_capture(settings->capture, &settings->raw, synthesis->error);
	struct sample_request request = { *wanted, &synthesis->consumer };
	struct pipeline pipeline;
	struct pipeline_plan plan = { .consumer = rows,
				      .memory_percent = DECODER_PERCENT,
				      .wants_paths = wanted->callers,
				      .samples = &request,
				      .on_event = on_event,
				      .on_batch = on_batch,
				      .context = synthesis };

	if (!source)
		return -1;
	if (pipeline_init(&pipeline, source, &settings->decode, &plan, synthesis->error) ||
	    pipeline_run(&pipeline, synthesis->error))
		synthesis->has_failed = true;
	if (!synthesis->has_failed) {
		struct decoder_facts facts = decoder_facts(pipeline.decoder);

		synthesis->cpu_count = facts.sampled_cpus;
		synthesis->has_failed =
			facts.lacks_samples && fail(synthesis->error, "out of memory");
	}
	pipeline_fini(&pipeline);
	source_free(source);
	return synthesis->has_failed ? -1 : 0;
}

static void ignore_row(struct row_consumer *consumer, const struct row *row)
{
	(void)consumer;
	(void)row;
}

static int collect_timestamps(struct synthesis *synthesis)
{
	synthesis->consumer =
		(struct sample_consumer){ .next_due = never_due, .timestamp = note_timestamp };
	if (run_pass(synthesis, &(struct sampler_settings){ 0 },
		     &(struct row_consumer){ ignore_row }))
		return -1;
	for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
		if (synthesis->timelines[cpu] &&
		    timeline_end_writing(synthesis->timelines[cpu], synthesis->error))
			return -1;
	if (synthesis->settings->itrace.is_period_in_ns && synthesis->cpu_count &&
	    !has_perf_time(synthesis))
		return fail(synthesis->error,
			    "a period in time needs timestamps on perf's clock, and this capture "
			    "has %s; "
			    "give it in instructions, as in --itrace i1000i",
			    synthesis->has_time ? "only the tracer's ticks" : "none");
	synthesis->merges = synthesis->has_time && synthesis->cpu_count > 1;
	return 0;
}

static int write_samples(struct synthesis *synthesis, int fd, struct row_consumer *totals)
{
	const struct synthesis_settings *settings = synthesis->settings;
	struct error *error = synthesis->error, late;
	bool is_perf = settings->format == SAMPLES_PERF;

	synthesis->piece = open_memstream(&synthesis->piece_bytes, &synthesis->piece_size);
	synthesis->output = is_perf || !synthesis->piece ? NULL : fdopen(dup(fd), "w");
	if (!synthesis->piece || (!is_perf && !synthesis->output))
		return fail(error, "cannot write samples: %m");
	if (is_perf && perf_export_open(&synthesis->export, dup(fd), &settings->itrace,
					has_perf_time(synthesis), synthesis->has_kernel, error))
		return -1;
	synthesis->consumer =
		(struct sample_consumer){ .sample = take_sample, .next_due = next_due };

	bool has_failed = run_pass(synthesis, &settings->itrace.sampler, totals) ||
			  merger_run(&synthesis->merger, write_out, synthesis, error) ||
			  synthesis->has_failed;

	if (!is_perf && fclose(synthesis->output) && !has_failed)
		return fail(error, "cannot write samples: %m");
	if (is_perf && perf_export_finish(&synthesis->export, &late) && !has_failed)
		return fail(error, "cannot write samples: %s", late.text);
	return has_failed ? -1 : 0;
}

int synthesize(const struct synthesis_settings *settings, int fd, struct row_consumer *totals,
	       struct error *error)
{
	struct synthesis *synthesis = calloc(1, sizeof(*synthesis));

	if (!synthesis)
		return fail(error, "out of memory");
	synthesis->settings = settings;
	synthesis->error = error;

	int result = collect_timestamps(synthesis) ? -1 : write_samples(synthesis, fd, totals);

	for (size_t cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (synthesis->timelines[cpu])
			timeline_fini(synthesis->timelines[cpu]);
		free(synthesis->timelines[cpu]);
	}
	if (synthesis->piece)
		fclose(synthesis->piece);
	free(synthesis->piece_bytes);
	merger_fini(&synthesis->merger);
	name_cache_fini(&synthesis->names);
	free(synthesis);
	return result;
}
