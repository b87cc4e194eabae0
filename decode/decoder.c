#include "decode/decoder.h"

#include <stdlib.h>

#include "decode/demux/demux.h"
#include "decode/model/registers.h"

/* A byte holds at most 24 atoms, so within this much trace no 32-bit count can overflow. */
#define MAX_BYTES_PER_FLUSH (64 * MIB)

struct decoder {
	struct workspace workspace;
	struct unit_map units;
	struct demux demux;
	struct unit_settings unit_settings;
	struct decoder_settings settings;
	size_t switch_bytes;
};

struct decoder *decoder_new(const struct decoder_settings *settings, struct row_consumer *consumer,
			    struct error *error)
{
	struct budget budget = budget_divide(settings->memory);
	struct decoder *decoder = calloc(1, sizeof(*decoder));

	if (!decoder ||
	    workspace_init(&decoder->workspace, &budget, settings->wants_paths, &settings->search,
			   consumer) ||
	    unit_map_init(&decoder->units) ||
	    demux_init(&decoder->demux, &decoder->units, &decoder->workspace,
		       settings->batch_bytes)) {
		decoder_free(decoder);
		error_set(error, "cannot reserve %zu KiB for decoding; lower --memory",
			  settings->memory / KIB);
		return NULL;
	}
	decoder->settings = *settings;
	decoder->unit_settings =
		(struct unit_settings){ settings->batch_bytes, settings->ring_packets,
					settings->avoids_fast_engine };
	decoder->switch_bytes = budget.switches_per_cpu;
	decoder->workspace.observer = settings->observer;
	decoder->workspace.index_base = settings->index_base;
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	demux_fini(&decoder->demux);
	unit_map_fini(&decoder->units);
	workspace_fini(&decoder->workspace);
	free(decoder);
}

void decoder_flush(struct decoder *decoder)
{
	workspace_flush(&decoder->workspace);
}

void decoder_observe(struct decoder *decoder, struct flow_observer *observer)
{
	decoder->workspace.observer = observer;
}

static void take_tracer(struct decoder *decoder, const struct tracer *tracer)
{
	struct diagnostics *diagnostics = &decoder->workspace.diagnostics;
	struct unit *unit = unit_map_by_cpu(&decoder->units, tracer->cpu);
	struct error error;

	if (tracer_check(tracer, &error)) {
		diagnostics_warn(diagnostics, "%s; its trace is not decoded", error.text);
	} else if (unit) {
		unit_configure(unit, tracer);
	} else if (tracer->cpu < 0 || tracer->cpu >= MAX_CPUS) {
		diagnostics_warn(diagnostics, "CPU %d is beyond the limit of %d", tracer->cpu,
				 MAX_CPUS);
	} else {
		unit = unit_new(&decoder->workspace, tracer, &decoder->unit_settings,
				decoder->switch_bytes);
		if (unit)
			unit_map_add(&decoder->units, unit);
		else
			diagnostics_warn(diagnostics, "CPU %d: out of memory for its trace",
					 tracer->cpu);
	}
}

/* Blocks refer to images by number, so none may be left when numbers are used again. */
static uint32_t make_room_for_image(struct workspace *workspace,
				    const struct mapping_event *mapping)
{
	enum { ATTEMPTS = 16 };
	uint32_t image = 0;

	workspace_collect(workspace);
	for (int attempt = 0; !image && attempt < ATTEMPTS; attempt++) {
		tasks_make_room(&workspace->tasks);
		images_sweep(&workspace->images);
		image = images_intern(&workspace->images, mapping);
	}
	return image;
}

