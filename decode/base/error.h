/*
 * The project's one error convention: a function returns zero, or -1 with a sentence in the
 * caller's struct error that names the thing, the cause and, where there is one, the next step.
 */
#ifndef DECODE_BASE_ERROR_H
#define DECODE_BASE_ERROR_H

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

struct error {
	char text[1024];
};

/* Replaces the text, cutting it to fit. */
void error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* Puts "CONTEXT: " before the text, as an error rises to a layer that knows more. */
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* The same as expressions worth -1, for `return fail(error, ...)`. */
#define fail(...) (error_set(__VA_ARGS__), -1)
#define fail_within(...) (error_prefix(__VA_ARGS__), -1)

#endif
