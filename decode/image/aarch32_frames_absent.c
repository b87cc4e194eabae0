/* Stands in without the parsers for ETMv3 and PTM, beside which alone stacks are copied. */
#include "decode/image/aarch32_frames.h"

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
