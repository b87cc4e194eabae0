#include "agent/samples/timeline.h"

#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"

int timeline_init(struct timeline *timeline, struct error *error)
{
	*timeline = (struct timeline){ .fd = file_open_scratch(error) };
	return timeline->fd < 0 ? -1 : 0;
}

void timeline_fini(struct timeline *timeline)
{
	if (timeline->fd >= 0)
		close(timeline->fd);
}

int timeline_end_writing(struct timeline *timeline, struct error *error)
{
	size_t size = timeline->unwritten.count * sizeof(struct anchor);

	timeline->unwritten.count = 0;
	if (file_write(timeline->fd, timeline->unwritten.anchors, size))
		return fail(error, "cannot write a scratch file: %m; set TMPDIR");
	return 0;
}

int timeline_add(struct timeline *timeline, struct anchor anchor, struct error *error)
{
	struct anchor_buffer *buffer = &timeline->unwritten;

	timeline->latest = anchor.time = max64(anchor.time, timeline->latest);
	buffer->anchors[buffer->count++] = anchor;
	return buffer->count == COUNT_OF(buffer->anchors) ? timeline_end_writing(timeline, error)
							  : 0;
}

/* Past the last anchor time stands still, so an estimate never overtakes what is known. */
static void advance(const struct timeline *timeline, struct timeline_cursor *cursor)
{
	struct anchor_buffer *buffer = &cursor->buffer;

	if (buffer->at == buffer->count) {
		size_t size = file_read_at(timeline->fd, buffer->anchors, sizeof(buffer->anchors),
					   buffer->offset);

		buffer->offset += size;
		buffer->count = size / sizeof(struct anchor);
		buffer->at = 0;
	}
	cursor->before = cursor->after;
	cursor->after = buffer->count ? buffer->anchors[buffer->at++]
				      : (struct anchor){ UINT64_MAX, cursor->before.time };
	if (!cursor->has_begun)
		cursor->before.time = cursor->after.time;
	cursor->has_begun = true;
}

static uint64_t estimate(const struct timeline_cursor *cursor, uint64_t position)
{
	const struct anchor *before = &cursor->before, *after = &cursor->after;
	uint64_t part = position - before->position, whole = after->position - before->position;
	uint64_t span = after->time - before->time;

	return before->time + (part >= whole ? span : min64(span, scale64(span, part, whole)));
}

static uint64_t time_at(const struct timeline *timeline, struct timeline_cursor *cursor,
			uint64_t position)
{
	while (cursor->after.position < position)
		advance(timeline, cursor);
	return estimate(cursor, position);
}

uint64_t timeline_time(struct timeline *timeline, uint64_t position)
{
	return time_at(timeline, &timeline->for_times, position);
}

uint64_t timeline_next_period(struct timeline *timeline, uint64_t position, uint64_t period)
{
	struct timeline_cursor *cursor = &timeline->for_positions;
	uint64_t now = time_at(timeline, cursor, max64(position, 1));
	uint64_t wanted = (now / period + 1) * period;

	while (cursor->after.position != UINT64_MAX &&
	       (cursor->after.time < wanted || cursor->after.position == cursor->before.position))
		advance(timeline, cursor);
	if (cursor->after.position == UINT64_MAX)
		return cursor->after.time < wanted ? UINT64_MAX
						   : max64(position, cursor->before.position) + 1;

	uint64_t low = max64(position, cursor->before.position) + 1, high = cursor->after.position;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (estimate(cursor, middle) < wanted)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
