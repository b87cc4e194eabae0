#include "tests/generator/base.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static _Noreturn void run_out_of_memory(void)
{
	fputs("generator: out of memory\n", stderr);
	exit(EXIT_FAILURE);
}

static void *must_have(void *memory)
{
	if (!memory)
		run_out_of_memory();
	return memory;
}

char *gen_format_list(const char *format, va_list list)
{
	char *text = NULL;

	if (vasprintf(&text, format, list) < 0)
		run_out_of_memory();
	return text;
}

void gen_die(const char *format, ...)
{
	GEN_FORMAT_ARGUMENTS(text, format);
	fprintf(stderr, "generator: %s\n", text);
	free(text);
	exit(EXIT_FAILURE);
}

void *gen_alloc(size_t size)
{
	return must_have(calloc(1, size ? size : 1));
}

char *gen_format(const char *format, ...)
{
	GEN_FORMAT_ARGUMENTS(text, format);
	return text;
}

void *gen_grow(void *items, size_t count, size_t item_size)
{
	/* The capacity is implied: the power of two above the count. */
	if (!(count & (count - 1)))
		items = must_have(realloc(items, (count ? 2 * count : 1) * item_size));
	memset((char *)items + count * item_size, 0, item_size);
	return items;
}

static uint8_t *extend(struct gen_bytes *bytes, size_t size)
{
	if (!bytes->data || bytes->size + size > bytes->capacity) {
		bytes->capacity = 2 * (bytes->size + size) + 64;
		bytes->data = must_have(realloc(bytes->data, bytes->capacity));
	}
	bytes->size += size;
	return bytes->data + bytes->size - size;
}

void gen_put(struct gen_bytes *bytes, const void *data, size_t size)
{
	if (size)
		memcpy(extend(bytes, size), data, size);
}

void gen_put_zeros(struct gen_bytes *bytes, size_t count)
{
	memset(extend(bytes, count), 0, count);
}

void gen_patch_number(struct gen_bytes *bytes, size_t offset, uint64_t value, size_t width)
{
	for (size_t i = 0; i < width; i++)
		bytes->data[offset + i] = (uint8_t)(value >> 8 * i);
}

void gen_put_number(struct gen_bytes *bytes, uint64_t value, size_t width)
{
	extend(bytes, width);
	gen_patch_number(bytes, bytes->size - width, value, width);
}

void gen_put_text(struct gen_bytes *bytes, const char *format, ...)
{
	GEN_FORMAT_ARGUMENTS(text, format);
	gen_put(bytes, text, strlen(text));
	free(text);
}

size_t gen_put_string(struct gen_bytes *bytes, const char *text)
{
	size_t start = bytes->size;

	gen_put(bytes, text, strlen(text) + 1);
	return start;
}

void gen_align(struct gen_bytes *bytes, size_t alignment)
{
	gen_put_zeros(bytes, (alignment - bytes->size % alignment) % alignment);
}

void gen_bytes_fini(struct gen_bytes *bytes)
{
	free(bytes->data);
	*bytes = (struct gen_bytes){ 0 };
}

static void make_parents(char *path)
{
	for (size_t at = 1; path[0] && path[at]; at++) {
		if (path[at] != '/')
			continue;
		path[at] = '\0';
		if (mkdir(path, 0777) && errno != EEXIST)
			gen_die("cannot create %s: %s", path, strerror(errno));
		path[at] = '/';
	}
}

void gen_save(const struct gen_bytes *bytes, const char *format, ...)
{
	GEN_FORMAT_ARGUMENTS(path, format);
	make_parents(path);

	FILE *file = fopen(path, "wb");

	if (!file || (bytes->size && !fwrite(bytes->data, bytes->size, 1, file)) || fclose(file))
		gen_die("cannot write %s: %s", path, strerror(errno));
	free(path);
}

void gen_load(struct gen_bytes *bytes, const char *path)
{
	FILE *file = fopen(path, "rb");
	char block[4096];
	size_t size;

	if (!file)
		gen_die("cannot open %s: %s", path, strerror(errno));
	while ((size = fread(block, 1, sizeof(block), file)))
		gen_put(bytes, block, size);
	if (ferror(file) || fclose(file))
		gen_die("cannot read %s", path);
}

/* SplitMix64. */
uint64_t gen_random_next(struct gen_random *random)
{
	uint64_t value = random->state += UINT64_C(0x9e3779b97f4a7c15);

	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ^ value >> 31;
}

unsigned gen_random_below(struct gen_random *random, size_t limit)
{
	return (unsigned)(gen_random_next(random) % limit);
}

uint64_t gen_hash(const void *data, size_t size)
{
	struct gen_random mixer = { size };

	for (size_t at = 0; at < size; at += 8) {
		uint64_t word = 0;

		memcpy(&word, (const char *)data + at, size - at < 8 ? size - at : 8);
		mixer.state = gen_random_next(&mixer) ^ word;
	}
	return gen_random_next(&mixer);
}
