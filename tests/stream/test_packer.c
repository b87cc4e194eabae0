/*
 * Rows through the packer, a tailor and the unpacker give the plain lines that they give directly.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "agent/compact/tailor.h"
#include "agent/compact/unpacker.h"
#include "agent/protocol/detail_writer.h"
#include "agent/server/feed.h"
#include "decode/model/derive.h"
#include "tests/generator/base.h"
#include "tests/support/expect.h"

enum { FUNCTIONS = 300, PATHS = 2000 };

/* Turns rows into the plain lines of the windows that end. */
struct printer {
	struct window_consumer input;
	struct deriver deriver;
	struct row_consumer derived;
	struct detail_writer writer;
	struct gen_bytes lines;
	size_t whole_size;
};

static void keep_line(void *context, const char *line, size_t size)
{
	assert_in_range(size, 1, STREAM_MAX_LINE);
	gen_put(context, line, size);
}

static void print_line(struct detail_writer *writer, const char *line, size_t size)
{
	keep_line(&CONTAINER_OF(writer, struct printer, writer)->lines, line, size);
}

static void print_derived(struct row_consumer *consumer, const struct row *row)
{
	detail_put(&CONTAINER_OF(consumer, struct printer, derived)->writer, row);
}

static void print_row(struct row_consumer *consumer, const struct row *row)
{
	struct row_consumer *next =
		&CONTAINER_OF(consumer, struct printer, input.rows)->deriver.consumer;

	next->put(next, row);
}

static void begin_printing(struct window_consumer *consumer, uint64_t window)
{
	struct printer *printer = CONTAINER_OF(consumer, struct printer, input);

	deriver_init(&printer->deriver, &printer->derived, true);
	printer->writer = (struct detail_writer){ .emit = print_line, .window = window };
	printer->lines.size = printer->whole_size;
}

static void end_printing(struct window_consumer *consumer, uint64_t text_lines)
{
	struct printer *printer = CONTAINER_OF(consumer, struct printer, input);

	(void)text_lines;
	deriver_flush(&printer->deriver);
	detail_flush(&printer->writer);
	printer->whole_size = printer->lines.size;
}

static struct printer *printer_new(void)
{
	struct printer *printer = calloc(1, sizeof(*printer));

	assert_non_null(printer);
	printer->input = (struct window_consumer){ { print_row }, begin_printing, end_printing };
	printer->derived.put = print_derived;
	return printer;
}

static void printer_free(struct printer *printer)
{
	gen_bytes_fini(&printer->lines);
	free(printer);
}

static size_t line_size(const struct gen_bytes *lines, size_t at)
{
	return (size_t)((uint8_t *)memchr(lines->data + at, '\n', lines->size - at) - lines->data) +
	       1 - at;
}

/* Returns how many frames were refused. */
static unsigned unpack(const struct gen_bytes *frames, struct printer *printer)
{
	struct unpacker unpacker = { .consumer = &printer->input };
	unsigned refused = 0;

	for (size_t at = 0; at < frames->size; at += line_size(frames, at))
		refused += !unpacker_take(&unpacker, (char *)frames->data + at,
					  line_size(frames, at) - 1);
	unpacker_fini(&unpacker);
	return refused;
}

/* Frees both. */
static void expect_same_lines(struct gen_bytes *frames, struct printer *wanted)
{
	struct printer *got = printer_new();

	assert_int_equal(unpack(frames, got), 0);
	assert_int_not_equal(wanted->whole_size, 0);
	assert_int_equal(got->whole_size, wanted->whole_size);
	assert_true(!memcmp(got->lines.data, wanted->lines.data, wanted->whole_size));
	gen_bytes_fini(frames);
	printer_free(got);
	printer_free(wanted);
}

/* Mostly small, and of any size now and then. */
static uint64_t any_number(struct gen_random *random, unsigned bits)
{
	uint64_t number = (uint64_t)gen_random_below(random, UINT32_MAX) << 32 |
			  gen_random_below(random, UINT32_MAX);

	return number >> (63 - gen_random_below(random, gen_random_below(random, 4) ? 8 : bits));
}

