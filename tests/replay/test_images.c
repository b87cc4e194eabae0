/* Finding the code that ran, making sure that it is that code, and naming its functions. */
#include "tests/generator/elf_writer.h"
#include "tests/support/programs.h"
#include "tests/support/scenario.h"

#include <stdlib.h>
#include <string.h>

#define LIBRARY_PATH "/lib/libhelp.so"
#define LIBRARY_BIAS 0xffff90000000
#define KERNEL_BIAS 0x1234600000

/* 50 instructions run in the program and 40 in its library. Writes no image. */
static struct gen_image *run_with_library(struct scenario *scenario, const char *path,
					  const struct gen_perf_options *dialect)
{
	struct gen_thread *app = scenario_start(scenario, TRACE(0), "main: nop 3; blr; b.ne main");
	struct gen_image *library =
		gen_map(app, gen_assemble(path, 0x12340, "help: nop 3; ret"), LIBRARY_BIAS);

	gen_run(app, "@main ( >help T )*10");
	gen_finish(scenario->machine);
	gen_save_perf_data(scenario->machine, dialect, "perf.data");
	gen_elf_save(app->space.mappings[0].image, GEN_ELF_COMPLETE, "sysroot", NULL);
	return library;
}

static void expect_library_left_out(struct scenario *scenario, const char *path)
{
	FOR_EACH_ENGINE(engine) {
		scenario_report(scenario, CAPTURE " --engine %s", engine);
		assert_int_equal(member_number(scenario->json, "instructions"), 50);
		assert_int_equal(function_instructions(scenario->json, "main"), 50);
		assert_int_equal(member_number(scenario->json, "loss.no_image"), 10);
		expect_lines_with(scenario->err, path, 1);
	}
}

static void addresses_are_those_of_the_file_wherever_it_was_loaded(void **state)
{
	struct scenario *scenario = *state;

	gen_elf_save(run_with_library(scenario, LIBRARY_PATH, PERF(0)), GEN_ELF_COMPLETE, "sysroot",
		     NULL);
	assert_int_equal(scenario_check(scenario, CAPTURE), 90);
	assert_int_equal(edge_count(scenario->json, 0x40000c, 0x12340), 10);
}

static void one_library_at_two_addresses_is_one_set_of_counts(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(scenario, TRACE(0), LOOP_PROGRAM);
	struct gen_thread *child = gen_fork(app, 200);

	gen_map(child, gen_map(app, gen_assemble(LIBRARY_PATH, 0x1000, OTHER_PROGRAM), 0x70000000),
		LIBRARY_BIAS);
	gen_run(app, "@other T*10");
	gen_run(child, "@other T*10");
	scenario_save(scenario, PERF(0));
	scenario_check(scenario, CAPTURE);
	assert_int_equal(function_instructions(scenario->json, "leaf"), 40);
}

static void an_image_is_found_by_build_id_in_the_layout_of_perf_or_gdb(void **state)
{
	static const enum gen_build_ids sources[] = { GEN_BUILD_IDS_IN_FEATURE,
						      GEN_BUILD_IDS_IN_MMAP2 };
	struct scenario *scenario = *state;

	for (size_t i = 0; i < GEN_LENGTH(sources); i++) {
		struct gen_image *library =
			run_with_library(scenario, LIBRARY_PATH, PERF(.build_ids = sources[i]));

		gen_elf_save_by_build_id(library, GEN_ELF_COMPLETE, "perf", "/elf");
		gen_elf_save_by_build_id(library, GEN_ELF_COMPLETE, "gdb", ".debug");
		scenario_check(scenario, CAPTURE " --debug-dir perf");
		scenario_check(scenario, CAPTURE " --debug-dir gdb");
	}
}

static void the_right_build_is_found_behind_a_wrong_one_in_the_sysroot(void **state)
{
	struct gen_image *library = run_with_library(*state, LIBRARY_PATH, PERF(0));

	gen_elf_save_by_build_id(library, GEN_ELF_COMPLETE, "cache", "/elf");
	library->build_id[19] ^= 1;
	gen_elf_save(library, GEN_ELF_COMPLETE, "sysroot", NULL);
	scenario_check(*state, CAPTURE " --debug-dir cache");
}

static void a_stripped_image_gets_names_from_its_debug_file(void **state)
{
	struct gen_image *library =
		run_with_library(*state, LIBRARY_PATH, PERF(.build_ids = GEN_BUILD_IDS_NONE));

	gen_elf_save(library, GEN_ELF_STRIPPED, "sysroot", NULL);
	gen_elf_save_by_build_id(library, GEN_ELF_DEBUG_ONLY, "debug", ".debug");
	scenario_check(*state, CAPTURE " --debug-dir debug");
	gen_elf_save_by_build_id(library, GEN_ELF_DEBUG_ONLY, "sysroot/usr/lib/debug", ".debug");
	scenario_check(*state, CAPTURE);
}

