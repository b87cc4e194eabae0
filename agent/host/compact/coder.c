#include "agent/host/compact/coder.h"

#include "decode/base/bytes.h"

/* A model moves 1/LEARNING_DIVISOR of the way to each bit that it sees. */
enum { EVEN = 1 << 15, LEARNING_DIVISOR = 32, TOP_BYTE = 24 };

static void shift_byte(struct coder *coder)
{
	bool has_room = coder->used < coder->size;

	if (coder->is_decoding)
		coder->code = coder->code << 8 | (has_room ? coder->bytes[coder->used] : 0U);
	else if (has_room)
		coder->bytes[coder->used] = (uint8_t)(coder->low >> TOP_BYTE);
	coder->used++;
	coder->low <<= 8;
	coder->high = coder->high << 8 | UINT8_MAX;
}

struct coder coder_start(uint8_t *bytes, size_t size, bool is_decoding)
{
	struct coder coder = { is_decoding, bytes, size, .high = UINT32_MAX };

	for (size_t i = 0; is_decoding && i < sizeof(coder.code); i++)
		shift_byte(&coder);
	return coder;
}

/* The reader supplies zeros after the end, so one byte just above `low` will do. */
void coder_finish(struct coder *coder)
{
	coder->low += 1U << TOP_BYTE;
	shift_byte(coder);
}

/* The interval from `low` to `high` is split by the odds, and the bit picks a part. */
bool code_bit(struct coder *coder, struct bit_model *model, bool bit)
{
	uint64_t width = coder->high - coder->low;
	uint32_t split = coder->low + (uint32_t)(width * (uint32_t)(EVEN + model->lean) >> 16);

	if (coder->is_decoding)
		bit = coder->code <= split;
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

uint64_t code_number(struct coder *coder, struct number_model *model, uint64_t number)
{
	const size_t last = COUNT_OF(model->is_longer) - 1;
	unsigned length = 0, wanted = bit_length(number);

	while (length < 64 &&
	       code_bit(coder, &model->is_longer[min_size(last, length)], wanted > length))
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

		result = result << 1 | code_bit(coder, digit, number >> at & 1);
	}
	return result;
}

/* Distances 0, -1, 1, -2 and so on become 0, 1, 2, 3. */
uint64_t code_near(struct coder *coder, struct number_model *model, uint64_t number, uint64_t near)
{
	uint64_t distance = number - near;
	uint64_t folded = code_number(coder, model, distance << 1 ^ -(distance >> 63));

	return near + (folded >> 1 ^ -(folded & 1));
}
