/* The small parts of live tracing, each by itself. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "ports/linux/cpus.h"
#include "ports/linux/opener.h"
#include "ports/linux/pacer.h"
#include "ports/linux/procfs.h"
#include "ringbuf/perf_ring.h"
#include "tests/support/scenario.h"

static void records_wrap_and_damage_is_skipped(void **state)
{
	struct perf_event_mmap_page page = { .data_tail = 56 };
	uint64_t words[8] = { [0] = 0xabcd, [1] = UINT64_C(24) << 48, [7] = UINT64_C(16) << 48 };
	struct perf_ring ring = perf_data_ring(&page, words, sizeof(words));
	uint64_t record[2];

	(void)state;
	assert_int_equal(perf_ring_read_record(&ring, 112, record, sizeof(record)), 16);
	assert_int_equal(record[1], 0xabcd);
	assert_int_equal(perf_ring_read_record(&ring, 112, record, sizeof(record)), -1);
	assert_int_equal(page.data_tail, 96);
	assert_int_equal(perf_ring_read_record(&ring, 112, record, sizeof(record)), -1);
	assert_int_equal(perf_ring_read_record(&ring, 112, record, sizeof(record)), 0);
	assert_int_equal(page.data_tail, 112);
}

static void cpu_lists_are_read_and_written(void **state)
{
	static const char *const wrong[] = { "", "1,", "2-1", "-1", "0 1", "1-", "a", "0-99999" };
	struct cpu_list list;
	cpu_set_t cpus;

	(void)state;
	assert_true(cpus_parse(&cpus, "7,0,2-4,5,1023"));
	assert_string_equal(cpus_format(&list, &cpus), "0,2-5,7,1023");
	for (int32_t cpu = 0; cpu < CPU_SETSIZE; cpu += 2)
		cpus_add(&cpus, cpu);
	expect_text(cpus_format(&list, &cpus), "...");
	for (size_t i = 0; i < COUNT_OF(wrong); i++)
		assert_false(cpus_parse(&cpus, wrong[i]));
}

struct outcome {
	uint64_t now_ns, cpu_ns, traced_ns, waking_ns;
	unsigned last_fill_percent;
};

/* Ten simulated seconds of 250 MB/s, into a sink of `room` bytes. */
static struct outcome pace(unsigned percent, uint64_t decode_ns_per_byte, uint64_t room)
{
	enum { NS_PER_BYTE = 4, SWITCHING_NS = 50000, WAKING_NS = 100000 };
	struct outcome outcome = { 0 };
	struct pacer pacer;

	pacer_init(&pacer, percent, 0, 0);
	while (outcome.now_ns < 10 * NS_PER_SECOND) {
		uint64_t length = pacer.burst_ns, bytes = min64(length / NS_PER_BYTE, room);
		uint64_t cost = SWITCHING_NS + bytes * decode_ns_per_byte;

		outcome.last_fill_percent = (unsigned)(bytes * 100 / room);
		outcome.traced_ns += length;
		outcome.cpu_ns += cost;
		outcome.now_ns += length + cost;
		pacer_update(&pacer, outcome.now_ns, outcome.cpu_ns);
		pacer_learn(&pacer, &(struct burst){ length, bytes, outcome.last_fill_percent });
		while (pacer_rest_ns(&pacer) && !pacer.is_hopeless) {
			outcome.now_ns += pacer_rest_ns(&pacer);
			outcome.cpu_ns += WAKING_NS;
			outcome.waking_ns += WAKING_NS;
			pacer_update(&pacer, outcome.now_ns, outcome.cpu_ns);
		}
		assert_false(pacer.is_hopeless);
	}
	return outcome;
}

static void the_budget_is_used_and_not_exceeded(void **state)
{
	(void)state;
	for (unsigned percent = 1; percent <= 50; percent += 7) {
		for (uint64_t cost = 10; cost <= 1000; cost *= 10) {
			struct outcome outcome = pace(percent, cost, 4 * MIB);

			assert_in_range(outcome.cpu_ns * 1000 / outcome.now_ns, percent * 9,
					percent * 10 + percent / 5);
		}
	}
}

