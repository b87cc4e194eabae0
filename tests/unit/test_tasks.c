/* Tasks and address spaces alone: which code is at an address, for which process, and when. */
#include "tests/generator/elf_writer.h"
#include "tests/support/tables.h"

#include <sys/time.h>

#include "decode/task/address_space.h"
#include "decode/task/switches.h"

enum { LOADED_AT = 0x500000, CHILD = 200 };

/* Writes a small program, maps it at LOADED_AT, and returns its image. */
static uint32_t map(struct tables *tables, int32_t pid, const char *path, uint64_t time)
{
	struct gen_image *program = gen_assemble(path, APP_ADDRESS, "_start: nop 8; ret");
	struct mapping_event event = { .pid = pid,
				       .start = LOADED_AT,
				       .size = program->code.size,
				       .offset = program->file_offset,
				       .path = path };
	uint32_t image = images_intern(&tables->images, &event);

	gen_elf_save(program, GEN_ELF_COMPLETE, "sysroot", NULL);
	gen_image_free(program);
	tasks_map(&tables->tasks, &event, image, time);
	return image;
}

/* The image that a process had at LOADED_AT at some time, or 0. */
static uint32_t image_at(struct tables *tables, int32_t pid, uint64_t time)
{
	struct tags tags = { 0 };
	struct address_space space = { .tasks = &tables->tasks, .tags = &tags };
	uint32_t unusable;

	address_space_enter(&space,
			    &(struct exec_context){ .process = tasks_find(&tables->tasks, pid),
						    .not_before = time,
						    .not_after = time,
						    .chunk = time });

	const struct region *region = address_space_find(&space, LOADED_AT + 8, &unusable);

	if (region)
		assert_int_equal(region->bias, LOADED_AT - APP_ADDRESS);
	return region ? region->image : 0;
}

static void fork_child(struct tables *tables, int32_t child, uint64_t time)
{
	tasks_fork(
		&tables->tasks,
		&(struct task_event){
			.pid = child, .tid = child, .parent_pid = APP_PID, .parent_tid = APP_PID },
		time);
}

static void processes_have_their_own_code_at_one_address(void **state)
{
	uint32_t first = map(*state, APP_PID, "/first", 10),
		 second = map(*state, CHILD, "/second", 10);

	assert_int_equal(image_at(*state, APP_PID, 20), first);
	assert_int_equal(image_at(*state, CHILD, 20), second);
	assert_int_equal(image_at(*state, 999, 20), 0);
}

static void the_time_picks_among_mappings_of_one_address(void **state)
{
	uint32_t early = map(*state, APP_PID, "/early", 10),
		 late = map(*state, APP_PID, "/late", 30);

	assert_int_equal(image_at(*state, APP_PID, 20), early);
	assert_int_equal(image_at(*state, APP_PID, 40), late);
}

static void a_child_has_its_parents_code_until_it_calls_exec(void **state)
{
	struct tables *tables = *state;
	uint32_t shell = map(tables, APP_PID, "/shell", 10);

	fork_child(tables, CHILD, 20);
	tasks_comm(
		&tables->tasks,
		&(struct task_event){ .pid = CHILD, .tid = CHILD, .is_exec = true, .comm = "ls" },
		30);

	uint32_t ls = map(tables, CHILD, "/ls", 31);

	tasks_exit(&tables->tasks, &(struct task_event){ .pid = CHILD, .tid = CHILD }, 40);
	assert_int_equal(image_at(tables, CHILD, 25), shell);
	assert_int_equal(image_at(tables, CHILD, 35), ls);
	assert_int_equal(image_at(tables, APP_PID, 35), shell);
	assert_string_equal(tasks_find(&tables->tasks, CHILD)->comm, "ls");
}

