/* The perf source against a fake kernel: TRBE, several sinks, ETMv3, and everything going wrong. */
#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "decode/model/registers.h"
#include "tests/generator/elf_writer.h"
#include "tests/live/live_test.h"

static const uint8_t some_trace[256];

/* For the fake kernel's callbacks. */
static const struct gen_machine *machine;
static size_t next_record[FAKE_CPUS];
static atomic_bool has_produced;

static const struct gen_record *take_trace(unsigned sink)
{
	while (next_record[sink] < machine->record_count) {
		const struct gen_record *record = &machine->records[next_record[sink]++];

		if (record->type == GEN_RECORD_TRACE && record->cpu->sink == sink)
			return record;
	}
	return NULL;
}

static uint64_t trace_size(void)
{
	uint64_t size = 0;

	for (size_t i = 0; i < machine->record_count; i++)
		size += machine->records[i].trace.size;
	return size;
}

static struct gen_machine *new_machine(struct live_test *test,
				       const struct gen_trace_options *options, unsigned cpus)
{
	machine = scenario_machine(test->scenario, options);
	memset(next_record, 0, sizeof(next_record));
	for (unsigned cpu = 0; cpu < cpus; cpu++)
		gen_add_cpu(test->scenario->machine, cpu);
	return test->scenario->machine;
}

/* Like a TRBE, it writes only while enabled, and pads without a record. It waits for room. */
static bool write_like_trbe(int32_t cpu, const struct gen_bytes *trace)
{
	static const uint8_t padding[] = { 0x70, 0x70, 0x70 };

	pthread_mutex_lock(&fake.lock);

	bool can_write =
		fake.trace[cpu].is_enabled && fake_aux_room(cpu) >= trace->size + sizeof(padding);

	if (can_write) {
		fake_aux(cpu, trace->data, trace->size, AUX_RAW);
		fake.drops_aux_records = true;
		fake_aux(cpu, padding, sizeof(padding), 0);
		fake.drops_aux_records = false;
	}
	pthread_mutex_unlock(&fake.lock);
	return can_write;
}

static void *produce(void *unused)
{
	for (size_t i = 0; i < machine->record_count; i++) {
		const struct gen_record *record = &machine->records[i];

		while (record->type == GEN_RECORD_TRACE &&
		       !write_like_trbe((int32_t)record->cpu->number, &record->trace))
			usleep(100);
	}
	has_produced = true;
	return unused;
}

static void stream_through_trbes(struct live_test *test)
{
	pthread_t producer;

	make_board(test, "ete:0 ete:1 trbe:0 trbe:1 etr0:0,1 el2");
	run_machine(
		new_machine(test,
			    TRACE(.ete = true, .unformatted = true, .thread_id = GEN_TID_IN_VMID),
			    2),
		60);
	test->settings.buffer_size = 8 * KIB;
	fake.first_position = (UINT64_C(1) << 32) - 4 * KIB;
	live_start(test);
	assert_int_equal(fake.trace[1].attr.config, 1 << 15);
	assert_int_equal(fake.trace[1].attr.config2, 0);
	fake_sideband(machine, 2);
	has_produced = false;
	assert_int_equal(pthread_create(&producer, NULL, produce, NULL), 0);
	STEP_UNTIL(test, has_produced);
	pthread_join(producer, NULL);
	expect_truth(test);
	assert_int_equal(test->bytes, trace_size());
	assert_true(test->wrapped_chunks > 2);
	assert_int_equal(test->loss[LOSS_UNCLAIMED_BYTES], 0);
}

static void trbe_trace_is_exact_as_rings_wrap(void **state)
{
	stream_through_trbes(*state);
}

static void positions_may_wrap_as_on_a_32_bit_kernel(void **state)
{
	fake.is_32bit = true;
	stream_through_trbes(*state);
}

static void copy_shared_consumer(int32_t cpu)
{
	const struct gen_record *record = take_trace(machine->cpus[cpu]->sink);

	if (record)
		fake_aux(cpu, record->trace.data, record->trace.size, 0);
}

