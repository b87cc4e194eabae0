/* The small parts, each against a plain model of it. */
#include "tests/generator/elf_writer.h"
#include "tests/support/scenario.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#undef fail /* cmocka's; the product has its own */
#include "agent/output/json.h"
#include "decode/base/bytes.h"
#include "decode/base/top_k.h"
#include "decode/demux/deformatter.h"
#include "decode/image/images.h"
#include "decode/image/symbols.h"
#include "ports/text/number.h"
#include "ringbuf/line_ring.h"

static void a_top_k_stays_within_its_error_bound(void **state)
{
	enum { KEYS = 5000 };
	static uint64_t exact[KEYS];
	struct gen_random random = { 1 };
	const struct top_k_row *heaviest[2];
	struct top_k top_k;
	uint64_t total = 0, shown = 0;

	(void)state;
	assert_int_equal(top_k_init(&top_k, TOP_K_MIN_BYTES), 0);
	for (unsigned i = 0; i < 100000; i++) {
		uint32_t key = gen_random_below(&random, i % 2 ? KEYS : 4);

		top_k_add(&top_k, &key, sizeof(key), key % 40, key % 7);
		exact[key] += key % 7;
		total += key % 7;
	}
	for (uint32_t key = 0; key < KEYS; key++) {
		const struct top_k_row *row = top_k_find(&top_k, &key, sizeof(key));
		uint64_t weight = row ? row->weight : 0;

		assert_in_range(exact[key], weight, weight + top_k.error_bound);
		shown += weight;
	}
	assert_true(top_k.folded_rows > 0);
	assert_int_equal(shown + top_k.folded_weight, total);
	assert_int_equal(top_k_heaviest(&top_k, heaviest, 2), 2);
	assert_int_equal(heaviest[0]->weight, exact[3]);
	assert_int_equal(heaviest[1]->weight, exact[2]);
	top_k_fini(&top_k);
}

/* Each weight of the last key is light, and together they are the heaviest. */
static void a_top_k_that_skips_stays_within_its_error_bound(void **state)
{
	enum { KEYS = 5000 };
	static uint64_t exact[KEYS];
	static struct top_k_sieve sieve;
	struct gen_random random = { 1 };
	const struct top_k_row *heaviest;
	struct top_k top_k;
	uint64_t skipped = 0;

	(void)state;
	assert_int_equal(top_k_init(&top_k, TOP_K_MIN_BYTES), 0);
	for (unsigned i = 0; i < 100000; i++) {
		uint32_t key = i % 2 ? gen_random_below(&random, KEYS) : KEYS - 1;
		uint64_t weight = i % 2 ? key % 50 : 1;

		exact[key] += weight;
		if (top_k_skip(&top_k, &sieve, key, weight, 2000))
			skipped++;
		else
			top_k_add(&top_k, &key, sizeof(key), 0, weight);
	}
	for (uint32_t key = 0; key < KEYS; key++) {
		const struct top_k_row *row = top_k_find(&top_k, &key, sizeof(key));

		assert_in_range(exact[key] - (row ? row->weight : 0), 0, top_k.error_bound);
	}
	assert_true(skipped > 10000);
	assert_int_equal(top_k_heaviest(&top_k, &heaviest, 1), 1);
	assert_int_equal(load32(top_k_key(heaviest)), KEYS - 1);
	top_k_fini(&top_k);
}

