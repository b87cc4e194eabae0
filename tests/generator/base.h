/*
 * What every part of the generator uses: memory, byte buffers, files and random numbers. The
 * generator serves tests, so any failure, a mistake in a test included, ends the process.
 */
#ifndef TESTS_GENERATOR_BASE_H
#define TESTS_GENERATOR_BASE_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GEN_PRINTF(index) __attribute__((format(printf, index, (index) + 1)))
#define GEN_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define GEN_PAGE_SIZE UINT64_C(4096)

/* Prints the message and ends the process. */
_Noreturn void gen_die(const char *format, ...) GEN_PRINTF(1);

/* Zeroed memory, and a new string. The caller frees both. */
void *gen_alloc(size_t size);
char *gen_format(const char *format, ...) GEN_PRINTF(1);
char *gen_format_list(const char *format, va_list list) __attribute__((format(printf, 1, 0)));

/* Declares `text` as a new string made from the calling function's last arguments. */
#define GEN_FORMAT_ARGUMENTS(text, format)            \
	va_list list;                                 \
	va_start(list, format);                       \
	char *(text) = gen_format_list(format, list); \
	va_end(list)

/* Makes room for item number `count` in an array that only ever grows this way, and zeroes it. */
void *gen_grow(void *items, size_t count, size_t item_size);

/* Adds a zeroed item to such an array and gives its address, valid until the next one. */
#define GEN_APPEND(items, count) \
	((items) = gen_grow(items, count, sizeof(__typeof__(*(items)))), &(items)[(count)++])

/* A growing buffer; all zero is empty. Numbers are little-endian and `width` is in bytes. */
struct gen_bytes {
	uint8_t *data;
	size_t size, capacity;
};

/* Each of these appends to the buffer; gen_put_text() adds no terminator. */
void gen_put(struct gen_bytes *bytes, const void *data, size_t size);
void gen_put_zeros(struct gen_bytes *bytes, size_t count);
void gen_put_number(struct gen_bytes *bytes, uint64_t value, size_t width);
void gen_put_text(struct gen_bytes *bytes, const char *format, ...) GEN_PRINTF(2);
/* Appends a string with its terminator, and returns where it starts. */
size_t gen_put_string(struct gen_bytes *bytes, const char *text);

/* Appends zeros up to a multiple of `alignment`. */
void gen_align(struct gen_bytes *bytes, size_t alignment);

/* Overwrites a number that is in the buffer already. */
void gen_patch_number(struct gen_bytes *bytes, size_t offset, uint64_t value, size_t width);

/* Frees the bytes. */
void gen_bytes_fini(struct gen_bytes *bytes);

/* Writes the file named by `format`, creating the folders above it. */
void gen_save(const struct gen_bytes *bytes, const char *format, ...) GEN_PRINTF(2);

/* Reads a whole file into the buffer. */
void gen_load(struct gen_bytes *bytes, const char *path);

/* The same seed gives the same numbers on every machine. */
struct gen_random {
	uint64_t state;
};

/* The next number: of 64 bits, or below `limit`. */
uint64_t gen_random_next(struct gen_random *random);
unsigned gen_random_below(struct gen_random *random, size_t limit);

/* A hash that is the same on every machine. */
uint64_t gen_hash(const void *data, size_t size);

#endif
