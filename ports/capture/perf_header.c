#include "ports/capture/perf_header.h"

#include <inttypes.h>

#include "decode/base/file.h"
#include "decode/model/row.h"

enum {
	ATTR_SAMPLE_TYPE = 24,
	ATTR_FLAGS = 40,
	ATTR_MIN_SIZE = 64,
	ATTR_REGS_USER = 80,
	ATTR_REGS_INTR = 96,
	ATTR_READ_SIZE = 104,
	SAMPLE_ID_ALL_BIT = 18,
	MAX_EVENTS = 4096,
	MAX_OTHER_IDS = 16384,
	SAMPLE_ID_FIELDS = SAMPLE_TID | SAMPLE_TIME | SAMPLE_ID | SAMPLE_STREAM_ID | SAMPLE_CPU |
			   SAMPLE_IDENTIFIER,
};

#define BUILD_ID_BYTES (512 * KIB)

struct layout_row {
	uint64_t id; /* the key */
	uint64_t sample_type;
};

int perf_header_init(struct perf_header *header, struct error *error)
{
	*header = (struct perf_header){ 0 };
	if (table_init(&header->other_layouts, MAX_OTHER_IDS, sizeof(struct layout_row),
		       sizeof(uint64_t)) ||
	    top_k_init(&header->build_ids, BUILD_ID_BYTES))
		return fail(error, "out of memory");
	return 0;
}

void perf_header_fini(struct perf_header *header)
{
	table_fini(&header->other_layouts);
	top_k_fini(&header->build_ids);
}

int perf_header_identify(struct perf_header *header, const uint8_t *bytes, size_t size,
			 struct error *error)
{
	if (size < PIPE_HEADER_SIZE)
		return fail(error, "it ends after %zu bytes, within perf.data's header", size);
	if (!memcmp(bytes, "2ELIFREP", 8))
		return fail(error, "a big-endian perf.data, which coretap does not read");
	if (memcmp(bytes, PERF_FILE_MAGIC, 8) != 0)
		return fail(error,
			    "it does not start with " PERF_FILE_MAGIC ", as a perf.data does");
	header->is_pipe_mode = load64(bytes + 8) == PIPE_HEADER_SIZE;
	header->data = (struct file_section){ PIPE_HEADER_SIZE, UINT64_MAX - PIPE_HEADER_SIZE };
	return 0;
}

static void take_stack_layout(struct perf_header *header, const uint8_t *attr, size_t size)
{
	struct stack_layout layout = { .sample_type = load64(attr + ATTR_SAMPLE_TYPE) };

	if (size >= ATTR_REGS_USER + sizeof(uint64_t))
		layout.regs_user = load64(attr + ATTR_REGS_USER);
	if (size >= ATTR_REGS_INTR + sizeof(uint64_t))
		layout.regs_intr = load64(attr + ATTR_REGS_INTR);
	if (!header->stacks.sample_type && stack_layout_is_usable(&layout))
		header->stacks = layout;
}

/* Returns the event's layout. */
static uint64_t take_attr(struct perf_header *header, const uint8_t *attr, size_t size)
{
	bool has_sample_id = load64(attr + ATTR_FLAGS) >> SAMPLE_ID_ALL_BIT & 1;
	uint64_t sample_type =
		has_sample_id ? load64(attr + ATTR_SAMPLE_TYPE) & SAMPLE_ID_FIELDS : 0;

	take_stack_layout(header, attr, size);
	if (!header->events++) {
		header->sample_type = sample_type;
		header->is_timed = true;
	}
	header->is_timed &= (sample_type & SAMPLE_TIME) != 0;
	return sample_type;
}

static void take_ids(struct perf_header *header, uint64_t sample_type, const uint8_t *ids,
		     size_t size)
{
	struct table *table = &header->other_layouts;

	for (size_t at = 0;
	     at + 8 <= size && sample_type != header->sample_type && table_room(table); at += 8) {
		struct layout_row *row = table_row(table, table_find_or_add(table, ids + at, 8));

		row->sample_type = sample_type;
	}
}

static void take_build_id(struct perf_header *header, const struct record *record)
{
	struct build_id_body body;

	if (record->size <= sizeof(body))
		return;
	memcpy(&body, record->body, sizeof(body));

	const char *path = (const char *)record->body + sizeof(body);
	size_t length = strnlen(path, min_size(NAME_MAX_BYTES, record->size - sizeof(body)));
	struct build_id *id =
		top_k_value(top_k_add(&header->build_ids, path, length, sizeof(*id), 1));

	id->size = record->misc & MISC_BUILD_ID_SIZE ? (uint8_t)min64(body.size, BUILD_ID_MAX)
						     : BUILD_ID_MAX;
	memcpy(id->bytes, body.bytes, id->size);
	if (!load64(id->bytes))
		id->size = 0;
}

