#include "ports/capture/raw_survey.h"

#include <stdlib.h>

#include "decode/base/file.h"
#include "decode/model/registers.h"

enum { BATCH = 4096, BARE = TRACE_IDS + 1 };

/* The only IDs from 0x70 on that a formatter writes. */
enum { ID_FLUSH = 0x7b, ID_TRIGGER = 0x7d };

struct sync_search {
	unsigned zeros;
	bool awaits_info;
	uint64_t syncs;
};

struct surveyor {
	int fd;
	struct tracer tracer; /* only its protocol */
	struct deformatter deformatter;
	struct id_stream streams[TRACE_IDS + 1];
	struct sync_search searches[BARE + 1];
	uint64_t reserved_bytes;
	uint8_t input[BATCH + FRAME_SLACK];
	uint8_t output[TRACE_IDS + 1][BATCH + FRAME_SLACK];
};

/* Stale RAM has runs of zeros too, so an ETMv4 sync counts only with the Trace Info after it. */
static void count_syncs(struct surveyor *surveyor, unsigned stream, const uint8_t *bytes,
			size_t size)
{
	struct sync_search *search = &surveyor->searches[stream];
	unsigned sync_zeros = tracer_sync_zeros(&surveyor->tracer);
	bool needs_info = surveyor->tracer.protocol == PROTOCOL_ETM4;

	for (size_t i = 0; i < size; i++) {
		bool ends_sync = bytes[i] == SYNC_END && search->zeros >= sync_zeros;

		search->syncs += needs_info ? search->awaits_info && bytes[i] == HEADER_TRACE_INFO
					    : ends_sync;
		search->awaits_info = ends_sync;
		search->zeros = bytes[i] ? 0 : search->zeros + 1;
	}
}

static void survey_batch(struct surveyor *surveyor, size_t size)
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

		if (trace_id_is_valid(id))
			count_syncs(surveyor, id, surveyor->output[id], count);
		else
			surveyor->reserved_bytes += count;
	}
	count_syncs(surveyor, BARE, surveyor->input, size);
}

/* Finds the IDs that have syncs before `limit`. Returns how many bytes it read. */
static uint64_t find_ids(struct surveyor *surveyor, struct raw_survey *survey, uint64_t limit)
{
	uint64_t at = 0;

	memset(surveyor->searches, 0, sizeof(surveyor->searches));
	surveyor->reserved_bytes = survey->syncs = 0;
	surveyor->deformatter.id = NO_TRACE_ID;
	for (size_t size;
	     (size = file_read_at(surveyor->fd, surveyor->input, min_size(BATCH, limit - at), at));
	     at += size)
		survey_batch(surveyor, size);
	for (unsigned id = 0; id < TRACE_IDS; id++) {
		survey->has_id[id] = surveyor->searches[id].syncs;
		survey->syncs += surveyor->searches[id].syncs;
	}
	return at;
}

/*
 * Read as frames, stale RAM names IDs at random. The stale part is taken to start at the first
 * frame with a strange ID, meaning an ID that has no sync, after which such frames stay in the
 * majority. Other sources, such as an STM, have no sync either. But they use few IDs and no
 * reserved one, and once the frames have gone back from them to a known source, they are known too.
 */
struct tail_search {
	bool is_known[TRACE_IDS];
	uint64_t used_end; /* of the last frame that is not all zeros */
	struct suspects {
		uint64_t start;    /* of the suspect frames, with any zeros before them */
		uint64_t majority; /* of strange frames over known ones; 0 if none is suspect */
		bool has_id[TRACE_IDS];
		unsigned id_count;
		bool has_reserved_id;
	} suspects;
};

static void judge_frame(struct tail_search *tail, const uint8_t *frame, uint64_t offset)
{
	enum { FEW_IDS = 3 };
	struct suspects *suspects = &tail->suspects;
	bool is_strange = false, ends_known = false;

	if (!suspects->majority && suspects->id_count)
		*suspects = (struct suspects){ 0 };
	if (!suspects->majority)
		suspects->start = tail->used_end;
	if (load64(frame) | load64(frame + 8))
		tail->used_end = offset + FRAME_SIZE;
	if (frame_is_barrier(frame))
		return;
	for (unsigned at = 0; at < FRAME_SIZE - 1; at += 2) {
		unsigned id = frame[at] >> 1;

		if (!(frame[at] & 1) || !id || id == ID_FLUSH || id == ID_TRIGGER)
			continue;
		ends_known = tail->is_known[id];
		if (ends_known)
			continue;
		is_strange = true;
		suspects->has_reserved_id |= !trace_id_is_valid(id);
		suspects->id_count += !suspects->has_id[id];
		suspects->has_id[id] = true;
	}
	if (ends_known && suspects->id_count <= FEW_IDS && !suspects->has_reserved_id) {
		for (unsigned id = 0; suspects->id_count && id < TRACE_IDS; id++)
			tail->is_known[id] |= suspects->has_id[id];
		suspects->majority = 0;
	} else if (is_strange) {
		suspects->majority++;
	} else if (ends_known && suspects->majority) {
		suspects->majority--;
	}
}

static void find_stale_tail(struct surveyor *surveyor, struct raw_survey *survey)
{
	enum { MANY_IDS = 16 };
	struct tail_search tail = { 0 };
	const struct suspects *suspects = &tail.suspects;
	uint64_t at = 0;

	memcpy(tail.is_known, survey->has_id, sizeof(tail.is_known));
	for (size_t size; (size = file_read_at(surveyor->fd, surveyor->input, BATCH, at));
	     at += size)
		for (size_t i = 0; i + FRAME_SIZE <= size; i += FRAME_SIZE)
			judge_frame(&tail, surveyor->input + i, at + i);

	bool is_stale =
		suspects->majority && (suspects->has_reserved_id || suspects->id_count >= MANY_IDS);

	survey->stale_bytes = is_stale ? at - suspects->start : 0;
	survey->frames_size = is_stale                          ? suspects->start
			      : at - tail.used_end < FRAME_SIZE ? at
								: tail.used_end;
}

int raw_survey(struct raw_survey *survey, int fd, enum trace_protocol protocol)
{
	enum { RARE = 50 };
	struct surveyor *surveyor = calloc(1, sizeof(*surveyor));

	*survey = (struct raw_survey){ 0 };
	if (!surveyor)
		return -1;
	surveyor->fd = fd;
	surveyor->tracer.protocol = protocol;
	survey->size = find_ids(surveyor, survey, UINT64_MAX);
	survey->has_bare_sync = surveyor->searches[BARE].syncs;
	find_stale_tail(surveyor, survey);
	if (survey->frames_size < survey->size)
		find_ids(surveyor, survey, survey->frames_size);
	/* Read as frames, bare trace is full of reserved IDs: its atom packets look like them. */
	survey->is_formatted =
		survey->syncs &&
		!(survey->has_bare_sync && surveyor->reserved_bytes > survey->frames_size / RARE);
	free(surveyor);
	return 0;
}
