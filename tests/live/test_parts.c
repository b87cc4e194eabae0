/* The small parts of live tracing, each by itself. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "ports/linux/os/cpus.h"
#include "ports/linux/os/event_ring.h"
#include "ports/linux/os/procfs.h"
#include "ports/linux/perf/shared_sink.h"
#include "ports/linux/sideband/mapped_files.h"
#include "ports/linux/tracing/flight_recorder.h"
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

static uint64_t released_time;

static void expect_the_next_time(struct order *order, const struct record *record)
{
	(void)order;
	assert_int_equal(record->time, ++released_time);
}

/* Each CPU has every third record. The first CPU's are as large as copies of stacks. */
static void a_backlog_of_large_records_stays_in_order(void **state)
{
	enum { CPUS = 3, RECORDS = 300, RING_BYTES = MIB, TIME_FROM_END = 16 };
	static uint8_t bytes[CPUS][RING_BYTES];
	static struct perf_event_mmap_page pages[CPUS];
	struct event_ring rings[CPUS], *chosen = NULL;
	struct order order;

	(void)state;
	for (uint64_t time = 1; time <= RECORDS; time++) {
		size_t cpu = time % CPUS;
		struct perf_event_header header = { RECORD_THROTTLE,
						    .size = cpu ? 64 : LONGEST_STACK_COPY };
		uint8_t *record = bytes[cpu] + pages[cpu].data_head;

		memcpy(record, &header, sizeof(header));
		memcpy(record + header.size - TIME_FROM_END, &time, sizeof(time));
		pages[cpu].data_head += header.size;
	}
	for (size_t cpu = 0; cpu < CPUS; cpu++) {
		rings[cpu] = (struct event_ring){ .page = &pages[cpu],
						  .data = perf_data_ring(&pages[cpu], bytes[cpu],
									 RING_BYTES) };
		chosen = event_ring_choose(&rings[cpu], chosen);
	}
	assert_int_equal(order_init(&order, expect_the_next_time), 0);
	assert_int_equal(event_rings_collect(chosen, &order), 0);
	order_release(&order, UINT64_MAX);
	assert_int_equal(released_time, RECORDS);
	order_fini(&order);
}

/*
 * A filter leaves the first turn without trace, and a periodic loop makes the same in each other.
 */
static void a_lone_thread_that_moves_may_repeat_its_trace(void **state)
{
	static const uint8_t frames[64] = { 1 };
	const struct chunk chunk = { .cpu = 0, .size = sizeof(frames), .pieces = { frames } };
	struct shared_sink shared = { 0 };

	(void)state;
	assert_int_equal(shared_sink_start(&shared, 1, 100, 1000), 0);
	for (uint64_t time = 1000000; time < 5000000; time += 1000000) {
		assert_int_equal(shared_sink_start(&shared, 0, 100, time), 0);
		assert_int_equal(shared_sink_drain(&shared, &chunk, time + 1000, false), 0);
	}
	assert_int_equal(shared_sink_start(&shared, 1, 101, 6000000), 0);
	assert_int_equal(shared_sink_start(&shared, 0, 100, 6001000), FAULT_CONTENDED);
	assert_int_equal(shared_sink_drain(&shared, &chunk, 6002000, false), FAULT_STALE);
}

