#include "ports/perf/writer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/model/row.h"

/* Later fields are left out, so that a perf older than our kernel headers still takes the file. */
enum { ATTR_SIZE = PERF_ATTR_SIZE_VER5, MAX_FEATURES = 8 };

#define BUILD_ID_BYTES (256 * KIB)

struct listed_image {
	struct build_id id;
	bool is_kernel;
};

static size_t padded(size_t size)
{
	return (size + 7) / 8 * 8;
}

void writer_bytes(struct writer *writer, const void *bytes, size_t size)
{
	FILE *to = writer->diversion ? writer->diversion : writer->file;

	if (size && fwrite(bytes, 1, size, to) < size && !writer->failure)
		writer->failure = errno;
	writer->position += writer->diversion ? 0 : size;
}

static void write_pair(struct writer *writer, int32_t first, int32_t second)
{
	writer_bytes(writer, (int32_t[]){ first, second }, 2 * sizeof(int32_t));
}

int writer_open(struct writer *writer, int fd, const struct perf_event_attr *attrs, size_t count,
		struct error *error)
{
	struct file_header *header = &writer->header;

	*writer = (struct writer){ .file = fdopen(fd, "w"), .sample_type = attrs->sample_type };
	if (!writer->file || top_k_init(&writer->build_ids, BUILD_ID_BYTES)) {
		top_k_fini(&writer->build_ids);
		writer->file ? fclose(writer->file) : close(fd);
		return fail(error, "out of memory");
	}
	memcpy(header->magic, PERF_FILE_MAGIC, sizeof(header->magic));
	header->size = sizeof(*header);
	header->attr_size = ATTR_SIZE + sizeof(struct file_section);
	header->attrs = (struct file_section){ sizeof(*header) + count * sizeof(uint64_t),
					       count * header->attr_size };
	header->data.offset = header->attrs.offset + header->attrs.size;
	writer_bytes(writer, header, sizeof(*header));
	for (uint64_t id = 1; id <= count; id++)
		writer_bytes(writer, &id, sizeof(id));
	for (size_t i = 0; i < count; i++) {
		struct file_section ids = { sizeof(*header) + i * sizeof(uint64_t),
					    sizeof(uint64_t) };
		struct perf_event_attr attr = attrs[i];

		attr.size = ATTR_SIZE;
		writer_bytes(writer, &attr, ATTR_SIZE);
		writer_bytes(writer, &ids, sizeof(ids));
	}
	return 0;
}

void writer_record(struct writer *writer, enum record_type type, unsigned misc, const void *body,
		   size_t size, const struct sample_id *id)
{
	uint64_t fields = id ? writer->sample_type & (SAMPLE_TID | SAMPLE_TIME | SAMPLE_CPU |
						      SAMPLE_IDENTIFIER)
			     : 0;
	size_t total = RECORD_HEADER_SIZE + padded(size) + 8 * (size_t)__builtin_popcountll(fields);
	struct perf_event_header header = { type, (uint16_t)misc, (uint16_t)total };

	writer_bytes(writer, &header, sizeof(header));
	writer_bytes(writer, body, size);
	writer_bytes(writer, &(uint64_t){ 0 }, padded(size) - size);
	if (!id)
		return;
	if (fields & SAMPLE_TID)
		write_pair(writer, id->pid, id->tid);
	if (fields & SAMPLE_TIME)
		writer_bytes(writer, &id->time, sizeof(id->time));
	if (fields & SAMPLE_CPU)
		write_pair(writer, id->cpu, 0);
	if (fields & SAMPLE_IDENTIFIER)
		writer_bytes(writer, &id->id, sizeof(id->id));
}

static void write_mapping(struct writer *writer, const struct mapping_event *mapping,
			  const struct sample_id *id)
{
	bool is_kernel = mapping->kind == MAPPING_KERNEL || mapping->kind == MAPPING_MODULE;
	unsigned misc = is_kernel ? MISC_KERNEL : MISC_USER;
	struct {
		int32_t pid, tid;
		uint64_t start, size, offset;
		union {
			struct {
				uint64_t device, inode, generation;
			};
			struct {
				uint32_t id_size;
				uint8_t id[BUILD_ID_MAX];
			};
		};
		uint32_t protection, flags;
		char path[NAME_MAX_BYTES];
	} body = { .pid = mapping->pid,
		   .tid = mapping->pid,
		   .start = mapping->start,
		   .size = mapping->size,
		   .offset = mapping->offset,
		   .inode = mapping->inode,
		   .generation = build_id_fingerprint(&mapping->build_id),
		   .protection = PROT_READ | PROT_EXEC | (mapping->is_writable ? PROT_WRITE : 0),
		   .flags = MAP_PRIVATE };

	snprintf(body.path, sizeof(body.path), "%s", mapping->path);
	if (body.generation) {
		body.device = DEVICE_OF_FINGERPRINT;
	} else if (mapping->build_id.size) {
		struct top_k_row *row =
			top_k_add(&writer->build_ids, body.path, strlen(body.path) + 1,
				  sizeof(struct listed_image), 1);

		*(struct listed_image *)top_k_value(row) =
			(struct listed_image){ mapping->build_id, is_kernel };
		/* The header has one ID for a path, and is missing from a file that was cut off. */
		misc |= MISC_MMAP_BUILD_ID;
		body.id_size = mapping->build_id.size;
		memcpy(body.id, mapping->build_id.bytes, sizeof(body.id));
	}
	if (mapping->anchor)
		snprintf(body.path, sizeof(body.path), "%s%s", mapping->path, mapping->anchor);
	writer_record(writer, RECORD_MMAP2, misc, &body,
		      sizeof(body) - sizeof(body.path) + strlen(body.path) + 1, id);
}

