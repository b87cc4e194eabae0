/* Call paths, block paths, loops and branches as text. */
#include <inttypes.h>
#include <stdlib.h>

#include "agent/view/call_graph.h"
#include "agent/view/flow_graph.h"
#include "agent/view/path_table.h"
#include "agent/view/table_cells.h"

/* The heaviest nodes make a tree, because a node never outweighs its parent. */
static void write_subtree(FILE *to, const struct profile *profile, const struct call_graph *graph,
			  const bool *is_shown, uint32_t number)
{
	char self[GROUPED_SIZE], calls[GROUPED_SIZE], name[LABEL_SIZE];

	for (; number; number = graph_node_at(graph, number)->next_sibling) {
		const struct graph_node *node = graph_node_at(graph, number);

		if (!is_shown[number])
			continue;
		table_put_weight(to, profile,
				 profile_share(profile, node->inclusive, profile->metric),
				 cost_in(node->inclusive, profile->metric));
		fprintf(to, "%15s %12s  %*s", grouped(self, cost_in(node->self, profile->metric)),
			grouped(calls, node->calls), (int)node->depth - 1, "");
		table_put_name(to, graph_node_label(name, profile, node), 0);
		fputc('\n', to);
		write_subtree(to, profile, graph, is_shown, node->first_child);
	}
}

static int write_calls(FILE *to, const struct profile *profile,
		       const struct view_settings *settings, struct error *error)
{
	struct call_graph graph;

	if (call_graph_build(&graph, profile, error))
		return -1;

	bool *is_shown = calloc(graph.nodes.count, sizeof(*is_shown));

	for (size_t i = 0; is_shown && i < view_limit(settings, graph.nodes.count - 1); i++)
		is_shown[graph.by_weight[i] - graph_node_at(&graph, 0)] = true;
	fprintf(to, "\n  Share%s       Inclusive             Self        Calls  Call path\n",
		error_heading(profile));
	if (is_shown)
		write_subtree(to, profile, &graph, is_shown, graph_node_at(&graph, 0)->first_child);
	table_put_error_bound(to, profile, PROFILE_CALLS);
	call_graph_fini(&graph);

	int result = is_shown ? 0 : fail(error, "out of memory");

	free(is_shown);
	return result;
}

static void write_path(FILE *to, const struct profile *profile, const struct top_k_row *row)
{
	char text[LABEL_SIZE];

	table_put_weight(to, profile,
			 profile_row_share(profile, PROFILE_PATHS, row, METRIC_INSTRUCTIONS),
			 row->weight);
	fprintf(to, "%12s  ", grouped(text, path_count(row)));
	table_put_name(to, function_label(text, profile, path_key_of(row)->function), 0);
	fprintf(to, "%s\n", path_label(text, profile, row));
}

static int write_paths(FILE *to, const struct profile *profile,
		       const struct view_settings *settings, struct error *error)
{
	size_t count;
	const struct top_k_row **rows =
		profile_heaviest(profile, PROFILE_PATHS, settings->top, &count);

	if (!rows)
		return fail(error, "out of memory");
	fprintf(to, "\n  Share%s    Instructions         Count  Block path\n",
		error_heading(profile));
	for (size_t i = 0; i < count; i++)
		write_path(to, profile, rows[i]);
	table_put_error_bound(to, profile, PROFILE_PATHS);
	free(rows);
	return 0;
}

static int write_points(FILE *to, const struct profile *profile,
			const struct view_settings *settings, bool are_loops, struct error *error)
{
	struct flow_points points;
	char count[GROUPED_SIZE], part[GROUPED_SIZE], name[LABEL_SIZE];

	if ((are_loops ? flow_graph_loops : flow_graph_branches)(profile, &points, error))
		return -1;
	fprintf(to, "\n%15s %15s %11s  %s\n", are_loops ? "Iterations" : "Runs",
		are_loops ? "Entries" : "Taken", are_loops ? "Per entry" : "Taken %",
		are_loops ? "Loop" : "Branch");
	for (size_t i = 0; i < view_limit(settings, points.count); i++) {
		const struct flow_point *point = &points.items[i];

		fprintf(to, "%15s %15s ", grouped(count, point->count), grouped(part, point->part));
		if (!are_loops)
			fprintf(to, "%11.1f", percent_of(point->part, point->count));
		else if (point->part)
			fprintf(to, "%11.1f", (double)point->count / (double)point->part);
		else
			fprintf(to, "%11s", "-");
		fprintf(to, "  0x%" PRIx64 " in ", point->address);
		table_put_name(to, function_label(name, profile, point->function), 0);
		fputc('\n', to);
	}
	table_put_error_bound(to, profile, PROFILE_BLOCKS);
	free(points.items);
	return 0;
}

int path_table_write(FILE *to, const struct profile *profile, const struct view_settings *settings,
		     struct error *error)
{
	if ((view_shows(settings, VIEW_CALLS) && write_calls(to, profile, settings, error)) ||
	    (view_shows(settings, VIEW_PATHS) && write_paths(to, profile, settings, error)) ||
	    (view_shows(settings, VIEW_LOOPS) &&
	     write_points(to, profile, settings, true, error)) ||
	    (view_shows(settings, VIEW_BRANCHES) &&
	     write_points(to, profile, settings, false, error)))
		return -1;
	return 0;
}
