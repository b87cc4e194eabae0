#include "decode/arch/aarch32.h"

#include "decode/base/bytes.h"

enum { CONDITION_ALWAYS = 0xe };

/* What else a pattern says: who reports a barrier, or how a direct branch spells its distance. */
enum detail {
	PLAIN = EXTRAS_NONE,
	WAIT = EXTRAS_WAITS,
	FENCE = EXTRAS_FENCES,
	A32_24,
	A32_TO_THUMB,
	T32_11,
	T32_24,
	T32_TO_A32,
	T32_8, /* from here on, they have a condition of their own */
	T32_ON_ZERO,
	T32_20,
};

/* The first that matches decides, and the last of a table matches anything. */
struct pattern {
	uint32_t mask, value;
	uint8_t kind, detail;
};

static const struct pattern a32_patterns[] = {
	{ 0xfe000000, 0xfa000000, BRANCH_CALL, A32_TO_THUMB },      /* BLX label */
	{ 0xfe500000, 0xf8100000, BRANCH_EXCEPTION_RETURN, PLAIN }, /* RFE */
	{ 0xfff000f0, 0xf5700060, BRANCH_BARRIER, PLAIN },          /* ISB */
	{ 0xfff000e0, 0xf5700040, BRANCH_BARRIER, FENCE },          /* DSB, DMB */
	{ 0xf0000000, 0xf0000000, BRANCH_NONE, PLAIN },             /* all else with no condition */
	{ 0x0f000000, 0x0a000000, BRANCH_JUMP, A32_24 },            /* B */
	{ 0x0f000000, 0x0b000000, BRANCH_CALL, A32_24 },            /* BL */
	{ 0x0ff000ff, 0x0120001e, BRANCH_RETURN, PLAIN },           /* BX LR */
	{ 0x0ff000f0, 0x01200030, BRANCH_INDIRECT_CALL, PLAIN },    /* BLX */
	{ 0x0ff000f0, 0x01200010, BRANCH_INDIRECT_JUMP, PLAIN },    /* BX */
	{ 0x0ff000f0, 0x01200020, BRANCH_INDIRECT_JUMP, PLAIN },    /* BXJ */
	{ 0x0fffffff, 0x0160006e, BRANCH_EXCEPTION_RETURN, PLAIN }, /* ERET */
	{ 0x0e508000, 0x08508000, BRANCH_EXCEPTION_RETURN, PLAIN }, /* LDM {PC}^ */
	{ 0x0e1f8000, 0x081d8000, BRANCH_RETURN, PLAIN },           /* LDM SP, {PC}; POP {PC} */
	{ 0x0e10a000, 0x0810a000, BRANCH_RETURN, PLAIN },           /* LDM {SP, PC} */
	{ 0x0e108000, 0x08108000, BRANCH_INDIRECT_JUMP, PLAIN },    /* LDM {PC} */
	{ 0x0e000010, 0x06000010, BRANCH_NONE, PLAIN },             /* media, among the loads */
	{ 0x0f5ff000, 0x041df000, BRANCH_RETURN, PLAIN },           /* LDR PC, [SP], #n */
	{ 0x0fdff000, 0x051df000, BRANCH_RETURN, PLAIN },           /* LDR PC, [SP, #-n] */
	{ 0x0c50f000, 0x0410f000, BRANCH_INDIRECT_JUMP, PLAIN },    /* LDR PC */
	{ 0x0ffffffe, 0x0320f002, BRANCH_BARRIER, WAIT },           /* WFE, WFI */
	{ 0x0fff0fff, 0x0e070f95, BRANCH_BARRIER, PLAIN },          /* Armv6's ISB, by MCR */
	{ 0x0fff0fdf, 0x0e070f9a, BRANCH_BARRIER, FENCE },          /* and its DSB and DMB */
	{ 0x0d800000, 0x01000000, BRANCH_NONE, PLAIN },             /* comparisons, hints, MSR */
	{ 0x0f9000f0, 0x01800090, BRANCH_NONE, PLAIN },             /* STL, STREX */
	{ 0x0ff0ffff, 0x01a0f00e, BRANCH_RETURN, PLAIN },           /* MOV PC, LR */
	{ 0x0fffffff, 0x028ef000, BRANCH_RETURN, PLAIN },           /* ADD PC, LR, #0, as in Go */
	{ 0x0c10f000, 0x0010f000, BRANCH_EXCEPTION_RETURN, PLAIN }, /* MOVS PC, SUBS PC */
	{ 0x0c00f000, 0x0000f000, BRANCH_INDIRECT_JUMP, PLAIN },    /* arithmetic into the PC */
	{ 0, 0, BRANCH_NONE, PLAIN },
};

