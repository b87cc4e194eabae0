/* What A32 and T32 instructions do to the flow. */
#include "tests/support/expect.h"

#undef fail /* cmocka's; the product has its own */
#include "decode/arch/aarch32.h"
#include "decode/base/bytes.h"

enum { A32_AT = 0x8000, THUMB_AT = 0x8002 | THUMB_BIT };

struct example {
	uint32_t bits;
	enum branch_kind kind;
	bool is_conditional;
	int32_t offset;
};

static struct aarch32_instruction read_bits(struct aarch32_reader *reader, uint32_t bits)
{
	uint32_t word =
		(reader->address & THUMB_BIT) && bits >> 16 ? bits << 16 | bits >> 16 : bits;

	return aarch32_read(reader, (const uint8_t *)&word);
}

/* With `is_listing` each follows the last, and otherwise each stands alone at the address. */
static void check(uint32_t address, const struct example *examples, size_t count, bool is_listing)
{
	struct aarch32_reader reader = { .address = address };

	for (const struct example *want = examples; want < examples + count; want++) {
		if (!is_listing)
			reader = (struct aarch32_reader){ .address = address };

		struct aarch32_instruction got = read_bits(&reader, want->bits);

		assert_int_equal(got.bits, want->bits);
		/* With the bits, so that a failure names the example. */
		assert_int_equal((uint64_t)got.bits << 8 | got.kind,
				 (uint64_t)want->bits << 8 | want->kind);
		assert_int_equal(got.is_conditional, want->is_conditional);
		assert_int_equal(got.offset, want->offset);
	}
}

static void a32_has_many_ways_to_write_the_pc(void **state)
{
	static const struct example examples[] = {
		{ 0xeafffffe, BRANCH_JUMP, false, 0 },            /* b . */
		{ 0x0a00003e, BRANCH_JUMP, true, 0x100 },         /* beq .+0x100 */
		{ 0x1b800000, BRANCH_CALL, true, 8 - (1 << 25) }, /* blne, as far back as it goes */
		{ 0xfb000000, BRANCH_CALL, false, 10 + THUMB_BIT }, /* blx .+10 */
		{ 0xe12fff33, BRANCH_INDIRECT_CALL, false, 0 },     /* blx r3 */
		{ 0xe12fff1c, BRANCH_INDIRECT_JUMP, false, 0 },     /* bx ip */
		{ 0x979ff100, BRANCH_INDIRECT_JUMP, true, 0 },      /* ldrls pc, [pc, r0, lsl #2] */
		{ 0xe08ff103, BRANCH_INDIRECT_JUMP, false, 0 },     /* add pc, pc, r3, lsl #2 */
		{ 0xe59df00c, BRANCH_INDIRECT_JUMP, false, 0 },     /* ldr pc, [sp, #12] */
		{ 0xe8908002, BRANCH_INDIRECT_JUMP, false, 0 },     /* ldm r0, {r1, pc} */
		{ 0x012fff1e, BRANCH_RETURN, true, 0 },             /* bxeq lr */
		{ 0x01a0f00e, BRANCH_RETURN, true, 0 },             /* moveq pc, lr */
		{ 0xe28ef000, BRANCH_RETURN, false, 0 },            /* add pc, lr, #0 */
		{ 0x18bd8010, BRANCH_RETURN, true, 0 },             /* popne {r4, pc} */
		{ 0xe49df004, BRANCH_RETURN, false, 0 },            /* pop {pc} */
		{ 0xe89da800, BRANCH_RETURN, false, 0 },            /* ldm sp, {fp, sp, pc} */
		{ 0xe91ba800, BRANCH_RETURN, false, 0 },            /* ldmdb fp, {fp, sp, pc} */
		{ 0xe1b0f00e, BRANCH_EXCEPTION_RETURN, false, 0 },  /* movs pc, lr */
		{ 0xe25ef004, BRANCH_EXCEPTION_RETURN, false, 0 },  /* subs pc, lr, #4 */
		{ 0xe8ddffff, BRANCH_EXCEPTION_RETURN, false, 0 },  /* ldm sp, {r0-pc}^ */
		{ 0xf8bd0a00, BRANCH_EXCEPTION_RETURN, false, 0 },  /* rfeia sp! */
		{ 0xf57ff06f, BRANCH_BARRIER, false, 0 },           /* isb */
		{ 0x18bd0010, BRANCH_NONE, false, 0 },              /* ldmne sp!, {r4} */
		{ 0x0320f000, BRANCH_NONE, false, 0 },              /* nopeq */
		{ 0x0710f110, BRANCH_NONE, false, 0 },              /* sdiveq r0, r0, r1 */
		{ 0xe129f000, BRANCH_NONE, false, 0 },              /* msr cpsr_fc, r0 */
		{ 0xe180fc91, BRANCH_NONE, false, 0 },              /* stl r1, [r0] */
		{ 0xf5d0f000, BRANCH_NONE, false, 0 },              /* pld [r0] */
		{ 0xeef1fa10, BRANCH_NONE, false, 0 },              /* vmrs APSR_nzcv, fpscr */
		{ 0xef000000, BRANCH_NONE, false, 0 },              /* svc #0 */
	};

	(void)state;
	check(A32_AT, examples, COUNT_OF(examples), false);
}

