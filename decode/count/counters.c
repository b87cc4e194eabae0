#include "decode/count/counters.h"

#include <stdlib.h>

#include "decode/count/code_roles.h"

int counters_init(struct counters *counters, const struct counters_budget *budget, bool wants_paths,
		  struct functions *functions)
{
	enum { PARTS = 32 };
	size_t part = budget->paths / PARTS;

	*counters = (struct counters){ .order = malloc(part),
				       .order_size = (uint32_t)(part / sizeof(uint32_t)),
				       .wants_paths = wants_paths,
				       .functions = functions };
	if (!counters->order || path_graph_init(&counters->graph, budget->paths - part, functions))
		return -1;
	counters->graph.has_steps = wants_paths;
	counters->counted = calloc(counters->graph.capacity / 64 + 1, sizeof(uint64_t));
	if (!counters->counted)
		return -1;
	return table_init(&counters->extras,
			  budget->extras / (sizeof(struct extra) + TABLE_ROW_OVERHEAD),
			  sizeof(struct extra), EXTRA_KEY);
}

void counters_fini(struct counters *counters)
{
	path_graph_fini(&counters->graph);
	table_fini(&counters->extras);
	free(counters->order);
	free(counters->counted);
}

void counters_check_room(struct counters *counters)
{
	counters->needs_compaction =
		functions_are_full(counters->functions) || path_graph_is_full(&counters->graph);
}

uint32_t counters_add(struct counters *counters, const struct cursor *at, struct block *block,
		      bool may_link)
{
	code_roles_review(counters->functions, block);

	uint32_t number = path_graph_add(&counters->graph, at, block, may_link);

	counters->needs_compaction |= path_graph_is_full(&counters->graph);
	return number;
}

uint32_t counters_function(struct counters *counters, const struct cursor *at, uint32_t image,
			   uint64_t address)
{
	uint32_t number = path_node_at(&counters->graph, at->node)->function;
	const struct function *last = function_at(counters->functions, number);

	/* Most new blocks are in the function of the last, which saves a search of the symbols. */
	if (last->image == image && address >= last->start && address < last->end &&
	    counters->functions->images->slots[image].state != IMAGE_UNUSABLE)
		return number;
	number = functions_find(counters->functions, image, address);
	counters->needs_compaction |= functions_are_full(counters->functions);
	return number;
}
