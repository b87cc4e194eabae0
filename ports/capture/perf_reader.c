#include "ports/capture/perf_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "decode/base/file.h"

enum {
	BUFFER_SIZE = 2 * (RECORD_MAX_SIZE + 1),
	READ_AHEAD = 8192, /* small, because trace is skipped here and read where it is decoded */
};

int perf_reader_init(struct perf_reader *reader, int fd, bool can_seek,
		     const struct perf_header *header, struct error *error)
{
	*reader = (struct perf_reader){ .fd = fd,
					.can_seek = can_seek,
					.position = header->data.offset,
					.limit = header->data.offset + header->data.size,
					.plain.bytes = malloc(BUFFER_SIZE),
					.inflated.bytes = malloc(BUFFER_SIZE),
					.header = header };
	return reader->plain.bytes && reader->inflated.bytes ? 0 : fail(error, "out of memory");
}

void perf_reader_fini(struct perf_reader *reader)
{
	inflater_free(reader->inflater);
	free(reader->plain.bytes);
	free(reader->inflated.bytes);
}

static size_t unread(const struct read_buffer *buffer)
{
	return buffer->end - buffer->at;
}

static void shift_down(struct read_buffer *buffer)
{
	memmove(buffer->bytes, buffer->bytes + buffer->at, unread(buffer));
	buffer->end -= buffer->at;
	buffer->at = 0;
}

/* Returns false if the input ends before `wanted` bytes are in the buffer. */
static bool fill(struct perf_reader *reader, size_t wanted)
{
	struct read_buffer *buffer = &reader->plain;

	while (unread(buffer) < wanted) {
		shift_down(buffer);

		size_t size = min_size(wanted - buffer->end + READ_AHEAD,
				       reader->limit - reader->position);
		uint8_t *to = buffer->bytes + buffer->end;
		ssize_t got = reader->can_seek ? (ssize_t)file_read_at(reader->fd, to, size,
								       reader->position)
					       : read(reader->fd, to, size);

		if (got == 0 || (got < 0 && errno != EINTR))
			return false;
		buffer->end += got > 0 ? (size_t)got : 0;
		reader->position += got > 0 ? (size_t)got : 0;
	}
	return true;
}

uint64_t perf_reader_offset(const struct perf_reader *reader)
{
	return reader->position - unread(&reader->plain);
}

int perf_reader_copy_trace(struct perf_reader *reader, int to, uint64_t *size, struct error *error)
{
	struct read_buffer *buffer = &reader->plain;

	for (*size = 0; reader->to_skip;) {
		fill(reader, min_size(RECORD_MAX_SIZE, reader->to_skip));

		size_t piece = min_size(unread(buffer), reader->to_skip);

		if (!piece)
			break;
		if (to >= 0 && file_write(to, buffer->bytes + buffer->at, piece))
			return fail(error, "cannot hold trace from the pipe in a scratch file: %m");
		buffer->at += piece;
		reader->to_skip -= piece;
		*size += piece;
	}
	return 0;
}

static void skip_pending(struct perf_reader *reader, struct error *error)
{
	uint64_t size;

	if (reader->can_seek && reader->to_skip > unread(&reader->plain)) {
		reader->position += min64(reader->to_skip - unread(&reader->plain),
					  reader->limit - reader->position);
		reader->plain.at = reader->plain.end;
	} else {
		perf_reader_copy_trace(reader, -1, &size, error);
	}
	reader->to_skip = 0;
}