static void so_has_thumb(void **state)
{
	static const struct example examples[] = {
		{ 0xe7fe, BRANCH_JUMP, false, 0 },                 /* b . */
		{ 0xd080, BRANCH_JUMP, true, -252 },               /* beq .-252 */
		{ 0xb3f8, BRANCH_JUMP, true, 130 },                /* cbz r0, .+130 */
		{ 0xf47faffe, BRANCH_JUMP, true, 0 },              /* bne.w . */
		{ 0xf040a000, BRANCH_JUMP, true, 4 + (1 << 18) },  /* bne.w, with J1 */
		{ 0xf0009800, BRANCH_JUMP, false, 4 + (1 << 23) }, /* b.w, with I1 */
		{ 0xf7fffffe, BRANCH_CALL, false, 0 },             /* bl . */
		{ 0xf000e802, BRANCH_CALL, false, 6 - THUMB_BIT }, /* blx 0x8008 */
		{ 0x4798, BRANCH_INDIRECT_CALL, false, 0 },        /* blx r3 */
		{ 0x4778, BRANCH_INDIRECT_JUMP, false, 0 },        /* bx pc */
		{ 0x469f, BRANCH_INDIRECT_JUMP, false, 0 },        /* mov pc, r3 */
		{ 0xe8dff013, BRANCH_INDIRECT_JUMP, false, 0 },    /* tbh [pc, r3, lsl #1] */
		{ 0xf852f023, BRANCH_INDIRECT_JUMP, false, 0 },    /* ldr.w pc, [r2, r3, lsl #2] */
		{ 0x4770, BRANCH_RETURN, false, 0 },               /* bx lr */
		{ 0x46f7, BRANCH_RETURN, false, 0 },               /* mov pc, lr */
		{ 0xbd10, BRANCH_RETURN, false, 0 },               /* pop {r4, pc} */
		{ 0xe8bd8ff0, BRANCH_RETURN, false, 0 },           /* pop.w {r4-fp, pc} */
		{ 0xf85dfb04, BRANCH_RETURN, false, 0 },           /* ldr.w pc, [sp], #4 */
		{ 0xf3de8f04, BRANCH_EXCEPTION_RETURN, false, 0 }, /* subs pc, lr, #4 */
		{ 0xf3bf8f6f, BRANCH_BARRIER, false, 0 },          /* isb */
		{ 0xdf00, BRANCH_NONE, false, 0 },                 /* svc #0 */
		{ 0xf3bf8f5b, BRANCH_NONE, false, 0 },             /* dmb ish */
		{ 0xf890f000, BRANCH_NONE, false, 0 },             /* pld [r0] */
	};

	(void)state;
	check(THUMB_AT, examples, COUNT_OF(examples), false);
}

static void thumb_branches_depend_on_what_comes_before(void **state)
{
	static const struct example listing[] = {
		{ 0xbf04, BRANCH_NONE, false, 0 },          /* itt eq */
		{ 0x2001, BRANCH_NONE, false, 0 },          /* moveq r0, #1 */
		{ 0x4770, BRANCH_RETURN, true, 0 },         /* bxeq lr */
		{ 0x4770, BRANCH_RETURN, false, 0 },        /* bx lr */
		{ 0xbf00, BRANCH_NONE, false, 0 },          /* nop */
		{ 0xbd10, BRANCH_RETURN, false, 0 },        /* pop {r4, pc} */
		{ 0x449e, BRANCH_NONE, false, 0 },          /* add lr, r3 */
		{ 0x4770, BRANCH_INDIRECT_JUMP, false, 0 }, /* bx lr */
		{ 0xbc08, BRANCH_NONE, false, 0 },          /* pop {r3} */
		{ 0xb004, BRANCH_NONE, false, 0 },          /* add sp, #16 */
		{ 0x4718, BRANCH_RETURN, false, 0 },        /* bx r3 */
		{ 0xbc08, BRANCH_NONE, false, 0 },          /* pop {r3} */
		{ 0x4710, BRANCH_INDIRECT_JUMP, false, 0 }, /* bx r2 */
	};

	(void)state;
	check(THUMB_AT, listing, COUNT_OF(listing), true);
}

static void a_jump_after_setting_the_link_register_is_a_call(void **state)
{
	struct aarch32_reader reader = { .address = A32_AT };

	(void)state;
	read_bits(&reader, 0xe1a0e00f); /* mov lr, pc */

	struct aarch32_instruction call = read_bits(&reader, 0xe12fff13); /* bx r3 */

	assert_int_equal(call.kind, BRANCH_INDIRECT_CALL);
	assert_true(call.links_by_hand);
	assert_int_equal(read_bits(&reader, 0xe12fff13).kind, BRANCH_INDIRECT_JUMP);
}

static void waits_and_fences_count_only_where_the_tracer_reports_them(void **state)
{
	(void)state;
	for (enum aarch32_extras extras = EXTRAS_NONE; extras <= EXTRAS_FENCES; extras++) {
		struct aarch32_reader arm = { .address = A32_AT, .extras = extras };
		struct aarch32_reader thumb = { .address = THUMB_AT, .extras = extras };

		assert_int_equal(read_bits(&arm, 0xe320f003).kind == BRANCH_BARRIER,
				 extras == EXTRAS_WAITS);
		assert_int_equal(read_bits(&thumb, 0xbf30).kind == BRANCH_BARRIER,
				 extras == EXTRAS_WAITS);
		assert_int_equal(read_bits(&arm, 0xf57ff05b).kind == BRANCH_BARRIER,
				 extras == EXTRAS_FENCES);
		assert_int_equal(read_bits(&thumb, 0xf3bf8f4f).kind == BRANCH_BARRIER,
				 extras == EXTRAS_FENCES);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a32_has_many_ways_to_write_the_pc),
		cmocka_unit_test(so_has_thumb),
		cmocka_unit_test(thumb_branches_depend_on_what_comes_before),
		cmocka_unit_test(a_jump_after_setting_the_link_register_is_a_call),
		cmocka_unit_test(waits_and_fences_count_only_where_the_tracer_reports_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
