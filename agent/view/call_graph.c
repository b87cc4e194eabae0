#include "agent/view/call_graph.h"

#include <stdlib.h>

#define NODE_KEY offsetof(struct call_node, depth)

/* Returns false if the table is too small. */
static bool add_paths(struct call_graph *graph, const struct profile *profile)
{
	tally_for_each(row, &profile->tables[PROFILE_CALLS]) {
		uint32_t number = 0;

		if (table_room(&graph->nodes) < call_depth(row))
			return false;
		call_node_at(graph, 0)->inclusive += row->weight;
		for (uint32_t i = 0; i < call_depth(row); i++) {
			struct call_node key = { .function = row->data[i], .parent = number };

			number = table_find_or_add(&graph->nodes, &key, NODE_KEY);
			call_node_at(graph, number)->depth = i + 1;
			call_node_at(graph, number)->inclusive += row->weight;
		}
		call_node_at(graph, number)->self += row->weight;
		call_node_at(graph, number)->calls += load64(tally_value(row));
	}
	return true;
}

/* Ties are broken by the path itself, so that the order does not depend on the rows' order. */
static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct call_node *a = *(struct call_node *const *)left,
			       *b = *(struct call_node *const *)right;
	int order = compare64(b->inclusive, a->inclusive);

	order = order ? order : compare64(a->depth, b->depth);
	for (; !order && a != b;
	     a = call_node_at(context, a->parent), b = call_node_at(context, b->parent))
		order = compare64(a->function, b->function);
	return order;
}

static void link_children(struct call_graph *graph)
{
	uint32_t count = graph->nodes.count - 1;

	for (uint32_t i = 0; i < count; i++)
		graph->by_weight[i] = call_node_at(graph, i + 1);
	qsort_r(graph->by_weight, count, sizeof(struct call_node *), compare_nodes, graph);
	while (count--) {
		struct call_node *node = graph->by_weight[count],
				 *parent = call_node_at(graph, node->parent);

		node->next_sibling = parent->first_child;
		parent->first_child = (uint32_t)(node - call_node_at(graph, 0));
	}
}

int call_graph_build(struct call_graph *graph, const struct profile *profile, struct error *error)
{
	/* Most callers have a row of their own, so this is nearly always enough at once. */
	size_t capacity = 2 * ((size_t)profile->tables[PROFILE_CALLS].count + CALL_MAX_DEPTH);

	*graph = (struct call_graph){ 0 };
	for (; !table_init(&graph->nodes, capacity, sizeof(struct call_node), NODE_KEY);
	     capacity *= 2) {
		if (add_paths(graph, profile)) {
			graph->by_weight = calloc(graph->nodes.count, sizeof(struct call_node *));
			break;
		}
		table_fini(&graph->nodes);
	}
	if (!graph->by_weight) {
		call_graph_fini(graph);
		return fail(error, "out of memory for the call tree");
	}
	link_children(graph);
	return 0;
}

void call_graph_fini(struct call_graph *graph)
{
	table_fini(&graph->nodes);
	free(graph->by_weight);
	graph->by_weight = NULL;
}
