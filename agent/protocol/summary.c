#include "agent/protocol/summary.h"

#include "agent/protocol/message.h"
#include "agent/view/row_json.h"
#include "agent/view/timing_json.h"
#include "decode/base/bytes.h"

enum { MAX_ROWS = 20, CLOSING_BYTES = 64 + CHECKSUM_BYTES };

static const struct {
	enum profile_table table;
	const char *remainder; /* the name of the instructions that the list leaves out */
	unsigned rows;
	unsigned percent; /* of the room that is left when its turn comes */
} lists[] = {
	{ PROFILE_CPUS, "other_cpus", 16, 10 },
	{ PROFILE_PROCESSES, "other_processes", 8, 12 },
	{ PROFILE_THREADS, "other_threads", 8, 14 },
	{ PROFILE_FUNCTIONS, "other_functions", MAX_ROWS, 50 },
	{ PROFILE_PATHS, "other_paths", 5, 45 },
	{ PROFILE_CALLS, "other_calls", 5, 100 },
};

static void write_list(struct json *json, const struct profile *profile, size_t list)
{
	enum profile_table table = lists[list].table;
	const struct top_k_row *rows[MAX_ROWS];
	size_t count = top_k_heaviest(&profile->tables[table], rows, lists[list].rows);
	size_t limit = json->used + (json->size - json->used) * lists[list].percent / 100;
	uint64_t left = profile->cost.instructions;

	json_open(json, table_names[table], '[');
	for (size_t i = 0; i < count && rows[i]->weight; i++) {
		struct json before = *json;

		json_open(json, NULL, '{');
		row_json(json, profile, table, rows[i]);
		json_close(json, '}');
		if (json->has_overflowed || json->used + CLOSING_BYTES > limit)
			*json = before;
		else
			left -= min64(left, rows[i]->weight);
	}
	json_close(json, ']');
	json_number(json, lists[list].remainder, left);
}

/* As many as fit half of the line. */
static void write_latencies(struct json *json, const struct timings *timings)
{
	if (!timings->latency_count)
		return;
	json_open(json, "latency", '[');
	for (size_t i = 0; i < timings->latency_count; i++) {
		struct json before = *json;

		json_open(json, NULL, '{');
		latency_json(json, timings->latencies[i]);
		json_close(json, '}');
		if (json->has_overflowed || json->used > json->size / 2)
			*json = before;
	}
	json_close(json, ']');
}

size_t summary_write_incident(char line[STREAM_MAX_LINE], uint64_t window,
			      const struct incident_row *incident)
{
	struct json json = json_start(line, STREAM_MAX_LINE - CLOSING_BYTES, NULL);

	json_open_message(&json, "incident");
	json_number(&json, "window", window);
	incident_head_json(&json, incident);

	struct json head = json;

	incident_stack_json(&json, incident);
	if (json.has_overflowed)
		json = head;
	json.size += CLOSING_BYTES;
	message_end(&json);
	return json.used;
}

size_t summary_write(char line[STREAM_MAX_LINE], const struct window_row *window,
		     const struct profile *profile, uint64_t detail_lines)
{
	/* Leaves room for the hello and the end, so that even a stream of one window fits 8 KiB. */
	struct json json = json_start(line, STREAM_MAX_LINE - KIB, NULL);
	const struct coverage *coverage = &profile->totals.coverage;
	uint64_t part, whole = totals_coverage(&profile->totals, &part);

	json_open_message(&json, "window");
	json_number(&json, "number", window->number);
	json_string(&json, "mark", *window->mark ? window->mark : NULL);
	cost_json(&json, profile, profile->cost);
	json_number(&json, "duration_ns", window->duration_ns);
	json_number(&json, "time_ms", window->end_time_ms);
	if (window->is_live) {
		json_number(&json, "traced_ns", window->traced_ns);
		json_number(&json, "agent_cpu_ns", window->agent_cpu_ns);
	}
	if (coverage->ran || coverage->covered) {
		json_number(&json, "ran", coverage->ran);
		json_number(&json, "covered", coverage->covered);
	}
	if (coverage->blind)
		json_number(&json, "blind", coverage->blind);
	if (coverage->shortfalls & SHORTFALL_SAMPLED)
		json_fraction(&json, "weight",
			      coverage_weight(coverage, profile->cost.instructions));
	if (whole)
		json_ratio(&json, "coverage", part, whole);
	else if (window->is_live)
		json_ratio(&json, "coverage", window->traced_ns, window->duration_ns);
	totals_json(&json, &profile->totals, false);
	json_number(&json, "detail_lines", detail_lines);
	folded_json(&json, profile);
	write_latencies(&json, &profile->timings);
	for (size_t list = 0; list < COUNT_OF(lists); list++)
		write_list(&json, profile, list);
	message_end(&json);
	return json.used;
}
