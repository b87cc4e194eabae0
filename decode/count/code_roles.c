#include "decode/count/code_roles.h"

#include "decode/arch/a64.h"
#include "decode/image/function_shape.h"

static void add_roles(struct functions *functions, struct function *function, unsigned roles)
{
	if (!(roles & ~function->roles))
		return;
	if (functions->before_change)
		functions->before_change(functions);
	function->roles |= (uint16_t)roles;
}

static enum instruction_set set_of(const struct image *image, const struct block *block)
{
	return image->is_64bit ? SET_A64 : block->is_thumb ? SET_THUMB : SET_A32;
}

/* A kernel's stacks change with its threads, which the trace names. */
static void examine(struct functions *functions, struct function *function,
		    const struct block *block)
{
	static const uint16_t roles[] = { [SHAPE_STUB] = ROLE_STUB,
					  [SHAPE_LOADS_STACK] = ROLE_LOADS_CONTEXT | ROLE_UNWINDS,
					  [SHAPE_SWAPS_STACKS] = ROLES_OF_SWAP,
					  [SHAPE_LEAVES_STACK] = ROLE_SAVES_CONTEXT };
	const struct image *image = &functions->images->slots[block->image];

	function->is_examined = true;
	if (image->kind != MAPPING_FILE || (function->roles & ~(ROLE_WATCHED | ROLE_GUESSED)))
		return;

	enum function_shape shape =
		function_shape_of(&(struct function_code){ functions->images, block->image,
							   function->start, function->end },
				  set_of(image, block));

	if (shape == SHAPE_NO_RECORD || !image->is_64bit)
		stack_demand_foresee_copies(&functions->stack_demand);
	/* One that has a name is the programmer's, and makes a tail call. */
	if (shape != SHAPE_STUB || !functions->names[function->name])
		add_roles(functions, function, roles[shape]);
}

/* 0 if there is no code there. */
static uint32_t word_at(struct functions *functions, const struct block *block, uint64_t address)
{
	uint8_t bytes[A64_SIZE] = { 0 };

	images_read(functions->images, block->image, address, bytes, sizeof(bytes));
	return load32(bytes);
}

/* `mov x16, xN` and `br x16`, to which -mharden-sls=blr makes a BL in place of each BLR. */
static bool is_call_stub(struct functions *functions, const struct block *block, uint64_t address)
{
	return (word_at(functions, block, address) & 0xffe0ffff) == 0xaa0003f0 &&
	       word_at(functions, block, address + A64_SIZE) == 0xd61f0200;
}

/* Whether a BL in the block's function leads to this address, which is further on in it. */
static bool is_called_from_within(struct functions *functions, const struct block *block,
				  uint64_t address)
{
	enum { BL = 0x25 };

	for (uint64_t at = function_at(functions, block->function)->start; at < address;
	     at += A64_SIZE)
		if (word_at(functions, block, at) ==
		    ((uint32_t)BL << 26 | (address - at) / A64_SIZE))
			return true;
	return false;
}

void code_roles_review(struct functions *functions, struct block *block)
{
	struct function *function = function_at(functions, block->function);

	if (!function->is_examined)
		examine(functions, function, block);
	if (!function_has_sure_bounds(function))
		return;

	uint64_t target = without_thumb_bit(block_place(block) + (uint64_t)block->target);
	uint64_t stub = block_last_address(block) - A64_SIZE;

	/* A call of the very next instruction only reads the program counter. */
	if (block->kind == BRANCH_CALL && block->has_target && target > function->start &&
	    target < function->end && target != block->start + block->size &&
	    !is_call_stub(functions, block, target))
		add_roles(functions, function, ROLE_HAS_SUBROUTINE);
	if (block->kind == BRANCH_INDIRECT_JUMP && block->start >= stub && !block->is_thumb &&
	    is_call_stub(functions, block, stub) && is_called_from_within(functions, block, stub)) {
		block->kind = BRANCH_INDIRECT_CALL;
		block->links_by_hand = true;
	}
}