static const struct pattern narrow_patterns[] = {
	{ 0xfe00, 0xde00, BRANCH_NONE, PLAIN },          /* UDF, SVC */
	{ 0xf000, 0xd000, BRANCH_JUMP, T32_8 },          /* B<c> */
	{ 0xf500, 0xb100, BRANCH_JUMP, T32_ON_ZERO },    /* CBZ, CBNZ */
	{ 0xf800, 0xe000, BRANCH_JUMP, T32_11 },         /* B */
	{ 0xff00, 0xbd00, BRANCH_RETURN, PLAIN },        /* POP {PC} */
	{ 0xfff8, 0x4770, BRANCH_RETURN, PLAIN },        /* BX LR */
	{ 0xff80, 0x4780, BRANCH_INDIRECT_CALL, PLAIN }, /* BLX */
	{ 0xff80, 0x4700, BRANCH_INDIRECT_JUMP, PLAIN }, /* BX */
	{ 0xffff, 0x46f7, BRANCH_RETURN, PLAIN },        /* MOV PC, LR */
	{ 0xfd87, 0x4487, BRANCH_INDIRECT_JUMP, PLAIN }, /* ADD PC, MOV PC */
	{ 0xffef, 0xbf20, BRANCH_BARRIER, WAIT },        /* WFE, WFI */
	{ 0, 0, BRANCH_NONE, PLAIN },
};

static const struct pattern wide_patterns[] = {
	{ 0xf800d000, 0xf000d000, BRANCH_CALL, T32_24 },            /* BL */
	{ 0xf800d001, 0xf000c000, BRANCH_CALL, T32_TO_A32 },        /* BLX label */
	{ 0xf800d000, 0xf0009000, BRANCH_JUMP, T32_24 },            /* B.W */
	{ 0xfffffff0, 0xf3bf8f60, BRANCH_BARRIER, PLAIN },          /* ISB */
	{ 0xffffffe0, 0xf3bf8f40, BRANCH_BARRIER, FENCE },          /* DSB, DMB */
	{ 0xfffffffe, 0xf3af8002, BRANCH_BARRIER, WAIT },           /* WFE.W, WFI.W */
	{ 0xfff0d000, 0xf3c08000, BRANCH_INDIRECT_JUMP, PLAIN },    /* BXJ */
	{ 0xfff0d000, 0xf3d08000, BRANCH_EXCEPTION_RETURN, PLAIN }, /* SUBS PC, ERET */
	{ 0xfb80d000, 0xf3808000, BRANCH_NONE, PLAIN },             /* hints, MSR, SMC */
	{ 0xf800d000, 0xf0008000, BRANCH_JUMP, T32_20 },            /* B<c>.W */
	{ 0xffd08000, 0xe8108000, BRANCH_EXCEPTION_RETURN, PLAIN }, /* RFEDB */
	{ 0xffd08000, 0xe9908000, BRANCH_EXCEPTION_RETURN, PLAIN }, /* RFEIA */
	{ 0xfe5f8000, 0xe81d8000, BRANCH_RETURN, PLAIN },           /* POP.W {PC} */
	{ 0xfe508000, 0xe8108000, BRANCH_INDIRECT_JUMP, PLAIN },    /* LDM {PC} */
	{ 0xfff0ffe0, 0xe8d0f000, BRANCH_INDIRECT_JUMP, PLAIN },    /* TBB, TBH */
	{ 0xfffffd00, 0xf85df900, BRANCH_RETURN, PLAIN },           /* LDR PC, [SP], #n */
	{ 0xfffffe00, 0xf85dfc00, BRANCH_RETURN, PLAIN },           /* LDR PC, [SP, #-n] */
	{ 0xfff0f000, 0xf8d0f000, BRANCH_INDIRECT_JUMP, PLAIN },    /* LDR PC: by 12 bits, */
	{ 0xfffff000, 0xf85ff000, BRANCH_INDIRECT_JUMP, PLAIN },    /* from a literal, */
	{ 0xfff0f800, 0xf850f800, BRANCH_INDIRECT_JUMP, PLAIN },    /* by 8 bits, */
	{ 0xfff0ffc0, 0xf850f000, BRANCH_INDIRECT_JUMP, PLAIN },    /* and by a register */
	{ 0xffff0fff, 0xee070f95, BRANCH_BARRIER, PLAIN },          /* Armv6's ISB, by MCR */
	{ 0xffff0fdf, 0xee070f9a, BRANCH_BARRIER, FENCE },          /* and its DSB and DMB */
	{ 0, 0, BRANCH_NONE, PLAIN },
};