static void announce_trace_id(int32_t cpu)
{
	const struct gen_cpu *unit = machine->cpus[cpu];
	uint64_t id = UINT64_C(1) << 56 | (unit->sink + 1) << 8 | unit->trace_id;

	fake_record(&fake.trace[cpu], RECORD_AUX_OUTPUT_HW_ID, 0, &id, sizeof(id));
}

static void each_cpu_uses_its_own_sink_though_ids_repeat(void **state)
{
	struct live_test *test = *state;
	struct gen_machine *board = new_machine(test, TRACE(0), 4);

	for (unsigned cpu = 0; cpu < 4; cpu++) {
		board->cpus[cpu]->sink = cpu / 2;
		board->cpus[cpu]->trace_id = (uint8_t)(1 + cpu % 2);
	}
	make_board(test, "etm4:0 etm4:1 etm4:2 etm4:3 etf0:0,1,2,3 etr0:0,1 etr1:2,3");
	run_machine(board, 3);
	fake.on_start = announce_trace_id;
	live_start(test);
	assert_int_equal(fake.trace[1].attr.config2, 0xa0000002);
	assert_int_equal(fake.trace[2].attr.config2, 0xa0000003);
	fake_sideband(machine, 4);
	fake.on_last_stop = copy_shared_consumer;
	STEP_UNTIL(test, test->bytes == trace_size());
	expect_truth(test);
}

static void gaps_are_counted_and_a_truncated_tracer_is_restarted(void **state)
{
	struct live_test *test = *state;

	make_board(test, "ete:0 trbe:0");
	live_start(test);
	fake_aux(0, some_trace, 100, AUX_RAW | AUX_COLLISION);
	fake_aux(0, some_trace, 100, AUX_RAW | AUX_PARTIAL);
	fake_aux(0, some_trace, 100, AUX_RAW | AUX_TRUNCATED);
	STEP_UNTIL(test,
		   test->chunks == 3 && fake.trace[0].is_enabled && !fake.trace[0].is_stalled);
	assert_int_equal(test->loss[LOSS_COLLISIONS], 1);
	assert_int_equal(test->loss[LOSS_PARTIAL], 1);
	assert_int_equal(test->loss[LOSS_TRUNCATED], 1);
}

static void trace_whose_record_was_dropped_is_counted_and_released(void **state)
{
	struct live_test *test = *state;
	const uint64_t lost[] = { 0, 7 };

	make_board(test, "etm4:0 etr0:0");
	live_start(test);

	uint64_t described_once = test->own_mappings;

	fake.drops_aux_records = true;
	fake_aux(0, some_trace, sizeof(some_trace), 0);
	fake_record(&fake.sideband[0], RECORD_LOST, 0, lost, sizeof(lost));
	STEP_UNTIL(test, fake_aux_room(0) == 64 * KIB - 1);
	assert_int_equal(test->loss[LOSS_UNCLAIMED_BYTES], sizeof(some_trace));
	assert_int_equal(test->loss[LOSS_SIDEBAND_RECORDS], 7);
	assert_true(described_once && test->own_mappings >= 2 * described_once);
}

static void a_start_that_fails_silently_is_noticed(void **state)
{
	struct live_test *test = *state;

	make_board(test, "etm4:0 etr0:0");
	fake.failing_starts = 1;
	expect_refusal(test, "did not start");
	live_start(test);
	fake.failing_starts = 2;
	STEP_UNTIL(test, test->loss[LOSS_FAILED_STARTS] == 3 && fake.trace[0].is_enabled &&
				 !fake.trace[0].is_stalled);
	expect_text(live_warnings(test), "tracing into tmc_etr0 did not start");
}

