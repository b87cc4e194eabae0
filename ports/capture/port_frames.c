#include "ports/capture/port_frames.h"

#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"
#include "decode/demux/deformatter.h"

enum { FULL_SYNC = 0x7fffffff, HALF_SYNC = 0x7fff, BATCH = 4096 };

struct extractor {
	uint32_t recent; /* the last four bytes, the newest highest */
	size_t size;     /* of `frames`, the last of which may be incomplete */
	uint64_t dropped;
	uint8_t frames[BATCH + FRAME_SIZE];
};

static uint32_t shift_in(uint32_t recent, uint8_t byte)
{
	return recent >> 8 | (uint32_t)byte << 24;
}

bool port_frames_find_sync(int fd, uint64_t *offset)
{
	uint8_t bytes[BATCH];
	uint32_t recent = 0;
	uint64_t at = 0;

	for (size_t size; (size = file_read_at(fd, bytes, sizeof(bytes), at));) {
		for (size_t i = 0; i < size; i++) {
			recent = shift_in(recent, bytes[i]);
			*offset = ++at - sizeof(recent);
			if (recent == FULL_SYNC)
				return true;
		}
	}
	return false;
}

/* Neither word can be part of a frame, where it would name the reserved ID 0x7f. */
static void take_byte(struct extractor *extractor, uint8_t byte)
{
	size_t in_frame = extractor->size % FRAME_SIZE + 1;

	extractor->frames[extractor->size++] = byte;
	extractor->recent = shift_in(extractor->recent, byte);
	if (extractor->recent == FULL_SYNC) {
		extractor->dropped += in_frame - min_size(in_frame, sizeof(extractor->recent));
		extractor->size -= in_frame;
	} else if (in_frame % 2 == 0 && extractor->recent >> 16 == HALF_SYNC) {
		extractor->size -= 2;
	}
}

int port_frames_extract(int fd, uint64_t first_sync, uint64_t *dropped, struct error *error)
{
	struct extractor extractor = { .dropped = first_sync % FRAME_SIZE };
	uint64_t at = extractor.dropped;
	uint8_t bytes[BATCH];
	int out = file_open_scratch(error);

	for (size_t size; out >= 0 && (size = file_read_at(fd, bytes, sizeof(bytes), at));
	     at += size) {
		for (size_t i = 0; i < size; i++)
			take_byte(&extractor, bytes[i]);

		size_t whole = extractor.size / FRAME_SIZE * FRAME_SIZE;

		if (file_write(out, extractor.frames, whole)) {
			error_set(error, "cannot write a scratch file: %m");
			close(out);
			return -1;
		}
		extractor.size -= whole;
		memmove(extractor.frames, extractor.frames + whole, extractor.size);
	}
	*dropped = extractor.dropped + extractor.size;
	return out;
}