static struct function_ref function_in(uint32_t generation, uint32_t number)
{
	uint32_t index = FUNCTION_FIRST_REAL + number + (number % 50 ? 0 : KEPT_INDEXES);
	uint64_t id = hash_mix(hash_mix(1, generation), number);

	return (struct function_ref){ .id = id, .start = id >> (8 + number % 50), .index = index };
}

static struct function_ref any_function(struct gen_random *random, uint32_t generation)
{
	return function_in(generation, gen_random_below(random, FUNCTIONS));
}

static struct path_block any_block(struct gen_random *random, uint64_t position)
{
	bool is_thumb = !gen_random_below(random, 5);
	struct path_block block = { .instructions = (uint16_t)any_number(random, 16) };

	block.span.start = position + gen_random_below(random, 2) * (is_thumb ? 2 : 4) *
					      any_number(random, 30);
	block.span.end = block.span.start + (uint64_t)block.instructions * (is_thumb ? 2 : 4);
	block.kind = (uint8_t)gen_random_below(random, BRANCH_KINDS);
	block.last_size = is_thumb ? 2 : 4;
	block.is_conditional = gen_random_below(random, 2);
	block.is_taken = gen_random_below(random, 3);
	return block;
}

static void send_row(struct window_consumer *to, struct row row)
{
	to->rows.put(&to->rows, &row);
}

/* The number and the generation settle all but the count. Neighbours begin with the same blocks. */
static void send_path(struct window_consumer *to, uint32_t generation, uint32_t number,
		      uint32_t length, uint64_t count)
{
	struct gen_random family = { hash_mix(generation, number / 3 + 1) },
			  own = { hash_mix(generation, ~number) };
	struct path_block blocks[PATH_MAX_BLOCKS];
	struct full_path_row path = { .function = function_in(generation, number / 7 % FUNCTIONS),
				      .blocks = blocks,
				      .length = length,
				      .count = count,
				      .has_exit = number % 4,
				      .number = number % 11 ? number : 0,
				      .generation = generation };

	for (uint32_t i = 0, shared = gen_random_below(&own, length + 1); i < length; i++) {
		blocks[i] = any_block(i < shared ? &family : &own,
				      i ? blocks[i - 1].span.end : path.function.start);
		path.instructions += blocks[i].instructions;
	}
	path.exit_function = number % 4 == 1 ? path.function : any_function(&own, generation);
	path.exit = path.exit_function.start + (number % 4 == 2 ? 0 : any_number(&own, 40));
	send_row(to, (struct row){ .type = ROW_FULL_PATH, .full_path = &path });
}

static void send_functions(struct window_consumer *to, struct gen_random *random,
			   uint32_t generation)
{
	char name[NAME_MAX_BYTES] = "";

	send_row(to, (struct row){ .type = ROW_IMAGE,
				   .image = { .index = 1,
					      .path = generation % 2 ? "/bin/\"a\"\n" : "/bin/b",
					      .build_id = { 3, { 0, 0xff, '\n' } },
					      .undecoded = any_number(random, 64) } });
	for (uint32_t i = 0; i < FUNCTIONS; i++) {
		struct function_row function = { function_in(generation, i), 1, .name = name };

		memset(name, 0, sizeof(name));
		memset(name, (int)(i + generation), i % 100 ? i % 30 : sizeof(name) - 1);
		function.end = function.ref.start + i;
		function.instructions = any_number(random, 64);
		function.cycles = i > 200 ? any_number(random, 64) : 0;
		send_row(to, (struct row){ .type = ROW_FUNCTION, .function = function });
	}
}

static void send_block_and_edge(struct window_consumer *to, struct gen_random *random,
				uint32_t generation)
{
	struct function_ref function = function_in(generation, gen_random_below(random, 3));
	struct function_ref target = function_in(generation, gen_random_below(random, 3));
	struct path_block block = any_block(random, function.start);
	uint64_t count = gen_random_below(random, 2) * any_number(random, 64);
	uint64_t cycles = any_number(random, 64), offset = any_number(random, 40);

	send_row(to, (struct row){ .type = ROW_BLOCK,
				   .block = { function, block.span.start, block.span.end, count,
					      count / 2, block.instructions, block.last_size,
					      block.kind, block.is_conditional, cycles } });
	send_row(to, (struct row){ .type = ROW_EDGE,
				   .edge = { function, target, block.span.start,
					     target.start + offset, count, block.kind } });
}