/* Sets `*bytes` to NULL once the last compressed record has nothing more to give. */
static int next_inflated(struct perf_reader *reader, const uint8_t **bytes, struct error *error)
{
	struct read_buffer *buffer = &reader->inflated;

	for (*bytes = NULL; reader->is_inflating;) {
		size_t size = unread(buffer) >= RECORD_HEADER_SIZE
				      ? load16(buffer->bytes + buffer->at + 6)
				      : RECORD_MAX_SIZE;

		if (size < RECORD_HEADER_SIZE)
			return fail(error, "a compressed record has the size %zu", size);
		if (size <= unread(buffer)) {
			*bytes = buffer->bytes + buffer->at;
			buffer->at += size;
			break;
		}
		shift_down(buffer);
		size = BUFFER_SIZE - buffer->end;
		if (inflater_read(reader->inflater, buffer->bytes + buffer->end, &size, error))
			return -1;
		buffer->end += size;
		reader->is_inflating = size;
	}
	return 0;
}

static enum reader_result next_plain(struct perf_reader *reader, const uint8_t **bytes,
				     struct error *error)
{
	struct read_buffer *buffer = &reader->plain;

	for (;;) {
		skip_pending(reader, error);

		uint64_t offset = perf_reader_offset(reader);
		bool has_header = fill(reader, RECORD_HEADER_SIZE);
		const uint8_t *header = buffer->bytes + buffer->at;
		size_t size = has_header ? load16(header + 6) : RECORD_HEADER_SIZE;

		if (!unread(buffer) && (offset == reader->limit || reader->limit == UINT64_MAX))
			return READER_END;
		/* simpleperf's own records keep the high half of their size in `misc`. */
		if (has_header && load32(header) >= RECORD_FIRST_SIMPLEPERF &&
		    (size |= (size_t)load16(header + 4) << 16) >= RECORD_HEADER_SIZE) {
			reader->to_skip = size;
			continue;
		}
		if (size < RECORD_HEADER_SIZE)
			return fail(error, "the record at byte %" PRIu64 " has the size %zu",
				    offset, size);
		if (!has_header || !fill(reader, size))
			return fail(error, "the file is cut short, at or before byte %" PRIu64,
				    reader->position);
		*bytes = buffer->bytes + buffer->at;
		buffer->at += size;
		return READER_RECORD;
	}
}

static int start_inflating(struct perf_reader *reader, const struct record *record,
			   struct error *error)
{
	if (!reader->inflater)
		reader->inflater = inflater_new(error);
	if (!reader->inflater)
		return -1;
	if (record->type == RECORD_COMPRESSED)
		inflater_feed(reader->inflater, record->body, record->size);
	else
		inflater_feed(reader->inflater, record->body + 8,
			      min_size(record->size - 8, load64(record->body)));
	reader->is_inflating = true;
	return 0;
}

enum reader_result perf_reader_next(struct perf_reader *reader, struct record *record,
				    struct error *error)
{
	for (;;) {
		const uint8_t *bytes;

		if (next_inflated(reader, &bytes, error))
			return READER_DAMAGED;

		bool is_inflated = bytes;
		enum reader_result result =
			is_inflated ? READER_RECORD : next_plain(reader, &bytes, error);

		if (result != READER_RECORD)
			return result;

		size_t size = load16(bytes + 6);

		if (!record_parse(record, bytes, size,
				  perf_header_layout(reader->header, bytes, size)) ||
		    (is_inflated && record->type >= RECORD_AUXTRACE &&
		     record->type != RECORD_TIME_CONV)) {
			reader->damaged++;
		} else if (record->type == RECORD_COMPRESSED ||
			   record->type == RECORD_COMPRESSED2) {
			if (start_inflating(reader, record, error))
				return READER_DAMAGED;
		} else {
			if (record->type == RECORD_AUXTRACE)
				reader->to_skip = load64(record->body);
			else if (record->type == RECORD_TRACING_DATA && record->size >= 4 &&
				 !is_inflated)
				reader->to_skip = load32(record->body);
			return READER_RECORD;
		}
	}
}

bool perf_reader_wait(const struct perf_reader *reader, unsigned wait_ms)
{
	return reader->can_seek || reader->is_inflating || unread(&reader->plain) ||
	       poll(&(struct pollfd){ reader->fd, POLLIN, 0 }, 1, (int)wait_ms) > 0;
}
