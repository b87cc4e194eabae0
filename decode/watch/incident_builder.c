#include "decode/watch/incident_builder.h"

uint16_t builder_index(struct builder *builder, uint32_t function)
{
	uint32_t *count = &builder->row->function_count;

	if (function && !builder->indexes[function] && *count < MAX_FUNCTIONS) {
		builder->functions[*count].function =
			named_function_of(builder->source->stacks->tree.functions, function);
		builder->indexes[function] = (uint16_t)(*count)++;
	}
	return builder->indexes[function];
}

/* Of a deeper stack than fits, a quarter of the frames are the outermost. */
static uint32_t place_of_frame(uint32_t frame, uint32_t depth, uint32_t room)
{
	uint32_t inner = room - room / 4 - 1;

	if (depth <= room || frame < inner)
		return frame;
	return depth - frame < room - inner ? room - (depth - frame) : inner;
}

static bool is_elided(uint32_t frame, uint32_t depth, uint32_t room)
{
	return depth > room && place_of_frame(frame, depth, room) == room - room / 4 - 1;
}

static void read_stack(const struct call_nodes *nodes, uint32_t node, struct call_stack *stack)
{
	uint32_t depth = 0;

	for (uint32_t at = node; call_node_is_frame(&nodes->rows[at]);
	     at = call_nodes_caller(nodes, at))
		depth++;
	for (uint32_t i = 0; i < depth; i++, node = call_nodes_caller(nodes, node))
		stack->functions[place_of_frame(i, depth, CALL_MAX_DEPTH)] =
			is_elided(i, depth, CALL_MAX_DEPTH) ? FUNCTION_ELIDED
							    : nodes->rows[node].function;
	stack->depth = (uint32_t)min64(depth, CALL_MAX_DEPTH);
	stack->is_whole = node && nodes->rows[node].kind == NODE_ROOT;
}

static void unwind(const struct incident_source *source, const struct thread_stack *found,
		   struct call_stack *stack)
{
	struct tasks *tasks = source->stacks->tasks;
	struct address_space space = { .tasks = tasks, .tags = source->tags, .cpu = NO_CPU };

	address_space_enter(&space,
			    &(struct exec_context){ .process = tasks_find(tasks, found->pid),
						    .not_before = source->alive_at,
						    .not_after = source->alive_at });
	stacks_unwind(source->stacks, &space, found, stack);
}

void builder_find_stack(const struct builder *builder, int32_t tid, uint32_t node,
			struct call_stack *stack)
{
	const struct incident_source *source = builder->source;
	struct call_stack unwound;

	read_stack(&source->stacks->tree.nodes, node, stack);
	for (size_t i = 0; !stack->is_whole && i < source->stack_count; i++) {
		if (source->found[i].tid != tid)
			continue;
		unwind(source, &source->found[i], &unwound);
		if (unwound.is_whole || unwound.depth > stack->depth)
			*stack = unwound;
	}
	descent_complete(source->descent, tid, stack);
}

uint32_t builder_put_stack(struct builder *builder, const struct call_stack *stack,
			   uint16_t *indexes, uint32_t room)
{
	uint32_t count = (uint32_t)min64(stack->depth, room);

	for (uint32_t i = 0; i < stack->depth; i++)
		indexes[count - 1 - place_of_frame(i, stack->depth, room)] = builder_index(
			builder,
			is_elided(i, stack->depth, room) ? FUNCTION_ELIDED : stack->functions[i]);
	return count;
}

void builder_add_stack(struct builder *builder)
{
	const struct incident_source *source = builder->source;
	struct incident_row *row = builder->row;
	struct call_stack stack;

	if (source->entry_stack)
		unwind(source, source->entry_stack, &stack);
	else
		builder_find_stack(builder, row->tid, source->node, &stack);
	row->stack = builder->stack;
	row->depth = builder_put_stack(builder, &stack, builder->stack, CALL_MAX_DEPTH);
	row->is_stack_whole = stack.is_whole;
}
