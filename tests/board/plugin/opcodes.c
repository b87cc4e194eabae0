#include "tests/board/plugin/opcodes.h"

#include <string.h>

/* The first that matches decides. Each table ends with one that matches anything. */
struct pattern {
	uint32_t mask, value;
	enum gen_kind kind;
};

/* Armv8.0. */
static const struct pattern a64[] = {
	{ 0xfc000000, 0x14000000, GEN_JUMP },
	{ 0xfc000000, 0x94000000, GEN_CALL },
	{ 0x7c000000, 0x34000000, GEN_CONDITIONAL }, /* cbz, cbnz, tbz, tbnz */
	{ 0xff000010, 0x54000000, GEN_CONDITIONAL },
	{ 0xfffffc1f, 0xd61f0000, GEN_INDIRECT_JUMP },
	{ 0xfffffc1f, 0xd63f0000, GEN_INDIRECT_CALL },
	{ 0xfffffc1f, 0xd65f0000, GEN_RETURN },
	{ 0xffffffff, 0xd69f03e0, GEN_EXCEPTION_RETURN },
	{ 0xffe0001f, 0xd4000001, GEN_SYSCALL },
	{ 0xfffff0ff, 0xd50330df, GEN_BARRIER },
	{ 0xffffffff, 0xd503207f, GEN_WAIT },
	{ 0, 0, GEN_PLAIN },
};

/* To a tracer, a return in these two sets is a jump like any other. */
static const struct pattern a32[] = {
	{ 0xfffffff0, 0xf57ff060, GEN_BARRIER },
	{ 0xfe50ffff, 0xf8100a00, GEN_EXCEPTION_RETURN }, /* rfe */
	{ 0xfe000000, 0xfa000000, GEN_CALL },
	{ 0xf0000000, 0xf0000000, GEN_PLAIN },
	{ 0x0f000000, 0x0f000000, GEN_SYSCALL },
	{ 0x0f000000, 0x0b000000, GEN_CALL },
	{ 0x0f000000, 0x0a000000, GEN_JUMP },
	{ 0x0fffffff, 0x0320f003, GEN_WAIT },
	{ 0x0ffffff0, 0x012fff30, GEN_INDIRECT_CALL },
	{ 0x0ffffff0, 0x012fff10, GEN_INDIRECT_JUMP },
	{ 0x0e508000, 0x08508000, GEN_EXCEPTION_RETURN }, /* ldm with the PC and ^ */
	{ 0x0e108000, 0x08108000, GEN_INDIRECT_JUMP },
	{ 0x0e50f000, 0x0410f000, GEN_INDIRECT_JUMP }, /* ldr pc, by an immediate */
	{ 0x0e50f010, 0x0610f000, GEN_INDIRECT_JUMP }, /* and by a register */
	{ 0x0d800000, 0x01000000, GEN_PLAIN },         /* those that set no register */
	{ 0x0e000090, 0x00000090, GEN_PLAIN },         /* exclusives, among others */
	{ 0x0c10f000, 0x0010f000, GEN_EXCEPTION_RETURN },
	{ 0x0c10f000, 0x0000f000, GEN_INDIRECT_JUMP },
	{ 0, 0, GEN_PLAIN },
};

static const struct pattern thumb[] = {
	{ 0xffffff00, 0x0000df00, GEN_SYSCALL },
	{ 0xffffff00, 0x0000de00, GEN_PLAIN }, /* udf */
	{ 0xfffff000, 0x0000d000, GEN_CONDITIONAL },
	{ 0xfffff500, 0x0000b100, GEN_CONDITIONAL },
	{ 0xfffff800, 0x0000e000, GEN_JUMP },
	{ 0xffffffff, 0x0000bf30, GEN_WAIT },
	{ 0xffffff80, 0x00004780, GEN_INDIRECT_CALL },
	{ 0xffffff80, 0x00004700, GEN_INDIRECT_JUMP },
	{ 0xffffff87, 0x00004687, GEN_INDIRECT_JUMP }, /* mov pc */
	{ 0xffffff87, 0x00004487, GEN_INDIRECT_JUMP }, /* add pc */
	{ 0xffffff00, 0x0000bd00, GEN_INDIRECT_JUMP }, /* pop */
	{ 0xf800c000, 0xf000c000, GEN_CALL },
	{ 0xf800d000, 0xf0009000, GEN_JUMP },
	{ 0xfffffff0, 0xf3bf8f60, GEN_BARRIER },
	{ 0xfb80d000, 0xf3808000, GEN_PLAIN }, /* where the condition would be "always" */
	{ 0xf800d000, 0xf0008000, GEN_CONDITIONAL },
	{ 0xfff0ffe0, 0xe8d0f000, GEN_INDIRECT_JUMP }, /* tbb, tbh */
	{ 0xffd08000, 0xe8908000, GEN_INDIRECT_JUMP }, /* ldmia */
	{ 0xffd08000, 0xe9108000, GEN_INDIRECT_JUMP }, /* ldmdb */
	{ 0xff70f000, 0xf850f000, GEN_INDIRECT_JUMP }, /* ldr pc */
	{ 0, 0, GEN_PLAIN },
};

static enum gen_kind kind_of(const struct pattern *pattern, uint32_t opcode)
{
	while ((opcode & pattern->mask) != pattern->value)
		pattern++;
	return pattern->kind;
}

/* Near a page's end QEMU 7.2 reports too large a size, so the opcode has to tell. */
static uint32_t append_thumb(struct block *block, const uint8_t *bytes, unsigned *it_state)
{
	bool is_wide = bytes[1] >= 0xe8;
	uint32_t opcode = (uint32_t)bytes[1] << 8 | bytes[0];

	if (is_wide)
		opcode = opcode << 16 | (uint32_t)bytes[3] << 8 | bytes[2];
	block->offsets[block->count + 1] =
		(uint16_t)(block->offsets[block->count] + (is_wide ? 4 : 2));
	block->kind = kind_of(thumb, opcode);
	block->is_conditional = *it_state & 0xf;
	*it_state = opcode >> 8 == 0xbf && (opcode & 0xf) ? opcode : *it_state << 1;
	return opcode;
}

uint32_t opcodes_append(struct block *block, const uint8_t *bytes, unsigned *it_state)
{
	enum { ALWAYS = 14 };
	uint32_t opcode;

	if (block->isa == GEN_T32) {
		opcode = append_thumb(block, bytes, it_state);
	} else {
		memcpy(&opcode, bytes, sizeof(opcode));
		block->kind = kind_of(block->isa == GEN_A64 ? a64 : a32, opcode);
		block->is_conditional = block->isa == GEN_A32 && opcode >> 28 < ALWAYS;
	}
	block->is_conditional |= block->kind == GEN_CONDITIONAL;
	/* In AArch32, what traps is a floating-point or a coprocessor's instruction. */
	block->accesses_memory = block->isa == GEN_A64 ? (opcode & 0x0a000000) == 0x08000000
						       : (opcode & 0x0f000000) != 0x0e000000;
	if (block->isa == GEN_A64)
		block->writes_context_id |= (opcode & ~31U) == 0xd518d020; /* msr contextidr_el1 */
	else /* A 32-bit kernel changes threads where it writes TPIDRURW. */
		block->writes_context_id |= (opcode & 0xffff0fff) == 0xee0d0f50;
	block->count++;
	return opcode;
}
