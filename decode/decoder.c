#include "decode/decoder.h"

#include <stdlib.h>

#include "decode/budget.h"
#include "decode/demux/demux.h"
#include "decode/fast/caches.h"
#include "decode/flow/flow_set.h"
#include "decode/model/derive.h"
#include "decode/model/registers.h"
#include "decode/model/row_relay.h"
#include "decode/opencsd/decode_tree.h"
#include "decode/sample/sampler.h"
#include "decode/watch/watch.h"

/* A byte holds at most 24 atoms, so within this much trace no 32-bit count can overflow. */
#define MAX_BYTES_PER_FLUSH (64 * MIB)

struct decoder {
	struct diagnostics diagnostics;
	struct audit audit; /* as it was before the flight recorder's chunks */
	struct deriver deriver;
	struct helper *helper; /* may be NULL */
	struct row_relay relay;
	struct images images;
	struct tasks tasks;
	struct functions functions;
	struct counters counters;
	struct stacks stacks;
	struct flow_set flows;
	struct fast_caches caches;
	struct watch *watch;
	struct sampler sampler; /* all zero until samples are asked for */
	struct unit_map units;
	struct demux demux;
	struct unit_settings unit_settings;
	struct decoder_settings settings;
};

static int init_tables(struct decoder *decoder, const struct budget *budget)
{
	const struct decoder_settings *settings = &decoder->settings;

	if (images_init(&decoder->images, &budget->images, &settings->search,
			&decoder->diagnostics) ||
	    tasks_init(&decoder->tasks, budget->tasks, &decoder->images) ||
	    functions_init(&decoder->functions, &budget->functions, &settings->timing,
			   &decoder->images) ||
	    counters_init(&decoder->counters, &budget->counters, settings->wants_paths,
			  &decoder->functions))
		return -1;
	return stacks_init(&decoder->stacks, &budget->stacks, settings->wants_paths,
			   &decoder->functions, &decoder->tasks);
}

static void take_back_stacks(struct functions *functions)
{
	stacks_take_back(&CONTAINER_OF(functions, struct decoder, functions)->stacks);
}

/* Rows go through the helper if there is one, and then through the deriver if that is wanted. */
static int route_rows(struct decoder *decoder, struct row_consumer *consumer)
{
	const struct decoder_settings *settings = &decoder->settings;

	deriver_init(&decoder->deriver, consumer, settings->wants_paths);
	if (!settings->sends_full_paths)
		consumer = &decoder->deriver.consumer;
	if (settings->helper_memory) {
		decoder->helper = helper_new(settings->helper_memory);
		if (!decoder->helper)
			return -1;
		row_relay_init(&decoder->relay, decoder->helper, consumer);
		consumer = &decoder->relay.consumer;
	}
	decoder->diagnostics.consumer = decoder->diagnostics.counts = consumer;
	return 0;
}

static int init_parts(struct decoder *decoder, struct row_consumer *consumer)
{
	const struct decoder_settings *settings = &decoder->settings;
	struct budget budget = budget_divide(settings->memory, timing_needs_log(&settings->timing));
	struct watch_inputs watched = { &settings->timing, &decoder->stacks, &decoder->counters,
					&decoder->flows.clocks, &decoder->flows.tags };

	if (settings->follows_only_clients)
		budget = budget_for_clients(DECODER_MIN_BYTES, &budget);
	decoder->unit_settings =
		(struct unit_settings){ settings->batch_bytes, settings->ring_packets,
					budget.switches_per_cpu, settings->avoids_fast_engine };
	if (route_rows(decoder, consumer) || init_tables(decoder, &budget) ||
	    (settings->wants_paths && watch_new(&decoder->watch, &watched, budget.call_log)))
		return -1;
	decoder->tasks.follows_only_clients = settings->follows_only_clients;
	decoder->stacks.helper = decoder->helper;
	decoder->functions.before_change = take_back_stacks;
	if (settings->wants_paths)
		decoder->functions.stack_demand.needs = settings->stack_needs;
	flow_set_init(&decoder->flows, &decoder->counters, &decoder->stacks);
	decoder->flows.watch = decoder->watch;
	decoder->flows.clocks.ticks_per_second = settings->timing.timestamp_hz;
	if (fast_caches_init(&decoder->caches, &budget.caches, &decoder->flows) ||
	    unit_map_init(&decoder->units))
		return -1;
	return demux_init(&decoder->demux, &decoder->units, &decoder->flows, settings->batch_bytes);
}

struct decoder *decoder_new(const struct decoder_settings *settings, struct row_consumer *consumer,
			    struct error *error)
{
	struct decoder *decoder = calloc(1, sizeof(*decoder));

