#include "decode/watch/descent.h"

static bool has(const uint16_t *functions, size_t count, uint16_t function)
{
	while (count && functions[count - 1] != function)
		count--;
	return count;
}

void descent_see(struct descent *descent, const struct call_nodes *nodes, int32_t tid,
		 uint32_t node)
{
	struct descent seen = { .tid = tid };
	uint32_t lead = node;

	for (unsigned depth = 0; call_node_is_frame(&nodes->rows[lead]);
	     lead = call_nodes_caller(nodes, lead))
		node = ++depth > DESCENT_FRAMES ? call_nodes_caller(nodes, node) : node;
	for (unsigned i = 0; i < DESCENT_FRAMES && call_node_is_frame(&nodes->rows[node]); i++) {
		seen.functions[i] = nodes->rows[node].function;
		node = call_nodes_caller(nodes, node);
	}
	if (!seen.functions[DESCENT_FRAMES - 1])
		return;
	/* A stack that is known only from within the recursion says nothing of its start. */
	if (!has(seen.functions, DESCENT_FRAMES - 1, seen.functions[DESCENT_FRAMES - 1]))
		*descent = seen;
}

void descent_complete(const struct descent *descent, int32_t tid, struct call_stack *stack)
{
	uint32_t kept = (uint32_t)min64(stack->depth, CALL_MAX_DEPTH - DESCENT_FRAMES - 1);

	if (stack->is_whole || descent->tid != tid || stack->depth < DESCENT_FRAMES ||
	    !has(stack->functions, stack->depth - 1, stack->functions[stack->depth - 1]) ||
	    !has(descent->functions, DESCENT_FRAMES, stack->functions[stack->depth - 1]))
		return;
	stack->functions[kept] = FUNCTION_ELIDED;
	memcpy(stack->functions + kept + 1, descent->functions, sizeof(descent->functions));
	stack->depth = kept + 1 + DESCENT_FRAMES;
}
