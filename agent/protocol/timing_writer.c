#include "agent/protocol/timing_writer.h"

#include "decode/base/utf8.h"

/* So that a row fits a line. Histograms add up, so one may be sent in parts. */
enum { BUCKETS_IN_A_ROW = 128 };

_Static_assert(AWAY_KINDS == 5 && INCIDENT_REQUEST == 3, "recordings hold these numbers");

const char *const timing_array_names[TIMING_ARRAYS] = {
	[ARRAY_LATENCY] = "latency",
	[ARRAY_WATCHES] = "watches",
	[ARRAY_AWAY] = "away",
	[ARRAY_FUNCTIONS] = "incident_functions",
	[ARRAY_SPANS] = "incident_spans",
	[ARRAY_BRANCHES] = "incident_branches",
	[ARRAY_THREADS] = "incident_threads",
	[ARRAY_INCIDENTS] = "incidents",
};

struct histogram_part {
	const char *name;
	enum latency_measure measure;
	const struct histogram *histogram;
	unsigned first, end; /* buckets */
	uint64_t cut, sum;   /* zero in all parts but one */
};

static void write_histogram_part(struct detail_writer *writer, const void *row)
{
	const struct histogram_part *part = row;
	const struct histogram *histogram = part->histogram;

	json_string(&writer->json, NULL, part->name);
	JSON_NUMBERS(&writer->json, part->cut, part->measure, part->sum, histogram->min,
		     histogram->max);
	for (unsigned bucket = part->first; bucket < part->end; bucket++)
		if (histogram->buckets[bucket])
			JSON_NUMBERS(&writer->json, bucket, histogram->buckets[bucket]);
}

static void put_histogram(struct detail_writer *writer, struct histogram_part part)
{
	const struct histogram *histogram = part.histogram;
	uint64_t left = histogram->count;

	part.sum = histogram->sum;
	do {
		part.first = part.end;
		for (unsigned used = 0; used < BUCKETS_IN_A_ROW && part.end < HISTOGRAM_BUCKETS;
		     part.end++) {
			used += histogram->buckets[part.end] > 0;
			left -= histogram->buckets[part.end];
		}
		detail_add(writer, timing_array_names[ARRAY_LATENCY], write_histogram_part, &part);
		part.cut = part.sum = 0;
	} while (left && part.end < HISTOGRAM_BUCKETS);
}

static void write_watch(struct detail_writer *writer, const void *row)
{
	const struct latency_row *latency = row;
	const struct call_counts *counts = &latency->counts;

	json_string(&writer->json, NULL, latency->name);
	JSON_NUMBERS(&writer->json, counts->facts, counts->traced_entries, counts->probed_entries,
		     counts->probed);
}

static void put_latency(struct detail_writer *writer, const struct latency_row *row)
{
	const struct histogram *histograms[MEASURES] = { row->ns, row->cycles, row->instructions };

	detail_add(writer, timing_array_names[ARRAY_WATCHES], write_watch, row);
	for (enum latency_measure measure = 0; measure < MEASURES; measure++)
		if (histograms[measure]->count || measure == MEASURE_INSTRUCTIONS)
			put_histogram(
				writer,
				(struct histogram_part){
					.name = row->name,
					.measure = measure,
					.histogram = histograms[measure],
					.cut = measure == MEASURE_INSTRUCTIONS ? row->cut : 0 });
}

/* Control characters take six bytes each, so with two whole names a row might not fit a line. */
static void write_named(struct json *json, const struct named_function *function)
{
	char id[2 * BUILD_ID_MAX + 1], name[NAME_MAX_BYTES];

	json_string(json, NULL, utf8_printable(name, sizeof(name), function->name));
	json_string(json, NULL, utf8_printable(name, sizeof(name), function->image));
	json_string(json, NULL, build_id_text(&function->build_id, id, ""));
	json_address(json, NULL, function->start);
}

static void write_away(struct detail_writer *writer, const void *row)
{
	const struct away_row *away = row;

	write_named(&writer->json, &away->function);
	JSON_NUMBERS(&writer->json, away->kind, away->count, away->ns);
	detail_write_fingerprint(&writer->json, &away->function.build_id);
}

