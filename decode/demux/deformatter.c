#include "decode/demux/deformatter.h"

#include <pthread.h>

/* The compiler makes SSE or NEON of this where there is one, and word operations elsewhere. */
typedef uint8_t frame_vector __attribute__((vector_size(FRAME_SIZE)));

enum { DATA_BYTES = FRAME_SIZE - 1 };

#define EVEN_LOW_BITS UINT64_C(0x0001000100010001)

/* For each flag byte, the bits that it gives the even bytes. A row is spare, for reading past. */
static uint8_t low_bits[256 + 1][FRAME_SIZE];

static void spread_flags(void)
{
	for (unsigned flags = 0; flags < 256; flags++)
		for (size_t bit = 0; bit < 8; bit++)
			low_bits[flags][2 * bit] = flags >> bit & 1;
}

/* Copies a whole vector of data from byte `from` on; the caller keeps as much as is its own. */
static inline void copy_data(uint8_t *out, const uint8_t *frame, unsigned from)
{
	frame_vector data, bits;

	memcpy(&data, frame + from, sizeof(data));
	memcpy(&bits, (const uint8_t *)low_bits + (size_t)frame[DATA_BYTES] * FRAME_SIZE + from,
	       sizeof(bits));
	data |= bits;
	memcpy(out, &data, sizeof(data));
}

/* Moves the low bits of a word's even bytes to bits 0 to 3. */
static inline unsigned gather_ids(uint64_t word)
{
	return (unsigned)((word & EVEN_LOW_BITS) * UINT64_C(0x0001000200040008) >> 48) & 15;
}

static inline struct id_stream *enter_stream(struct deformatter *deformatter, unsigned id,
					     size_t frame)
{
	struct id_stream *stream = deformatter->streams[id];

	if (UNLIKELY(!stream))
		stream = deformatter->streams[id] = deformatter->open_stream(deformatter, id);
	if (stream->mark && stream->mark[-1].frame != frame)
		*stream->mark++ = (struct frame_mark){ (uint32_t)(stream->out - stream->start),
						       (uint32_t)frame };
	deformatter->id = id;
	return stream;
}

static inline bool has_ids(const uint8_t *frame)
{
	return (load64(frame) | load64(frame + 8)) & EVEN_LOW_BITS;
}

/* Most frames name no ID. Returns the first that does. */
static inline const uint8_t *copy_plain(struct id_stream *stream, const uint8_t *frame,
					const uint8_t *end)
{
	uint8_t *out = stream->out;

	for (; frame < end && !has_ids(frame); frame += FRAME_SIZE, out += DATA_BYTES)
		copy_data(out, frame, 0);
	stream->out = out;
	return frame;
}

/* Returns the stream that the frame ends in. */
static inline struct id_stream *copy_mixed(struct deformatter *deformatter,
					   struct id_stream *stream, const uint8_t *frame,
					   size_t number)
{
	unsigned from = 0;

	for (unsigned ids = gather_ids(load64(frame)) | gather_ids(load64(frame + 8)) << 4; ids;
	     ids &= ids - 1) {
		unsigned pair = (unsigned)__builtin_ctz(ids), at = 2 * pair;
		/* The flag of an ID says that the next byte is still the old ID's. */
		unsigned delay = (frame[DATA_BYTES] & 0x7fU) >> pair & 1;
		uint8_t *out = stream->out;

		copy_data(out, frame, from);
		out[at - from] = frame[at + 1];
		stream->out = out + (at - from) + delay;
		from = at + 1 + delay;
		stream = enter_stream(deformatter, frame[at] >> 1, number);
	}

	uint8_t *out = stream->out;

	copy_data(out, frame, from);
	stream->out = out + (DATA_BYTES - from);
	return stream;
}

size_t deformat(struct deformatter *deformatter, const uint8_t *frames, size_t count)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct id_stream *stream = enter_stream(deformatter, deformatter->id, 0);
	const uint8_t *frame = frames, *end = frames + count * FRAME_SIZE;

	pthread_once(&once, spread_flags);
	while ((frame = copy_plain(stream, frame, end)) < end && !frame_is_barrier(frame)) {
		stream = copy_mixed(deformatter, stream, frame,
				    (size_t)(frame - frames) / FRAME_SIZE);
		frame += FRAME_SIZE;
	}
	return (size_t)(frame - frames) / FRAME_SIZE;
}