	if (decoder) {
		decoder->settings = *settings;
		decoder->settings.search.timing = &decoder->settings.timing;
	}
	if (decoder && !init_parts(decoder, consumer))
		return decoder;
	decoder_free(decoder);
	error_set_code(error, ERROR_NO_MEMORY, "cannot reserve %zu KiB for decoding",
		       settings->memory / KIB);
	return NULL;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	helper_free(decoder->helper);
	demux_fini(&decoder->demux);
	unit_map_fini(&decoder->units);
	sampler_fini(&decoder->sampler);
	watch_free(decoder->watch);
	fast_caches_fini(&decoder->caches);
	stacks_fini(&decoder->stacks);
	counters_fini(&decoder->counters);
	functions_fini(&decoder->functions);
	tasks_fini(&decoder->tasks);
	images_fini(&decoder->images);
	free(decoder);
}

void decoder_flush(struct decoder *decoder)
{
	flow_set_flush(&decoder->flows);
}

void decoder_send(struct decoder *decoder, const struct row *row)
{
	diagnostics_send(&decoder->diagnostics, row);
}

void decoder_wait(struct decoder *decoder)
{
	if (decoder->helper)
		helper_wait(decoder->helper);
}

void decoder_send_timeline(struct decoder *decoder)
{
	watch_send_timeline(decoder->watch);
}

void decoder_sample(struct decoder *decoder, const struct sample_request *request)
{
	if (request)
		sampler_start(&decoder->sampler, request);
	decoder->flows.observer = request ? &decoder->sampler.observer : NULL;
}

struct decoder_facts decoder_facts(const struct decoder *decoder)
{
	return (struct decoder_facts){ decoder->flows.timestamps, decoder->sampler.cpu_count,
				       decoder->sampler.is_short_of_memory,
				       decoder->tasks.client_entries };
}

const char *decoder_opencsd_version(void)
{
	return opencsd_version();
}

static void take_tracer(struct decoder *decoder, const struct tracer *tracer)
{
	struct diagnostics *diagnostics = &decoder->diagnostics;
	struct unit *unit = unit_map_by_cpu(&decoder->units, tracer->cpu);
	struct error error;

	if (tracer_check(tracer, &error)) {
		diagnostics_warn(diagnostics, ERROR_BAD_TRACER, "%s; its trace is not decoded",
				 error.text);
	} else if (unit) {
		unit_configure(unit, tracer);
	} else if (tracer->cpu < 0 || tracer->cpu >= MAX_CPUS) {
		diagnostics_warn(diagnostics, ERROR_BAD_TRACER, "CPU %d is beyond the limit of %d",
				 tracer->cpu, MAX_CPUS);
	} else {
		unit = unit_new(&decoder->flows, tracer, &decoder->unit_settings);
		if (unit)
			unit_map_add(&decoder->units, unit);
		else
			diagnostics_warn(diagnostics, ERROR_OTHER,
					 "CPU %d: out of memory for its trace", tracer->cpu);
	}
}

/* Blocks refer to images by number, so none may be left when numbers are used again. */
static uint32_t make_room_for_image(struct decoder *decoder, const struct mapping_event *mapping)
{
	enum { ATTEMPTS = 16 };
	uint32_t image = 0;

	flow_set_compact(&decoder->flows, true);
	for (int attempt = 0; !image && attempt < ATTEMPTS; attempt++) {
		tasks_make_room(&decoder->tasks);
		images_sweep(&decoder->images);
		image = images_intern(&decoder->images, mapping);
	}
	return image;
}

static void take_mapping(struct decoder *decoder, const struct mapping_event *event, uint64_t time)
{
	struct mapping_event mapping = *event;

	if (strlen(mapping.path) >= NAME_MAX_BYTES) {
		diagnostics_warn(&decoder->diagnostics, ERROR_BAD_IMAGE,
				 "%.80s... is not decoded: its path is over %d bytes", mapping.path,
				 NAME_MAX_BYTES);
		return;
	}
	mapping.size = min64(mapping.size, UINT64_MAX - mapping.start);
	if (!mapping.size ||
	    (mapping.is_preview && decoder->images.count > decoder->images.capacity / 2))
		return;

	uint32_t image = images_intern(&decoder->images, &mapping);

	if (!image && mapping.is_preview)
		return;
	if (!image)
		image = make_room_for_image(decoder, &mapping);
	if (image)
		tasks_map(&decoder->tasks, &mapping, image, time);
	else
		diagnostics_lose(&decoder->diagnostics, LOSS_EVICTED_MAPPINGS, 1);
	if (mapping.pid == NO_TASK)
		tags_lapse(&decoder->flows.tags);
}

static void take_cpu_event(struct decoder *decoder, const struct event *event)
{
	const struct task_event *task = &event->task;
	struct unit *unit = unit_map_by_cpu(&decoder->units, task->cpu);

	if (!unit)
		return;
	if (event->type == EVENT_TRACER_START) {
		flow_note_tracer_start(&unit->flow, event->time);
		return;
	}
	/* Where sinks have no names, each CPU may have one of its own. */
	flow_note_switch(&unit->flow, task, event->time,
			 unit->route.sink ? unit->route.sink : ~(uint64_t)task->cpu);
}