static void smaller_rings_are_tried_when_the_kernel_has_no_memory(void **state)
{
	struct live_test *test = *state;

	make_board(test, "etm4:0 etm4:1 etr0:0,1");
	test->settings.buffer_size = 3 * MIB;
	fake.largest_aux = 0;
	expect_refusal(test, "no path to the sink");
	expect_text(test->error.text, "trace IDs");
	fake.largest_aux = 600 * KIB;
	live_start(test);
	expect_text(live_warnings(test), "refused AUX rings of 4096 KiB, so they have 512 KiB");
	assert_int_equal(fake.trace[1].aux_bytes, 512 * KIB);
}

static void a_refusal_names_what_is_missing(void **state)
{
	struct live_test *test = *state;

	make_board(test, "etm4:0 etr0:0");
	fake.open_error = EACCES;
	expect_refusal(test, "kernel.perf_event_paranoid (now 2) to 0");
	set_board_file("/proc/sys/kernel/perf_event_paranoid", "3");
	expect_refusal(test, "with CAP_SYS_ADMIN");
	fake.open_error = EBUSY;
	expect_refusal(test, "another perf or coretap is tracing");
}

static void etmv3_gets_no_context_ids_and_switch_records_instead(void **state)
{
	struct live_test *test = *state;

	make_board(test, "etm3:0 etm4:1 etb0:0,1 no-links");
	test->settings.wants_timestamps = true;
	live_start(test);
	assert_int_equal(test->tracers[0].protocol, PROTOCOL_ETM3);
	assert_int_equal(test->tracers[0].ccer, 0x344008f2);
	assert_int_equal(test->tracers[0].config, 1 << 28);
	assert_int_equal(fake.trace[0].attr.config, 1 << 28);
	assert_true(fake.trace[0].attr.context_switch);
	assert_int_equal(test->tracers[1].config, CONFIG_CONTEXT_ID | CONFIG_TIMESTAMPS);
	assert_true(fake.trace[1].attr.context_switch); /* since the kernel may leave the IDs out */
}

static void a_cpu_that_was_briefly_offline_is_opened_again(void **state)
{
	struct live_test *test = *state;

	make_board(test, "etm4:0 etm4:1 etm4:2 etr0:0,1,2 online:0-1");
	live_start(test);
	assert_int_equal(fake.trace[2].fd, 0);
	fake.trace[1].is_dead = fake.sideband[1].is_dead = true;
	set_board_file("/sys/devices/system/cpu/online", "0-2");
	STEP_UNTIL(test, !fake.trace[1].is_dead && fake.trace[1].starts && fake.trace[2].starts);
	assert_int_equal(test->tracers[2].cpu, 2);
}

/* Under a hold, tracing is off while a slice is decoded, however long that takes. */
static void a_cpu_whose_tracer_has_only_been_off_has_not_left(void **state)
{
	struct live_test *test = *state;

	test->settings.is_lossless = true;
	test->settings.buffer_size = MIB;
	test->settings.command = (char *[]){ "sleep", "60", NULL };
	fake.top_priority = 99;
	make_board(test, "etm4:0 etm4:1 etr0:0,1");
	live_start(test);
	fake.tracers_never_age = true;
	STEP_UNTIL(test, fake.age_readings >= 6);
	live_stop(test);
	assert_int_equal(test->coverage.shortfalls, SHORTFALL_CUT_SHORT);
}

static void filters_become_offsets_in_their_file(void **state)
{
	struct live_test *test = *state;
	struct gen_image *image = gen_assemble("/app", APP_ADDRESS, "main: nop 3; f: nop 4; ret");
	const char *filters[] = { "filter f @ sysroot/app", "vfs_read", NULL, NULL };
	char *range =
		gen_format("filter 0x%x/0x14@/proc/self/fd/", (unsigned)image->file_offset + 12);

	gen_elf_save(image, GEN_ELF_COMPLETE, "sysroot", NULL);
	make_board(test, "etm4:0 etr0:0");
	set_board_file("/proc/kallsyms",
		       "ffff0100 T vfs_read\nffff0100 t alias\nffff0180 T next\n");
	test->settings.filters = filters;
	expect_refusal(test, "filters by file only for a command or -p");
	test->settings.command = (char *[]){ "sleep", "60", NULL };
	expect_refusal(test, "needs --all-kernel");
	test->settings.traces_kernel = true;
	filters[2] = "g@sysroot/app";
	expect_refusal(test, "--filter g@sysroot/app: the file has no function g");
	filters[2] = NULL;
	live_start(test);
	expect_text(fake.trace[0].filter, range);
	expect_text(fake.trace[0].filter, ",filter 0xffff0100/0x80");
	assert_true(fake.trace[0].attr.inherit && fake.trace[0].attr.enable_on_exec);
	assert_true(fake.trace[0].attr.context_switch);
	gen_image_free(image);
	free(range);
}

