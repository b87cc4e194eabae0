#include "decode/flow/code_scan.h"

#include "decode/arch/a64.h"

/* An IT governs up to four instructions, and this has room for it and more than those. */
enum { LEAD_INSTRUCTIONS = 4, LEAD_BYTES = 32, HALFWORD = 2 };

static void scan_a64(struct images *images, struct block *block, uint32_t limit)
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
			branch = a64_classify(load32(code), block->form == BLOCK_A64_WITH_WAITS);
		code += A64_SIZE;
		available -= A64_SIZE;
	}
	block->size = (uint16_t)size;
	block->instructions = (uint16_t)(size / A64_SIZE);
	block->last_size = A64_SIZE;
	block->kind = (uint8_t)branch.kind;
	block->is_conditional = branch.is_conditional;
	block->target = (int32_t)size - A64_SIZE + branch.offset;
}

static struct aarch32_reader reader_for(const struct block *block)
{
	return (struct aarch32_reader){ .address = (uint32_t)block_place(block),
					.extras = block->form - BLOCK_AARCH32 };
}

/* A reader that has come to the block through the instructions before it, if they can be told. */
static struct aarch32_reader reader_led_in(struct images *images, const struct block *block)
{
	struct aarch32_reader reader = reader_for(block);
	uint8_t code[LEAD_BYTES + HALFWORD] = { 0 };
	size_t size = block->is_thumb ? LEAD_BYTES : A32_SIZE, at = 0;

	while (size && images_read(images, block->image, block->start - size, code, size) < size)
		size -= HALFWORD;
	/* A halfword that cannot begin a wide instruction is sure to end one of either size. */
	for (bool is_sure = size < LEAD_BYTES; !is_sure && at < size; at += HALFWORD)
		is_sure = t32_size(load16(code + at)) == HALFWORD;
	reader.address -= (uint32_t)(size - at);
	while (at < size)
		at += aarch32_read(&reader, code + at).size;
	return at == size ? reader : reader_for(block);
}

static void read_aarch32(struct aarch32_reader reader, const uint8_t *code, size_t available,
			 struct block *block, uint32_t limit)
{
	block->size = block->instructions = 0;
	block->kind = BRANCH_NONE;
	while (block->size < limit && block->kind == BRANCH_NONE) {
		struct aarch32_instruction last = aarch32_read(&reader, code + block->size);

		if (block->size + (size_t)last.size > available)
			return;
		block->target = block->size + last.offset;
		block->size += (uint16_t)last.size;
		block->instructions++;
		block->last_size = (uint8_t)last.size;
		block->kind = last.kind;
		block->is_conditional = last.is_conditional;
		block->links_by_hand = last.links_by_hand;
	}
}

static void scan_aarch32(struct images *images, struct block *block, uint32_t limit)
{
	uint8_t code[AARCH32_BLOCK_MAX_BYTES + 2 * A32_SIZE];
	size_t available = images_read(images, block->image, block->start, code, limit + A32_SIZE);

	memset(code + available, 0, A32_SIZE);
	read_aarch32(reader_for(block), code, available, block, limit);
	/* An interrupt can come between a branch and the instructions that say what it is. */
	if (branch_can_be_taken(block->kind) &&
	    block->instructions <= (block->is_thumb ? LEAD_INSTRUCTIONS : 1) &&
	    (!block->is_conditional || block->kind != BRANCH_JUMP))
		read_aarch32(reader_led_in(images, block), code, available, block, limit);
}

void code_scan(struct images *images, struct block *block, uint32_t limit)
{
	if (block->form >= BLOCK_AARCH32)
		scan_aarch32(images, block, (uint32_t)min64(limit, AARCH32_BLOCK_MAX_BYTES));
	else
		scan_a64(images, block, (uint32_t)min64(limit, BLOCK_MAX_BYTES));
	block->has_target = branch_is_direct(block->kind);
}