static void doubt_about_a_chunk_does_not_outlast_the_next(void **state)
{
	static const uint8_t frames[64] = { 1 };
	const struct chunk chunk = { .cpu = 0, .size = sizeof(frames), .pieces = { frames } };
	const unsigned faults[] = { FAULT_CONTENDED, FAULT_STALE, 0, 0 };
	struct shared_sink shared = { 0 };

	(void)state;
	shared_sink_start(&shared, 1, 101, 1000);
	for (uint64_t turn = 0; turn < COUNT_OF(faults); turn++) {
		shared_sink_start(&shared, 0, 100, turn * 1000000 + 2000);
		assert_int_equal(shared_sink_drain(&shared, &chunk, turn * 1000000 + 3000, false),
				 faults[turn]);
	}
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

static struct perf_ring recorded;

static struct perf_ring *recorded_aux(struct hardware *hardware, int32_t cpu)
{
	(void)hardware;
	(void)cpu;
	return &recorded;
}

static struct flight_recorder *new_recorder(uint64_t ring_bytes)
{
	static const struct trace_mode mode = { .aux = recorded_aux };
	static struct topology topology = { .cpu_count = 1 };
	static struct plan plan = { .topology = &topology };
	static struct traced_cpu cpu = { .room = MIB };
	static struct hardware hardware = { .plan = &plan, .cpus = &cpu };

	hardware.buffer_size = ring_bytes;
	return flight_recorder_new(&hardware, &mode);
}

static void the_recorder_keeps_the_newest_trace_in_order(void **state)
{
	enum { CHUNKS = 7, CHUNK_BYTES = 48000, KEPT_BYTES = 256 * 1024, RING_BYTES = 1 << 21 };
	static uint8_t trace[RING_BYTES];
	struct flight_recorder *recorder = new_recorder(RING_BYTES);
	struct perf_event_mmap_page page = { 0 };
	struct gen_random random = { 1 };
	struct gen_bytes recalled = { 0 };
	struct trace_finding finding;
	unsigned gaps = 0;

	(void)state;
	recorded = perf_aux_ring(&page, trace, RING_BYTES);
	flight_recorder_set(recorder, RECORDER_ON);
	for (uint32_t at = 0; at < CHUNKS * CHUNK_BYTES; at++)
		trace[at] = (uint8_t)gen_random_next(&random);
	for (uint32_t at = 0; at < CHUNKS * CHUNK_BYTES; at += CHUNK_BYTES)
		flight_recorder_keep(recorder, &(struct trace_finding){
						       .position = at, .chunk.size = CHUNK_BYTES });
	page.aux_head = (uint64_t)CHUNKS * CHUNK_BYTES;

	struct clip *clips = flight_recorder_clip(recorder, UINT64_MAX, NULL);

	for (uint64_t at = 0; flight_recorder_recall(recorder, clips, 0, &at, &finding);) {
		gaps += finding.chunk.follows_gap;
		gen_put(&recalled, finding.chunk.pieces[0], finding.chunk.size);
	}
	assert_int_equal(gaps, 1);
	assert_int_equal(recalled.size, KEPT_BYTES);
	assert_memory_equal(recalled.data, trace + page.aux_head - KEPT_BYTES, KEPT_BYTES);
	flight_recorder_drop(recorder, clips);
	gen_bytes_fini(&recalled);
	flight_recorder_free(recorder);
}

static void the_recorder_goes_over_trace_that_is_yet_to_be_counted_and_loses_none(void **state)
{
	enum { COUNTED_BYTES = 4096, RING_BYTES = 1 << 16, STEP_BYTES = 4096 };
	static uint8_t trace[RING_BYTES], counted[COUNTED_BYTES];
	struct flight_recorder *recorder = new_recorder(RING_BYTES);
	struct perf_event_mmap_page page = { 0 };
	struct trace_finding finding = { .chunk = { .size = COUNTED_BYTES, .pieces = { trace } } };

	(void)state;
	recorded = perf_aux_ring(&page, trace, RING_BYTES);
	flight_recorder_set(recorder, RECORDER_OFF);
	memset(counted, 'c', COUNTED_BYTES);
	memcpy(trace, counted, COUNTED_BYTES);
	page.aux_head = COUNTED_BYTES;
	flight_recorder_set(recorder, RECORDER_ON);
	while (page.aux_head < 2 * (uint64_t)RING_BYTES) {
		assert_true(page.aux_head + STEP_BYTES - page.aux_tail <= RING_BYTES);
		memset(trace + page.aux_head % RING_BYTES, 'r', STEP_BYTES);
		page.aux_head += STEP_BYTES;
		flight_recorder_make_room(recorder, false);
	}

	void *copy = flight_recorder_secure(recorder, &finding);

	assert_int_equal(finding.chunk.size, COUNTED_BYTES);
	assert_memory_equal(finding.chunk.pieces[0], counted, COUNTED_BYTES);
	free(copy);
	flight_recorder_free(recorder);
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
	struct mapped_files files;
	struct error error;
	struct stat status;

	scenario_shell(scenario, "echo first >old; echo second >new");
	assert_int_equal(stat(path, &status), 0);

	struct mapping_event mapping = { .pid = INT32_MAX, .path = path, .inode = status.st_ino };

	mapped_files_init(&files);
	mapped_files_hold(&files, &mapping, 0, 0);
	scenario_shell(scenario, "mv new old");
	expect_start(files.base.open(&files.base, mapping.pid, path, mapping.inode, &error),
		     "firs");
	mapped_files_expire(&files, 60 * NS_PER_SECOND);
	assert_int_equal(files.base.open(&files.base, mapping.pid, path, mapping.inode, &error),
			 -1);
	expect_text(error.text, "gone, replaced");
	mapped_files_fini(&files);
	free(path);
}

static uint64_t mtime_as_mapped(int32_t pid, const char *path, uint64_t age_ns)
{
	struct mapped_files files;
	struct stat status;

	assert_int_equal(stat(path, &status), 0);

	struct mapping_event mapping = { .pid = pid, .path = path, .inode = status.st_ino };

	mapped_files_init(&files);
	mapped_files_hold(&files, &mapping, 0, age_ns);
	mapped_files_fini(&files);
	return mapping.modified_ns;
}

static void only_a_file_written_since_it_was_mapped_has_lost_its_date(void **state)
{
	struct scenario *scenario = *state;
	char *path = gen_format("%s/program", scenario->folder);
	char *own = realpath("/proc/self/exe", NULL);

	scenario_shell(scenario, "touch -d @7 program");
	assert_int_equal(mtime_as_mapped(INT32_MAX, path, 3600 * NS_PER_SECOND), LOST_MTIME);
	assert_int_equal(mtime_as_mapped(INT32_MAX, path, 1), 7 * NS_PER_SECOND);
	scenario_shell(scenario, "touch -d @0 program");
	assert_true(mtime_as_mapped(INT32_MAX, path, 1) > LOST_MTIME);
	assert_int_not_equal(mtime_as_mapped(getpid(), own, INT64_MAX), LOST_MTIME);
	free(own);
	free(path);
}

static void the_vdso_of_a_process_that_has_gone_comes_from_another(void **state)
{
	struct mapped_files files;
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
	mapped_files_init(&files);
	expect_start(files.base.open(&files.base, INT32_MAX, VDSO_PATH, width, &error), "\177ELF");
	mapped_files_fini(&files);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_wrap_and_damage_is_skipped),
		cmocka_unit_test(a_backlog_of_large_records_stays_in_order),
		cmocka_unit_test(a_lone_thread_that_moves_may_repeat_its_trace),
		cmocka_unit_test(doubt_about_a_chunk_does_not_outlast_the_next),
		cmocka_unit_test(cpu_lists_are_read_and_written),
		cmocka_unit_test(the_recorder_keeps_the_newest_trace_in_order),
		cmocka_unit_test(
			the_recorder_goes_over_trace_that_is_yet_to_be_counted_and_loses_none),
		SCENARIO(a_replaced_file_is_held_for_a_while_and_never_mistaken),
		SCENARIO(only_a_file_written_since_it_was_mapped_has_lost_its_date),
		cmocka_unit_test(the_vdso_of_a_process_that_has_gone_comes_from_another),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
