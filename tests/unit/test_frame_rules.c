/* What unwind entries say of A64 frames, as libdw reads them one at a time. */
#include <stdlib.h>

#include "decode/image/frame_rules.h"
#include "tests/support/tables.h"

enum { TEXT = 0x10000 };

static void expect_rules(struct tables *tables, const char *table_option)
{
	/* A caller comes before its prologue, so that a rule which is kept cannot serve both. */
	static const struct {
		uint64_t offset;
		struct frame_rule rule;
	} places[] = {
		{ 0x1c, { 4000, -3976, SLOT_UNSAVED, false } },
		{ 0x18, { 0, SLOT_UNSAVED, SLOT_UNSAVED, false } },
		{ 0x00, { 0, SLOT_UNDEFINED, SLOT_UNSAVED, false } },
		{ 0x04, { 0, SLOT_UNSAVED, SLOT_UNSAVED, false } },
		{ 0x08, { 4000, SLOT_UNSAVED, SLOT_UNSAVED, false } },
		{ 0x0c, { 4000, -3976, SLOT_UNSAVED, false } },
		{ 0x10, { 4000, -3976, SLOT_UNSAVED, false } },
		{ 0x14, { 4000, SLOT_UNSAVED, SLOT_UNSAVED, false } },
		{ 0x24, { 32, -24, -32, false } },
		{ 0x28, { 32, -24, -32, true } },
	};
	struct scenario *scenario = tables->scenario;
	struct frame_rules *rules = NULL;

	assert_int_equal(
		scenario_shell(scenario,
			       "mkdir -p sysroot && aarch64-linux-gnu-gcc -static -nostdlib "
			       "-Wl,--build-id=none,-Ttext=%x,%s -o sysroot/frames "
			       "'%s/tests/unit/frames.S'",
			       TEXT, table_option, scenario->previous_folder),
		0);

	struct function_code code = { .images = &tables->images,
				      .image = images_intern(
					      &tables->images,
					      &(struct mapping_event){ .kind = MAPPING_FILE,
								       .path = "/frames" }) };

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		const struct frame_rule *rule =
			frame_rules_find(&rules, &code, TEXT + places[i].offset);

		assert_non_null(rule);
		assert_int_equal(rule->size, places[i].rule.size);
		assert_int_equal(rule->link_slot, places[i].rule.link_slot);
		assert_int_equal(rule->frame_pointer_slot, places[i].rule.frame_pointer_slot);
		assert_int_equal(rule->is_from_frame_pointer, places[i].rule.is_from_frame_pointer);
	}
	assert_null(frame_rules_find(&rules, &code, TEXT + 0x2c));
	assert_null(frame_rules_find(&rules, &code, TEXT + 0x30));
	assert_null(frame_rules_find(&rules, &code, TEXT - 4));
	assert_non_null(frame_rules_find(&rules, &code, TEXT));
	free(rules);
}

static void an_entry_is_found_by_the_table(void **state)
{
	expect_rules(*state, "--eh-frame-hdr");
}

static void an_entry_is_found_without_a_table(void **state)
{
	expect_rules(*state, "--no-eh-frame-hdr");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_TABLES(an_entry_is_found_by_the_table),
		WITH_TABLES(an_entry_is_found_without_a_table),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
