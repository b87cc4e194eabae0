/* A profile's call paths as a tree, with inclusive counts. */
#ifndef AGENT_VIEW_CALL_GRAPH_H
#define AGENT_VIEW_CALL_GRAPH_H

#include "decode/base/table.h"
#include "decode/profile/profile.h"

struct graph_node {
	uint64_t function;
	uint32_t parent;                    /* 0 for an outermost frame; the key ends here */
	uint32_t depth;                     /* 1 for an outermost frame */
	uint32_t first_child, next_sibling; /* heaviest first; 0 if there is none */
	uint64_t self, inclusive, calls;
};

/* Node 0 stands above the outermost frames, and includes everything. */
struct call_graph {
	struct table nodes;
	struct graph_node **by_weight; /* nodes.count - 1 of them, by inclusive instructions */
};

int call_graph_build(struct call_graph *graph, const struct profile *profile, struct error *error);
void call_graph_fini(struct call_graph *graph);

static inline struct graph_node *graph_node_at(const struct call_graph *graph, uint32_t number)
{
	return table_row(&graph->nodes, number);
}

#endif
