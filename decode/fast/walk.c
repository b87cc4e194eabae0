#include "decode/fast/walk.h"

#include "decode/arch/a64.h"
#include "decode/etm4/atoms.h"
#include "decode/flow/range.h"
#include "decode/model/registers.h"

void walk_init(struct walk *walk, struct flow *flow)
{
	const struct tracer *tracer = &flow->tracer;

	*walk = (struct walk){
		.flow = flow,
		.form = bits_of(tracer->idr[2], 31, 31) ? BLOCK_SCANNED_WITH_WAITS : BLOCK_SCANNED,
		.returns.is_enabled =
			(tracer->config & CONFIG_RETURN_STACK) && bits_of(tracer->idr[0], 9, 9),
	};
}

static void push_return(struct return_stack *stack, uint64_t address)
{
	stack->entries[++stack->top % RETURN_STACK_DEPTH] = address;
	stack->depth += stack->depth < RETURN_STACK_DEPTH;
}

void walk_set_address(struct walk *walk, uint64_t address)
{
	struct return_stack *stack = &walk->returns;

	walk->address = address;
	walk->has_address = true;
	if (stack->delayed_push)
		push_return(stack, stack->delayed_push);
	stack->awaits_target = false;
	stack->delayed_push = 0;
}

void walk_forget_returns(struct walk *walk)
{
	walk->returns.depth = 0;
	walk->returns.delayed_push = 0;
}

static bool pop_if_awaited(struct walk *walk)
{
	struct return_stack *stack = &walk->returns;

	if (!stack->awaits_target)
		return true;
	if (!stack->depth)
		return false;
	stack->depth--;
	walk_set_address(walk, stack->entries[stack->top-- % RETURN_STACK_DEPTH]);
	return true;
}

static void note_taken_branch(struct return_stack *stack, enum branch_kind kind, uint64_t after)
{
	if (kind == BRANCH_CALL)
		push_return(stack, after);
	stack->awaits_target = kind >= BRANCH_INDIRECT_JUMP;
	stack->delayed_push = kind == BRANCH_INDIRECT_CALL ? after : 0;
}

/* Reads on until an instruction that the tracer reports, the limit, or the end of the code. */
static void scan(struct images *images, struct block *block, uint32_t limit)
{
	const uint8_t *code = NULL;
	size_t available = 0;

	for (; block->size < limit && block->kind == BRANCH_NONE; code += A64_SIZE) {
		if (available < A64_SIZE)
			code = images_code(images, block->image, block->start + block->size,
					   &available);
		if (!code || available < A64_SIZE)
			break;
		if (a64_may_branch(load32(code))) {
			struct a64_branch branch =
				a64_classify(load32(code), block->form == BLOCK_SCANNED_WITH_WAITS);
			bool is_direct = branch.kind == BRANCH_JUMP || branch.kind == BRANCH_CALL;

			block->kind = (uint8_t)branch.kind;
			block->target = block->size + branch.offset;
			block->flags = (branch.is_conditional ? BLOCK_CONDITIONAL : 0) |
				       (is_direct ? BLOCK_HAS_TARGET : 0);
		}
		block->size += A64_SIZE;
		available -= A64_SIZE;
	}
	block->instructions = block->size / A64_SIZE;
	block->last_size = A64_SIZE;
}

static uint32_t scan_new_block(struct counters *counters, struct block *block)
{
	block->function = counters_function(counters, block->image, block->start);
	if (block->function)
		scan(counters->images, block,
		     counters_block_limit(counters, block->function, block->start));
	if (!block->size)
		return 0;

	uint32_t number = counters_add(counters, &counters->blocks, block);

	*block_at(counters, number) = *block;
	return number;
}

/* Returns 0, having counted the loss, if there is no code at `pc`. */
static uint32_t block_for(const struct walk *walk, uint64_t pc)
{
	struct counters *counters = walk->flow->counters;
	const struct region *region = flow_locate(walk->flow, pc);

	if (!region)
		return 0;

	struct block block = { .start = pc - region->bias,
			       .image = (uint16_t)region->image,
			       .form = (uint16_t)walk->form };
	uint32_t number = table_find(&counters->blocks, &block, BLOCK_KEY);

	if (!number)
		number = scan_new_block(counters, &block);
	if (!number)
		flow_undecodable(walk->flow, pc);
	return number;
}