static void a_stripped_image_is_counted_without_names(void **state)
{
	struct scenario *scenario = *state;

	gen_elf_save(run_with_library(scenario, LIBRARY_PATH, PERF(0)), GEN_ELF_STRIPPED, "sysroot",
		     NULL);

	uint64_t unnamed = 0;

	FOR_EACH_ITEM(function, member(scenario_report(scenario, CAPTURE), "functions")) {
		if (!strcmp(member_text(function, "image"), LIBRARY_PATH))
			unnamed += member_number(function, "instructions");
	}
	assert_int_equal(unnamed, 40);
	assert_int_equal(function_instructions(scenario->json, "help"), 0);
	expect_no_loss(scenario->json);
}

static void a_debug_file_is_not_taken_for_code(void **state)
{
	gen_elf_save_by_build_id(run_with_library(*state, LIBRARY_PATH, PERF(0)),
				 GEN_ELF_DEBUG_ONLY, "sysroot/usr/lib/debug", ".debug");
	expect_library_left_out(*state, LIBRARY_PATH);
}

static void a_missing_image_gets_one_line_and_the_rest_is_reported(void **state)
{
	struct scenario *scenario = *state;
	char build_id[2 * GEN_BUILD_ID_SIZE + 1];

	gen_image_build_id(run_with_library(scenario, LIBRARY_PATH, PERF(0)), build_id);
	expect_library_left_out(scenario, LIBRARY_PATH);
	expect_lines_with(scenario->err, build_id, 1);
}

static void an_image_with_the_wrong_build_id_is_refused(void **state)
{
	static const enum gen_build_ids sources[] = { GEN_BUILD_IDS_IN_FEATURE,
						      GEN_BUILD_IDS_IN_MMAP2 };
	struct scenario *scenario = *state;

	for (int i = 0; i < 4; i++) {
		struct gen_image *library = run_with_library(
			scenario, LIBRARY_PATH, PERF(.build_ids = sources[i % 2], .pipe = i / 2));

		library->build_id[19] ^= 1;
		gen_elf_save(library, GEN_ELF_COMPLETE, "sysroot", NULL);
		expect_library_left_out(scenario, LIBRARY_PATH);
		expect_text(scenario->err, "build ID");
	}
}

static void save_with_another_build(struct scenario *scenario, const char *source)
{
	struct gen_image *rebuilt = gen_assemble(APP_PATH, APP_ADDRESS, source);

	scenario_save(scenario, PERF(.build_ids = GEN_BUILD_IDS_NONE));
	rebuilt->has_build_id = false;
	gen_elf_save(rebuilt, GEN_ELF_COMPLETE, "sysroot", NULL);
	gen_image_free(rebuilt);
}

static void a_rebuilt_image_without_a_build_id_is_noticed_by_its_flow(void **state)
{
	struct scenario *scenario = *state;

	gen_run(scenario_start(scenario, TRACE(0), LOOP_PROGRAM), "@main ( T N )*20");
	save_with_another_build(scenario, "main: nop 2; b .on; .on: bl main; nop 8; b main");
	FOR_EACH_ENGINE(engine) {
		scenario_report(scenario, CAPTURE " --engine %s", engine);
		assert_true(member_number(scenario->json, "loss.disagreements") > 0);
		expect_lines_with(scenario->err, APP_PATH, 1);
		expect_text(scenario->err, "disagree");
	}
}

static void an_exception_return_that_the_code_lacks_is_noticed_and_makes_no_edge(void **state)
{
	struct scenario *scenario = *state;

	gen_run(scenario_start(scenario, TRACE(0), "main: nop 2; eret"), "@main <main*20 +2 !irq");
	save_with_another_build(scenario, "main: nop 2; br");
	FOR_EACH_ENGINE(engine) {
		scenario_report(scenario, CAPTURE " --engine %s", engine);
		assert_int_equal(member_number(scenario->json, "instructions"), 62);
		assert_int_equal(member_number(scenario->json, "loss.disagreements"), 20);
		assert_int_equal(list_length(scenario->json, "edges"), 0);
	}
}

static void jit_code_is_counted_by_mapping_and_decoding_resumes_after_it(void **state)
{
	run_with_library(*state, "//anon", PERF(.build_ids = GEN_BUILD_IDS_NONE));
	expect_library_left_out(*state, "anon");
}