static void write_task(struct writer *writer, const struct event *event, const struct sample_id *id)
{
	const struct task_event *task = &event->task;
	bool is_synthesized = event->type == EVENT_FORK && task->parent_pid == NO_TASK;
	struct {
		int32_t pid, tid;
		char name[COMM_SIZE];
	} comm = { task->pid, task->tid, "" };
	struct {
		int32_t pid, parent_pid, tid, parent_tid;
		uint64_t time;
	} life = { task->pid, is_synthesized ? task->parent_tid : task->parent_pid, task->tid,
		   task->parent_tid, event->time };

	memcpy(comm.name, task->comm, COMM_SIZE - 1);
	if (event->type == EVENT_COMM)
		writer_record(writer, RECORD_COMM, task->is_exec ? MISC_COMM_EXEC : 0, &comm,
			      sizeof(comm), id);
	else
		writer_record(writer, event->type == EVENT_FORK ? RECORD_FORK : RECORD_EXIT,
			      is_synthesized ? MISC_FORK_SYNTHESIZED : 0, &life, sizeof(life), id);
}

void writer_sideband(struct writer *writer, const struct event *event, uint64_t id)
{
	const struct mapping_event *mapping = &event->mapping;

	if (event->type == EVENT_MAPPING && !mapping->is_preview)
		write_mapping(
			writer, mapping,
			&(struct sample_id){ mapping->pid, mapping->pid, 0, event->time, id });
	else if (event->type == EVENT_COMM || event->type == EVENT_FORK ||
		 event->type == EVENT_EXIT)
		write_task(writer, event,
			   &(struct sample_id){ event->task.pid, event->task.tid, 0, event->time,
						id });
}

static void write_build_ids(struct writer *writer)
{
	top_k_for_each(row, &writer->build_ids) {
		const struct listed_image *image = top_k_value(row);
		struct {
			struct build_id_body head;
			char path[NAME_MAX_BYTES];
		} body = { .head = { .pid = NO_TASK, .size = image->id.size } };

		memcpy(body.head.bytes, image->id.bytes, image->id.size);
		memcpy(body.path, top_k_key(row), row->key_size);
		writer_record(writer, RECORD_BUILD_ID,
			      (image->is_kernel ? MISC_KERNEL : MISC_USER) | MISC_BUILD_ID_SIZE,
			      &body, sizeof(body.head) + row->key_size, NULL);
	}
}

static void write_features(struct writer *writer, const struct writer_feature *extras, size_t count,
			   struct file_section *sections)
{
	static const struct {
		uint32_t size;
		char name[12];
	} architecture = { sizeof(architecture.name), "aarch64" };
	struct writer_feature features[MAX_FEATURES] = {
		{ FEATURE_BUILD_ID, NULL, 0 },
		{ FEATURE_ARCH, &architecture, sizeof(architecture) },
	};

	for (size_t i = 2; i < count; i++)
		features[i] = extras[i - 2];
	for (size_t i = 0; i < count; i++) {
		sections[i].offset = writer->position;
		if (features[i].number == FEATURE_BUILD_ID)
			write_build_ids(writer);
		writer_bytes(writer, features[i].bytes, features[i].size);
		sections[i].size = writer->position - sections[i].offset;
		writer->header.features[0] |= UINT64_C(1) << features[i].number;
	}
}

static void rewrite(struct writer *writer, uint64_t offset, const void *bytes, size_t size)
{
	if (fseeko(writer->file, (off_t)offset, SEEK_SET) && !writer->failure)
		writer->failure = errno;
	writer_bytes(writer, bytes, size);
}

int writer_finish(struct writer *writer, const struct writer_feature *features, size_t count,
		  struct error *error)
{
	struct file_section sections[MAX_FEATURES] = { 0 };
	uint64_t data_end = writer->position;

	count = min_size(MAX_FEATURES, count + 2);
	writer->header.data.size = data_end - writer->header.data.offset;
	writer_bytes(writer, sections, count * sizeof(*sections));
	write_features(writer, features, count, sections);
	rewrite(writer, data_end, sections, count * sizeof(*sections));
	rewrite(writer, 0, &writer->header, sizeof(writer->header));
	if (fclose(writer->file) && !writer->failure)
		writer->failure = errno;
	top_k_fini(&writer->build_ids);
	return writer->failure ? fail(error, "%s", strerror(writer->failure)) : 0;
}
