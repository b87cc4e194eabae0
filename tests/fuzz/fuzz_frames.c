/* The deformatter, against the plainest reading of the frame format. */
#include <string.h>

#include "decode/base/bytes.h"
#include "decode/demux/deformatter.h"
#include "tests/fuzz/harness.h"

enum { MAX_SIZE = 1024 };

static uint8_t got[TRACE_IDS + 1][MAX_SIZE + FRAME_SLACK], wanted[TRACE_IDS + 1][MAX_SIZE];
static size_t sizes[TRACE_IDS + 1];

static void read_plainly(const uint8_t *frame, unsigned *id)
{
	for (unsigned at = 0; at < FRAME_SIZE - 1; at += 2) {
		unsigned flag = frame[FRAME_SIZE - 1] >> at / 2 & 1, next = *id;

		if (frame[at] & 1)
			next = frame[at] >> 1;
		else
			wanted[*id][sizes[*id]++] = (uint8_t)(frame[at] | flag);
		if (!flag)
			*id = next;
		if (at + 1 < FRAME_SIZE - 1)
			wanted[*id][sizes[*id]++] = frame[at + 1];
		*id = next;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t input[MAX_SIZE + FRAME_SLACK] = { 0 };
	struct id_stream streams[TRACE_IDS + 1];
	struct deformatter deformatter = { .id = NO_TRACE_ID };
	unsigned id = NO_TRACE_ID;

	size = min_size(MAX_SIZE, size);
	memcpy(input, data, size);
	memset(sizes, 0, sizeof(sizes));
	for (size_t i = 0; i <= TRACE_IDS; i++) {
		streams[i] = (struct id_stream){ got[i], got[i], NULL };
		deformatter.streams[i] = &streams[i];
	}

	size_t frames = deformat(&deformatter, input, size / FRAME_SIZE);

	for (size_t i = 0; i < frames; i++)
		read_plainly(input + i * FRAME_SIZE, &id);
	for (size_t i = 0; i <= TRACE_IDS; i++)
		fuzz_require(streams[i].out == got[i] + sizes[i] &&
				     !memcmp(got[i], wanted[i], sizes[i]),
			     "the same bytes");
	return 0;
}