static void send_calls(struct window_consumer *to, struct gen_random *random, uint32_t generation)
{
	struct function_ref frames[CALL_MAX_DEPTH];
	struct call_row call = { .frames = frames };

	for (int32_t i = 0; i < 3000; i++) {
		uint32_t kept =
			call.depth - (uint32_t)min64(call.depth, any_number(random, 8) / 16);

		call.shared =
			kept - gen_random_below(random, 2) * gen_random_below(random, kept + 1);
		call.depth = (uint32_t)min64(CALL_MAX_DEPTH, kept + (i % 40 ? i % 9 || !kept : 70));
		for (; kept < call.depth; kept++)
			frames[kept] = i % 13 ? function_in(generation, gen_random_below(random, 3))
					      : function_by_index(FUNCTION_UNKNOWN);
		call.pid = i / 500 - 1;
		call.tid = i / 700 ? INT32_MAX - i / 700 : NO_TASK;
		call.cpu = i / 900 - 1;
		call.calls = i % 5 ? gen_random_below(random, 5) : any_number(random, 64);
		call.self = i % 3 ? call.calls * 7 : any_number(random, 64);
		call.cycles = i > 2000 ? any_number(random, 64) : 0;
		send_row(to, (struct row){ .type = ROW_CALL, .call = call });
	}
}

static void send_window(struct window_consumer *to, uint64_t window, uint32_t generation)
{
	struct gen_random random = { window };

	to->begin(to, window);
	send_functions(to, &random, generation);
	for (uint32_t number = 1; number < PATHS; number += 1 + gen_random_below(&random, 3))
		send_path(to, generation, number, number % 90 ? 1 + number % 6 : PATH_MAX_BLOCKS,
			  any_number(&random, 56));
	for (unsigned i = 0; i < 300; i++)
		send_block_and_edge(to, &random, generation);
	send_calls(to, &random, generation);
	send_row(to, (struct row){ .type = ROW_OWNER,
				   .owner = { 7, NO_TASK, 1, "fifteen\tletters", "", UINT64_MAX,
					      window } });
	to->end(to, 0);
}

static void any_rows_come_back_through_keys_and_generations(void **state)
{
	struct gen_bytes frames = { 0 };
	struct printer *wanted = printer_new();
	struct packer *packer = packer_new(PACKS_A_STREAM, keep_line, &frames);

	(void)state;
	for (uint32_t window = 1; window <= 14; window++) {
		send_window(packer_input(packer), window, window / 4);
		send_window(&wanted->input, window, window / 4);
	}
	packer_free(packer);
	for (size_t at = 0; at < frames.size; at++)
		assert_true(frames.data[at] >= ' ' || frames.data[at] == '\n');
	expect_same_lines(&frames, wanted);
}

static void send_paths(struct window_consumer *to, uint32_t generation, uint32_t end,
		       uint32_t length)
{
	to->begin(to, 1);
	for (uint32_t number = 1; number < end; number++)
		if (number % 11)
			send_path(to, generation, number, length, 1);
	to->end(to, 0);
}

static void a_path_is_described_once_unless_the_decoder_is_new(void **state)
{
	struct gen_bytes frames = { 0 };
	struct packer *packer = packer_new(PACKS_A_STREAM, keep_line, &frames);

	(void)state;
	send_paths(packer_input(packer), 0, PATHS, 9);
	assert_true(frames.size > 20 * PATHS);
	frames.size = 0;
	send_paths(packer_input(packer), 0, PATHS, 9);
	assert_true(frames.size < 2 * PATHS);
	frames.size = 0;
	packer_change_decoder(packer);
	send_paths(packer_input(packer), 0, PATHS, 9);
	assert_true(frames.size > 20 * PATHS);
	packer_free(packer);
	gen_bytes_fini(&frames);
}

