/* The clients' feed alone: what a subscriber gets when it is prompt, late, slow or gone. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>
#undef fail
#include <json-c/json.h>

#include "agent/server/feed.h"
#include "tests/stream/fake_disk.h"

/* The smallest history holds four of the longest lines, so about 30 of these. */
enum { LINE_BYTES = 1000, INSTRUCTIONS = 7 };

struct reader {
	struct subscriber subscriber;
	uint64_t next_window;
	unsigned lines; /* of the open window */
	unsigned whole, missed, ends;
	uint64_t instructions;
};

static struct feed feed;
static unsigned lines_per_window;

static int set_up(void **state)
{
	(void)state;
	lines_per_window = 3;
	fake_disk_set(DISK_WORKS, DISK_WORKS);
	alarm(60); /* a call that waits for a hung disk would never return */
	return feed_init(&feed, 0, true);
}

static int tear_down(void **state)
{
	(void)state;
	fake_disk_set(DISK_WORKS, DISK_WORKS);
	feed_fini(&feed);
	return 0;
}

static bool is_spool_busy(void)
{
	pthread_mutex_lock(&feed.lock);

	bool is_busy = feed.spool.busy_since || spool_has_work(&feed.spool);

	pthread_mutex_unlock(&feed.lock);
	return is_busy;
}

/* Lets the spool's thread do all that the disk allows, so that no result depends on scheduling. */
static void await_spool(void)
{
	while (is_spool_busy() && !fake_disk_has_hung_call())
		usleep(20);
}

static void publish(const char *type, unsigned part)
{
	char line[LINE_BYTES + 1];
	int size = snprintf(line, sizeof(line), "{\"type\":\"%s\",\"window\":%u,\"part\":%u%*s}\n",
			    type, (unsigned)feed_open_window(&feed), part, LINE_BYTES - 64, "");

	feed_publish(&feed, CHANNEL_DETAIL, line, (size_t)size);
	await_spool();
}

static void publish_window(void)
{
	for (unsigned part = 0; part < lines_per_window; part++)
		publish("part", part);
	feed_next_window(&feed, INSTRUCTIONS);
}

static uint64_t number_in(struct json_object *message, const char *name)
{
	return json_object_get_uint64(json_object_object_get(message, name));
}

/* Every window must be had whole or be announced as missed, once and in order. */
static void take_line(struct reader *reader, struct json_object *message)
{
	const char *type = json_object_get_string(json_object_object_get(message, "type"));

	assert_non_null(type);
	if (!strcmp(type, "missed")) {
		assert_int_equal(number_in(message, "first"), reader->next_window);
		reader->missed += (unsigned)(number_in(message, "last") + 1 - reader->next_window);
		reader->next_window = number_in(message, "last") + 1;
		reader->instructions += number_in(message, "instructions");
		reader->lines = 0;
		return;
	}
	assert_int_equal(number_in(message, "window"), reader->next_window);
	assert_int_equal(number_in(message, "part"), reader->lines);
	if (!strcmp(type, "end")) {
		reader->ends++;
	} else if (++reader->lines == lines_per_window) {
		reader->lines = 0;
		reader->next_window++;
		reader->whole++;
		reader->instructions += INSTRUCTIONS;
	}
}

/* Returns how many bytes there were. */
static size_t read_once(struct reader *reader)
{
	char buffer[STREAM_MAX_LINE + 1], *rest = buffer;
	size_t size = feed_read(&feed, &reader->subscriber, buffer);

	await_spool();
	buffer[size] = '\0';
	for (const char *line; *(line = strsep(&rest, "\n"));) {
		struct json_object *message = json_tokener_parse(line);

		take_line(reader, message);
		json_object_put(message);
	}
	return size;
}

static void read_all(struct reader *reader)
{
	while (read_once(reader))
		;
}

static void subscribe(struct reader *reader, uint64_t window)
{
	*reader = (struct reader){ .next_window = window ? window : feed_open_window(&feed) };
	feed_subscribe(&feed, &reader->subscriber, CHANNEL_DETAIL, window, false);
}

static void end_feed(void)
{
	publish("end", 0);
	feed_close(&feed);
}

static void expect_rest(struct reader *reader, unsigned windows)
{
	while (!feed_is_done(&feed, &reader->subscriber, true))
		read_once(reader);
	feed_unsubscribe(&feed, &reader->subscriber);
	assert_int_equal(reader->ends, 1);
	assert_int_equal(reader->whole + reader->missed, windows);
	assert_int_equal(reader->instructions, windows * INSTRUCTIONS);
}

