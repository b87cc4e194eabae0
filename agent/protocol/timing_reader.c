#include "agent/protocol/timing_reader.h"

#include <stdio.h>
#include <stdlib.h>

#include "agent/protocol/field_reader.h"
#include "agent/protocol/timing_writer.h"

/* Of each kind, in one incident. A function's index must stay below NO_INCIDENT_FUNCTION. */
enum { MAX_PARTS = 1 << 15 };

static const struct histogram empty;

static bool put_watch(struct fields *fields, struct row_consumer *consumer)
{
	struct latency_row row = { take_text(fields), 0, &empty, &empty, &empty, { 0 } };

	row.counts.facts = take_small(fields, UINT16_MAX);
	row.counts.traced_entries = take_count(fields);
	row.counts.probed_entries = take_count(fields);
	row.counts.probed = take_count(fields);
	if (!fields->is_spoilt)
		consumer->put(consumer, &(struct row){ .type = ROW_LATENCY, .latency = &row });
	return !fields->is_spoilt;
}

static bool put_latency(struct fields *fields, struct row_consumer *consumer)
{
	const struct histogram *histograms[MEASURES] = { &empty, &empty, &empty };
	struct histogram histogram = { 0 };
	struct latency_row row = { .name = take_text(fields) };

	row.cut = take_count(fields);
	histograms[take_small(fields, MEASURES - 1)] = &histogram;
	histogram.sum = take_count(fields);
	histogram.min = take_count(fields);
	histogram.max = take_count(fields);
	while (has_more(fields)) {
		uint32_t bucket = take_small(fields, HISTOGRAM_BUCKETS - 1);
		uint64_t count = take_count(fields);

		histogram.buckets[bucket] += count;
		histogram.count += count;
	}
	row.ns = histograms[MEASURE_NS];
	row.cycles = histograms[MEASURE_CYCLES];
	row.instructions = histograms[MEASURE_INSTRUCTIONS];
	if (!fields->is_spoilt)
		consumer->put(consumer, &(struct row){ .type = ROW_LATENCY, .latency = &row });
	return !fields->is_spoilt;
}

static void read_named(struct fields *fields, struct named_function *function)
{
	function->name = take_text(fields);
	function->image = take_text(fields);
	function->build_id = take_build_id(fields);
	function->start = take_address(fields);
}

static bool put_away(struct fields *fields, struct row_consumer *consumer)
{
	struct away_row row;

	read_named(fields, &row.function);
	row.kind = take_small(fields, AWAY_KINDS - 1);
	row.count = take_count(fields);
	row.ns = take_count(fields);
	take_fingerprint(fields, &row.function.build_id);
	if (!fields->is_spoilt)
		consumer->put(consumer, &(struct row){ .type = ROW_AWAY, .away = &row });
	return !fields->is_spoilt;
}

/* The context of these fields is the incident. */
static uint16_t take_function(struct fields *fields)
{
	const struct incident_row *incident = fields->context;

	return (uint16_t)take_within(fields, 0, (int64_t)incident->function_count - 1);
}

static bool read_function(struct fields fields, struct incident_function *function)
{
	read_named(&fields, &function->function);
	function->instructions = take_count(&fields);
	function->cycles = take_count(&fields);
	function->calls = take_count(&fields);
	take_fingerprint(&fields, &function->function.build_id);
	return !fields.is_spoilt;
}

static bool read_span(struct fields fields, struct incident_span *span)
{
	span->tid = take_signed(&fields);
	span->begin_ns = take_count(&fields);
	span->end_ns = span->begin_ns + take_count(&fields);
	span->function = take_function(&fields);
	span->depth = (uint16_t)take_small(&fields, UINT16_MAX);
	span->away = (uint8_t)take_small(&fields, AWAY_KINDS - 1);
	span->began_earlier = take_small(&fields, 1);
	span->ends_later = take_small(&fields, 1);
	return !fields.is_spoilt;
}

static bool read_branch(struct fields fields, struct incident_branch *branch)
{
	const struct incident_row *incident = fields.context;

	branch->kind = (uint8_t)take_small(&fields, BRANCH_KINDS - 1);
	branch->from_function = take_function(&fields);
	branch->to_function = (uint16_t)take_small(&fields, NO_INCIDENT_FUNCTION);
	branch->from = take_address(&fields);
	branch->to = take_address(&fields);
	return !fields.is_spoilt && (branch->to_function < incident->function_count ||
				     branch->to_function == NO_INCIDENT_FUNCTION);
}

static uint32_t take_functions(struct fields *fields, uint16_t *indexes, uint32_t room)
{
	uint32_t count = take_small(fields, room);

	for (size_t i = 0; i < count; i++)
		indexes[i] = take_function(fields);
	return count;
}

static bool read_thread(struct fields fields, struct incident_thread *thread)
{
	snprintf(thread->comm, COMM_SIZE, "%s", take_text(&fields));
	thread->pid = take_signed(&fields);
	thread->tid = take_signed(&fields);
	thread->roles = (uint8_t)take_small(&fields, UINT8_MAX);
	thread->ns = take_count(&fields);
	thread->is_stack_whole = take_small(&fields, 1);
	thread->depth = (uint8_t)take_functions(&fields, thread->stack, THREAD_MAX_DEPTH);
	thread->call_count = (uint8_t)take_functions(&fields, thread->calls, THREAD_MAX_CALLS);
	return !fields.is_spoilt;
}

