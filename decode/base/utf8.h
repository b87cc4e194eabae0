/* Names from a board are bytes, and may be anything. */
#ifndef DECODE_BASE_UTF8_H
#define DECODE_BASE_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { UTF8_REPLACEMENT = 0xfffd };

/* Returns the character at `*text` and moves past it. An invalid byte gives UTF8_REPLACEMENT. */
uint32_t utf8_next(const char **text);

/* Writes up to four bytes, and returns how many. */
size_t utf8_put(char *out, uint32_t code);

/* True for what a terminal would act on, or what would reorder the text around it. */
bool utf8_is_control(uint32_t code);

/* Copies `text` with controls and invalid bytes as "?", cut to fit, and returns `out`. */
char *utf8_printable(char *out, size_t size, const char *text);

#endif
