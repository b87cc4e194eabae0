#include "decode/fast/block_scan.h"

#include "decode/arch/a64.h"

/* Reads on until an instruction that the tracer reports, the limit, or the end of the code. */
static void scan(struct images *images, struct block *block, uint32_t limit)
{
	struct a64_branch branch = { BRANCH_NONE, false, 0 };
	const uint8_t *code = NULL;
	size_t available = 0;
	uint32_t size = 0;

	for (; size < limit && branch.kind == BRANCH_NONE; size += A64_SIZE) {
		if (available < A64_SIZE)
			code = images_code(images, block->image, block->start + size, &available);
		if (!code || available < A64_SIZE)
			break;
		if (a64_may_branch(load32(code)))
			branch =
				a64_classify(load32(code), block->form == BLOCK_SCANNED_WITH_WAITS);
		code += A64_SIZE;
		available -= A64_SIZE;
	}
	block->size = (uint16_t)size;
	block->instructions = (uint16_t)(size / A64_SIZE);
	block->last_size = A64_SIZE;
	block->kind = (uint8_t)branch.kind;
	block->is_conditional = branch.is_conditional;
	block->has_target = branch_is_direct(branch.kind);
	block->target = (int32_t)size - A64_SIZE + branch.offset;
}

uint32_t block_scan_node(struct counters *counters, const struct cursor *at, enum block_form form,
			 const struct region *region, uint64_t pc, bool may_link)
{
	struct block block = { .start = pc - region->bias,
			       .image = region->image,
			       .form = (uint8_t)form };
	uint32_t number = path_graph_find(&counters->graph, at, &block);

	if (number) {
		if (may_link)
			path_graph_link(&counters->graph, at, number);
		return number;
	}
	block.function = counters_function(counters, at, block.image, block.start);
	if (block.function)
		scan(counters->functions->images, &block, block_limit(counters->functions, &block));
	return block.size ? counters_add(counters, at, &block, may_link) : 0;
}
