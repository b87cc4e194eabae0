/*
 * Stands in without CONFIG_STACK_COPIES, when no sample has a copy of the stack to read frames in.
 */
#include "decode/stack/unwinding.h"

const struct frame_rule *frame_rules_find(struct frame_rules **rules,
					  const struct function_code *code, uint64_t address)
{
	(void)rules, (void)code, (void)address;
	return NULL;
}

enum chain_end unwinding_add_aarch32_copy(struct unwinding *unwinding)
{
	(void)unwinding;
	return CHAIN_BROKEN;
}
