#include "ports/capture/raw_survey.h"

#include <stdlib.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"

enum { BATCH = 4096, BARE = TRACE_IDS + 1 };

struct surveyor {
	struct deformatter deformatter;
	struct id_stream streams[TRACE_IDS + 1];
	unsigned zeros[BARE + 1];
	bool has_sync[BARE + 1];
	uint64_t reserved_bytes;
	uint8_t input[BATCH + FRAME_SLACK];
	uint8_t output[TRACE_IDS + 1][BATCH + FRAME_SLACK];
};

static void find_sync(struct surveyor *surveyor, unsigned stream, const uint8_t *bytes, size_t size,
		      unsigned sync_zeros)
{
	for (size_t i = 0; i < size && !surveyor->has_sync[stream]; i++) {
		surveyor->has_sync[stream] =
			bytes[i] == 0x80 && surveyor->zeros[stream] >= sync_zeros;
		surveyor->zeros[stream] = bytes[i] ? 0 : surveyor->zeros[stream] + 1;
	}
}

static void survey_batch(struct surveyor *surveyor, size_t size, unsigned sync_zeros)
{
	for (unsigned id = 0; id <= TRACE_IDS; id++) {
		surveyor->streams[id] =
			(struct id_stream){ surveyor->output[id], surveyor->output[id], NULL };
		surveyor->deformatter.streams[id] = &surveyor->streams[id];
	}
	for (size_t done = 0; done < size / FRAME_SIZE; done++)
		done += deformat(&surveyor->deformatter, surveyor->input + done * FRAME_SIZE,
				 size / FRAME_SIZE - done);
	for (unsigned id = 1; id < TRACE_IDS; id++) {
		size_t count = (size_t)(surveyor->streams[id].out - surveyor->output[id]);

		find_sync(surveyor, id, surveyor->output[id], count, sync_zeros);
		surveyor->reserved_bytes += trace_id_is_valid(id) ? 0 : count;
	}
	find_sync(surveyor, BARE, surveyor->input, size, sync_zeros);
}

int raw_survey(struct raw_survey *survey, int fd, unsigned sync_zeros)
{
	enum { RARE = 50 };
	struct surveyor *surveyor = calloc(1, sizeof(*surveyor));

	*survey = (struct raw_survey){ 0 };
	if (!surveyor)
		return -1;
	surveyor->deformatter.id = NO_TRACE_ID;
	for (size_t size; (size = file_read_at(fd, surveyor->input, BATCH, survey->size));) {
		survey_batch(surveyor, size, sync_zeros);
		survey->size += size;
	}
	for (unsigned id = 0; id < TRACE_IDS; id++) {
		survey->has_id[id] = trace_id_is_valid(id) && surveyor->has_sync[id];
		survey->is_formatted |= survey->has_id[id];
	}
	/* Read as frames, bare trace is full of reserved IDs: its atom packets look like them. */
	if (surveyor->has_sync[BARE] && surveyor->reserved_bytes > survey->size / RARE)
		survey->is_formatted = false;
	survey->has_sync = survey->is_formatted || surveyor->has_sync[BARE];
	free(surveyor);
	return 0;
}