static void drop_row(struct row_consumer *consumer, const struct row *row)
{
	(void)consumer, (void)row;
}

static void a_stream_may_describe_more_than_a_reader_keeps(void **state)
{
	struct gen_bytes frames = { 0 };
	struct printer *printer = printer_new();
	struct packer *packer = packer_new(PACKS_A_STREAM, keep_line, &frames);
	struct window_consumer *to = packer_input(packer);
	char name[NAME_MAX_BYTES] = "";

	(void)state;
	memset(name, 0xff, sizeof(name) - 1);
	to->begin(to, 1);
	for (uint32_t i = 0; frames.size < KEPT_DESCRIPTION_BYTES / 8 * 9; i++) {
		send_row(to, (struct row){ .type = ROW_FUNCTION,
					   .function = { .ref.index = 2, .name = "main" } });
		send_row(to, (struct row){ .type = ROW_FUNCTION,
					   .function = { .ref.index = 3 + i, .name = name } });
	}
	to->end(to, 0);
	printer->input.rows.put = drop_row;
	assert_int_equal(unpack(&frames, printer), 0);
	packer_free(packer);
	printer_free(printer);
	gen_bytes_fini(&frames);
}

static void tailor_frames(struct tailor *tailor, const struct gen_bytes *frames, size_t end,
			  struct gen_bytes *out)
{
	char lines[TAILOR_BYTES] = { FORMS_NOTICE, '0' + FORM_COMPACT, '\n' };

	assert_int_equal(tailor_rewrite(tailor, lines, 3), 0);
	for (size_t at = 0; at < end; at += line_size(frames, at)) {
		memcpy(lines, frames->data + at, line_size(frames, at));
		gen_put(out, lines, tailor_rewrite(tailor, lines, line_size(frames, at)));
	}
}

static void a_connection_that_misses_windows_or_their_ends_reads_the_rest(void **state)
{
	struct gen_bytes history = { 0 }, sent = { 0 };
	struct printer *wanted = printer_new();
	struct packer *packer = packer_new(PACKS_WINDOWS, keep_line, &history);
	struct tailor tailor = { 0 };
	size_t offered = 0;

	(void)state;
	assert_true(tailor_make_compact(&tailor));
	for (uint32_t window = 1; window <= 16; window++) {
		size_t end = 0;

		history.size = 0;
		send_window(packer_input(packer), window, window / 6);
		if (window % 4 == 2) {
			end = history.size / 3;
		} else if (window % 4 != 1) {
			end = history.size;
			send_window(&wanted->input, window, window / 6);
		}
		tailor_frames(&tailor, &history, end, &sent);
		offered += end;
	}
	assert_true(sent.size < offered / 10 * 9);
	tailor_fini(&tailor);
	packer_free(packer);
	gen_bytes_fini(&history);
	expect_same_lines(&sent, wanted);
}

/* So that no result depends on when the spool's thread runs. */
static void await_spool(struct feed *feed)
{
	for (bool is_busy = true; is_busy; usleep(20)) {
		pthread_mutex_lock(&feed->lock);
		is_busy = feed->spool.busy_since || spool_has_work(&feed->spool);
		pthread_mutex_unlock(&feed->lock);
	}
}

static void publish(void *feed, const char *line, size_t size)
{
	feed_publish(feed, CHANNEL_DETAIL, line, size);
	await_spool(feed);
}

struct slow_link {
	struct subscriber subscriber;
	struct tailor tailor;
	struct gen_bytes frames;
	uint64_t missed; /* a bit for each window */
};

static void read_slowly(struct feed *feed, struct slow_link *link)
{
	char lines[TAILOR_BYTES + 1];
	size_t size =
		tailor_rewrite(&link->tailor, lines, feed_read(feed, &link->subscriber, lines));
	unsigned first, last;

	await_spool(feed);
	lines[size] = '\0';
	for (char *line = lines, *end; (end = strchr(line, '\n')); line = end + 1) {
		if (frame_has_rows(line))
			gen_put(&link->frames, line, (size_t)(end + 1 - line));
		else if (sscanf(line, "{\"type\":\"missed\",\"first\":%u,\"last\":%u", &first,
				&last) == 2)
			link->missed |= (UINT64_C(2) << last) - (UINT64_C(1) << first);
	}
}

