/*
 * What A32 and Thumb code tells without symbols or unwind tables: its functions, and their frames.
 */
#include <stdio.h>

#include "decode/arch/aarch32.h"
#include "decode/image/aarch32_frames.h"
#include "decode/image/aarch32_sweep.h"
#include "decode/image/function_shape.h"
#include "tests/support/scenario.h"

#define A32(word) (word) & 0xffff, (word) >> 16

/* The halfwords are the GNU assembler's. */
/* clang-format off */
static const uint16_t frames[] = {
	0xb158,          /* 00  cbz r0, 1a */
	0xb530,          /* 02  push {r4, r5, lr} */
	0xed2d, 0x8b02,  /* 04  vpush {d8} */
	0xf5ad, 0x6d80,  /* 08  sub.w sp, sp, #1024 */
	0xf000, 0xf807,  /* 0c  bl 1e */
	0xf50d, 0x6d80,  /* 10  add.w sp, sp, #1024 */
	0xecbd, 0x8b02,  /* 14  vpop {d8} */
	0xbd30,          /* 18  pop {r4, r5, pc} */
	0x2001,          /* 1a  movs r0, #1 */
	0x4770,          /* 1c  bx lr */

	0xb580,          /* 1e  push {r7, lr} */
	0xaf00,          /* 20  add r7, sp, #0 */
	0xebad, 0x0d00,  /* 22  sub.w sp, sp, r0 */
	0x4788,          /* 26  blx r1 */
	0x46bd,          /* 28  mov sp, r7 */
	0xbd80,          /* 2a  pop {r7, pc} */

	A32(0xe16d40fc), /* 2c  strd r4, r5, [sp, #-12]! */
	A32(0xe58de008), /* 30  str lr, [sp, #8] */
	A32(0xe24dd014), /* 34  sub sp, sp, #20 */
	A32(0xe12fff33), /* 38  blx r3 */
	A32(0xeafffffd), /* 3c  b 38 */

	A32(0xe92d4890), /* 40  push {r4, r7, fp, lr} */
	A32(0xe28db00c), /* 44  add fp, sp, #12 */
	A32(0xe24dd010), /* 48  sub sp, sp, #16 */
	A32(0xe04dd000), /* 4c  sub sp, sp, r0 */
	A32(0xe12fff31), /* 50  blx r1 */
	A32(0xe24bd00c), /* 54  sub sp, fp, #12 */
	A32(0xe8bd8890), /* 58  pop {r4, r7, fp, pc} */

	0x46ec,          /* 5c  mov ip, sp */
	0xb500,          /* 5e  push {lr} */
	0xe92d, 0x5000,  /* 60  push {ip, lr} */
	0xe92d, 0x1fff,  /* 64  push {r0-ip} */
	0x4788,          /* 68  blx r1 */
	0xe7fd,          /* 6a  b 68 */
};

static const uint16_t functions[] = {
	0xb508,          /* 00  push {r3, lr} */
	0x4802,          /* 02  ldr r0, 0c */
	0xf000, 0xf80b,  /* 04  bl 1e */
	0xbd08,          /* 08  pop {r3, pc} */
	0x46c0,          /* 0a  nop */
	0x4770, 0xb500,  /* 0c  a constant that reads as a return and a prologue */

	0x2800,          /* 10  cmp r0, #0 */
	0xbf08,          /* 12  it eq */
	0x4770,          /* 14  bxeq lr */
	0xb101,          /* 16  cbz r1, 1a */
	0x4770,          /* 18  bx lr */
	0x3001,          /* 1a  adds r0, #1 */
	0x4770,          /* 1c  bx lr */

	0xe8df, 0xf000,  /* 1e  tbb [pc, r0] */
	0x0201,          /* 22  its table */
	0x4770,          /* 24  bx lr */
	0x4770,          /* 26  bx lr */

	0xb510,          /* 28  push {r4, lr} */
	0xf000, 0xe802,  /* 2a  blx 30 */
	0xbd10,          /* 2e  pop {r4, pc} */

	A32(0xe3a00001), A32(0xe3a01002), A32(0xe0800001), A32(0xe12fff1e), /* 30  mov, mov, add, bx lr */
	A32(0xe3a00001), A32(0xe3a01002), A32(0xe0800001), A32(0xe12fff1e), /* 40  the same */

	0x2100,          /* 50  movs r1, #0 */
	0xe7ff,          /* 52  b 54, a tail call */
	0xb510,          /* 54  push {r4, lr} */
	0xbd10,          /* 56  pop {r4, pc} */
	0x2000, 0x2000, 0x2000, 0x2000, 0x2000, 0x4770, /* 58  five moves, bx lr */
};

