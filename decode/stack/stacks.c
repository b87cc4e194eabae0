#include "decode/stack/stacks.h"

#include <stdlib.h>

#include "decode/stack/call_rows.h"
#include "decode/stack/parking.h"
#include "decode/stack/room.h"
#include "decode/stack/sink_order.h"

int stacks_init(struct stacks *stacks, const struct stacks_budget *budget, bool keeps_paths,
		struct functions *functions, struct tasks *tasks)
{
	*stacks = (struct stacks){ .keeps_paths = keeps_paths,
				   .tree.functions = functions,
				   .tasks = tasks,
				   .diagnostics = functions->images->diagnostics };
	parking_init(stacks);
	if (call_nodes_init(&stacks->tree.nodes, budget->nodes) ||
	    sequence_shortcuts_init(&stacks->sequences, budget->sequences, &stacks->tree.nodes) ||
	    sink_periods_init(&stacks->periods, budget->periods))
		return -1;
	return stack_samples_init(&stacks->samples, budget->samples);
}

void stacks_fini(struct stacks *stacks)
{
	free(stacks->frame_rules);
	stack_samples_fini(&stacks->samples);
	sink_periods_fini(&stacks->periods);
	sequence_shortcuts_fini(&stacks->sequences);
	call_nodes_fini(&stacks->tree.nodes);
}

void stacks_listen(struct stacks *stacks, struct stack_listener *listener)
{
	stacks->listener = listener;
}

void stacks_add_sample(struct stacks *stacks, const struct stack_event *event, uint64_t time)
{
	if (stacks->keeps_paths)
		stack_samples_add(&stacks->samples, event, time);
}

void stacks_rewind_samples(struct stacks *stacks)
{
	for (struct cpu_stack *cpu = stacks->first; cpu; cpu = cpu->next)
		cpu->samples = (struct sample_cursor){ 0 };
}

void stacks_end_chunk(struct stacks *stacks)
{
	sink_order_catch_up(stacks);
}

void stacks_gap(struct stacks *stacks)
{
	parking_void_all(stacks);
}

void stacks_flush(struct stacks *stacks)
{
	room_merge(stacks);
	for (struct cpu_stack *cpu = stacks->first; cpu; cpu = cpu->next) {
		struct call_node *node = call_node_at(&stacks->tree, cpu->node);

		cpu->held_back = (uint32_t)min64(cpu->held_back, node->self);
		node->self -= cpu->held_back;
	}
	call_rows_send(&stacks->tree);
	for (struct cpu_stack *cpu = stacks->first; cpu; cpu = cpu->next) {
		call_node_at(&stacks->tree, cpu->node)->self += cpu->held_back;
		cpu->held_back = 0;
	}
}

void stacks_sweep(struct stacks *stacks)
{
	room_sweep(stacks);
}

void stacks_drop(struct stacks *stacks)
{
	for (struct cpu_stack *cpu = stacks->first; cpu; cpu = cpu->next) {
		cpu->node = 0;
		cpu->is_running = false;
		cpu->last_node = cpu->undecided = (struct row_ref){ 0 };
	}
	diagnostics_lose(stacks->diagnostics, LOSS_EVICTED_STACKS, 1);
	parking_void_all(stacks);
}

void stacks_keep_functions(void *holder, const struct compaction *compaction)
{
	struct call_nodes *nodes = &((struct stacks *)holder)->tree.nodes;

	for (struct call_node *node = nodes->rows + 1; node < nodes->rows + nodes->count; node++)
		node->function = (uint16_t)compaction_keep(compaction, node->function);
	if (!compaction->is_marking)
		call_nodes_reindex(nodes);
}