/* Rules out most instructions at a glance, and returns NULL for those. */
static const struct pattern *patterns_for(uint32_t bits, unsigned size, bool is_thumb)
{
	enum { NAMES_PC = 1 << 15 };

	if (size == 2)
		return bits >= 0xb000 || bits >> 10 == 0x11 ? narrow_patterns : NULL;
	if (is_thumb)
		return (bits & NAMES_PC) || bits >> 16 == 0xee07 ? wide_patterns : NULL;
	return (bits & NAMES_PC) || (bits & 0x0a000000) == 0x0a000000 ||
			       bits >> 28 > CONDITION_ALWAYS || (bits & 0x0fffffff) == 0x0160006e
		       ? a32_patterns
		       : NULL;
}

static int32_t signed_bits(uint32_t value, unsigned count)
{
	return (int32_t)(value << (32 - count)) >> (32 - count);
}

/* The PC reads 8 bytes ahead in A32, and 4 in Thumb. */
static int32_t offset_of(uint32_t bits, enum detail detail, uint32_t address)
{
	uint32_t sign = bits >> 26 & 1, j1 = bits >> 13 & 1, j2 = bits >> 11 & 1;
	uint32_t low = bits & 0x7ff, high = bits >> 16 & 0x3ff;
	uint32_t far = sign << 23 | (j1 == sign ? 1U << 22 : 0) | (j2 == sign ? 1U << 21 : 0) |
		       high << 11 | low;

	switch (detail) {
	case A32_24:
		return 8 + 4 * signed_bits(bits, 24);
	case A32_TO_THUMB:
		return 8 + 4 * signed_bits(bits, 24) + (int32_t)(bits >> 23 & 2) + THUMB_BIT;
	case T32_8:
		return 4 + 2 * signed_bits(bits, 8);
	case T32_11:
		return 4 + 2 * signed_bits(bits, 11);
	case T32_ON_ZERO:
		return 4 + (int32_t)((bits >> 3 & 0x40) | (bits >> 2 & 0x3e));
	case T32_20:
		return 4 +
		       2 * signed_bits(sign << 19 | j2 << 18 | j1 << 17 | (high & 0x3f) << 11 | low,
				       20);
	case T32_24:
		return 4 + 2 * signed_bits(far, 24);
	case T32_TO_A32:
		return 4 + 2 * signed_bits(far, 24) - (int32_t)(address % A32_SIZE);
	default:
		return 0;
	}
}

/* A compiler may work out a switch's target in LR. */
static bool adds_to_link_register(uint32_t bits, bool is_thumb)
{
	return is_thumb ? (bits & 0xffffff87) == 0x4486 || (bits & 0xffe08f00) == 0xeb000e00
			: (bits & 0x0fe0f000) == 0x0080e000;
}