static void the_budget_goes_on_decoding_and_not_on_waking_up(void **state)
{
	(void)state;
	for (unsigned percent = 1; percent <= 50; percent += 7) {
		struct outcome outcome = pace(percent, 10, 4 * MIB);

		assert_in_range(outcome.waking_ns * 100 / outcome.cpu_ns, 0, 20 / percent + 1);
	}
}

static void bursts_shrink_to_fit_a_small_sink(void **state)
{
	(void)state;
	assert_in_range(pace(10, 10, 128 * KIB).last_fill_percent, 25, 40);
}

static void the_whole_budget_never_rests(void **state)
{
	struct outcome outcome = pace(WHOLE_BUDGET, 100, 4 * MIB);

	(void)state;
	assert_int_equal(outcome.traced_ns + outcome.cpu_ns, outcome.now_ns);
}

static void tracing_resumes_even_if_idling_costs_more_than_the_budget(void **state)
{
	uint64_t now = 0;
	struct pacer pacer;

	(void)state;
	pacer_init(&pacer, 1, 0, 0);
	for (; !pacer.is_hopeless && now < 10 * NS_PER_SECOND; now += 50 * NS_PER_MS)
		pacer_update(&pacer, now, now / 50);
	assert_in_range(now, NS_PER_SECOND, 3 * NS_PER_SECOND);
	assert_int_equal(pacer_rest_ns(&pacer), 0);
}

static void expect_start(int fd, const char *bytes)
{
	char start[4];

	assert_int_equal(pread(fd, start, sizeof(start), 0), sizeof(start));
	assert_memory_equal(start, bytes, sizeof(start));
	close(fd);
}

static void a_replaced_file_is_held_for_a_while_and_never_mistaken(void **state)
{
	struct scenario *scenario = *state;
	char *path = gen_format("%s/old", scenario->folder);
	struct opener opener;
	struct error error;
	struct stat status;

	scenario_shell(scenario, "echo first >old; echo second >new");
	assert_int_equal(stat(path, &status), 0);

	struct mapping_event mapping = { .pid = INT32_MAX, .path = path, .inode = status.st_ino };

	opener_init(&opener);
	opener_hold(&opener, &mapping, 0);
	scenario_shell(scenario, "mv new old");
	expect_start(opener.base.open(&opener.base, mapping.pid, path, mapping.inode, &error),
		     "firs");
	opener_expire(&opener, 60 * NS_PER_SECOND);
	assert_int_equal(opener.base.open(&opener.base, mapping.pid, path, mapping.inode, &error),
			 -1);
	expect_text(error.text, "gone, replaced");
	opener_fini(&opener);
	free(path);
}

static void the_vdso_of_a_process_that_has_gone_comes_from_another(void **state)
{
	struct opener opener;
	struct error error;
	struct map_walk walk;
	uint64_t width = 0;

	(void)state;
	for (map_walk_begin(&walk, getpid()); map_walk_next(&walk);)
		if (!strcmp(walk.mapping.path, VDSO_PATH))
			width = walk.mapping.inode;
	map_walk_end(&walk);
	if (!width)
		skip();
	opener_init(&opener);
	expect_start(opener.base.open(&opener.base, INT32_MAX, VDSO_PATH, width, &error),
		     "\177ELF");
	opener_fini(&opener);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_wrap_and_damage_is_skipped),
		cmocka_unit_test(cpu_lists_are_read_and_written),
		cmocka_unit_test(the_budget_is_used_and_not_exceeded),
		cmocka_unit_test(the_budget_goes_on_decoding_and_not_on_waking_up),
		cmocka_unit_test(bursts_shrink_to_fit_a_small_sink),
		cmocka_unit_test(the_whole_budget_never_rests),
		cmocka_unit_test(tracing_resumes_even_if_idling_costs_more_than_the_budget),
		SCENARIO(a_replaced_file_is_held_for_a_while_and_never_mistaken),
		cmocka_unit_test(the_vdso_of_a_process_that_has_gone_comes_from_another),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