static const struct {
	enum function_shape shape;
	enum instruction_set set;
	uint16_t code[12];
} shapes[] = {
	/* str x30, [x0]; mov x2, sp; str x2, [x0, #8]; svc #0; bl .+64; ret */
	{ SHAPE_SWAPS_STACKS, SET_A64,
	  { A32(0xf900001e), A32(0x910003e2), A32(0xf9000402), A32(0xd4000001), A32(0x94000010), A32(0xd65f03c0) } },
	/* As Go's mcall: str x30, [x0]; mov x2, sp; bl .+64; ldr x2, [x1]; mov sp, x2; blr x3 */
	{ SHAPE_LEAVES_STACK, SET_A64,
	  { A32(0xf900001e), A32(0x910003e2), A32(0x94000010), A32(0xf9400022), A32(0x9100005f), A32(0xd63f0060) } },
	/* As getcontext: str x30, [x0]; mov x2, sp; str x2, [x0, #8]; svc #0; ret */
	{ SHAPE_PLAIN, SET_A64,
	  { A32(0xf900001e), A32(0x910003e2), A32(0xf9000402), A32(0xd4000001), A32(0xd65f03c0) } },
	/* push {r4, lr}; mov r2, sp; str r2, [r0]; ldr r2, [r1]; mov sp, r2; pop {r4, pc} */
	{ SHAPE_SWAPS_STACKS, SET_THUMB,
	  { 0xb510, 0x466a, 0x6002, 0x680a, 0x4695, 0xbd10 } },
	/* push {r4, lr}; str.w sp, [r0]; ldr.w sp, [r1]; pop {r4, pc} */
	{ SHAPE_SWAPS_STACKS, SET_THUMB,
	  { 0xb510, 0xf8c0, 0xd000, 0xf8d1, 0xd000, 0xbd10 } },
	/* stmia r0, {r4-r11, sp, lr}; ldmia r1, {r4-r11, sp, pc} */
	{ SHAPE_SWAPS_STACKS, SET_A32,
	  { 0x6ff0, 0xe880, 0xaff0, 0xe891 } },
	/* push {r4, lr}; mov r1, sp; mov sp, r0; pop {r4, lr}; bx lr */
	{ SHAPE_SWAPS_STACKS, SET_A32,
	  { 0x4010, 0xe92d, 0x100d, 0xe1a0, 0xd000, 0xe1a0, 0x4010, 0xe8bd, 0xff1e, 0xe12f } },
	/* ldr sp, [r0]; ldr r1, [r0, #4]; bx r1 */
	{ SHAPE_LOADS_STACK, SET_A32,
	  { 0xd000, 0xe590, 0x1004, 0xe590, 0xff11, 0xe12f } },
	/* str sp, [r0]; ldr sp, [r1]; blx r2 */
	{ SHAPE_LEAVES_STACK, SET_A32,
	  { 0xd000, 0xe580, 0xd000, 0xe591, 0xff32, 0xe12f } },
	/* push {r7, lr}; add r7, sp, #0; sub.w sp, sp, r0; blx r1; mov sp, r7; pop {r7, pc} */
	{ SHAPE_PLAIN, SET_THUMB,
	  { 0xb580, 0xaf00, 0xebad, 0x0d00, 0x4788, 0x46bd, 0xbd80 } },
	/* push {fp, lr}; add fp, sp, #4; sub sp, sp, r0; blx r1; sub sp, fp, #4; pop {fp, pc} */
	{ SHAPE_PLAIN, SET_A32,
	  { 0x4800, 0xe92d, 0xb004, 0xe28d, 0xd000, 0xe04d, 0xff31, 0xe12f, 0xd004, 0xe24b, 0x8800, 0xe8bd } },
	/* mov ip, sp; push {fp, ip, lr, pc}; sub fp, ip, #4; blx r1; ldmdb fp, {fp, sp, pc} */
	{ SHAPE_PLAIN, SET_A32,
	  { 0xc00d, 0xe1a0, 0xd800, 0xe92d, 0xb004, 0xe24c, 0xff31, 0xe12f, 0xa800, 0xe91b } },
	/* push {r4, lr}; mov r4, sp; mov sp, r0; blx r1; mov sp, r4; pop {r4, pc} */
	{ SHAPE_PLAIN, SET_A32,
	  { 0x4010, 0xe92d, 0x400d, 0xe1a0, 0xd000, 0xe1a0, 0xff31, 0xe12f, 0xd004, 0xe1a0, 0x8010, 0xe8bd } },
	/* add ip, pc, #0; add ip, ip, #4096; ldr pc, [ip, #8]! */
	{ SHAPE_STUB, SET_A32,
	  { 0xc000, 0xe28f, 0xca01, 0xe28c, 0xf008, 0xe5bc } },
	/* ldr pc, [pc, #-4] */
	{ SHAPE_STUB, SET_A32,
	  { 0xf004, 0xe51f } },
	/* movw ip, #1; movt ip, #2; bx ip */
	{ SHAPE_STUB, SET_THUMB,
	  { 0xf240, 0x0c01, 0xf2c0, 0x0c02, 0x4760 } },
	/* ldr r3, [r0]; bx r3 */
	{ SHAPE_PLAIN, SET_A32,
	  { 0x3000, 0xe590, 0xff13, 0xe12f } },
};
/* clang-format on */

