#include "decode/arch/a64.h"

#include "decode/base/bytes.h"

struct encoding {
	uint32_t mask, value;
	uint8_t kind;
	bool is_conditional;
	uint8_t offset_high, offset_low; /* the bits of the word offset, if it has one */
};

/* The commonest come first. */
static const struct encoding encodings[] = {
	{ 0xff000000, 0x54000000, BRANCH_JUMP, true, 23, 5 },          /* B.cond, BC.cond */
	{ 0xfc000000, 0x94000000, BRANCH_CALL, false, 25, 0 },         /* BL */
	{ 0x7e000000, 0x34000000, BRANCH_JUMP, true, 23, 5 },          /* CBZ, CBNZ */
	{ 0xfc000000, 0x14000000, BRANCH_JUMP, false, 25, 0 },         /* B */
	{ 0x7e000000, 0x36000000, BRANCH_JUMP, true, 18, 5 },          /* TBZ, TBNZ */
	{ 0xfffffc1f, 0xd65f0000, BRANCH_RETURN, false, 0, 0 },        /* RET */
	{ 0xfffffc1f, 0xd61f0000, BRANCH_INDIRECT_JUMP, false, 0, 0 }, /* BR */
	{ 0xfffffc1f, 0xd63f0000, BRANCH_INDIRECT_CALL, false, 0, 0 }, /* BLR */
	{ 0xfffffbe0, 0xd65f0be0, BRANCH_RETURN, false, 0, 0 }, /* RETAA, RETAASPPCR, B keys */
	{ 0xffc0001f, 0x5500001f, BRANCH_RETURN, false, 0, 0 }, /* RETAASPPC, RETABSPPC */
	{ 0xfffff800, 0xd71f0800, BRANCH_INDIRECT_JUMP, false, 0, 0 },    /* BRAA, BRAB */
	{ 0xfffff81f, 0xd61f081f, BRANCH_INDIRECT_JUMP, false, 0, 0 },    /* BRAAZ, BRABZ */
	{ 0xfffff800, 0xd73f0800, BRANCH_INDIRECT_CALL, false, 0, 0 },    /* BLRAA, BLRAB */
	{ 0xfffff81f, 0xd63f081f, BRANCH_INDIRECT_CALL, false, 0, 0 },    /* BLRAAZ, BLRABZ */
	{ 0xffffffff, 0xd69f03e0, BRANCH_EXCEPTION_RETURN, false, 0, 0 }, /* ERET */
	{ 0xfffffbff, 0xd69f0bff, BRANCH_EXCEPTION_RETURN, false, 0, 0 }, /* ERETAA, ERETAB */
	{ 0xfffffbff, 0xd6ff03e0, BRANCH_EXCEPTION_RETURN, false, 0, 0 }, /* TEXIT */
	{ 0xfffff0ff, 0xd50330df, BRANCH_BARRIER, false, 0, 0 },          /* ISB */
	{ 0xffffffe0, 0xd5233060, BRANCH_BARRIER, false, 0, 0 },          /* TSTART */
	{ 0x7e000000, 0x74000000, BRANCH_JUMP, true, 13, 5 },             /* CB<cc>, CBB, CBH */
};

/* Of the instructions in the branches' group that are none, these are most. */
static bool is_nop_or_system_call(uint32_t instruction)
{
	return instruction == 0xd503201f || instruction >> 24 == 0xd4;
}

static bool is_wait(uint32_t instruction)
{
	return (instruction & 0xffffffdf) == 0xd503205f || /* WFE, WFI */
	       (instruction & 0xffffffc0) == 0xd5031000;   /* WFET, WFIT */
}

static int32_t offset_of(uint32_t instruction, const struct encoding *encoding)
{
	uint32_t words = bits_of(instruction, encoding->offset_high, encoding->offset_low);
	uint32_t sign = UINT32_C(1) << (encoding->offset_high - encoding->offset_low);

	return ((int32_t)(words ^ sign) - (int32_t)sign) * A64_SIZE;
}

struct a64_branch a64_classify(uint32_t instruction, bool traces_waits)
{
	if (is_nop_or_system_call(instruction))
		return (struct a64_branch){ BRANCH_NONE, false, 0 };
	for (const struct encoding *at = encodings; at < encodings + COUNT_OF(encodings); at++)
		if ((instruction & at->mask) == at->value)
			return (struct a64_branch){ at->kind, at->is_conditional,
						    at->offset_high ? offset_of(instruction, at)
								    : 0 };
	return (struct a64_branch){ traces_waits && is_wait(instruction) ? BRANCH_BARRIER
									 : BRANCH_NONE,
				    false, 0 };
}

static uint32_t older_spelling(uint32_t instruction)
{
	const uint32_t b_eq = 0x54000000, ret = 0xd65f03c0, eret = 0xd69f03e0;
	struct a64_branch branch = a64_classify(instruction, false);

	if (branch.kind == BRANCH_JUMP)
		return b_eq | bits_of((uint32_t)branch.offset, 20, 2) << 5;
	if (branch.kind == BRANCH_RETURN)
		return ret;
	return branch.kind == BRANCH_EXCEPTION_RETURN ? eret : instruction;
}

void a64_respell_branches(uint8_t *code, size_t size)
{
	/*
	 * By an instruction's top byte: RETAASPPC, the compare-and-branches, and those by register.
	 */
	static const bool may_be_new[UINT8_MAX + 1] = {
		[0x55] = true, [0x74] = true, [0x75] = true,
		[0xf4] = true, [0xf5] = true, [0xd6] = true
	};

	for (uint8_t *end = code + size / A64_SIZE * A64_SIZE; code < end; code += A64_SIZE) {
		if (may_be_new[code[A64_SIZE - 1]]) {
			uint32_t instruction = older_spelling(load32(code));

			memcpy(code, &instruction, A64_SIZE);
		}
	}
}
