#include "decode/arch/aarch32.h"

#include "decode/base/bytes.h"

enum { CONDITION_ALWAYS = 0xe };

enum verdict { NO_BRANCH, BRANCH, CONDITIONAL_BRANCH };

/* The first that matches decides. */
struct pattern {
	uint32_t mask, value;
	enum verdict verdict;
};

static const struct pattern a32_patterns[] = {
	{ 0x0e000000, 0x0a000000, BRANCH },    /* B, BL */
	{ 0x0fffffd0, 0x012fff10, BRANCH },    /* BX, BLX */
	{ 0x0e108000, 0x08108000, BRANCH },    /* LDM and POP, with the PC */
	{ 0x0e000010, 0x06000010, NO_BRANCH }, /* media instructions, among the loads */
	{ 0x0c50f000, 0x0410f000, BRANCH },    /* LDR to the PC */
	{ 0x0d800000, 0x01000000, NO_BRANCH }, /* comparisons, hints and MSR */
	{ 0x0e000090, 0x00000090, NO_BRANCH }, /* multiplications and halfword transfers */
	{ 0x0c00f000, 0x0000f000, BRANCH },    /* data processing, to the PC */
};

static const struct pattern t32_patterns[] = {
	{ 0xfffffe00, 0x0000de00, NO_BRANCH },          /* UDF, SVC */
	{ 0xfffff000, 0x0000d000, CONDITIONAL_BRANCH }, /* B<c> */
	{ 0xfffff500, 0x0000b100, CONDITIONAL_BRANCH }, /* CBZ, CBNZ */
	{ 0xfffff800, 0x0000e000, BRANCH },             /* B */
	{ 0xffffff00, 0x00004700, BRANCH },             /* BX, BLX */
	{ 0xffffff00, 0x0000bd00, BRANCH },             /* POP, with the PC */
	{ 0xfffffd87, 0x00004487, BRANCH },             /* ADD and MOV, to the PC */
	{ 0xfb80d000, 0xf3808000, NO_BRANCH },          /* hints, barriers and MSR */
	{ 0xf800d000, 0xf0008000, CONDITIONAL_BRANCH }, /* B<c>.W */
	{ 0xf8008000, 0xf0008000, BRANCH },             /* B.W, BL, BLX */
	{ 0xfe508000, 0xe8108000, BRANCH },             /* LDM and POP.W, with the PC */
	{ 0xff70f000, 0xf850f000, BRANCH },             /* LDR to the PC */
	{ 0xfff0ffe0, 0xe8d0f000, BRANCH },             /* TBB, TBH */
};

static enum verdict judge(const struct pattern *patterns, size_t count, uint32_t instruction)
{
	for (size_t i = 0; i < count; i++)
		if ((instruction & patterns[i].mask) == patterns[i].value)
			return patterns[i].verdict;
	return NO_BRANCH;
}

bool a32_is_conditional_branch(uint32_t instruction)
{
	return instruction >> 28 < CONDITION_ALWAYS &&
	       judge(a32_patterns, COUNT_OF(a32_patterns), instruction) == BRANCH;
}

bool t32_is_conditional_branch(uint32_t instruction, unsigned *it_left)
{
	enum { IT_TOP_BYTE = 0xbf, IT_MOST = 4 };
	enum verdict verdict = judge(t32_patterns, COUNT_OF(t32_patterns), instruction);
	unsigned condition = instruction >> 4 & 0xf, mask = instruction & 0xf;
	bool is_governed = *it_left > 0;

	*it_left -= is_governed;
	/* The mask's lowest one ends the block. With no mask it is a hint. */
	if (instruction >> 8 == IT_TOP_BYTE && mask && condition != CONDITION_ALWAYS)
		*it_left = IT_MOST - (unsigned)__builtin_ctz(mask);
	return verdict == CONDITIONAL_BRANCH || (verdict == BRANCH && is_governed);
}
