#include "tests/generator/formatter.h"

#include <string.h>

/* The last byte has a flag for each even byte: a data byte's bit 0, or "this ID comes late". */
#define FLAGS (GEN_FRAME_SIZE - 1)

static void advance(struct gen_formatter *formatter)
{
	if (++formatter->used < FLAGS)
		return;
	gen_put(&formatter->out, formatter->frame, GEN_FRAME_SIZE);
	memset(formatter->frame, 0, GEN_FRAME_SIZE);
	formatter->used = 0;
}

static void put_data(struct gen_formatter *formatter, uint8_t byte)
{
	unsigned at = formatter->used;

	if (at % 2 == 0) {
		formatter->frame[FLAGS] |= (uint8_t)((byte & 1) << at / 2);
		byte &= 0xfe;
	}
	formatter->frame[at] = byte;
	advance(formatter);
}

/* IDs go in even bytes. At an odd one, the ID swaps places with the old source's last byte. */
static void put_id(struct gen_formatter *formatter, uint8_t id)
{
	uint8_t *frame = formatter->frame;
	unsigned at = formatter->used;

	if (at % 2) {
		frame[at] = (uint8_t)(frame[at - 1] | (frame[FLAGS] >> at / 2 & 1));
		frame[FLAGS] |= (uint8_t)(1 << at / 2);
	}
	frame[at & ~1U] = (uint8_t)(id << 1 | 1);
	formatter->id = id;
	advance(formatter);
}

void gen_formatter_put(struct gen_formatter *formatter, uint8_t id, const uint8_t *data,
		       size_t size)
{
	if (size && id != formatter->id)
		put_id(formatter, id);
	for (size_t i = 0; i < size; i++)
		put_data(formatter, data[i]);
}

void gen_formatter_flush(struct gen_formatter *formatter)
{
	if (formatter->used)
		put_id(formatter, 0);
	while (formatter->used)
		put_data(formatter, 0);
	formatter->id = 0;
}

void gen_write_barrier(uint8_t *frame)
{
	for (size_t i = 0; i < GEN_FRAME_SIZE; i++)
		frame[i] = i % 4 == 3 ? 0x7f : 0xff;
}

void gen_formatter_barrier(struct gen_formatter *formatter)
{
	uint8_t frame[GEN_FRAME_SIZE];

	gen_formatter_flush(formatter);
	gen_write_barrier(frame);
	gen_put(&formatter->out, frame, sizeof(frame));
}