static void write_function(struct detail_writer *writer, const void *row)
{
	const struct incident_function *function = row;

	write_named(&writer->json, &function->function);
	JSON_NUMBERS(&writer->json, function->instructions, function->cycles, function->calls);
	detail_write_fingerprint(&writer->json, &function->function.build_id);
}

static void write_span(struct detail_writer *writer, const void *row)
{
	const struct incident_span *span = row;

	json_signed(&writer->json, NULL, span->tid);
	JSON_NUMBERS(&writer->json, span->begin_ns, span->end_ns - span->begin_ns, span->function,
		     span->depth, span->away, span->began_earlier, span->ends_later);
}

static void write_branch(struct detail_writer *writer, const void *row)
{
	const struct incident_branch *branch = row;

	JSON_NUMBERS(&writer->json, branch->kind, branch->from_function, branch->to_function);
	json_address(&writer->json, NULL, branch->from);
	json_address(&writer->json, NULL, branch->to);
}

static void write_indexes(struct json *json, const uint16_t *indexes, size_t count)
{
	json_number(json, NULL, count);
	for (size_t i = 0; i < count; i++)
		json_number(json, NULL, indexes[i]);
}

static void write_thread(struct detail_writer *writer, const void *row)
{
	const struct incident_thread *thread = row;
	struct json *json = &writer->json;

	json_string(json, NULL, thread->comm);
	json_signed(json, NULL, thread->pid);
	json_signed(json, NULL, thread->tid);
	JSON_NUMBERS(json, thread->roles, thread->ns, thread->is_stack_whole);
	write_indexes(json, thread->stack, thread->depth);
	write_indexes(json, thread->calls, thread->call_count);
}

static void write_incident(struct detail_writer *writer, const void *row)
{
	const struct incident_row *incident = row;
	struct json *json = &writer->json;

	json_string(json, NULL, incident->trigger);
	json_string(json, NULL, incident->comm);
	json_signed(json, NULL, incident->pid);
	json_signed(json, NULL, incident->tid);
	json_signed(json, NULL, incident->cpu);
	json_address(json, NULL, incident->severity);
	json_address(json, NULL, incident->time_ns);
	JSON_NUMBERS(json, incident->kind, (uint32_t)incident->signal, incident->limit,
		     incident->is_timed, incident->is_truncated, incident->is_stack_whole,
		     incident->duration_ns, incident->instructions, incident->cycles,
		     incident->omitted_spans);
	json_numbers(json, incident->away_ns + 1, AWAY_KINDS - 1);
	write_indexes(json, incident->stack, incident->depth);
	JSON_NUMBERS(json, incident->gaps, incident->is_unfinished, incident->is_wake_up);
}

static void put_incident(struct detail_writer *writer, const struct incident_row *incident)
{
	for (size_t i = 0; i < incident->function_count; i++)
		detail_add(writer, timing_array_names[ARRAY_FUNCTIONS], write_function,
			   &incident->functions[i]);
	for (size_t i = 0; i < incident->span_count; i++)
		detail_add(writer, timing_array_names[ARRAY_SPANS], write_span,
			   &incident->spans[i]);
	for (size_t i = 0; i < incident->branch_count; i++)
		detail_add(writer, timing_array_names[ARRAY_BRANCHES], write_branch,
			   &incident->branches[i]);
	for (size_t i = 0; i < incident->thread_count; i++)
		detail_add(writer, timing_array_names[ARRAY_THREADS], write_thread,
			   &incident->threads[i]);
	detail_add(writer, timing_array_names[ARRAY_INCIDENTS], write_incident, incident);
}

void timing_put(struct detail_writer *writer, const struct row *row)
{
	if (row->type == ROW_LATENCY)
		put_latency(writer, row->latency);
	else if (row->type == ROW_AWAY)
		detail_add(writer, timing_array_names[ARRAY_AWAY], write_away, row->away);
	else if (row->type == ROW_INCIDENT)
		put_incident(writer, row->incident);
}
