/*
 * An adaptive binary arithmetic coder. What is usual costs a small part of a bit.
 *
 * Each call works in both directions: when encoding it writes the value that it is given, and when
 * decoding it ignores that and reads one. Either way it returns the value. So one description of
 * the data serves the writer and the reader, and the two cannot drift apart.
 */
#ifndef AGENT_HOST_COMPACT_CODER_H
#define AGENT_HOST_COMPACT_CODER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct coder {
	bool is_decoding;
	uint8_t *bytes;
	size_t size, used; /* `used` goes past `size` if the bytes do not fit, or run out */
	uint32_t low, high, code;
};

/* What has been learnt about one yes-or-no question. All zero means nothing yet. */
struct bit_model {
	int16_t lean; /* towards 1 */
};

/* The same for a number: how many bits it has, and then its first two and its last two. */
struct number_model {
	struct bit_model is_longer[24];
	struct bit_model digits[24][4];
};

/* Starts to write into `bytes`, or to read from them. There is nothing to free. */
struct coder coder_start(uint8_t *bytes, size_t size, bool is_decoding);

/* Ends the writing. */
void coder_finish(struct coder *coder);

/* Codes one bit, and updates the model. */
bool code_bit(struct coder *coder, struct bit_model *model, bool bit);

/* Codes any number; small ones cost least at first. */
uint64_t code_number(struct coder *coder, struct number_model *model, uint64_t number);

/* Codes a number by its distance from `near`, in either direction. */
uint64_t code_near(struct coder *coder, struct number_model *model, uint64_t number, uint64_t near);

/* How many bits a number has: 0 for 0. */
static inline unsigned bit_length(uint64_t number)
{
	return number ? 64 - (unsigned)__builtin_clzll(number) : 0;
}

#endif
