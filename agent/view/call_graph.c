#include "agent/view/call_graph.h"

#include <stdlib.h>

#define NODE_KEY offsetof(struct graph_node, depth)

/* Returns false if the table is too small. */
static bool add_paths(struct call_graph *graph, const struct profile *profile)
{
	top_k_for_each(row, &profile->tables[PROFILE_CALLS]) {
		uint32_t number = 0;

		if (table_room(&graph->nodes) < call_depth(row))
			return false;
		graph_node_at(graph, 0)->inclusive += row->weight;
		for (uint32_t i = 0; i < call_depth(row); i++) {
			struct graph_node key = { .function = row->data[i], .parent = number };

			number = table_find_or_add(&graph->nodes, &key, NODE_KEY);
			graph_node_at(graph, number)->depth = i + 1;
			graph_node_at(graph, number)->inclusive += row->weight;
		}
		graph_node_at(graph, number)->self += row->weight;
		graph_node_at(graph, number)->calls += load64(top_k_value(row));
	}
	return true;
}

/* Ties are broken by the path itself, so that the order does not depend on the rows' order. */
static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct graph_node *a = *(struct graph_node *const *)left,
				*b = *(struct graph_node *const *)right;
	int order = compare64(b->inclusive, a->inclusive);

	order = order ? order : compare64(a->depth, b->depth);
	for (; !order && a != b;
	     a = graph_node_at(context, a->parent), b = graph_node_at(context, b->parent))
		order = compare64(a->function, b->function);
	return order;
}

static void link_children(struct call_graph *graph)
{
	uint32_t count = graph->nodes.count - 1;

	for (uint32_t i = 0; i < count; i++)
		graph->by_weight[i] = graph_node_at(graph, i + 1);
	qsort_r(graph->by_weight, count, sizeof(struct graph_node *), compare_nodes, graph);
	while (count--) {
		struct graph_node *node = graph->by_weight[count],
				  *parent = graph_node_at(graph, node->parent);

		node->next_sibling = parent->first_child;
		parent->first_child = (uint32_t)(node - graph_node_at(graph, 0));
	}
}

int call_graph_build(struct call_graph *graph, const struct profile *profile, struct error *error)
{
	/* Most callers have a row of their own, so this is nearly always enough at once. */
	size_t capacity = 2 * ((size_t)profile->tables[PROFILE_CALLS].count + CALL_MAX_DEPTH);

	*graph = (struct call_graph){ 0 };
	for (; !table_init(&graph->nodes, capacity, sizeof(struct graph_node), NODE_KEY);
	     capacity *= 2) {
		if (add_paths(graph, profile)) {
			graph->by_weight = calloc(graph->nodes.count, sizeof(struct graph_node *));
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
