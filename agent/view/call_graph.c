#include "agent/view/call_graph.h"

#include <stdio.h>
#include <stdlib.h>

#define NODE_KEY offsetof(struct graph_node, depth)

enum { OWNER_LEVELS = 2 };

/* Adds the cost to the child that `key` names, and returns that child's number. */
static uint32_t descend(struct call_graph *graph, uint32_t parent, struct graph_node key,
			struct cost cost)
{
	key.parent = parent;

	uint32_t number = table_find_or_add(&graph->nodes, &key, NODE_KEY);

	graph_node_at(graph, number)->depth = graph_node_at(graph, parent)->depth + 1;
	cost_add(&graph_node_at(graph, number)->inclusive, cost);
	return number;
}

static void add_path(struct call_graph *graph, const struct top_k_row *row)
{
	const struct call_key *call = call_key_of(row);
	const struct call_info *info = call_info_of(row);
	struct graph_node process = { .kind = NODE_PROCESS,
				      .pid = call->owner.pid,
				      .tid = OWNER_ANY };
	struct graph_node thread = { .kind = NODE_THREAD,
				     .pid = call->owner.pid,
				     .tid = call->owner.tid };
	uint32_t number = 0;

	cost_add(&graph_node_at(graph, 0)->inclusive, info->cost);
	if (process.pid != OWNER_ANY && process.pid != NO_TASK)
		number = descend(graph, number, process, info->cost);
	if (thread.tid != OWNER_ANY && thread.tid != NO_TASK)
		number = descend(graph, number, thread, info->cost);
	for (uint32_t i = 0; i < call_depth(row); i++)
		number = descend(graph, number, (struct graph_node){ .function = call->frames[i] },
				 info->cost);
	cost_add(&graph_node_at(graph, number)->self, info->cost);
	graph_node_at(graph, number)->calls += info->calls;
}

/* Returns false if the table is too small. */
static bool add_paths(struct call_graph *graph, const struct profile *profile)
{
	top_k_for_each(row, &profile->tables[PROFILE_CALLS]) {
		if (table_room(&graph->nodes) < OWNER_LEVELS + call_depth(row))
			return false;
		add_path(graph, row);
	}
	return true;
}

/* Ties are broken by the path itself, so that the order does not depend on the rows' order. */
static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct call_graph *graph = context;
	const struct graph_node *a = *(struct graph_node *const *)left,
				*b = *(struct graph_node *const *)right;
	int order = compare64(cost_estimate(b->inclusive, graph->metric),
			      cost_estimate(a->inclusive, graph->metric));

	order = order ? order : compare64(a->depth, b->depth);
	for (; !order && a != b;
	     a = graph_node_at(graph, a->parent), b = graph_node_at(graph, b->parent))
		order = a->function != b->function
				? compare64(a->function, b->function)
				: memcmp(a, b, offsetof(struct graph_node, parent));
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

	*graph = (struct call_graph){ .metric = profile->metric };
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

const char *graph_node_label(char text[LABEL_SIZE], const struct profile *profile,
			     const struct graph_node *node)
{
	if (node->kind == NODE_FUNCTION)
		return function_label(text, profile, node->function);
	snprintf(text, LABEL_SIZE, "[%s %d %s]", node->kind == NODE_THREAD ? "thread" : "process",
		 node->kind == NODE_THREAD ? node->tid : node->pid,
		 profile_comm(profile, node->pid, node->tid));
	return text;
}
