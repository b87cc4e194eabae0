#include "agent/host/export/html_frames.h"

#include "agent/host/page/frames.h"
#include "agent/view/call_graph.h"

static void write_node(struct frame_writer *writer, const struct profile *profile,
		       const struct graph_node *node)
{
	const uint64_t counts[] = { node->calls, cost_estimate(node->self, METRIC_INSTRUCTIONS),
				    cost_estimate(node->self, METRIC_CYCLES) };
	char name[LABEL_SIZE];

	frames_add(writer, &(struct frame){ node->depth, graph_node_label(name, profile, node),
					    node->kind != NODE_FUNCTION, counts });
}

/* Callers come before their callees. Returns 0 after the last node. */
static uint32_t next_node(const struct call_graph *graph, const struct graph_node *node)
{
	if (node->first_child)
		return node->first_child;
	while (node->depth && !node->next_sibling)
		node = graph_node_at(graph, node->parent);
	return node->next_sibling;
}

/* What each column adds up to, with the work that has no call path. */
static void write_wholes(struct json *json, const struct profile *profile, struct cost in_frames)
{
	struct cost whole = profile->cost;

	cost_take(&whole, in_frames);
	cost_add(&whole, in_frames);
	json_open(json, "wholes", '[');
	JSON_NUMBERS(json, 0, cost_estimate(whole, METRIC_INSTRUCTIONS));
	if (profile->cost.cycles)
		json_number(json, NULL, cost_estimate(whole, METRIC_CYCLES));
	json_close(json, ']');
}

int html_frames_write(struct json *json, const struct profile *profile, struct error *error)
{
	struct frame_writer writer = { .json = json, .columns = profile->cost.cycles ? 3 : 2 };
	struct call_graph graph;

	if (call_graph_build(&graph, profile, error))
		return -1;
	write_wholes(json, profile, graph_node_at(&graph, 0)->inclusive);
	json_open(json, "frames", '[');
	for (uint32_t number = graph_node_at(&graph, 0)->first_child; number;
	     number = next_node(&graph, graph_node_at(&graph, number)))
		write_node(&writer, profile, graph_node_at(&graph, number));
	json_close(json, ']');
	call_graph_fini(&graph);
	return frames_finish(&writer, error);
}