/* The last `ret` pops what the JIT's code pushed, which the decoder has not seen. */
static void a_return_into_jit_code_by_the_return_stack_keeps_the_sync(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(scenario, TRACE(.return_stack = true),
						"main: nop; br; helper: nop; ret");

	gen_map(app, gen_assemble("//anon", 0x1000, "jitted: blr; br"), LIBRARY_BIAS);
	gen_run(app, "@main ( >jitted >helper >main )*5");
	scenario_save(scenario, PERF(.build_ids = GEN_BUILD_IDS_NONE));
	for (int engine = 0; engine <= 1; engine++) {
		struct json_object *report =
			scenario_report(scenario, engine ? CAPTURE " --engine opencsd" : CAPTURE);

		assert_int_equal(function_instructions(report, "helper"), 10);
		assert_int_equal(function_instructions(report, "main"), 10);
		assert_int_equal(member_number(report, "loss.bad_packets"), 0);
	}
}

static void plt_stubs_are_named_after_their_targets(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(
		scenario, TRACE(0),
		"main: bl puts@plt; bl free@plt; bl free@plt; svc; plt exit; plt free; plt puts");

	gen_map(app, gen_assemble("/lib/libc.so.6", 0x1000, "puts: nop; ret; free: ret"),
		LIBRARY_BIAS);
	gen_run(app, "@main >puts >free >free +2");
	scenario_save(scenario, PERF(0));
	scenario_check(scenario, CAPTURE);
	assert_int_equal(function_instructions(scenario->json, "puts@plt"), 4);
	assert_int_equal(function_instructions(scenario->json, "free@plt"), 8);
}

static void diff_matches_rust_functions_whose_hashes_differ(void **state)
{
	struct scenario *scenario = *state;

	for (int build = 0; build <= 1; build++) {
		char *source = gen_format("main: nop; _ZN3net4poll17h%d123456789abcdefE: nop; "
					  "_RNvCs%d_3net4send: nop; b.ne main",
					  build, build);

		gen_run(scenario_start(scenario, TRACE(0), source), "@main T N");
		scenario_save(scenario, PERF(0));
		scenario_shell(scenario, "\"$CORETAP\" replay " CAPTURE " -o %d.ctap", build);
		free(source);
	}
	assert_int_equal(scenario_shell(scenario, "\"$CORETAP\" diff 0.ctap 1.ctap --format json"),
			 0);
	assert_null(strstr(scenario->out, "abcdef"));
	assert_int_equal(function_instructions(scenario_report(scenario, "1.ctap"), "net::poll"),
			 2);
	assert_int_equal(function_instructions(scenario->json, "net::send"), 4);
}

static void cxx_names_are_demangled(void **state)
{
	struct scenario *scenario = *state;

	gen_run(scenario_start(scenario, TRACE(0),
			       "main: bl _ZN6shapes6Circle4areaEi; svc; _ZN6shapes6Circle4areaEi: "
			       "nop 2; ret"),
		"@main +5");
	scenario_save(scenario, PERF(0));
	assert_int_equal(function_instructions(scenario_report(scenario, CAPTURE),
					       "shapes::Circle::area(int)"),
			 3);
}

static void the_vdso_is_found_by_build_id(void **state)
{
	struct gen_image *vdso = run_with_library(*state, "[vdso]", PERF(0));

	expect_library_left_out(*state, "[vdso]");
	gen_elf_save_by_build_id(vdso, GEN_ELF_COMPLETE, ".debug", "/vdso");
	scenario_check(*state, CAPTURE);
}

/* A process of the other width has another vdso, which must not stand in for this one. */
static void a_vdso_that_the_capture_holds_is_used_if_it_is_the_one_that_ran(void **state)
{
	struct scenario *scenario = *state;
	struct gen_image *other = gen_assemble("[vdso]", 0x12340, "other: nop 7; ret");

	gen_elf_save(run_with_library(scenario, "[vdso]", PERF(0)), GEN_ELF_COMPLETE, "saved/",
		     "right");
	gen_elf_save(other, GEN_ELF_COMPLETE, "saved/", "wrong");
	gen_image_free(other);

	gen_save_perf_data(scenario->machine, PERF(.vdso_files = { "saved/wrong", "saved/right" }),
			   "perf.data");
	assert_int_equal(scenario_check(scenario, CAPTURE), 90);
	gen_save_perf_data(scenario->machine, PERF(.vdso_files = { "saved/right", "saved/wrong" }),
			   "perf.data");
	assert_int_equal(scenario_check(scenario, CAPTURE), 90);

	gen_save_perf_data(scenario->machine, PERF(.vdso_files = { NULL, "saved/wrong" }),
			   "perf.data");
	expect_library_left_out(scenario, "[vdso]");
	gen_save_perf_data(
		scenario->machine,
		PERF(.build_ids = GEN_BUILD_IDS_NONE, .vdso_files = { NULL, "saved/wrong" }),
		"perf.data");
	expect_library_left_out(scenario, "[vdso]");
}