static void take_mapping(struct workspace *workspace, const struct mapping_event *event,
			 uint64_t time)
{
	struct mapping_event mapping = *event;

	if (strlen(mapping.path) >= NAME_MAX_BYTES) {
		diagnostics_warn(&workspace->diagnostics,
				 "%.80s... is not decoded: its path is over %d bytes", mapping.path,
				 NAME_MAX_BYTES);
		return;
	}
	mapping.size = min64(mapping.size, UINT64_MAX - mapping.start);
	if (!mapping.size ||
	    (mapping.is_preview && workspace->images.count > workspace->images.capacity / 2))
		return;

	uint32_t image = images_intern(&workspace->images, &mapping);

	if (!image && mapping.is_preview)
		return;
	if (!image)
		image = make_room_for_image(workspace, &mapping);
	if (image)
		tasks_map(&workspace->tasks, &mapping, image, time);
	else
		diagnostics_lose(&workspace->diagnostics, LOSS_EVICTED_MAPPINGS, 1);
	if (mapping.pid == NO_TASK)
		tags_lapse(&workspace->tags);
}

static void take_switch(struct decoder *decoder, const struct task_event *task, uint64_t time)
{
	struct unit *unit = unit_map_by_cpu(&decoder->units, task->cpu);
	struct task *thread = tasks_find(&decoder->workspace.tasks, task->tid);

	if (!unit)
		return;
	switches_add(&unit->flow.switches, &(struct switch_record){ time, task->pid, task->tid });

	/* Where sinks have no names, each CPU may have one of its own. */
	uint64_t sink = unit->route.sink ? unit->route.sink : ~(uint64_t)task->cpu;

	if (!thread || !task->is_cpu_wide || thread->sink == sink)
		return;
	thread->moved_at[1] = thread->moved_at[0];
	thread->moved_at[0] = thread->sink ? time : 0;
	thread->sink = sink;
}

static void take_chunk(struct decoder *decoder, const struct chunk *chunk, uint64_t time)
{
	struct diagnostics *diagnostics = &decoder->workspace.diagnostics;
	const struct decoder_settings *settings = &decoder->settings;

	demux_begin(&decoder->demux, chunk, time);
	for (uint64_t offset = 0; offset < chunk->size;) {
		size_t size = demux_batch(&decoder->demux, chunk, offset);

		if (!size) {
			diagnostics_lose(diagnostics, LOSS_MISSING_BYTES, chunk->size - offset);
			break;
		}
		offset += size;
		diagnostics->totals.trace_bytes += size;
		if (diagnostics->totals.trace_bytes >= MAX_BYTES_PER_FLUSH)
			decoder_flush(decoder);
		if (settings->on_batch && !settings->on_batch(settings->context, size))
			break;
	}
	demux_end(&decoder->demux);
}

void decoder_deliver(struct decoder *decoder, const struct event *event)
{
	struct workspace *workspace = &decoder->workspace;

	switch (event->type) {
	case EVENT_TRACER:
		take_tracer(decoder, &event->tracer);
		break;
	case EVENT_ROUTE:
		unit_map_route(&decoder->units, &event->route);
		break;
	case EVENT_CLOCK:
		workspace->clock = event->clock;
		break;
	case EVENT_MAPPING:
		take_mapping(workspace, &event->mapping, event->time);
		break;
	case EVENT_COMM:
		tasks_comm(&workspace->tasks, &event->task, event->time);
		break;
	case EVENT_FORK:
		tasks_fork(&workspace->tasks, &event->task, event->time);
		break;
	case EVENT_EXIT:
		tasks_exit(&workspace->tasks, &event->task);
		break;
	case EVENT_SWITCH:
		take_switch(decoder, &event->task, event->time);
		break;
	case EVENT_IGNORE:
		tasks_get(&workspace->tasks, event->task.pid, event->task.pid)->is_ignored = true;
		break;
	case EVENT_CHUNK:
		take_chunk(decoder, &event->chunk, event->time);
		break;
	case EVENT_LOSS:
		diagnostics_lose(&workspace->diagnostics, event->loss.cause, event->loss.amount);
		break;
	case EVENT_WARNING:
		diagnostics_warn(&workspace->diagnostics, "%s", event->warning);
		break;
	case EVENT_BARRIER:
		break;
	}
}