/* Addresses bunch at several scales, and many have several symbols. */
static void symbols_in_any_order_are_found_with_their_best_names(void **state)
{
	enum { PLACES = 3000, BASE = 0x400000 };
	struct gen_random random = { 1 };

	(void)state;
	for (uint32_t count = 1; count < 4 * PLACES; count = count * 3 + 1) {
		uint32_t starts[PLACES], best[PLACES] = { 0 };
		bool is_unnamed[PLACES] = { 0 };
		struct symbols symbols;

		symbols_init(&symbols, BASE, (size_t)8 * PLACES);
		for (uint32_t i = 0, start = 0; i < PLACES; i++)
			starts[i] = start += 4U << (i % 64 ? i % 3 : gen_random_below(&random, 24));
		for (uint32_t name = count; name; name--) {
			uint32_t place = name % 8 ? gen_random_below(&random, PLACES) : 7;

			symbols_add(&symbols, (uint64_t)BASE + starts[place], 4, SYMBOL_GLOBAL,
				    best[place] = name);
		}
		symbols_sort(&symbols);
		for (uint32_t i = 0; i < PLACES; i += 1 + gen_random_below(&random, 5)) {
			symbols_add(&symbols, (uint64_t)BASE + starts[i], 0, SYMBOL_UNNAMED, 0);
			is_unnamed[i] = true;
		}
		symbols_sort(&symbols);
		for (uint32_t i = 0; i < PLACES; i++) {
			struct symbol_match match =
				symbols_find(&symbols, (uint64_t)BASE + starts[i] + 2);

			assert_int_equal(match.symbol && match.start == (uint64_t)BASE + starts[i],
					 best[i] || is_unnamed[i]);
			assert_int_equal(match.symbol ? match.symbol->name : 0, best[i]);
		}
		symbols_fini(&symbols);
	}
}

static void scaling_stays_in_range_whatever_the_trace_says(void **state)
{
	(void)state;
	assert_int_equal(scale64(3000, 2, 3), 2000);
	assert_int_equal(scale64(5, 7, 0), 0);
	assert_int_equal(scale64(UINT64_MAX, 1, 1), UINT64_MAX);
	assert_int_equal(scale64(UINT64_C(1) << 40, UINT64_C(1) << 40, 3), UINT64_MAX);
}

static void json_numbers_are_as_printf_writes_them(void **state)
{
	(void)state;
	for (uint64_t value = 0; value < 11000; value++) {
		const uint64_t values[] = { value, UINT64_MAX / (value + 1) };
		char buffer[64], want[64];
		size_t size = (size_t)snprintf(want, sizeof(want), "%" PRIu64 ",%" PRIu64,
					       values[0], values[1]);
		/* Every other time there is room for no more than the text. */
		struct json json = json_start(buffer, value % 2 ? size : sizeof(buffer), NULL);

		json_numbers(&json, values, 2);
		assert_int_equal(json.used, size);
		assert_memory_equal(buffer, want, size);
	}
}

static void a_line_ring_keeps_the_newest_lines_whole(void **state)
{
	struct line_ring ring;
	char line[32], wanted[32];
	unsigned lines = 0;

	(void)state;
	assert_int_equal(line_ring_init(&ring, 250), 0);
	for (unsigned i = 0; i < 1000; i++)
		line_ring_add(
			&ring,
			&(struct line_label){
				.group = i,
				.size = (uint32_t)snprintf(line, sizeof(line), "%u", i * i) + 1 },
			line);
	for (uint64_t at = ring.oldest; at < ring.end; lines++) {
		unsigned group = (unsigned)line_ring_label(&ring, at).group;

		at = line_ring_read(&ring, at, line);
		snprintf(wanted, sizeof(wanted), "%u", group * group);
		assert_string_equal(line, wanted);
	}
	assert_string_equal(line, "998001");
	assert_int_equal(lines, 250 / (sizeof(struct line_label) + sizeof("998001")));
	line_ring_fini(&ring);
}

static void an_id_may_apply_before_or_after_the_next_byte(void **state)
{
	/*
	 * ID 1 at once, ID 2 delayed, then ID 1 in the last place. The flags restore two low bits.
	 */
	static const uint8_t frames[2 * FRAME_SIZE + FRAME_SLACK] = {
		0x03, 'a', 'b', 'd', 0x05, 'e',  'f',  'g', 'h',
		'j',  'l', 'm', 'n', 'o',  0x03, 0x16, 'p', 'q',
	};
	uint8_t bytes[3][64];
	struct id_stream streams[3];
	struct deformatter deformatter = { .id = NO_TRACE_ID };

	(void)state;
	for (unsigned i = 0; i < 3; i++) {
		streams[i] = (struct id_stream){ bytes[i], bytes[i], NULL };
		deformatter.streams[i ? i : NO_TRACE_ID] = &streams[i];
	}
	assert_int_equal(deformat(&deformatter, frames, 2), 2);
	assert_int_equal(streams[1].out - bytes[1], 4 + 15);
	assert_memory_equal(bytes[1], "acdepq", 6);
	assert_int_equal(streams[2].out - bytes[2], 8);
	assert_memory_equal(bytes[2], "fgijlmno", 8);
}

