/* The part of decode/stack/unwinding.h that reads a copy of a 32-bit stack. */
#include "decode/arch/aarch32.h"
#include "decode/image/aarch32_frames.h"
#include "decode/stack/unwinding.h"

/* In the flags of a ucontext that no siginfo comes before; and for both of glibc's trampolines. */
enum { MARK = 0x5ac3c35a, TRAMPOLINE_SIZE = 16 };

/* The registers of the function that was added last. */
struct registers {
	uint32_t stack, link, bases[BASES];
};

/* 0 if the address is outside the copy. */
static uint32_t word_at(const struct unwinding *unwinding, uint32_t address)
{
	return (uint32_t)stack_sample_slot(unwinding->samples, unwinding->sample,
					   address - (uint32_t)unwinding->sample->stack_pointer);
}

/* Goes to the registers of the caller, as it will have them when the frame's function returns. */
static void leave_frame(const struct unwinding *unwinding, const struct aarch32_frame *frame,
			struct registers *registers)
{
	enum { SAVED_SP = 12 };
	uint32_t stack = frame->has_grown
				 ? registers->bases[frame->base] - (uint32_t)frame->base_offset
				 : registers->stack;
	uint32_t top = stack + (uint32_t)frame->size;

	if (frame->return_slot != IN_LINK_REGISTER)
		registers->link = word_at(unwinding, stack + (uint32_t)frame->return_slot);
	if (stack < registers->stack ||
	    (frame->is_context && word_at(unwinding, top - SAVED_SP) != top))
		registers->link = 0;
	registers->stack = top;
	for (size_t i = 0; i < BASES; i++)
		if (frame->saved[i])
			registers->bases[i] =
				word_at(unwinding, registers->stack - (uint32_t)frame->saved[i]);
}

/*
 * Adds the function that a signal interrupted, if the last is its handler. The kernel has left a
 * ucontext above that one's frame: either with a mark in its flags, or after a siginfo.
 */
static enum chain_end add_interrupted(struct unwinding *unwinding, struct registers *registers,
				      struct aarch32_frame *frame)
{
	enum { SIGINFO_SIZE = 128, LAST_SIGNAL = 64 };
	enum { R7 = 60, R11 = 76, SP = 84, LR = 88, PC = 92, CPSR = 96 };
	enum { MODE = 0x1f, USER_MODE = 0x10, THUMB_STATE = 0x20 };
	uint32_t first = word_at(unwinding, registers->stack);
	uint32_t context = registers->stack + (first == MARK ? 0 : SIGINFO_SIZE);
	uint32_t state = word_at(unwinding, context + CPSR), count = unwinding->count;

	*registers = (struct registers){ word_at(unwinding, context + SP),
					 word_at(unwinding, context + LR),
					 { word_at(unwinding, context + R7),
					   word_at(unwinding, context + R11) } };
	if ((first != MARK && (first - 1 >= LAST_SIGNAL || word_at(unwinding, context))) ||
	    (state & MODE) != USER_MODE || registers->stack <= context ||
	    unwinding->handler_count ||
	    !unwinding_add(unwinding, word_at(unwinding, context + PC), false))
		return CHAIN_BROKEN;
	unwinding->handler_count = count;
	return aarch32_frame_at(&unwinding->code, unwinding->address | !!(state & THUMB_STATE),
				frame)
		       ? CHAIN_GOES_ON
		       : CHAIN_BROKEN;
}

/* Adds the function to which the last returns, and reads its frame if it has one. */
static enum chain_end add_caller(struct unwinding *unwinding, struct registers *registers,
				 struct aarch32_frame *frame)
{
	enum { HALFWORD = 2, ROOTS = ROLE_STARTS_PROGRAM | ROLE_STARTS_THREAD };
	uint32_t link = registers->link, count = unwinding->count;
	bool is_code = unwinding_add(unwinding, without_thumb_bit(link) - HALFWORD, false);
	uint64_t address = (unwinding->address + HALFWORD) | (link & THUMB_BIT);

	if (!is_code || !aarch32_follows_call(&unwinding->code, address)) {
		unwinding->count = count;
		return add_interrupted(unwinding, registers, frame);
	}
	if ((unwinding_last(unwinding)->roles & ROOTS) ||
	    aarch32_is_outermost(&unwinding->code, address))
		return CHAIN_AT_ROOT;
	return aarch32_frame_after_call(&unwinding->code, address, frame) ? CHAIN_GOES_ON
									  : CHAIN_BROKEN;
}

enum chain_end unwinding_add_aarch32_copy(struct unwinding *unwinding)
{
	const struct stack_sample *sample = unwinding->sample;
	struct registers registers = { (uint32_t)sample->stack_pointer,
				       (uint32_t)sample->user_link,
				       { (uint32_t)sample->frame_pointer,
					 (uint32_t)(sample->frame_pointer >> 32) } };
	enum chain_end end = CHAIN_GOES_ON;
	struct aarch32_frame frame;

	/* A signal's trampoline has no frame, and a link register that the handler has left. */
	if ((unwinding_last(unwinding)->roles & ROLE_ENDS_SIGNAL) ||
	    (unwinding->code.end - unwinding->code.start <= TRAMPOLINE_SIZE &&
	     word_at(unwinding, registers.stack) == MARK))
		end = add_interrupted(unwinding, &registers, &frame);
	else if (!aarch32_frame_at(&unwinding->code, unwinding->address | unwinding->is_thumb,
				   &frame))
		return CHAIN_BROKEN;
	while (end == CHAIN_GOES_ON && unwinding->count < STACK_SAMPLE_MAX_FRAMES) {
		leave_frame(unwinding, &frame, &registers);
		end = add_caller(unwinding, &registers, &frame);
	}
	return end;
}
