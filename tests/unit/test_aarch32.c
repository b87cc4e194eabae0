/* Finding conditional branches in A32 and T32 code. */
#include "tests/support/expect.h"

#include "decode/arch/aarch32.h"

static void a32_needs_a_condition_and_a_write_to_the_pc(void **state)
{
	/* beq, blne, bxeq lr, popne {r4, pc}, ldrls pc, [pc, r0, lsl #2], moveq pc, lr */
	static const uint32_t branches[] = { 0x0a000000, 0x1b000000, 0x012fff1e,
					     0x18bd8010, 0x979ff100, 0x01a0f00e };
	/* b, blx to a label, popne {r4}, moveq r0, lr, nopeq, sdiveq r0, r0, r1 */
	static const uint32_t others[] = { 0xea000000, 0xfa000000, 0x18bd0010,
					   0x01a0000e, 0x0320f000, 0x0710f110 };

	(void)state;
	for (size_t i = 0; i < sizeof(branches) / sizeof(*branches); i++) {
		assert_true(a32_is_conditional_branch(branches[i]));
		assert_false(a32_is_conditional_branch(others[i]));
	}
}

static void t32_follows_it_blocks(void **state)
{
	static const struct {
		uint32_t instruction;
		bool is_conditional_branch;
	} code[] = {
		{ 0xd000, true },      /* beq */
		{ 0xdf00, false },     /* svc */
		{ 0xb100, true },      /* cbz */
		{ 0xf0408000, true },  /* bne.w */
		{ 0xf3bf8f5b, false }, /* dmb */
		{ 0xbf04, false },     /* itt eq */
		{ 0x2001, false },     /* moveq */
		{ 0x4770, true },      /* bxeq lr */
		{ 0x4770, false },     /* bx lr */
		{ 0xbf00, false },     /* nop */
		{ 0xbd10, false },     /* pop {r4, pc} */
		{ 0xbf18, false },     /* it ne */
		{ 0xe8bd8010, true },  /* popne.w {r4, pc} */
	};
	unsigned it_left = 0;

	(void)state;
	for (size_t i = 0; i < sizeof(code) / sizeof(*code); i++)
		assert_int_equal(t32_is_conditional_branch(code[i].instruction, &it_left),
				 code[i].is_conditional_branch);
	assert_int_equal(t32_size(0xe7fe), 2);
	assert_int_equal(t32_size(0xe8bd), 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a32_needs_a_condition_and_a_write_to_the_pc),
		cmocka_unit_test(t32_follows_it_blocks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