static bool was_on_while_decoding;
static void (*count_event)(struct event_consumer *consumer, const struct event *event);

static void watch_decoding(struct event_consumer *consumer, const struct event *event)
{
	for (size_t cpu = 0; event->type == EVENT_CHUNK && cpu < FAKE_CPUS; cpu++)
		was_on_while_decoding |= fake.trace[cpu].is_enabled;
	count_event(consumer, event);
}

/* The same work gives the same trace, but for the CPU's ID. */
static void copy_trace_of(int32_t maker, int32_t drainer)
{
	const uint8_t frames[256] = { (uint8_t)(2 * legacy_trace_id(maker) + 1) };

	fake_aux(drainer, frames, sizeof(frames), 0);
}

static void copy_some_trace(int32_t cpu)
{
	copy_trace_of(cpu, cpu);
}

static bool decodes_while_tracing(struct live_test *test)
{
	was_on_while_decoding = false;
	test->chunks = 0;
	live_start(test);
	STEP_UNTIL(test, test->chunks >= 3);
	live_stop(test);
	return was_on_while_decoding;
}

static void the_agent_never_traces_its_own_decoding(void **state)
{
	struct live_test *test = *state;
	cpu_set_t allowed;

	/* On a larger machine it could move to a CPU that the fake board does not have. */
	assert_int_equal(sched_getaffinity(0, sizeof(allowed), &allowed), 0);
	for (size_t cpu = 2; cpu < CPU_SETSIZE; cpu++)
		CPU_CLR(cpu, &allowed);
	if (sched_setaffinity(0, sizeof(allowed), &allowed))
		skip();
	make_board(test, "etm4:0 etm4:1 etr0:0,1");
	count_event = test->consumer.deliver;
	test->consumer.deliver = watch_decoding;
	fake.on_last_stop = copy_some_trace;
	assert_false(decodes_while_tracing(test));
	test->settings.command = (char *[]){ "sleep", "60", NULL };
	assert_true(decodes_while_tracing(test));
}

static uint64_t start_times[64];

/* Something happens in the gap, and then the tracer starts. */
static void start_after_an_exit(int32_t cpu)
{
	fake_record(&fake.sideband[0], RECORD_EXIT, 0, (uint64_t[3]){ 0 }, sizeof(uint64_t[3]));
	fake_record(&fake.trace[cpu], RECORD_ITRACE_START, 0, (uint32_t[2]){ 0 },
		    sizeof(uint32_t[2]));
	start_times[fake.trace[cpu].starts % COUNT_OF(start_times)] = fake.time;
}

/* The decoder could not otherwise tell two programs apart that are linked at one address. */
static void a_burst_is_dated_after_the_records_of_the_gap_before_it(void **state)
{
	struct live_test *test = *state;

	make_board(test, "etm4:0 etr0:0");
	test->settings.budget_percent = 50;
	fake.on_start = start_after_an_exit;
	fake.on_last_stop = copy_some_trace;
	live_start(test);
	STEP_UNTIL(test, test->chunks >= 4);
	live_stop(test);
	assert_int_equal(test->chunks_after_gaps, test->chunks);
	assert_int_equal(test->last_begin_time, start_times[test->chunks % COUNT_OF(start_times)]);
}

