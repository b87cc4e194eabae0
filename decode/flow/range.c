#include "decode/flow/range.h"

#include "decode/flow/code_scan.h"

unsigned block_instruction_size(struct images *images, const struct block *block, uint64_t address)
{
	size_t available = 0;
	const uint8_t *code = NULL;

	if (block->is_thumb)
		code = images_code(images, block->image, address, &available);
	return available >= 2 ? t32_size(load16(code)) : A32_SIZE;
}

/* Cuts a block off at the first instruction boundary from `limit` on. */
static void cut_short(struct images *images, struct block *block, uint32_t limit)
{
	for (block->size = 0; block->size < limit; block->instructions++) {
		block->last_size =
			(uint8_t)block_instruction_size(images, block, block->start + block->size);
		block->size += block->last_size;
	}
}

/* The code also says where a direct branch leads, and tells AArch32's returns from its jumps. */
static void describe_branch(struct images *images, struct block *block, bool is_a64)
{
	struct block scanned = { .start = block->start,
				 .image = block->image,
				 .function = block->function,
				 .form = is_a64 ? BLOCK_A64 : BLOCK_AARCH32,
				 .is_thumb = block->is_thumb };

	code_scan(images, &scanned, block->size);
	scanned.form = BLOCK_STATED;
	if (scanned.size == block->size && branch_can_be_taken(scanned.kind) &&
	    branch_is_direct(scanned.kind) == branch_is_direct(block->kind))
		*block = scanned;
}

static void take_rest(struct images *images, struct block *block, const struct range *rest)
{
	block->size = (uint16_t)(rest->end - rest->start);
	block->instructions = (uint16_t)rest->instructions;
	block->last_size = rest->last_size;
	block->kind = (uint8_t)rest->kind;
	if (!branch_can_be_taken(rest->kind))
		return;
	block->is_conditional = rest->is_conditional;
	describe_branch(images, block, rest->is_a64);
}

/* Returns the node for as much of `rest` as one block can hold, or 0. */
static uint32_t first_node_of(struct flow *flow, const struct region *region,
			      const struct range *rest)
{
	struct counters *counters = flow->counters;
	uint64_t size = rest->end - rest->start;
	struct block block = { .start = rest->start - region->bias,
			       .image = region->image,
			       .size = (uint16_t)min64(size, UINT16_MAX),
			       .form = BLOCK_STATED,
			       .is_thumb = rest->is_thumb };
	uint32_t number = path_graph_find(&counters->graph, &flow->at, &block);
	bool may_link = flow_is_within(flow, region);

	if (!number) {
		block.function = counters_function(counters, &flow->at, block.image, block.start);
		if (!block.function)
			return 0;

		uint32_t limit = block_limit(counters->functions, &block, !rest->is_a64);

		if (size > limit)
			cut_short(flow->images, &block, limit);
		if (size <= limit || block.size >= size)
			take_rest(flow->images, &block, rest);
		number = path_graph_find(&counters->graph, &flow->at, &block);
	}
	if (!number)
		return counters_add(counters, &flow->at, &block, may_link);
	if (may_link)
		path_graph_link(&counters->graph, &flow->at, number);
	return number;
}

/* The node that came next last time, if it is the whole of this range. It saves two lookups. */
static uint32_t linked_node(const struct flow *flow, const struct range *range)
{
	const struct path_graph *graph = &flow->counters->graph;
	uint32_t number = path_node_next(path_node_at(graph, flow->at.node), flow->at.taken);
	const struct path_node *node = path_node_at(graph, number);

	return node->form == BLOCK_STATED && !flow->at.is_counted &&
			       path_node_start(graph, node) + flow->bias == range->start &&
			       path_node_size(node) == range->end - range->start &&
			       path_node_is_thumb(node) == range->is_thumb
		       ? number
		       : 0;
}

static void execute_in_pieces(struct flow *flow, const struct range *range)
{
	struct range rest = *range;

	do {
		const struct region *region = flow_locate(flow, rest.start);

		if (!region)
			return;
		flow_expect(flow, rest.start);

		uint32_t number = first_node_of(flow, region, &rest);
		const struct path_node *node = path_node_at(&flow->counters->graph, number);

		if (!number) {
			flow_undecodable(flow, rest.start);
			return;
		}
		flow_execute(flow, number, rest.start, rest.is_taken);
		rest.start += path_node_size(node);
		rest.instructions -= path_node_instructions(node);
	} while (rest.start != rest.end && rest.end - rest.start <= range->end - range->start);
}

void flow_execute_range(struct flow *flow, const struct range *range)
{
	uint32_t number = linked_node(flow, range);

	if (number)
		flow_execute(flow, number, range->start, range->is_taken);
	else
		execute_in_pieces(flow, range);
}