static struct function_code function(uint64_t start, uint64_t end)
{
	static struct code_page page = { .image = 1, .size = sizeof(frames) };
	static struct images images = { .pages = &page, .page_count = 1 };

	memcpy(page.bytes, frames, sizeof(frames));
	return (struct function_code){ &images, 1, start, end };
}

static void a_frame_is_known_at_every_instruction(void **state)
{
	static const struct {
		uint32_t address;
		struct {
			int32_t size, return_slot;
		} frame;
	} places[] = {
		{ 0x01, { 0, IN_LINK_REGISTER } },
		{ 0x03, { 0, IN_LINK_REGISTER } },
		{ 0x05, { 12, 8 } },
		{ 0x09, { 20, 16 } },
		{ 0x0d, { 1044, 1040 } },
		{ 0x11, { 1044, 1040 } },
		{ 0x15, { 20, 16 } },
		{ 0x19, { 12, 8 } },
		{ 0x1b, { 0, IN_LINK_REGISTER } },
		{ 0x1d, { 0, IN_LINK_REGISTER } },
		{ 0x2c, { 0, IN_LINK_REGISTER } },
		{ 0x30, { 12, IN_LINK_REGISTER } },
		{ 0x34, { 12, 8 } },
		{ 0x38, { 32, 28 } },
		{ 0x3c, { 32, 28 } },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		struct function_code code =
			places[i].address & THUMB_BIT ? function(0, 0x1e) : function(0x2c, 0x40);
		struct aarch32_frame frame;

		assert_true(aarch32_frame_at(&code, places[i].address, &frame));
		assert_int_equal(frame.size, places[i].frame.size);
		assert_int_equal(frame.return_slot, places[i].frame.return_slot);
	}
}

static void a_callers_frame_is_known(void **state)
{
	struct function_code plain = function(0, 0x1e), grown = function(0x1e, 0x2c);
	struct function_code endless = function(0x2c, 0x40);
	struct aarch32_frame frame;

	(void)state;
	assert_true(aarch32_follows_call(&plain, 0x11));
	assert_true(aarch32_follows_call(&grown, 0x29));
	assert_true(aarch32_follows_call(&endless, 0x3c));
	assert_false(aarch32_follows_call(&plain, 0x15));
	assert_true(aarch32_frame_after_call(&plain, 0x11, &frame));
	assert_int_equal(frame.return_slot, 1040);
	assert_true(aarch32_frame_after_call(&endless, 0x3c, &frame));
	assert_int_equal(frame.size, 32);
	assert_false(frame.has_grown || frame.is_context);
}

static void an_unwinders_frame_is_known_by_the_registers_that_it_saves(void **state)
{
	struct function_code unwinder = function(0x5c, 0x6c);
	struct aarch32_frame frame;

	(void)state;
	assert_true(aarch32_frame_after_call(&unwinder, 0x6b, &frame));
	assert_true(frame.is_context);
	assert_int_equal(frame.size, 64);
}

