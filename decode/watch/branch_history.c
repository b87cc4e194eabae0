#include "decode/watch/branch_history.h"

struct branch_history *branch_history_of(struct branch_histories *histories, int32_t tid)
{
	struct branch_history *history = &histories->threads[(uint32_t)tid % HISTORIES_KEPT];

	if (history->tid != tid)
		*history = (struct branch_history){ .tid = tid };
	return history;
}

static void arrive(struct branch_history *history, uint32_t function, uint64_t address)
{
	struct incident_branch *branch = &history->pending;

	if (!branch->from_function)
		return;
	branch->to_function = (uint16_t)function;
	branch->to = address;
	history->ring[history->count++ % INCIDENT_MAX_BRANCHES] = *branch;
	*branch = (struct incident_branch){ 0 };
}

static void add_block(struct branch_history *history, const struct block *block, bool taken)
{
	arrive(history, block->function, block->start);
	if (taken)
		history->pending =
			(struct incident_branch){ .from_function = (uint16_t)block->function,
						  .kind = block->kind,
						  .from = block_last_address(block) };
}

static void add_path(struct branch_history *history, const struct path_graph *graph, uint32_t last,
		     bool taken)
{
	const struct path_node *node = path_node_at(graph, last);

	if (node->parent)
		add_path(history, graph, node->parent, node->follows_taken);

	struct block block = path_graph_block(graph, last);

	add_block(history, &block, taken);
}

void branch_history_absorb(struct branch_history *history, const struct counters *counters,
			   struct recent_paths *recent)
{
	uint64_t first = recent->count;

	/*
	 * Each path that ends with a taken branch gives at least one, so older paths are of no use.
	 */
	for (unsigned branches = 0;
	     first && recent->count - first < RECENT_PATHS && branches <= INCIDENT_MAX_BRANCHES;)
		branches += recent->paths[--first % RECENT_PATHS].progress == PATH_ENDED_TAKEN;
	/* With paths missing in between, the older branches would seem to lead to these. */
	if (first)
		*history = (struct branch_history){ .tid = history->tid };
	for (uint64_t i = first; i < recent->count; i++) {
		const struct recent_path *path = &recent->paths[i % RECENT_PATHS];

		add_path(history, &counters->graph, path->node, path->progress == PATH_ENDED_TAKEN);
	}
	recent->count = 0;
}

void branch_history_unreadable(struct branch_history *history, uint64_t pc)
{
	arrive(history, FUNCTION_UNKNOWN, pc);
}
