/* Just enough of the A64 instruction set (Arm DDI 0487) to follow branches. */
#ifndef DECODE_ARCH_A64_H
#define DECODE_ARCH_A64_H

#include "decode/model/row.h"

enum { A64_SIZE = 4 };

struct a64_branch {
	enum branch_kind kind; /* BRANCH_NONE if the tracer says nothing of this instruction */
	bool is_conditional;
	int32_t offset; /* of a direct branch's target, from the instruction */
};

/* Rules out most instructions at a glance: all that matter are in one encoding group. */
static inline bool a64_may_branch(uint32_t instruction)
{
	return (instruction & 0x1c000000) == 0x14000000;
}

static inline bool a64_is_adrp(uint32_t instruction)
{
	return (instruction & 0x9f000000) == 0x90000000;
}

/* Of 64 bits, with no shift. */
static inline bool a64_is_add_immediate(uint32_t instruction)
{
	return (instruction & 0xffc00000) == 0x91000000;
}

/* Says what an instruction does to the flow. `traces_waits` is whether WFI and WFE give atoms. */
struct a64_branch a64_classify(uint32_t instruction, bool traces_waits);

/*
 * For a decoder that is older than the code: rewrites each compare-and-branch, return and exception
 * return as the B.cond, RET or ERET of Armv8.0 that is traced in the same way.
 */
void a64_respell_branches(uint8_t *code, size_t size);

#endif
