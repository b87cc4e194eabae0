/* What `probe` says from its own knowledge: the table of SoCs, and its advice. */
#include "agent/probe/cpu_check.h"
#include "agent/probe/soc.h"
#include "tests/live/live_test.h"

static void the_page_of_boards_has_exactly_the_table_of_socs(void **state)
{
	struct live_test *test = *state;
	struct gen_bytes table = { 0 };

	for (const char *soc = known_socs; *soc; soc += strlen(soc) + 1) {
		char patterns[128], name[128], tracer[128], sinks[128], device_tree[128];

		assert_int_equal(sscanf(soc, "%127[^\n] %127[^\n] %127[^\n] %127[^\n] %127[^\n]",
					patterns, name, tracer, sinks, device_tree),
				 5);
		gen_put_text(&table, "| %s | `%s` | %s | %s | %s |\n", name, patterns, tracer,
			     sinks, device_tree);
	}
	gen_save(&table, "table");
	gen_bytes_fini(&table);
	assert_int_equal(scenario_shell(test->scenario,
					"sed -n '/^| SoC |/,/^$/p' '%s/docs/boards.md' | "
					"sed '1,2d; /^$/d' | diff - table >&2",
					test->scenario->previous_folder),
			 0);
}

static void an_ete_on_an_old_kernel_is_never_told_to_restore_its_tracer(void **state)
{
	make_board(*state, "ete:0 trbe:0 linux:7.1.0");
	assert_string_equal(cpu_check_idle_remedy(PROTOCOL_ETE),
			    "Hold /dev/cpu_dma_latency at 0 while whole CPUs are traced");
	expect_text(cpu_check_idle_remedy(PROTOCOL_ETM4), "pm_save_enable=2");
	set_board_file("/proc/sys/kernel/osrelease", "7.2.0\n");
	expect_text(cpu_check_idle_remedy(PROTOCOL_ETE), "pm_save_enable=2");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_TEST(the_page_of_boards_has_exactly_the_table_of_socs),
		LIVE_TEST(an_ete_on_an_old_kernel_is_never_told_to_restore_its_tracer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