void perf_header_take(struct perf_header *header, const struct record *record)
{
	if (record->type == RECORD_BUILD_ID)
		take_build_id(header, record);
	if (record->type != RECORD_ATTR || record->size < ATTR_MIN_SIZE)
		return;

	size_t attr_size = min_size(record->size, load32(record->body + 4));

	take_ids(header, take_attr(header, record->body, attr_size), record->body + attr_size,
		 record->size - attr_size);
}

static int read_attrs(struct perf_header *header, int fd, const struct file_header *file,
		      struct error *error)
{
	uint8_t attr[ATTR_READ_SIZE], ids[MAX_CPUS * sizeof(uint64_t)];
	struct file_section section = { 0 };

	if (file->attr_size < ATTR_MIN_SIZE + sizeof(section) ||
	    file->attrs.size < file->attr_size || file->attrs.size / file->attr_size > MAX_EVENTS)
		return fail(error,
			    "bad perf.data header: attr_size is %" PRIu64
			    " and the attrs section has %" PRIu64 " bytes",
			    file->attr_size, file->attrs.size);
	for (uint64_t i = 0; i < file->attrs.size / file->attr_size; i++) {
		uint64_t at = file->attrs.offset + i * file->attr_size;
		size_t size = min_size(sizeof(attr), file->attr_size - sizeof(section));

		if (file_read_at(fd, attr, size, at) < size)
			return fail(error,
				    "bad perf.data header: the attrs section is beyond the end");
		file_read_at(fd, &section, sizeof(section), at + file->attr_size - sizeof(section));
		take_ids(
			header, take_attr(header, attr, size), ids,
			file_read_at(fd, ids, min_size(sizeof(ids), section.size), section.offset));
	}
	return 0;
}

static void read_build_ids(struct perf_header *header, int fd, const struct file_header *file)
{
	uint64_t earlier =
		(uint64_t)__builtin_popcountll(file->features[0] & ((1U << FEATURE_BUILD_ID) - 1));
	uint8_t bytes[RECORD_HEADER_SIZE + sizeof(struct build_id_body) + NAME_MAX_BYTES];
	struct file_section section = { 0 };

	if (!(file->features[0] >> FEATURE_BUILD_ID & 1))
		return;
	file_read_at(fd, &section, sizeof(section),
		     file->data.offset + file->data.size + earlier * sizeof(section));
	for (uint64_t at = 0; at < section.size; at += load16(bytes + 6)) {
		size_t size = file_read_at(fd, bytes, sizeof(bytes), section.offset + at);

		if (size < RECORD_HEADER_SIZE || load16(bytes + 6) <= RECORD_HEADER_SIZE)
			return;
		take_build_id(header, &(struct record){
					      .misc = load16(bytes + 4),
					      .body = bytes + RECORD_HEADER_SIZE,
					      .size = min_size(size, load16(bytes + 6)) -
						      RECORD_HEADER_SIZE,
				      });
	}
}

int perf_header_read(struct perf_header *header, int fd, struct error *error)
{
	struct file_header file;

	if (file_read_at(fd, &file, sizeof(file), 0) < sizeof(file))
		return fail(error, "it ends within perf.data's header");
	if (read_attrs(header, fd, &file, error))
		return -1;
	header->data = file.data;
	header->is_unfinished = !file.data.size;
	if (header->is_unfinished || file.data.size > UINT64_MAX - file.data.offset)
		header->data.size = UINT64_MAX - file.data.offset;
	else
		read_build_ids(header, fd, &file);
	return 0;
}

uint64_t perf_header_layout(const struct perf_header *header, const uint8_t *bytes, size_t size)
{
	/* Layouts may differ only if every record ends with its event's ID. */
	uint32_t number = header->sample_type & SAMPLE_IDENTIFIER
				  ? table_find(&header->other_layouts, bytes + size - 8, 8)
				  : 0;

	return number ? ((struct layout_row *)table_row(&header->other_layouts, number))
				->sample_type
		      : header->sample_type;
}

void perf_header_identify_image(const struct perf_header *header, struct mapping_event *mapping)
{
	const struct top_k_row *row =
		top_k_find(&header->build_ids, mapping->path, strlen(mapping->path));

	if (row && !mapping->build_id.size)
		mapping->build_id = *(const struct build_id *)top_k_value(row);
}