static void a_full_disk_ends_the_tee_and_not_the_trace(void **state)
{
	struct live_test *test = *state;

	make_board(test, "etm4:0 etr0:0");
	test->settings.tee = "/dev/full";
	fake.on_last_stop = copy_some_trace;
	live_start(test);
	STEP_UNTIL(test, test->chunks >= 2);
	expect_text(live_warnings(test), "cannot write /dev/full: No space left");
	assert_int_equal(test->source->ops->stop(test->source, &test->error), -1);
	source_free(test->source);
	test->source = NULL;
}

static void a_full_ring_is_not_taken_for_a_busy_sink(void **state)
{
	struct live_test *test = *state;

	make_board(test, "ete:0 trbe:0");
	live_start(test);
	assert_int_equal(fake.trace[0].attr.aux_watermark, fake.trace[0].aux_bytes);
	fake_aux(0, NULL, fake_aux_room(0), AUX_RAW);
	fake_aux(0, NULL, 0, AUX_RAW | AUX_TRUNCATED);
	STEP_UNTIL(test, test->chunks && fake.trace[0].is_enabled && !fake.trace[0].is_stalled);
	assert_int_equal(test->loss[LOSS_TRUNCATED], 1);
	assert_int_equal(test->loss[LOSS_FAILED_STARTS], 0);
	assert_null(strstr(live_warnings(test), "did not start"));
}

static void a_newer_kernel_is_asked_for_sparse_timestamps(void **state)
{
	struct live_test *test = *state;

	make_board(test, "etm4:0 etr0:0");
	set_board_file(CORESIGHT_PMU "/format/timestamp", "config:4-7");
	test->settings.wants_timestamps = test->settings.wants_cycles = true;
	test->settings.cycle_threshold = 32;
	live_start(test);
	assert_int_equal(fake.trace[0].attr.config, 11 << 4 | 1 << 12 | 1 << 14);
	expect_text(live_warnings(test), "a fixed threshold of 256");
	expect_text(live_warnings(test), "timestamps could not be measured");
}

static unsigned drains[FAKE_CPUS];

static void count_drain(int32_t cpu)
{
	drains[cpu]++;
}

static void cpus_take_turns_to_drain_the_sink(void **state)
{
	struct live_test *test = *state;

	make_board(test, "etm4:0 etm4:1 etm4:2 etr0:0,1,2");
	fake.on_last_stop = count_drain;
	live_start(test);
	STEP_UNTIL(test, drains[0] + drains[1] + drains[2] >= 6);
	for (size_t cpu = 0; cpu < 3; cpu++)
		assert_in_range(drains[cpu], 2, 3);
}

static void start_on(int32_t cpu)
{
	fake_record(&fake.trace[cpu], RECORD_ITRACE_START, 0, &(uint64_t){ 0 }, sizeof(uint64_t));
}

static void threads_that_take_turns_on_a_sink_lose_nothing(void **state)
{
	struct live_test *test = *state;

	follow_a_command(test, "etm4:0 etm4:1 etr0:0,1");
	for (int32_t turn = 0; turn < 4; turn++) {
		start_on(turn % 2);
		copy_some_trace(turn % 2);
	}
	live_stop(test);
	assert_int_equal(test->chunks, 4);
	assert_int_equal(test->chunks_after_gaps, 0);
	assert_int_equal(test->coverage.shortfalls, SHORTFALL_CUT_SHORT);
}

static void a_buffer_that_the_kernel_repeats_is_not_counted_twice(void **state)
{
	struct live_test *test = *state;

	follow_a_command(test, "etm4:0 etm4:1 etr0:0,1");
	start_on(0);
	start_on(1);
	copy_trace_of(0, 0);
	copy_trace_of(0, 1);
	live_stop(test);
	assert_int_equal(test->chunks, 1);
	assert_int_equal(test->loss[LOSS_STALE_BUFFERS], 1);
	assert_int_equal(test->coverage.shortfalls, SHORTFALL_SAMPLED | SHORTFALL_CUT_SHORT);
}