static bool read_head(struct fields *fields, struct incident_row *incident,
		      uint16_t stack[INCIDENT_MAX_DEPTH])
{
	incident->trigger = take_text(fields);
	incident->comm = take_text(fields);
	incident->pid = take_signed(fields);
	incident->tid = take_signed(fields);
	incident->cpu = take_signed(fields);
	incident->severity = take_address(fields);
	incident->time_ns = take_address(fields);
	incident->kind = take_small(fields, INCIDENT_REQUEST);
	incident->signal = (int)take_small(fields, UINT8_MAX);
	incident->limit = take_small(fields, UINT32_MAX);
	incident->is_timed = take_small(fields, 1);
	incident->is_truncated = take_small(fields, 1);
	incident->is_stack_whole = take_small(fields, 1);
	incident->duration_ns = take_count(fields);
	incident->instructions = take_count(fields);
	incident->cycles = take_count(fields);
	incident->omitted_spans = take_count(fields);
	for (size_t kind = 1; kind < AWAY_KINDS; kind++)
		incident->away_ns[kind] = take_count(fields);
	incident->depth = take_functions(fields, stack, INCIDENT_MAX_DEPTH);
	incident->stack = stack;
	incident->gaps = (uint32_t)take_optional(fields);
	incident->is_unfinished = take_optional(fields);
	incident->is_wake_up = take_optional(fields);
	return !fields->is_spoilt;
}

static bool put_incident(const struct timing_reader *reader, struct fields *head,
			 struct row_consumer *consumer)
{
	struct incident_row incident = { .function_count =
						 (uint32_t)count_elements(reader->functions),
					 .span_count = (uint32_t)count_elements(reader->spans),
					 .branch_count = (uint32_t)count_elements(reader->branches),
					 .thread_count =
						 (uint32_t)count_elements(reader->threads) };
	struct incident_function *functions =
		calloc(incident.function_count + 1, sizeof(*functions));
	struct incident_span *spans = calloc(incident.span_count + 1, sizeof(*spans));
	struct incident_branch *branches = calloc(incident.branch_count + 1, sizeof(*branches));
	struct incident_thread *threads = calloc(incident.thread_count + 1, sizeof(*threads));
	uint16_t stack[INCIDENT_MAX_DEPTH];

	head->context = &incident;

	bool is_sound =
		functions && spans && branches && threads && read_head(head, &incident, stack);

	head->context = NULL;
	for (size_t i = 0; is_sound && i < incident.function_count; i++)
		is_sound = read_function(fields_at(&incident, reader->functions, i), &functions[i]);
	for (size_t i = 0; is_sound && i < incident.span_count; i++)
		is_sound = read_span(fields_at(&incident, reader->spans, i), &spans[i]);
	for (size_t i = 0; is_sound && i < incident.branch_count; i++)
		is_sound = read_branch(fields_at(&incident, reader->branches, i), &branches[i]);
	for (size_t i = 0; is_sound && i < incident.thread_count; i++)
		is_sound = read_thread(fields_at(&incident, reader->threads, i), &threads[i]);
	incident.threads = threads;
	incident.functions = functions;
	incident.spans = spans;
	incident.branches = branches;
	if (is_sound)
		consumer->put(consumer,
			      &(struct row){ .type = ROW_INCIDENT, .incident = &incident });
	free(functions);
	free(spans);
	free(branches);
	free(threads);
	return is_sound;
}

static bool keep_part(struct json_object **parts, struct json_object *row)
{
	if (!*parts)
		*parts = json_object_new_array();
	if (!*parts || count_elements(*parts) == MAX_PARTS || json_object_array_add(*parts, row))
		return false;
	json_object_get(row);
	return true;
}

static bool take_row(struct timing_reader *reader, enum timing_array array, struct fields fields,
		     struct row_consumer *consumer)
{
	switch (array) {
	case ARRAY_LATENCY:
		return put_latency(&fields, consumer);
	case ARRAY_WATCHES:
		return put_watch(&fields, consumer);
	case ARRAY_AWAY:
		return put_away(&fields, consumer);
	case ARRAY_FUNCTIONS:
		return keep_part(&reader->functions, fields.array);
	case ARRAY_SPANS:
		return keep_part(&reader->spans, fields.array);
	case ARRAY_BRANCHES:
		return keep_part(&reader->branches, fields.array);
	case ARRAY_THREADS:
		return keep_part(&reader->threads, fields.array);
	default:
		break;
	}

	bool is_sound = put_incident(reader, &fields, consumer);

	timing_reader_clear(reader);
	return is_sound;
}

uint64_t timing_reader_take(struct timing_reader *reader, struct json_object *message,
			    struct row_consumer *consumer)
{
	uint64_t damaged = 0;

	for (enum timing_array array = 0; array < TIMING_ARRAYS; array++) {
		struct json_object *rows =
			json_object_object_get(message, timing_array_names[array]);

		for (size_t i = 0; i < count_elements(rows); i++)
			damaged += !take_row(reader, array, fields_at(NULL, rows, i), consumer);
	}
	return damaged;
}

void timing_reader_clear(struct timing_reader *reader)
{
	json_object_put(reader->functions);
	json_object_put(reader->spans);
	json_object_put(reader->branches);
	json_object_put(reader->threads);
	*reader = (struct timing_reader){ 0 };
}