static void a_prompt_subscriber_gets_every_line_from_the_open_window(void **state)
{
	struct reader reader;

	(void)state;
	publish_window();
	subscribe(&reader, 0);
	for (int i = 0; i < 50; i++) {
		publish_window();
		read_all(&reader);
	}
	assert_false(feed_is_done(&feed, &reader.subscriber, false));
	end_feed();
	expect_rest(&reader, 50);
	assert_int_equal(reader.missed, 0);
}

static void resuming_gives_what_the_history_has_and_totals_for_the_rest(void **state)
{
	struct reader recent, ancient;

	(void)state;
	for (int i = 0; i < 40; i++)
		publish_window();
	subscribe(&recent, 38);
	subscribe(&ancient, 1);
	end_feed();
	expect_rest(&recent, 3);
	assert_int_equal(recent.missed, 0);
	expect_rest(&ancient, 40);
	assert_in_range(ancient.whole, 5, 15);
}

/* The link takes 8 lines in the time in which `lines` are made. */
static void run_slow_link(struct reader *reader, unsigned lines, unsigned windows)
{
	const size_t capacity = 8 * (size_t)LINE_BYTES;
	size_t in_flight = 0;

	lines_per_window = lines;
	subscribe(reader, 0);
	for (unsigned i = 0; i < windows; i++) {
		publish_window();
		for (size_t size = 1; size && in_flight < capacity; in_flight += size)
			size = read_once(reader);
		in_flight -= in_flight < capacity ? in_flight : capacity;
	}
}

static void a_slow_link_gets_whole_windows_while_the_run_goes_on(void **state)
{
	struct reader reader;

	(void)state;
	run_slow_link(&reader, 24, 60);
	assert_in_range(reader.whole, 10, 20);
	end_feed();
	expect_rest(&reader, 60);
}

static void so_it_does_when_a_window_is_larger_than_the_history(void **state)
{
	struct reader reader;

	(void)state;
	run_slow_link(&reader, 80, 60);
	assert_in_range(reader.whole, 3, 6);
	end_feed();
	expect_rest(&reader, 60);
}

static void with_no_scratch_file_a_slow_link_still_gets_the_totals(void **state)
{
	struct reader reader;

	(void)state;
	setenv("TMPDIR", "/proc/nowhere", 1);
	run_slow_link(&reader, 24, 60);
	end_feed();
	unsetenv("TMPDIR");
	expect_rest(&reader, 60);
}

/* Leaves `slow` in the spool, with a window of 24 lines about to start. */
static void join_spool(struct reader *slow)
{
	lines_per_window = 24;
	subscribe(slow, 0);
	while (slow->subscriber.reading == READS_HISTORY) {
		publish_window();
		publish_window();
		read_once(slow);
	}
}

static unsigned windows_so_far(void)
{
	return (unsigned)feed_open_window(&feed) - 1;
}

static void expect_hung_disk_to_stall_nobody(enum disk_state writes, enum disk_state reads)
{
	enum { WINDOWS = 100 };
	struct reader slow, prompt;

	join_spool(&slow);
	fake_disk_set(writes, reads);
	subscribe(&prompt, 0);
	for (unsigned i = 0; i < WINDOWS; i++) {
		publish_window();
		read_once(&slow);
		read_all(&prompt);
	}
	assert_int_equal(prompt.whole, WINDOWS);
	end_feed();
	expect_rest(&prompt, WINDOWS);
	expect_rest(&slow, windows_so_far());
	assert_true(fake_disk_has_hung_call());
}

static void a_hung_write_stalls_neither_the_writer_nor_any_subscriber(void **state)
{
	(void)state;
	expect_hung_disk_to_stall_nobody(DISK_HANGS, DISK_WORKS);
}

static void nor_does_a_hung_read(void **state)
{
	(void)state;
	expect_hung_disk_to_stall_nobody(DISK_WORKS, DISK_HANGS);
}

static void a_spool_that_the_history_overtook_starts_again_when_the_disk_recovers(void **state)
{
	struct reader slow;

	(void)state;
	join_spool(&slow);
	fake_disk_set(DISK_HANGS, DISK_WORKS);
	for (int i = 0; i < 3; i++)
		publish_window();
	fake_disk_set(DISK_WORKS, DISK_WORKS);
	await_spool();
	assert_int_equal(slow.subscriber.reading, READS_HISTORY);
	for (int i = 0; i < 40; i++) {
		publish_window();
		read_once(&slow);
	}
	assert_in_range(slow.whole, 5, 15);
	end_feed();
	expect_rest(&slow, windows_so_far());
}

