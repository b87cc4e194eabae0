/* Stands in without CONFIG_STACK_COPIES, when no sample has a copy of the stack to read frames in.
 */
#include "decode/image/aarch32_frames.h"
#include "decode/image/frame_rules.h"

const struct frame_rule *frame_rules_find(struct frame_rules **rules,
					  const struct function_code *code, uint64_t address)
{
	(void)rules, (void)code, (void)address;
	return NULL;
}

bool aarch32_frame_at(const struct function_code *code, uint64_t address,
		      struct aarch32_frame *frame)
{
	(void)code, (void)address, (void)frame;
	return false;
}

bool aarch32_frame_after_call(const struct function_code *code, uint64_t address,
			      struct aarch32_frame *frame)
{
	return aarch32_frame_at(code, address, frame);
}

bool aarch32_is_outermost(const struct function_code *code, uint64_t address)
{
	return aarch32_follows_call(code, address);
}

bool aarch32_follows_call(const struct function_code *code, uint64_t address)
{
	(void)code, (void)address;
	return false;
}