static void take_chunk(struct decoder *decoder, const struct chunk *chunk, uint64_t time)
{
	struct diagnostics *diagnostics = &decoder->diagnostics;
	const struct decoder_settings *settings = &decoder->settings;
	uint64_t offset = 0;

	demux_begin(&decoder->demux, chunk, time);
	while (offset < chunk->size) {
		size_t size = demux_batch(&decoder->demux, chunk, offset);

		if (!size) {
			diagnostics_lose(diagnostics, LOSS_MISSING_BYTES, chunk->size - offset);
			break;
		}
		offset += size;
		fast_caches_give_way(&decoder->caches);
		diagnostics->totals.trace_bytes += size;
		if (diagnostics->totals.trace_bytes >= MAX_BYTES_PER_FLUSH)
			decoder_flush(decoder);
		if (settings->on_batch && !chunk->is_for_trigger &&
		    !settings->on_batch(settings->context, size))
			break;
	}
	demux_end(&decoder->demux, chunk->precedes_gap || offset < chunk->size);
	diagnostics_lose(diagnostics, LOSS_GUESSED_MAPPINGS, decoder->tasks.guessed_turns);
	decoder->tasks.guessed_turns = 0;
}

static void warn_of_death(struct decoder *decoder, const struct signal_event *signal)
{
	const struct task *process = tasks_find(&decoder->tasks, signal->stack->pid);

	diagnostics_warn(&decoder->diagnostics, ERROR_OTHER,
			 "process %d (%s) died of signal %d (%s)", signal->stack->pid,
			 process ? process->comm : "", signal->number, strsignal(signal->number));
}

static void discard_row(struct row_consumer *consumer, const struct row *row)
{
	(void)consumer, (void)row;
}

/* The flight recorder's chunks are kept apart from all other chunks' counts, and from the audit. */
static void keep_apart(struct decoder *decoder, bool is_apart)
{
	static struct row_consumer nowhere = { discard_row };
	struct diagnostics *diagnostics = &decoder->diagnostics;

	if (is_apart == (diagnostics->counts == &nowhere))
		return;
	decoder_flush(decoder);
	if (is_apart) {
		decoder->audit = diagnostics->audit;
		stacks_rewind_samples(&decoder->stacks);
	} else {
		diagnostics->audit = decoder->audit;
	}
	diagnostics->counts = is_apart ? &nowhere : diagnostics->consumer;
}

void decoder_deliver(struct decoder *decoder, const struct event *event)
{
	keep_apart(decoder, event->type == EVENT_CHUNK && event->chunk.is_for_trigger);
	watch_see_event(decoder->watch, event);
	switch (event->type) {
	case EVENT_TRACER:
		take_tracer(decoder, &event->tracer);
		break;
	case EVENT_ROUTE:
		unit_map_route(&decoder->units, &event->route);
		break;
	case EVENT_CLOCK:
		decoder->flows.clocks.perf = event->clock;
		break;
	case EVENT_MAPPING:
		take_mapping(decoder, &event->mapping, event->time);
		break;
	case EVENT_COMM:
		/* Consumers keep an owner's last name, so rows with the old name must go first. */
		owners_flush(&decoder->flows.owners);
		tasks_comm(&decoder->tasks, &event->task, event->time);
		break;
	case EVENT_FORK:
		tasks_fork(&decoder->tasks, &event->task, event->time);
		stacks_fork(&decoder->stacks, &event->task);
		break;
	case EVENT_EXIT:
		tasks_exit(&decoder->tasks, &event->task, event->time);
		break;
	case EVENT_SWITCH:
	case EVENT_TRACER_START:
		take_cpu_event(decoder, event);
		break;
	case EVENT_IGNORE:
		tasks_ignore(&decoder->tasks, &event->task);
		break;
	case EVENT_STACK:
		stacks_add_sample(&decoder->stacks, &event->stack, event->time);
		break;
	case EVENT_CHUNK:
		take_chunk(decoder, &event->chunk, event->time);
		break;
	case EVENT_LOSS:
		diagnostics_lose(&decoder->diagnostics, event->loss.cause, event->loss.amount);
		break;
	case EVENT_COVERAGE:
		audit_take_coverage(&decoder->diagnostics.audit, &event->coverage,
				    &decoder->diagnostics.totals);
		break;
	case EVENT_WARNING:
		diagnostics_warn(&decoder->diagnostics, event->warning.code, "%s",
				 event->warning.text);
		break;
	case EVENT_TICK_RATE:
		if (!decoder->settings.timing.timestamp_hz)
			decoder->flows.clocks.ticks_per_second = event->rates.ticks;
		decoder->flows.clocks.cycles_per_second = event->rates.cycles;
		decoder->flows.clocks.is_generator_off = event->rates.cycles;
		break;
	case EVENT_SIGNAL:
		if (event->signal.is_fatal)
			warn_of_death(decoder, &event->signal);
		break;
	case EVENT_INCIDENT:
	case EVENT_SCHEDULE:
	case EVENT_PROBES:
	case EVENT_BARRIER:
		break;
	}
}