static void those_that_have_exited_go_first_and_are_counted(void **state)
{
	struct tables *tables = *state;
	uint32_t shell = map(tables, APP_PID, "/shell", 1),
		 sleeper = map(tables, CHILD, "/sleeper", 1);

	for (int32_t pid = 1000; pid < 5000; pid++) {
		fork_child(tables, pid, (uint64_t)pid);
		tasks_exit(&tables->tasks, &(struct task_event){ .pid = pid, .tid = pid }, 40);
	}
	assert_int_equal(image_at(tables, CHILD, 6000), sleeper);
	assert_int_equal(image_at(tables, 4999, 6000), shell);
	assert_null(tasks_find(&tables->tasks, 1000));
	assert_in_range(tables->diagnostics.totals.loss[LOSS_EVICTED_PROCESSES], 3800, 3999);
}

static void the_latest_switches_say_who_ran_when(void **state)
{
	struct switches switches;

	(void)state;
	switches_init(&switches, 4 * sizeof(struct switch_record));
	for (int32_t tid = 1; tid <= 6; tid++)
		switches_add(&switches, &(struct switch_record){ 10 * (uint64_t)tid, tid, tid });
	assert_null(switches_at(&switches, 25));
	assert_int_equal(switches_at(&switches, 49)->tid, 4);
	assert_int_equal(switches_sole_thread(&switches, switches_spells(&switches, 51, 59))->tid,
			 5);
	assert_null(switches_sole_thread(&switches, switches_spells(&switches, 51, 60)));
	switches_fini(&switches);
}

static void a_program_that_is_overwritten_in_place_becomes_another_image(void **state)
{
	struct tables *tables = *state;
	uint32_t first = map(tables, APP_PID, "/bin/app", 10);
	struct mapping_event again = { .pid = CHILD, .path = "/bin/app" };

	assert_non_null(images_open(&tables->images, first));
	assert_int_equal(images_intern(&tables->images, &again), first);
	assert_int_equal(utimes("sysroot/bin/app", (struct timeval[2]){ { 1, 0 }, { 1, 0 } }), 0);
	assert_int_not_equal(images_intern(&tables->images, &again), first);
}

static void a_program_that_is_overwritten_before_it_is_read_is_not_decoded(void **state)
{
	struct tables *tables = *state;
	struct mapping_event old = { .path = "/bin/new", .modified_ns = 5 * NS_PER_SECOND };
	struct mapping_event new = { .path = "/bin/new", .modified_ns = 6 * NS_PER_SECOND };
	uint32_t first = images_intern(&tables->images, &old);
	uint32_t second = images_intern(&tables->images, &new);

	assert_int_equal(map(tables, APP_PID, "/bin/new", 10), second);
	assert_int_equal(utimes("sysroot/bin/new", (struct timeval[2]){ { 6, 0 }, { 6, 0 } }), 0);
	assert_null(images_open(&tables->images, first));
	assert_non_null(images_open(&tables->images, second));
}

static void the_exec_of_an_ignored_program_does_not_rename_what_ran_before(void **state)
{
	struct tasks *tasks = &((struct tables *)*state)->tasks;

	tasks_ignore(tasks, &(struct task_event){ .pid = APP_PID, .comm = "coretap" });
	tasks_comm(tasks, &(struct task_event){ CHILD, CHILD, .comm = "sh" }, 10);
	tasks_comm(tasks, &(struct task_event){ CHILD, CHILD, .is_exec = true, .comm = "coretap" },
		   20);
	assert_string_equal(tasks_find(tasks, CHILD)->comm, "sh");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_TABLES(processes_have_their_own_code_at_one_address),
		WITH_TABLES(the_time_picks_among_mappings_of_one_address),
		WITH_TABLES(a_child_has_its_parents_code_until_it_calls_exec),
		WITH_TABLES(those_that_have_exited_go_first_and_are_counted),
		cmocka_unit_test(the_latest_switches_say_who_ran_when),
		WITH_TABLES(a_program_that_is_overwritten_in_place_becomes_another_image),
		WITH_TABLES(a_program_that_is_overwritten_before_it_is_read_is_not_decoded),
		WITH_TABLES(the_exec_of_an_ignored_program_does_not_rename_what_ran_before),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
