#include "agent/session/pipeline.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "agent/cli/hint.h"
#include "agent/cli/progress.h"
#include "decode/base/bytes.h"
#include "decode/demux/deformatter.h"
#include "ports/debuginfod/client.h"

#define MIN_MEMORY (2 * MIB)
#define MAX_MEMORY (2048 * MIB)
#define MAX_HELPER_MEMORY (8 * MIB)

enum { MAX_PACKET_RING = 65536, MAX_JOBS = 64 };

static void end_stretch(struct pipeline *pipeline)
{
	if (pipeline->plan.end_stretch) {
		pipeline->plan.end_stretch(pipeline->plan.context);
		return;
	}
	decoder_flush(pipeline->decoder);
	decoder_wait(pipeline->decoder);
	rows_end_stretch(pipeline->plan.consumer);
}

static void deliver(struct event_consumer *consumer, const struct event *event)
{
	struct pipeline *pipeline = CONTAINER_OF(consumer, struct pipeline, consumer);
	struct event amended;

	if (pipeline->plan.on_event)
		pipeline->plan.on_event(pipeline->plan.context, event);
	if (event->type == EVENT_COVERAGE) {
		amended = *event;
		amended.coverage.in_clients = client_counter_take(&pipeline->clients);
		event = &amended;
	}
	decoder_deliver(pipeline->decoder, event);
	client_counter_follow(&pipeline->clients, event, pipeline->decoder);
	if (event->type == EVENT_COVERAGE && event->coverage.ends_stretch)
		end_stretch(pipeline);
}

/* Gives each warning its hint here, so that clients and recordings have that too. */
static void put(struct row_consumer *consumer, const struct row *row)
{
	struct row_consumer *next = CONTAINER_OF(consumer, struct pipeline, rows)->plan.consumer;
	char text[NAME_MAX_BYTES];

	if (row->type != ROW_WARNING) {
		next->put(next, row);
		return;
	}
	snprintf(text, sizeof(text), "%s%s", row->warning.text, hint_for(row->warning.code));
	next->put(next,
		  &(struct row){ .type = ROW_WARNING, .warning = { row->warning.code, text } });
}

static bool on_batch(void *context, size_t bytes)
{
	struct pipeline *pipeline = context;

	pipeline->bytes += bytes;
	if (!pipeline->source->is_live)
		progress_show(pipeline->bytes, pipeline->source->bytes_total);
	return !pipeline->plan.on_batch || pipeline->plan.on_batch(pipeline->plan.context, bytes);
}

static int check_path(const char *option, const char *path, bool is_folder, struct error *error)
{
	struct stat status;

	if (path && stat(path, &status))
		return fail(error, "%s %s: %m", option, path);
	if (path && is_folder != S_ISDIR(status.st_mode))
		return fail(error, "%s %s: expected a %s", option, path,
			    is_folder ? "folder" : "file");
	return 0;
}

static int check_settings(const struct decode_settings *settings, unsigned percent,
			  struct error *error)
{
	if (!settings->jobs || settings->jobs > MAX_JOBS)
		return fail(error, "--jobs must be from 1 to %d", MAX_JOBS);

	uint64_t least = max64(MIN_MEMORY, (DECODER_MIN_BYTES / percent + 1) * 100);

	if (settings->memory < least)
		return fail(error, "--memory is too small: the minimum is %" PRIu64 "K",
			    (least + KIB - 1) / KIB);
	if (settings->memory > MAX_MEMORY)
		return fail(error, "--memory is too large: the maximum is %zuM", MAX_MEMORY / MIB);
	if (!settings->read_size || settings->read_size > MIB || settings->read_size % FRAME_SIZE)
		return fail(error, "--read-size must be a multiple of %d, up to 1M", FRAME_SIZE);
	if (!settings->packet_ring || settings->packet_ring > MAX_PACKET_RING)
		return fail(error, "--packet-ring must be from 1 to %d", MAX_PACKET_RING);
	for (size_t i = 0; i < settings->debug_dirs.count; i++)
		if (check_path("--debug-dir", settings->debug_dirs.items[i], true, error))
			return -1;
	if (check_path("--sysroot", settings->sysroot, true, error))
		return -1;
	return check_path("--vmlinux", settings->vmlinux, false, error);
}

int pipeline_init(struct pipeline *pipeline, struct source *source,
		  const struct decode_settings *settings, const struct pipeline_plan *plan,
		  struct error *error)
{
	struct decoder_settings decoder = {
		.memory = (size_t)(settings->memory / 100 * plan->memory_percent),
		.batch_bytes = (size_t)settings->read_size,
		.ring_packets = (size_t)settings->packet_ring,
		.wants_paths = plan->wants_paths || timing_is_wanted(&settings->timing),
		/*
		 * A live source schedules the agent's threads itself, and samples need one order.
		 */
		.helper_memory = settings->jobs > 1 && !source->is_live && !plan->samples
					 ? (size_t)min64(settings->memory / 4, MAX_HELPER_MEMORY)
					 : 0,
		.sends_full_paths = plan->wants_full_paths,
		.timing = settings->timing,
		.avoids_fast_engine = settings->engine == ENGINE_CHOICE_OPENCSD,
		.search = { .opener = source->opener,
			    .sysroot = settings->sysroot,
			    .debug_dirs = settings->debug_dirs.items,
			    .vmlinux = settings->vmlinux,
			    .fetch = source->is_live ? NULL : debuginfod_fetcher(),
			    .kcore = source->kcore,
			    .kallsyms = source->kallsyms,
			    .vdsos = source->vdsos },
		.stack_needs = source->is_live ? &source->stack_needs : NULL,
		.on_batch = on_batch,
		.context = pipeline,
	};

	*pipeline = (struct pipeline){
		.consumer.deliver = deliver, .rows.put = put, .source = source, .plan = *plan
	};
	if (check_settings(settings, plan->memory_percent, error))
		return -1;
	if (settings->vmlinux &&
	    (!strcmp(source->kind, "raw") || !strcmp(source->kind, "snapshot")))
		log_warning("--vmlinux is ignored: this capture does not say where the kernel was; "
			    "give --elf FILE@ADDRESS");
	pipeline->decoder = decoder_new(&decoder, &pipeline->rows, error);
	if (!pipeline->decoder)
		return -1;
	decoder_sample(pipeline->decoder, plan->samples);
	client_counter_init(&pipeline->clients, &decoder);
	return 0;
}

void pipeline_fini(struct pipeline *pipeline)
{
	client_counter_fini(&pipeline->clients);
	decoder_free(pipeline->decoder);
	pipeline->decoder = NULL;
}

void pipeline_request_incident(struct pipeline *pipeline)
{
	deliver(&pipeline->consumer, &(struct event){ .type = EVENT_INCIDENT });
}

int pipeline_run(struct pipeline *pipeline, struct error *error)
{
	enum { WAIT_MS = 1000 };
	struct source *source = pipeline->source;
	enum source_state state = source->ops->start(source, &pipeline->consumer, error)
					  ? SOURCE_FAILED
					  : SOURCE_RUNNING;

	while (state == SOURCE_RUNNING)
		state = source->ops->step(source, WAIT_MS, error);
	decoder_send_timeline(pipeline->decoder);
	end_stretch(pipeline);
	progress_hide();
	return state == SOURCE_FAILED ? -1 : 0;
}