static void a_repeat_is_known_though_no_record_shows_an_overlap(void **state)
{
	struct live_test *test = *state;

	follow_a_command(test, "etm4:0 etm4:1 etm4:2 etr0:0,1,2");
	for (int32_t cpu = 0; cpu < 3; cpu++) {
		start_on(cpu);
		copy_trace_of(cpu % 2, cpu);
	}
	live_stop(test);
	assert_int_equal(test->chunks, 2);
	assert_int_equal(test->loss[LOSS_STALE_BUFFERS], 1);
}

static void an_etb_that_another_cpu_drains_gives_no_stale_bytes(void **state)
{
	struct live_test *test = *state;

	follow_a_command(test, "etm3:0 etm3:1 etb0:0,1");
	start_on(0);
	start_on(1);
	copy_some_trace(1);
	live_stop(test);
	assert_int_equal(test->chunks, 0);
	assert_int_equal(test->loss[LOSS_STALE_BUFFERS], 1);
}

static atomic_uint turns[FAKE_CPUS], overlaps;

static void count_turn(int32_t cpu)
{
	turns[cpu]++;
	overlaps += fake.trace[!cpu].is_enabled;
}

static void a_small_sink_is_sampled_on_one_cpu_at_a_time(void **state)
{
	struct live_test *test = *state;

	test->settings.budget_percent = 10;
	fake.top_priority = 99;
	fake.on_start = count_turn;
	follow_a_command(test, "etm3:0 etm3:1 etb0:0,1");
	STEP_UNTIL(test, turns[0] >= 3 && turns[1] >= 3);
	live_stop(test);
	assert_int_equal(overlaps, 0);
	assert_in_range(turns[0], turns[1] - 1, turns[1] + 1);
}

static void a_target_that_runs_and_gives_no_trace_is_warned_of(void **state)
{
	struct live_test *test = *state;

	follow_a_command(test, "etm4:0 etr0:0");
	fake.target_ns += NS_PER_SECOND;
	live_stop(test);
	expect_text(live_warnings(test), "no trace has come");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_TEST(trbe_trace_is_exact_as_rings_wrap),
		LIVE_TEST(positions_may_wrap_as_on_a_32_bit_kernel),
		LIVE_TEST(each_cpu_uses_its_own_sink_though_ids_repeat),
		LIVE_TEST(gaps_are_counted_and_a_truncated_tracer_is_restarted),
		LIVE_TEST(trace_whose_record_was_dropped_is_counted_and_released),
		LIVE_TEST(a_start_that_fails_silently_is_noticed),
		LIVE_TEST(smaller_rings_are_tried_when_the_kernel_has_no_memory),
		LIVE_TEST(a_refusal_names_what_is_missing),
		LIVE_TEST(etmv3_gets_no_context_ids_and_switch_records_instead),
		LIVE_TEST(a_cpu_that_was_briefly_offline_is_opened_again),
		LIVE_TEST(a_cpu_whose_tracer_has_only_been_off_has_not_left),
		LIVE_TEST(filters_become_offsets_in_their_file),
		LIVE_TEST(a_burst_is_dated_after_the_records_of_the_gap_before_it),
		LIVE_TEST(a_full_disk_ends_the_tee_and_not_the_trace),
		LIVE_TEST(a_full_ring_is_not_taken_for_a_busy_sink),
		LIVE_TEST(a_newer_kernel_is_asked_for_sparse_timestamps),
		LIVE_TEST(cpus_take_turns_to_drain_the_sink),
		LIVE_TEST(threads_that_take_turns_on_a_sink_lose_nothing),
		LIVE_TEST(a_buffer_that_the_kernel_repeats_is_not_counted_twice),
		LIVE_TEST(a_repeat_is_known_though_no_record_shows_an_overlap),
		LIVE_TEST(an_etb_that_another_cpu_drains_gives_no_stale_bytes),
		LIVE_TEST(a_small_sink_is_sampled_on_one_cpu_at_a_time),
		LIVE_TEST(a_target_that_runs_and_gives_no_trace_is_warned_of),
		LIVE_TEST(the_agent_never_traces_its_own_decoding),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