/* Before Armv5, Thumb returned by `pop {r1}`, perhaps `add sp, #n`, and `bx r1`. */
static bool jumps_to_popped_register(uint32_t bits, const uint32_t *earlier)
{
	bool frees_arguments = (earlier[0] & 0xffffff80) == 0xb000;

	return (bits & 0xffffffe7) == 0x4700 &&
	       earlier[frees_arguments] == (0xbc00 | 1U << (bits >> 3 & 3));
}

/* `mov lr, pc` or `add lr, pc, #0`, in A32. */
static bool sets_return_address(uint32_t bits)
{
	return (bits & 0x0fffffff) == 0x01a0e00f || (bits & 0x0fffffff) == 0x028fe000;
}

/* Some returns, and some jumps that look like them, show only in the instructions before. */
static enum branch_kind refine_kind(enum branch_kind kind, uint32_t bits, const uint32_t *earlier,
				    bool is_thumb)
{
	bool is_bx_lr = is_thumb ? bits == 0x4770 : (bits << 4) == 0x12fff1e0;

	if (is_bx_lr && adds_to_link_register(earlier[0], is_thumb))
		return BRANCH_INDIRECT_JUMP;
	return is_thumb && jumps_to_popped_register(bits, earlier) ? BRANCH_RETURN : kind;
}

/* Each result is made in one piece, so that it can be returned in registers. */
static struct aarch32_instruction classify(const struct aarch32_reader *reader, uint32_t bits,
					   unsigned size)
{
	bool is_thumb = reader->address & THUMB_BIT;
	const struct pattern *pattern = patterns_for(bits, size, is_thumb);

	while (pattern && (bits & pattern->mask) != pattern->value)
		pattern++;
	if (!pattern || (pattern->kind == BRANCH_BARRIER && pattern->detail != PLAIN &&
			 pattern->detail != reader->extras))
		return (struct aarch32_instruction){ .bits = bits, .size = size };
	if (!branch_can_be_taken(pattern->kind))
		return (struct aarch32_instruction){ .bits = bits,
						     .size = size,
						     .kind = pattern->kind };

	enum branch_kind kind = refine_kind(pattern->kind, bits, reader->earlier, is_thumb);
	bool links_by_hand =
		!is_thumb && sets_return_address(reader->earlier[0]) &&
		(pattern->kind == BRANCH_JUMP || pattern->kind == BRANCH_INDIRECT_JUMP);

	if (links_by_hand)
		kind = kind == BRANCH_JUMP ? BRANCH_CALL : BRANCH_INDIRECT_CALL;
	return (struct aarch32_instruction){
		.bits = bits,
		.offset = offset_of(bits, pattern->detail, reader->address),
		.size = size,
		.kind = (uint8_t)kind,
		.is_conditional = is_thumb ? reader->it_left || pattern->detail >= T32_8
					   : bits >> 28 < CONDITION_ALWAYS,
		.links_by_hand = links_by_hand,
	};
}

struct aarch32_instruction aarch32_read(struct aarch32_reader *reader, const uint8_t *code)
{
	enum { IT_TOP_BYTE = 0xbf, IT_MOST = 4 };
	const struct aarch32_reader before = *reader;
	bool is_thumb = reader->address & THUMB_BIT;
	unsigned size = is_thumb ? t32_size(load16(code)) : A32_SIZE;
	uint32_t word = load32(code);
	uint32_t bits = !is_thumb ? word : size == 2 ? word & UINT16_MAX : word << 16 | word >> 16;

	reader->it_left -= reader->it_left > 0;
	/* The lowest one of an IT's mask ends its block. With no mask it is a hint. */
	if (size == 2 && bits >> 8 == IT_TOP_BYTE && (bits & 0xf) &&
	    (bits >> 4 & 0xf) != CONDITION_ALWAYS)
		reader->it_left = IT_MOST - (unsigned)__builtin_ctz(bits);
	reader->earlier[1] = reader->earlier[0];
	reader->earlier[0] = bits;
	reader->address += size;
	return classify(&before, bits, size);
}
