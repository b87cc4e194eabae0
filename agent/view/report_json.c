#include "agent/view/report_json.h"

#include <stdlib.h>

#include "agent/view/call_graph.h"
#include "agent/view/flow_graph.h"
#include "agent/view/row_json.h"
#include "agent/view/timing_json.h"
#include "decode/decoder.h"

static int write_list(struct json *json, const struct profile *profile, enum profile_table table,
		      uint64_t top, struct error *error)
{
	size_t count;
	const struct top_k_row **rows = profile_heaviest(profile, table, top, &count);

	if (!rows)
		return fail(error, "out of memory");
	json_open(json, table_names[table], '[');
	for (size_t i = 0; i < count && (rows[i]->weight || table == PROFILE_MARKS); i++) {
		json_open(json, NULL, '{');
		row_json(json, profile, table, rows[i]);
		if (table_has_costs(table))
			share_json(json, profile,
				   profile_row_share(profile, table, rows[i], METRIC_INSTRUCTIONS));
		json_close(json, '}');
	}
	json_close(json, ']');
	free(rows);
	return 0;
}

static int write_images(struct json *json, const struct profile *profile, struct error *error)
{
	size_t count;
	const struct top_k_row **rows = profile_heaviest(profile, PROFILE_IMAGES, 0, &count);
	char id[2 * BUILD_ID_MAX + 1];

	if (!rows)
		return fail(error, "out of memory");
	json_open(json, "images", '[');
	for (size_t i = 0; i < count; i++) {
		const struct image_info *image = image_info_of(rows[i]);

		json_open(json, NULL, '{');
		json_string(json, "image", image->path);
		json_string(json, "build_id", build_id_text(&image->build_id, id, NULL));
		cost_json(json, profile, image->cost);
		share_json(json, profile, profile_share(profile, image->cost, METRIC_INSTRUCTIONS));
		json_number(json, "undecoded", image->undecoded);
		json_close(json, '}');
	}
	json_close(json, ']');
	free(rows);
	return 0;
}

static void write_stack(struct json *json, const struct profile *profile,
			const struct call_graph *graph, const struct graph_node *node)
{
	char text[LABEL_SIZE];

	if (node->parent)
		write_stack(json, profile, graph, graph_node_at(graph, node->parent));
	json_string(json, NULL,
		    node->kind == NODE_FUNCTION ? profile_function(profile, node->function)->name
						: graph_node_label(text, profile, node));
}

static int write_calls(struct json *json, const struct profile *profile,
		       const struct view_settings *settings, struct error *error)
{
	struct call_graph graph;

	if (call_graph_build(&graph, profile, error))
		return -1;
	json_open(json, "calls", '[');
	for (size_t i = 0; i < view_limit(settings, graph.nodes.count - 1); i++) {
		const struct graph_node *node = graph.by_weight[i];

		json_open(json, NULL, '{');
		json_open(json, "stack", '[');
		write_stack(json, profile, &graph, node);
		json_close(json, ']');
		function_json(json, profile, node->function);
		json_number(json, "calls", node->calls);
		json_number(json, "self", node->self.instructions);
		json_number(json, "inclusive", node->inclusive.instructions);
		share_json(json, profile,
			   profile_share(profile, node->inclusive, METRIC_INSTRUCTIONS));
		json_fraction(json, "self_share",
			      profile_share(profile, node->self, METRIC_INSTRUCTIONS).value);
		if (profile->cost.cycles) {
			json_number(json, "self_cycles", node->self.cycles);
			json_number(json, "inclusive_cycles", node->inclusive.cycles);
		}
		json_close(json, '}');
	}
	json_close(json, ']');
	call_graph_fini(&graph);
	return 0;
}

