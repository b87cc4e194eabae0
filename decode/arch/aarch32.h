/* Just enough of the A32 and T32 instruction sets (Arm DDI 0487) to follow branches. */
#ifndef DECODE_ARCH_AARCH32_H
#define DECODE_ARCH_AARCH32_H

#include "decode/model/row.h"

enum { A32_SIZE = 4 };

/* Set in an address of Thumb code, as in a branch that changes to it. */
enum { THUMB_BIT = 1 };

/* What a tracer reports like a branch beside ISB: nothing, WFI and WFE, or DMB and DSB. */
enum aarch32_extras { EXTRAS_NONE, EXTRAS_WAITS, EXTRAS_FENCES };

/* What an instruction does depends on those before it. Set the first two members, and no other. */
struct aarch32_reader {
	uint32_t address; /* of the next instruction, with THUMB_BIT */
	enum aarch32_extras extras;
	unsigned it_left;    /* instructions that an IT still governs */
	uint32_t earlier[2]; /* the bits of the last two, the latest first */
};

struct aarch32_instruction {
	uint32_t bits;  /* a wide T32 instruction has its first halfword on top */
	int32_t offset; /* from its address to a direct branch's target, both with THUMB_BIT */
	uint32_t size;
	uint8_t kind;        /* enum branch_kind; BRANCH_NONE if the tracer says nothing of it */
	bool is_conditional; /* false unless it is a branch */
	bool links_by_hand;  /* a call that is a jump after `mov lr, pc`, which no tracer sees */
};

/* Reads the next instruction from `code`, which needs four readable bytes, and moves on. */
struct aarch32_instruction aarch32_read(struct aarch32_reader *reader, const uint8_t *code);

/* The bytes in the T32 instruction that starts with this halfword: 2 or 4. */
static inline unsigned t32_size(uint16_t first)
{
	return first >= 0xe800 ? 4 : 2;
}

static inline uint64_t without_thumb_bit(uint64_t address)
{
	return address & ~(uint64_t)THUMB_BIT;
}

#endif