static void a_frame_that_has_grown_is_found_by_its_pointer(void **state)
{
	struct function_code thumb = function(0x1e, 0x2c), a32 = function(0x40, 0x5c);
	struct aarch32_frame frame;

	(void)state;
	assert_true(aarch32_frame_after_call(&thumb, 0x29, &frame));
	assert_true(frame.has_grown && frame.base == BASE_R7 && !frame.base_offset);
	assert_int_equal(frame.return_slot, 4);
	assert_int_equal(frame.saved[BASE_R7], 8);
	assert_int_equal(frame.saved[BASE_R11], 0);
	assert_true(aarch32_frame_at(&thumb, 0x2b, &frame));
	assert_true(!frame.has_grown && frame.size == 8 && frame.saved[BASE_R7] == 8);

	assert_true(aarch32_frame_after_call(&a32, 0x54, &frame));
	assert_true(frame.has_grown && frame.base == BASE_R11);
	assert_int_equal(frame.base_offset, 28);
	assert_int_equal(frame.size, 32);
	assert_int_equal(frame.return_slot, 28);
	assert_int_equal(frame.saved[BASE_R7], 12);
	assert_int_equal(frame.saved[BASE_R11], 8);
}

static struct symbols sweep(const uint16_t *code, size_t size)
{
	FILE *file = tmpfile();
	struct symbols symbols;

	assert_non_null(file);
	fwrite(code, size, 1, file);
	fflush(file);
	symbols_init(&symbols, 0, 100);
	aarch32_sweep(&symbols, fileno(file), &(struct extent){ 0, 0, size });
	fclose(file);
	return symbols;
}

static void the_first_function_starts_after_the_linkers_padding(void **state)
{
	static const uint16_t code[] = { 0, 0, 0xb510, 0x2000, 0x2000, 0xbd10 };
	struct symbols symbols = sweep(code, sizeof(code));

	(void)state;
	assert_int_equal(symbols.count, 1);
	assert_int_equal(symbols.entries[0].start, 4);
	symbols_fini(&symbols);
}

/* push {r3, lr}; blx r1; zeros; and a function that moves a register before its own push. */
static void zeros_after_a_call_end_the_function(void **state)
{
	static const uint16_t code[] = { 0xb508, 0x4788, 0, 0, 0x460b, 0xb510, 0xbd10 };
	struct symbols symbols = sweep(code, sizeof(code));

	(void)state;
	assert_int_equal(symbols.count, 2);
	assert_int_equal(symbols.entries[1].start, 8);
	symbols_fini(&symbols);
}

static void functions_are_found_among_constants_and_in_both_sets(void **state)
{
	enum { BASE = 0x8000 };
	static const uint32_t bounds[] = {
		0, 0x10, 0x1e, 0x28, 0x30, 0x40, 0x50, 0x54, 0x58, 0x64
	};
	FILE *file = tmpfile();
	struct symbols symbols;

	(void)state;
	assert_non_null(file);
	fwrite(functions, sizeof(functions), 1, file);
	fflush(file);
	symbols_init(&symbols, BASE, 100);
	aarch32_sweep(&symbols, fileno(file), &(struct extent){ BASE, 0, sizeof(functions) });
	assert_int_equal(symbols.count, COUNT_OF(bounds) - 1);
	for (uint32_t i = 0; i < symbols.count; i++) {
		assert_int_equal(symbols.entries[i].start, bounds[i]);
		assert_int_equal(symbols.entries[i].size, bounds[i + 1] - bounds[i]);
		assert_int_equal(symbol_name_offset(&symbols.entries[i]), 0);
	}
	symbols_fini(&symbols);
	fclose(file);
}

static void stubs_and_switches_of_stacks_are_known_by_their_code(void **state)
{
	static struct code_page page = { .image = 1, .size = sizeof(shapes->code) };
	struct images images = { .pages = &page, .page_count = 1 };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		memcpy(page.bytes, shapes[i].code, page.size);
		if (function_shape_of(&(struct function_code){ &images, 1, 0, page.size },
				      shapes[i].set) != shapes[i].shape)
			fail_msg("function %zu has another shape", i);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stubs_and_switches_of_stacks_are_known_by_their_code),
		cmocka_unit_test(a_frame_is_known_at_every_instruction),
		cmocka_unit_test(a_callers_frame_is_known),
		cmocka_unit_test(an_unwinders_frame_is_known_by_the_registers_that_it_saves),
		cmocka_unit_test(zeros_after_a_call_end_the_function),
		cmocka_unit_test(the_first_function_starts_after_the_linkers_padding),
		cmocka_unit_test(a_frame_that_has_grown_is_found_by_its_pointer),
		cmocka_unit_test(functions_are_found_among_constants_and_in_both_sets),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