/* Finds the block at next_pc, and links it to the last if the two can never be mapped apart. */
static uint32_t link_successor(struct walk *walk)
{
	struct flow *flow = walk->flow;
	struct counters *counters = flow->counters;
	uint64_t pc = flow->next_pc;
	uint32_t number = block_for(walk, pc);
	struct block *from = block_at(counters, flow->at.block);
	const struct block *to = block_at(counters, number);

	if (number && flow->at.block && to->image == from->image && to->form == from->form &&
	    pc - to->start == flow->bias)
		from->next[flow->at.taken] = number;
	else
		walk->is_repeatable = false;
	return number;
}

static uint32_t next_block(struct walk *walk, uint64_t *pc)
{
	struct flow *flow = walk->flow;
	const struct counters *counters = flow->counters;

	if (walk->has_address) {
		walk->has_address = false;
		*pc = walk->address;
		return block_for(walk, *pc);
	}
	if (!flow->knows_next)
		return 0;
	*pc = flow->next_pc;

	uint32_t linked = block_at(counters, flow->at.block)->next[flow->at.taken];

	return LIKELY(linked && !counters->needs_compaction) ? linked : link_successor(walk);
}

bool walk_atoms(struct walk *walk, uint8_t header)
{
	const struct counters *counters = walk->flow->counters;
	uint64_t pc;

	for (uint32_t atoms = atoms_of(header); atoms > 1;) {
		if (!pop_if_awaited(walk))
			return false;

		uint32_t number = next_block(walk, &pc);

		/* Atoms mean nothing until the next address, and may hide calls and returns. */
		if (!number) {
			walk->is_repeatable = false;
			flow_skip(walk->flow);
			walk_forget_returns(walk);
			break;
		}

		const struct block *block = block_at(counters, number);
		bool taken = (atoms & 1) && block->kind >= BRANCH_JUMP;

		walk->first_block = walk->first_block ? walk->first_block : number;
		walk->is_repeatable &= flow_execute(walk->flow, number, pc, taken);
		if (walk->returns.is_enabled && taken)
			note_taken_branch(&walk->returns, block->kind, pc + block->size);
		atoms >>= block->kind != BRANCH_NONE;
	}
	return true;
}

static bool has_branch(const struct walk *walk, const uint8_t *code, size_t size)
{
	for (size_t at = 0; at < size; at += A64_SIZE)
		if (a64_may_branch(load32(code + at)) &&
		    a64_classify(load32(code + at), walk->form == BLOCK_SCANNED_WITH_WAITS).kind)
			return true;
	return false;
}

/* How many bytes from `pc` towards `end` can be read. A branch there would have had an atom. */
static uint64_t straight_run(const struct walk *walk, uint64_t pc, uint64_t end)
{
	struct flow *flow = walk->flow;
	bool agrees = true;
	uint64_t at = pc;

	while (at < end) {
		uint32_t image;
		size_t size = 0;
		const struct region *region = address_space_find(&flow->space, at, &image);
		const uint8_t *code =
			region ? images_code(flow->images, region->image, at - region->bias, &size)
			       : NULL;

		size = min_size(size, end - at) / A64_SIZE * A64_SIZE;
		if (!code || !size)
			break;
		if (agrees && has_branch(walk, code, size)) {
			flow_disagree(flow, region->image);
			agrees = false;
		}
		at += size;
	}
	return at - pc;
}

bool walk_exception(struct walk *walk, uint64_t return_address)
{
	struct flow *flow = walk->flow;

	if (!pop_if_awaited(walk))
		return false;

	uint64_t pc = walk->has_address ? walk->address : flow->next_pc;

	/* The code has an indirect branch here, and the trace has no target for it. */
	if (!walk->has_address && !flow->knows_next && flow->at.taken)
		flow_disagree_here(flow);
	if ((walk->has_address || flow->knows_next) && pc < return_address &&
	    !flow->thread.is_ignored) {
		uint64_t size =
			straight_run(walk, pc, min64(return_address, pc + UINT32_MAX / 2 + 1));
		struct range range = { .start = pc,
				       .end = pc + size,
				       .instructions = (uint32_t)(size / A64_SIZE),
				       .last_size = A64_SIZE };

		if (size)
			flow_execute_range(flow, &range);
		if (range.end < return_address)
			flow_undecodable(flow, range.end);
	}
	flow_exception(flow, &return_address);
	walk_set_address(walk, return_address);
	return true;
}