static void a_disk_that_fails_within_a_window_repeats_no_line(void **state)
{
	struct reader slow;

	(void)state;
	join_spool(&slow);
	publish_window();
	while (!slow.lines)
		read_once(&slow);
	fake_disk_set(DISK_FAILS, DISK_FAILS);
	read_all(&slow);
	assert_int_equal(slow.subscriber.reading, READS_HISTORY);
	assert_int_equal(slow.whole, 1);
	end_feed();
	expect_rest(&slow, windows_so_far());
}

static void *write_windows(void *count)
{
	for (unsigned i = 0; i < *(unsigned *)count; i++)
		publish_window();
	end_feed();
	return NULL;
}

static void a_slow_link_on_another_thread_accounts_for_every_window(void **state)
{
	unsigned windows = 300;
	struct reader slow;
	pthread_t writer;

	(void)state;
	join_spool(&slow);
	assert_int_equal(pthread_create(&writer, NULL, write_windows, &windows), 0);
	while (!feed_is_done(&feed, &slow.subscriber, true)) {
		read_once(&slow);
		usleep(200);
	}
	pthread_join(writer, NULL);
	expect_rest(&slow, windows_so_far());
	assert_true(slow.whole > 0);
}

static void subscribers_of_any_pace_each_account_for_every_window(void **state)
{
	enum { READERS = 5, WINDOWS = 200 };
	struct reader readers[READERS];
	unsigned seed = 1;

	(void)state;
	lines_per_window = 20;
	for (size_t i = 0; i < READERS; i++)
		subscribe(&readers[i], 0);
	for (unsigned line = 0; line < WINDOWS * lines_per_window; line++) {
		publish("part", line % lines_per_window);
		for (size_t i = 0; i < READERS; i++)
			if (rand_r(&seed) % (1 << 2 * i) == 0)
				read_once(&readers[i]);
		if ((line + 1) % lines_per_window == 0)
			feed_next_window(&feed, INSTRUCTIONS);
	}
	end_feed();
	for (size_t i = 0; i < READERS; i++)
		expect_rest(&readers[i], WINDOWS);
	assert_int_equal(readers[0].missed, 0);
}

static void marks_wait_in_order_up_to_a_limit(void **state)
{
	const struct command_end passed = { COMMAND_EXITED, 0 }, failed = { COMMAND_EXITED, 3 };
	struct mark_request mark;

	(void)state;
	for (unsigned i = 0; i < MAX_WAITING_MARKS; i++) {
		assert_true(requests_have_room_for_mark(&feed.requests));
		assert_int_equal(requests_add_mark(&feed.requests, i ? "later" : "first",
						   i ? failed : passed),
				 i + 1);
	}
	assert_false(requests_have_room_for_mark(&feed.requests));
	assert_int_equal(requests_add_mark(&feed.requests, "last", passed), MAX_WAITING_MARKS);
	for (int i = 1; i <= MAX_WAITING_MARKS; i++) {
		assert_true(requests_take_mark(&feed.requests, &mark));
		assert_string_equal(mark.label, i == 1                  ? "first"
						: i < MAX_WAITING_MARKS ? "later"
									: "last");
		assert_int_equal(mark.ended.status, i == 1 ? 0 : 3);
	}
	assert_false(requests_take_mark(&feed.requests, &mark));
}

#define FEED_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		FEED_TEST(a_prompt_subscriber_gets_every_line_from_the_open_window),
		FEED_TEST(resuming_gives_what_the_history_has_and_totals_for_the_rest),
		FEED_TEST(a_slow_link_gets_whole_windows_while_the_run_goes_on),
		FEED_TEST(so_it_does_when_a_window_is_larger_than_the_history),
		FEED_TEST(with_no_scratch_file_a_slow_link_still_gets_the_totals),
		FEED_TEST(a_hung_write_stalls_neither_the_writer_nor_any_subscriber),
		FEED_TEST(nor_does_a_hung_read),
		FEED_TEST(a_spool_that_the_history_overtook_starts_again_when_the_disk_recovers),
		FEED_TEST(a_disk_that_fails_within_a_window_repeats_no_line),
		FEED_TEST(a_slow_link_on_another_thread_accounts_for_every_window),
		FEED_TEST(subscribers_of_any_pace_each_account_for_every_window),
		FEED_TEST(marks_wait_in_order_up_to_a_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