static int write_points(struct json *json, const struct profile *profile,
			const struct view_settings *settings, bool are_loops, struct error *error)
{
	struct flow_points points;

	if ((are_loops ? flow_graph_loops : flow_graph_branches)(profile, &points, error))
		return -1;
	json_open(json, are_loops ? "loops" : "branches", '[');
	for (size_t i = 0; i < view_limit(settings, points.count); i++) {
		const struct flow_point *point = &points.items[i];

		json_open(json, NULL, '{');
		function_json(json, profile, point->function);
		json_address(json, are_loops ? "header" : "address", point->address);
		json_number(json, are_loops ? "iterations" : "count", point->count);
		json_number(json, are_loops ? "entries" : "taken", point->part);
		if (are_loops)
			json_ratio(json, "iterations_per_entry", point->count, point->part);
		else
			json_ratio(json, "taken_share", point->part, point->count);
		json_close(json, '}');
	}
	json_close(json, ']');
	free(points.items);
	return 0;
}

static int write_timings(struct json *json, const struct profile *profile, struct error *error)
{
	const struct timings *timings = &profile->timings;

	json_open(json, "latency", '[');
	for (size_t i = 0; i < timings->latency_count; i++) {
		json_open(json, NULL, '{');
		latency_json(json, timings->latencies[i]);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_open(json, "incidents", '[');
	for (size_t i = 0; i < timings->incident_count; i++) {
		json_open(json, NULL, '{');
		if (incident_json(json, profile, timings->incidents[i], error))
			return -1;
		json_close(json, '}');
	}
	json_close(json, ']');
	return 0;
}

static int write_lists(struct json *json, const struct profile *profile,
		       const struct view_settings *settings, struct error *error)
{
	uint64_t top = settings->top;

	return write_list(json, profile, PROFILE_CPUS, 0, error) ||
	       write_list(json, profile, PROFILE_PROCESSES, top, error) ||
	       write_list(json, profile, PROFILE_THREADS, top, error) ||
	       write_images(json, profile, error) ||
	       write_list(json, profile, PROFILE_FUNCTIONS, top, error) ||
	       write_list(json, profile, PROFILE_BLOCKS, top, error) ||
	       write_list(json, profile, PROFILE_EDGES, top, error) ||
	       write_list(json, profile, PROFILE_MARKS, 0, error) ||
	       write_list(json, profile, PROFILE_AWAY, top, error) ||
	       write_timings(json, profile, error) ||
	       (view_shows(settings, VIEW_CALLS) && write_calls(json, profile, settings, error)) ||
	       (view_shows(settings, VIEW_PATHS) &&
		write_list(json, profile, PROFILE_PATHS, top, error)) ||
	       (view_shows(settings, VIEW_LOOPS) &&
		write_points(json, profile, settings, true, error)) ||
	       (view_shows(settings, VIEW_BRANCHES) &&
		write_points(json, profile, settings, false, error));
}

int report_json_write(FILE *to, const struct profile *profile, const struct view_settings *settings,
		      struct error *error)
{
	char buffer[BUFSIZ];
	struct json json = json_start(buffer, sizeof(buffer), to);
	struct totals totals = profile_totals(profile);

	json_open(&json, NULL, '{');
	cost_json(&json, profile, profile->cost);
	totals_json(&json, &totals, true);
	json_string(&json, "opencsd", *totals.opencsd ? totals.opencsd : decoder_opencsd_version());
	coverage_json(&json, profile);
	if (profile->detail & DETAIL_PATHS)
		whole_stacks_json(&json, profile);
	if (write_lists(&json, profile, settings, error))
		return -1;
	folded_json(&json, profile);
	json_open(&json, "warnings", '[');
	top_k_for_each(row, &profile->tables[PROFILE_WARNINGS])
		json_string(&json, NULL, entry_text(row));
	json_close(&json, ']');
	json_end_line(&json);
	return 0;
}

int report_json_write_incident(FILE *to, const struct profile *profile,
			       const struct incident_row *incident, struct error *error)
{
	char buffer[BUFSIZ];
	struct json json = json_start(buffer, sizeof(buffer), to);

	json_open(&json, NULL, '{');
	if (incident_json(&json, profile, incident, error))
		return -1;
	json_end_line(&json);
	return 0;
}