/* 30 instructions run in the program and 60 in a kernel that KASLR has moved, and is not saved. */
static struct gen_image *run_with_kernel(struct scenario *scenario)
{
	struct gen_thread *app = scenario_start(scenario, TRACE(0), "main: nop; svc; b.ne main");
	struct gen_image *kernel = gen_assemble(GEN_KERNEL_PATH, KERNEL_ADDRESS, KERNEL_PROGRAM);

	gen_map_kernel(scenario->machine, kernel, KERNEL_BIAS);
	gen_run(app, "@main T*10");
	scenario_save(scenario, PERF(0));
	scenario_shell(scenario, "rm sysroot/vmlinux");
	return kernel;
}

static void a_vmlinux_is_placed_where_the_kernel_ran(void **state)
{
	struct gen_image *kernel = run_with_kernel(*state);

	gen_elf_save(kernel, GEN_ELF_COMPLETE, "build", "/vmlinux");
	assert_int_equal(scenario_check(*state, CAPTURE " --vmlinux build/vmlinux"), 90);
	gen_elf_save_by_build_id(kernel, GEN_ELF_COMPLETE, "cache", "/elf");
	scenario_check(*state, CAPTURE " --debug-dir cache");
}

static void a_kcore_directory_supplies_the_kernel_and_its_names(void **state)
{
	struct scenario *scenario = *state;

	run_with_kernel(scenario);
	gen_save_perf_directory(scenario->machine, PERF(0), "capture");
	FOR_EACH_ENGINE(engine) {
		scenario_report(scenario, "capture --sysroot sysroot --engine %s", engine);
		assert_int_equal(member_number(scenario->json, "instructions"), 90);
		assert_int_equal(function_instructions(scenario->json, "vector"), 40);
		assert_int_equal(function_instructions(scenario->json, "handle"), 20);
		expect_no_loss(scenario->json);
	}
}

static void user_code_is_decoded_when_the_kernel_is_missing(void **state)
{
	struct scenario *scenario = *state;

	run_with_kernel(scenario);
	FOR_EACH_ENGINE(engine) {
		scenario_report(scenario, CAPTURE " --engine %s", engine);
		assert_int_equal(member_number(scenario->json, "instructions"), 30);
		expect_lines_with(scenario->err, "vmlinux", 1);
	}
}

static void a_module_without_its_code_is_named_and_the_kernel_is_decoded(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(scenario, TRACE(0), "main: svc; b.ne main");
	struct gen_image *module = gen_assemble("/lib/modules/6.1.0/kernel/fs/toyfs.ko",
						KERNEL_ADDRESS - 0x1000000, "toyfs_read: nop; ret");

	gen_map_kernel(
		scenario->machine,
		gen_assemble(GEN_KERNEL_PATH, KERNEL_ADDRESS, "_text: nop; vector: blr; eret"), 0);
	gen_map_kernel(scenario->machine, module, 0)->unreadable = true;
	gen_run(app, "@main ( >toyfs_read T )*10");
	scenario_save(scenario, PERF(0));
	assert_int_equal(scenario_check(scenario, CAPTURE), 40);
	expect_lines_with(scenario->err, "toyfs", 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(addresses_are_those_of_the_file_wherever_it_was_loaded),
		SCENARIO(one_library_at_two_addresses_is_one_set_of_counts),
		SCENARIO(an_image_is_found_by_build_id_in_the_layout_of_perf_or_gdb),
		SCENARIO(the_right_build_is_found_behind_a_wrong_one_in_the_sysroot),
		SCENARIO(a_stripped_image_gets_names_from_its_debug_file),
		SCENARIO(a_stripped_image_is_counted_without_names),
		SCENARIO(a_debug_file_is_not_taken_for_code),
		SCENARIO(a_missing_image_gets_one_line_and_the_rest_is_reported),
		SCENARIO(an_image_with_the_wrong_build_id_is_refused),
		SCENARIO(a_rebuilt_image_without_a_build_id_is_noticed_by_its_flow),
		SCENARIO(an_exception_return_that_the_code_lacks_is_noticed_and_makes_no_edge),
		SCENARIO(jit_code_is_counted_by_mapping_and_decoding_resumes_after_it),
		SCENARIO(a_return_into_jit_code_by_the_return_stack_keeps_the_sync),
		SCENARIO(plt_stubs_are_named_after_their_targets),
		SCENARIO(diff_matches_rust_functions_whose_hashes_differ),
		SCENARIO(cxx_names_are_demangled),
		SCENARIO(the_vdso_is_found_by_build_id),
		SCENARIO(a_vdso_that_the_capture_holds_is_used_if_it_is_the_one_that_ran),
		SCENARIO(a_vmlinux_is_placed_where_the_kernel_ran),
		SCENARIO(a_kcore_directory_supplies_the_kernel_and_its_names),
		SCENARIO(user_code_is_decoded_when_the_kernel_is_missing),
		SCENARIO(a_module_without_its_code_is_named_and_the_kernel_is_decoded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