/* No window fits the history, so each that arrives has been through the spool. */
static void a_slow_link_reads_each_window_that_it_gets_from_the_spool(void **state)
{
	enum { WINDOWS = 30, READS_PER_WINDOW = 6 };
	static const char notice[] = { FORMS_NOTICE, '0' + FORM_COMPACT, '\n' };
	struct feed feed;
	struct slow_link link = { 0 };
	struct printer *wanted = printer_new();
	struct packer *packer = packer_new(PACKS_WINDOWS, publish, &feed);

	(void)state;
	assert_int_equal(feed_init(&feed, 0, true), 0);
	assert_true(tailor_make_compact(&link.tailor));
	feed_subscribe(&feed, &link.subscriber, CHANNEL_DETAIL, 0, false);
	for (uint32_t window = 1; window <= WINDOWS; window++) {
		const struct history_channel *history = &feed.history.channels[CHANNEL_DETAIL];

		publish(&feed, notice, sizeof(notice));
		send_window(packer_input(packer), window, window / 12);
		assert_true(history->window_start < history->ring.oldest);
		feed_next_window(&feed, 1);
		for (unsigned i = 0; i < READS_PER_WINDOW; i++)
			read_slowly(&feed, &link);
	}
	publish(&feed, "{}\n", 3);
	feed_close(&feed);
	while (!feed_is_done(&feed, &link.subscriber, true))
		read_slowly(&feed, &link);
	feed_unsubscribe(&feed, &link.subscriber);
	feed_fini(&feed);
	tailor_fini(&link.tailor);
	packer_free(packer);

	assert_in_range(WINDOWS - __builtin_popcountll(link.missed), 4, WINDOWS / 2);
	for (uint32_t window = 1; window <= WINDOWS; window++)
		if (!(link.missed >> window & 1))
			send_window(&wanted->input, window, window / 12);
	expect_same_lines(&link.frames, wanted);
}

static void changed_frames_with_right_checksums_give_only_bounded_lines(void **state)
{
	struct gen_bytes frames = { 0 }, changed = { 0 };
	struct packer *packer = packer_new(PACKS_A_STREAM, keep_line, &frames);
	struct printer *printer = printer_new();
	struct gen_random random = { 1 };
	unsigned refused = 0;

	(void)state;
	send_window(packer_input(packer), 1, 0);
	for (unsigned round = 0; round < 150; round++) {
		uint8_t *byte;
		uint32_t checksum = 0;

		changed.size = printer->whole_size = 0;
		gen_put(&changed, frames.data, frames.size);
		byte = changed.data + gen_random_below(&random, (uint32_t)changed.size);
		*byte = *byte == '\n' ? *byte : (uint8_t)(' ' + gen_random_below(&random, 224));
		for (size_t at = 0; at < changed.size; at += line_size(&frames, at)) {
			size_t size = line_size(&frames, at) - 1 - CHECKSUM_DIGITS;

			checksum = (uint32_t)crc32(checksum, changed.data + at, (uInt)size);
			put_checksum(changed.data + at + size, checksum);
		}
		refused += unpack(&changed, printer) > 0;
	}
	assert_in_range(refused, 10, 140);
	packer_free(packer);
	printer_free(printer);
	gen_bytes_fini(&frames);
	gen_bytes_fini(&changed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_rows_come_back_through_keys_and_generations),
		cmocka_unit_test(a_path_is_described_once_unless_the_decoder_is_new),
		cmocka_unit_test(a_stream_may_describe_more_than_a_reader_keeps),
		cmocka_unit_test(a_connection_that_misses_windows_or_their_ends_reads_the_rest),
		cmocka_unit_test(a_slow_link_reads_each_window_that_it_gets_from_the_spool),
		cmocka_unit_test(changed_frames_with_right_checksums_give_only_bounded_lines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
