/* The names of the kernel and its modules, from one reading of kallsyms. */
#include <unistd.h>

#include "tests/support/tables.h"

#include "decode/base/file.h"
#include "decode/image/kallsyms.h"

enum { KERNEL = 0x10000, FIRST_MODULE = 0x2000, SECOND_MODULE = 0x3000, TEXT_SIZE = 0x1000 };

struct text {
	struct symbols symbols;
	int names_fd;
};

static void save_kallsyms(const char *more_lines)
{
	struct gen_bytes lines = { 0 };

	gen_put_text(&lines,
		     "00010000 T _stext\n00010000 T vectors\n00010040 t $x\n00010100 t schedule\n"
		     "00010180 D jiffies\n00010200 W weak\n00011000 T beyond\n"
		     "00002080 t later\t[first]\n00002000 t earlier\t[first]\n%s",
		     more_lines);
	gen_save(&lines, "kallsyms");
	gen_bytes_fini(&lines);
}

static struct text load(struct kallsyms *kallsyms, uint64_t start)
{
	struct text text;
	struct error error;

	symbols_init(&text.symbols, 0, 100);
	text.names_fd =
		kallsyms_load(kallsyms, &text.symbols, start != KERNEL, start, TEXT_SIZE, &error);
	assert_true(text.names_fd >= 0);
	symbols_sort(&text.symbols);
	return text;
}

/* Checks the offset and name of every symbol, and frees them. */
static void expect_symbols(struct text text, const char *expected)
{
	struct gen_bytes found = { 0 };

	for (uint32_t i = 0; i < text.symbols.count; i++) {
		char name[32] = "";

		file_read_at(text.names_fd, name, sizeof(name) - 1, text.symbols.entries[i].name);
		gen_put_text(&found, "%x %s;", text.symbols.entries[i].start, name);
	}
	assert_int_equal(found.size, strlen(expected));
	assert_memory_equal(found.data, expected, found.size);
	gen_bytes_fini(&found);
	symbols_fini(&text.symbols);
	close(text.names_fd);
}

static void one_reading_names_the_kernel_and_every_module(void **state)
{
	struct kallsyms kallsyms = { .path = "kallsyms" };

	(void)state;
	save_kallsyms("00003010 T probe\t[second]\n");
	expect_symbols(load(&kallsyms, FIRST_MODULE), "0 earlier;80 later;");
	assert_int_equal(unlink("kallsyms"), 0);
	expect_symbols(load(&kallsyms, KERNEL), "0 vectors;100 schedule;200 weak;");
	expect_symbols(load(&kallsyms, SECOND_MODULE), "10 probe;");
	kallsyms_forget(&kallsyms);
}

static void a_module_loaded_later_is_named_and_earlier_names_stay(void **state)
{
	struct tables *tables = *state;
	struct kallsyms *kallsyms = &tables->images.kallsyms;

	kallsyms->path = "kallsyms";
	save_kallsyms("");

	struct text first = load(kallsyms, FIRST_MODULE);

	save_kallsyms("00003010 T probe\t[second]\n");
	images_intern(&tables->images,
		      &(struct mapping_event){ .kind = MAPPING_MODULE, .path = "[second]" });
	expect_symbols(load(kallsyms, SECOND_MODULE), "10 probe;");
	expect_symbols(first, "0 earlier;80 later;");
}

static void a_missing_file_is_named(void **state)
{
	struct kallsyms kallsyms = { .path = "absent" };
	struct symbols symbols = { 0 };
	struct error error;

	(void)state;
	assert_int_equal(kallsyms_load(&kallsyms, &symbols, false, KERNEL, TEXT_SIZE, &error), -1);
	expect_text(error.text, "absent: No such file");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_TABLES(one_reading_names_the_kernel_and_every_module),
		WITH_TABLES(a_module_loaded_later_is_named_and_earlier_names_stay),
		WITH_TABLES(a_missing_file_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
