#include "agent/host/compact/coder.h"

#include "decode/base/bytes.h"

/* A model moves 1/LEARNING_DIVISOR of the way to each bit that it sees. */
enum { EVEN = 1 << 15, LEARNING_DIVISOR = 32, TOP_BYTE = 24 };

static void shift_byte(struct coder *coder)
{
	coder->code = coder->code << 8 | (coder->at < coder->end ? *coder->at++ : 0U);
	coder->low <<= 8;
	coder->high = coder->high << 8 | UINT8_MAX;
}

struct coder coder_start(const uint8_t *bytes, size_t size)
{
	struct coder coder = { bytes, bytes + size, .high = UINT32_MAX };

	for (size_t i = 0; i < sizeof(coder.code); i++)
		shift_byte(&coder);
	return coder;
}

/* The interval from `low` to `high` is split by the odds, and the bit picks a part. */
bool decode_bit(struct coder *coder, struct bit_model *model)
{
	uint64_t width = coder->high - coder->low;
	uint32_t split = coder->low + (uint32_t)(width * (uint32_t)(EVEN + model->lean) >> 16);
	bool bit = coder->code <= split;

	if (bit)
		coder->high = split;
	else
		coder->low = split + 1;
	model->lean =
		(int16_t)(model->lean + ((bit ? EVEN : -EVEN) - model->lean) / LEARNING_DIVISOR);
	while (coder->low >> TOP_BYTE == coder->high >> TOP_BYTE)
		shift_byte(coder);
	return bit;
}

uint64_t decode_number(struct coder *coder, struct number_model *model)
{
	const size_t last = COUNT_OF(model->is_longer) - 1;
	unsigned length = 0;

	while (length < 64 && decode_bit(coder, &model->is_longer[min_size(last, length)]))
		length++;
	if (length < 2)
		return length;

	struct bit_model *digits = model->digits[min_size(last, length)];
	uint64_t result = 1;

	for (unsigned at = length - 1; at--;) {
		unsigned from_top = length - 2 - at;
		struct bit_model even = { 0 };
		struct bit_model *digit = at < 2         ? &digits[at]
					  : from_top < 2 ? &digits[2 + from_top]
							 : &even;

		result = result << 1 | decode_bit(coder, digit);
	}
	return result;
}

/* 0, 1, 2, 3 and so on stand for the distances 0, -1, 1, -2. */
uint64_t decode_near(struct coder *coder, struct number_model *model, uint64_t near)
{
	uint64_t folded = decode_number(coder, model);

	return near + (folded >> 1 ^ -(folded & 1));
}

uint64_t decode_expected(struct coder *coder, struct bit_model *model, uint64_t expected,
			 struct number_model *otherwise)
{
	return decode_bit(coder, model) ? expected : decode_number(coder, otherwise);
}