static void json_strings_are_valid_and_harmless_whatever_the_bytes(void **state)
{
	char buffer[128] = "";
	struct json json = json_start(buffer, sizeof(buffer), NULL);

	(void)state;
	json_string(&json, NULL, "\"\\\n\x1b[2J \xc3\xa9 \xc3( \xc0\x80 \xc2\x9b \xed\xa0\x80");
	assert_string_equal(buffer,
			    "\"\\\"\\\\\\u000a\\u001b[2J \u00e9 \ufffd( \ufffd\ufffd \\u009b "
			    "\ufffd\ufffd\ufffd\"");
}

static void sizes_and_times_are_read_as_typed_or_refused(void **state)
{
	static const char *const refused[] = {
		"", "-1", "1X", "K", "1 2", "99999999999999999999", "20000000000G"
	};
	uint64_t value;

	(void)state;
	assert_true(parse_size("1.5 MiB", &value));
	assert_int_equal(value, 3 << 19);
	assert_true(parse_size("010k", &value));
	assert_int_equal(value, 10240);
	assert_true(parse_duration(".25", &value));
	assert_int_equal(value, 250000000);
	for (size_t i = 0; i < COUNT_OF(refused); i++)
		assert_false(parse_size(refused[i], &value));
}

static void keep_warning(struct row_consumer *sink, const struct row *row)
{
	(void)sink;
	check_expected(row->warning.text);
}

static void an_image_that_shrinks_while_in_use_only_stops_being_decoded(void **state)
{
	struct gen_image *program = gen_assemble(APP_PATH, APP_ADDRESS, "main: nop 5000; ret");
	struct diagnostics diagnostics = { .consumer = &(struct row_consumer){ keep_warning } };
	struct images images;
	size_t size;

	(void)state;
	gen_elf_save(program, GEN_ELF_COMPLETE, "sysroot", NULL);
	gen_image_free(program);
	assert_int_equal(system("touch -d yesterday sysroot" APP_PATH), 0);
	assert_int_equal(images_init(&images,
				     &(struct images_budget){ 64 * KIB, 64 * KIB, 64 * KIB },
				     &(struct image_search){ .sysroot = "sysroot" }, &diagnostics),
			 0);

	uint32_t image = images_intern(&images, &(struct mapping_event){ .path = APP_PATH });

	assert_non_null(images_code(&images, image, APP_ADDRESS, &size));
	assert_int_equal(truncate("sysroot" APP_PATH, 100), 0);
	expect_string(keep_warning, row->warning.text,
		      APP_PATH " was rewritten while in use, and is no longer decoded");
	assert_null(images_code(&images, image, APP_ADDRESS + 16384, &size));
	images_fini(&images);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_top_k_stays_within_its_error_bound),
		cmocka_unit_test(a_top_k_that_skips_stays_within_its_error_bound),
		cmocka_unit_test(symbols_in_any_order_are_found_with_their_best_names),
		cmocka_unit_test(scaling_stays_in_range_whatever_the_trace_says),
		cmocka_unit_test(json_numbers_are_as_printf_writes_them),
		cmocka_unit_test(a_line_ring_keeps_the_newest_lines_whole),
		cmocka_unit_test(an_id_may_apply_before_or_after_the_next_byte),
		cmocka_unit_test(json_strings_are_valid_and_harmless_whatever_the_bytes),
		cmocka_unit_test(sizes_and_times_are_read_as_typed_or_refused),
		SCENARIO(an_image_that_shrinks_while_in_use_only_stops_being_decoded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
