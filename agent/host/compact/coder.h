/*
 * Reads what the adaptive binary arithmetic coder of version 2 wrote, in which what is usual costs
 * a small part of a bit. Any bytes give some values, so the caller needs a checksum.
 */
#ifndef AGENT_HOST_COMPACT_CODER_H
#define AGENT_HOST_COMPACT_CODER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct coder {
	const uint8_t *at, *end; /* zeros follow the end */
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

/* Starts to read from `bytes`, which must outlive the coder. There is nothing to free. */
struct coder coder_start(const uint8_t *bytes, size_t size);

/* Reads one bit, and updates the model. */
bool decode_bit(struct coder *coder, struct bit_model *model);

/* Reads any number, and updates the model. */
uint64_t decode_number(struct coder *coder, struct number_model *model);

/* Reads a number that is given by its distance from `near`, in either direction. */
uint64_t decode_near(struct coder *coder, struct number_model *model, uint64_t near);

/* Reads whether a number is `expected`, and if it is not reads the number with `otherwise`. */
uint64_t decode_expected(struct coder *coder, struct bit_model *model, uint64_t expected,
			 struct number_model *otherwise);

/* How many bits a number has: 0 for 0. */
static inline unsigned bit_length(uint64_t number)
{
	return number ? 64 - (unsigned)__builtin_clzll(number) : 0;
}

#endif
