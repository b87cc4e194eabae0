/*
 * A perf.data as a source. Records are put in time order as perf does it: those up to the end of
 * one round are complete once the next has been read. Trace is never copied, except from a pipe.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decode/base/file.h"
#include "ports/capture/aux_match.h"
#include "ports/capture/capture.h"
#include "ports/capture/perf_reader.h"
#include "ports/capture/saved_vdsos.h"
#include "ports/perf/metadata.h"
#include "ports/perf/order.h"

enum { RECORDS_PER_STEP = 256, BUFFERS_REMEMBERED = 512 };

/* When a buffer, or a sink that several share, last gave trace. */
struct last_drain {
	uint64_t key, time;
};

struct perf_data {
	struct source source;
	struct event_consumer *consumer;
	struct raw_settings raw;
	int fd, spool;
	uint64_t spool_size, spool_released;
	struct perf_header header;
	struct perf_reader reader;
	struct order order;
	struct aux_match match;
	uint64_t round_end; /* the latest time in the round before this one */
	uint64_t sequence;  /* stands in for time */
	bool has_metadata, is_cut_short;
	bool is_after_gap; /* a record since the last chunk has flagged one */
	uint32_t sinks[MAX_CPUS];
	struct last_drain drains[BUFFERS_REMEMBERED];
	char kcore[PATH_MAX], kallsyms[PATH_MAX];
	struct saved_vdsos vdsos;
};

static bool can_seek(const struct perf_data *data)
{
	return data->spool < 0;
}

/* Returns the time before which this chunk's trace cannot have begun. */
static uint64_t note_drain(struct perf_data *data, const struct chunk *chunk, uint64_t time)
{
	enum { OF_THREAD = 1, OF_CPU, OF_SINK };
	bool has_cpu = chunk->cpu >= 0 && chunk->cpu < MAX_CPUS;
	uint64_t key = !has_cpu               ? (uint64_t)OF_THREAD << 32 | (uint32_t)chunk->tid
		       : !chunk->is_formatted ? (uint64_t)OF_CPU << 32 | (uint32_t)chunk->cpu
					      : (uint64_t)OF_SINK << 32 | data->sinks[chunk->cpu];
	struct last_drain *drain = &data->drains[hash_mix(0, key) % BUFFERS_REMEMBERED];
	uint64_t before = drain->key == key ? drain->time : 0;

	*drain = (struct last_drain){ key, time };
	return before;
}

static void take_aux(struct perf_data *data, const struct record *record)
{
	struct waiting_aux waiting = { .aux = record_aux(record), .time = record->time };

	bool has_gap =
		waiting.aux.flags & (AUX_TRUNCATED | AUX_PARTIAL | AUX_COLLISION | AUX_OVERWRITE);

	aux_count_loss(&waiting.aux, data->consumer);
	data->is_after_gap |= has_gap;
	if (!waiting.aux.size)
		return;
	waiting.chunk =
		(struct chunk){ .cpu = record->cpu,
				.pid = record->pid,
				.tid = record->tid,
				.is_formatted = !(waiting.aux.flags & AUX_RAW),
				.is_timed = data->header.is_timed,
				.fd = can_seek(data) ? data->fd : data->spool,
				.is_continuous = waiting.aux.flags & AUX_IS_CONTINUOUS,
				.follows_gap =
					data->is_after_gap || (waiting.aux.flags & AUX_FOLLOWS_GAP),
				.precedes_gap = has_gap || (waiting.aux.flags & AUX_PRECEDES_GAP) };
	data->is_after_gap = false;
	waiting.chunk.begin_time = note_drain(data, &waiting.chunk, record->time);
	if ((waiting.aux.flags & AUX_HAS_BEGIN_TIME) && record->size > sizeof(waiting.aux))
		waiting.chunk.begin_time = load64(record->body + sizeof(waiting.aux));
	if ((waiting.aux.flags & AUX_HAS_HELD_TIME) &&
	    record->size > sizeof(waiting.aux) + sizeof(uint64_t))
		waiting.chunk.held_ns =
			load64(record->body + sizeof(waiting.aux) + sizeof(uint64_t));
	aux_match_record(&data->match, &waiting);
}

/* For sideband, and for a stack sample that has been located. */
static bool to_event(const struct perf_data *data, const struct record *record, struct event *event)
{
	if (record->type == RECORD_SAMPLE)
		return stack_sample_to_event(record, &data->header.stacks, event);
	return record_to_event(record, event);
}

static void take_in_order(struct order *order, const struct record *record)
{
	struct perf_data *data = CONTAINER_OF(order, struct perf_data, order);
	struct event event;

	if (record->type == RECORD_AUX)
		take_aux(data, record);
	if (!to_event(data, record, &event))
		return;
	if (event.type == EVENT_MAPPING)
		perf_header_identify_image(&data->header, &event.mapping);
	if (event.type == EVENT_ROUTE && event.route.cpu >= 0 && event.route.cpu < MAX_CPUS)
		data->sinks[event.route.cpu] = event.route.sink;
	data->consumer->deliver(data->consumer, &event);
}

/* Gives the disk back for trace that has been decoded, so that a pipe may run for ever. */
static void release_spool(struct perf_data *data)
{
	uint64_t needed =
		data->match.payload_count ? data->match.payloads[0].file_offset : data->spool_size;

	if (needed - data->spool_released < 16 * MIB)
		return;
	fallocate(data->spool, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (off_t)needed);
	data->spool_released = needed;
}

static int take_payload(struct perf_data *data, const struct record *record, struct error *error)
{
	struct auxtrace_body body;

	memcpy(&body, record->body, sizeof(body));

	struct payload payload = {
		body.cpu, body.tid, body.offset, body.size, perf_reader_offset(&data->reader), 0
	};

	if (can_seek(data)) {
		uint64_t end = min64(data->source.bytes_total, data->reader.limit);

		payload.size = min64(payload.size, end - min64(end, payload.file_offset));
	} else {
		release_spool(data);
		payload.file_offset = data->spool_size;
		if (perf_reader_copy_trace(&data->reader, data->spool, &payload.size, error))
			return -1;
		data->spool_size += payload.size;
	}
	data->is_cut_short = payload.size < body.size;
	if (data->is_cut_short)
		event_consumer_warn(data->consumer, ERROR_CUT_OFF,
				    "the file is cut short within its trace");
	aux_match_payload(&data->match, &payload);
	return 0;
}

static int take_record(struct perf_data *data, struct record *record, struct error *error)
{
	struct event event;

	perf_header_take(&data->header, record);
	if (record->type == RECORD_AUXTRACE_INFO) {
		data->has_metadata = true;
		return metadata_deliver(record, data->consumer, error);
	}
	if (record->type == RECORD_AUXTRACE)
		return take_payload(data, record, error);
	if (record->type == RECORD_AUX && (record_aux(record).flags & AUX_IS_VDSO))
		return saved_vdsos_take(&data->vdsos, record, error);
	if (record->type == RECORD_SAMPLE &&
	    (!data->header.stacks.sample_type ||
	     !stack_sample_locate(record, data->header.stacks.sample_type)))
		return 0;
	if (record->type == RECORD_FINISHED_ROUND) {
		order_release(&data->order, data->round_end);
		data->round_end = data->order.newest;
	} else if (record->type == RECORD_AUX || to_event(data, record, &event)) {
		if (!data->header.is_timed)
			record->time = ++data->sequence;
		order_add(&data->order, record);
	}
	return 0;
}

static enum source_state finish(struct perf_data *data, struct error *error)
{
	order_release(&data->order, UINT64_MAX);
	aux_match_finish(&data->match);
	event_consumer_loss(data->consumer, LOSS_DAMAGED_RECORDS, data->reader.damaged);
	data->reader.damaged = 0;
	/* A --tee file tells what the cores ran only after the trace of it. */
	if (data->is_cut_short || data->header.is_unfinished)
		event_consumer_coverage(data->consumer,
					&(struct coverage){ .shortfalls = SHORTFALL_CUT_OFF,
							    .unknown = ALL_FIGURES });
	if (!data->has_metadata)
		return fail(error,
			    "it holds no CoreSight trace (no AUXTRACE_INFO record); record with "
			    "-e cs_etm//");
	return SOURCE_FINISHED;
}

static enum source_state perf_data_step(struct source *source, unsigned wait_ms,
					struct error *error)
{
	struct perf_data *data = CONTAINER_OF(source, struct perf_data, source);
	struct record record;

	for (int count = 0; count < RECORDS_PER_STEP && perf_reader_wait(&data->reader, wait_ms);
	     count++) {
		enum reader_result result = perf_reader_next(&data->reader, &record, error);

		if (result == READER_DAMAGED && !data->has_metadata)
			return SOURCE_FAILED;
		if (result == READER_DAMAGED) {
			event_consumer_warn(data->consumer, ERROR_BAD_INPUT,
					    "%s; the rest of it is not read", error->text);
			data->reader.damaged++;
			data->is_cut_short = true;
		}
		if (result != READER_RECORD)
			return finish(data, error);
		if (take_record(data, &record, error))
			return SOURCE_FAILED;
		source->bytes_read = data->reader.position;
		if (record.type == RECORD_AUXTRACE || record.type == RECORD_FINISHED_ROUND)
			break;
	}
	return SOURCE_RUNNING;
}

/* Takes in all that a pipe's writer has written so far. A file has no "so far". */
static int perf_data_drain(struct source *source, struct error *error)
{
	struct perf_data *data = CONTAINER_OF(source, struct perf_data, source);
	enum source_state state = SOURCE_RUNNING;
	int in_pipe = 0;

	if (can_seek(data))
		return 0;
	ioctl(data->fd, FIONREAD, &in_pipe);
	for (uint64_t end = data->reader.position + (uint64_t)in_pipe;
	     state == SOURCE_RUNNING && perf_reader_offset(&data->reader) < end;)
		state = perf_data_step(source, 0, error);
	order_release(&data->order, UINT64_MAX);
	return state == SOURCE_FAILED ? -1 : 0;
}

/* Trace may come before the mappings that it needs, as with --tail-synthesize. */
static int preview_mappings(struct perf_data *data, struct error *error)
{
	struct perf_reader reader;
	struct record record;
	struct event event;
	bool has_trace = false;
	int result = perf_reader_init(&reader, data->fd, true, &data->header, error);

	while (!result && perf_reader_next(&reader, &record, error) == READER_RECORD) {
		perf_header_take(&data->header, &record);
		has_trace |= record.type == RECORD_AUX;
		if (!has_trace || !record_to_event(&record, &event) || event.type != EVENT_MAPPING)
			continue;
		event.mapping.is_preview = true;
		perf_header_identify_image(&data->header, &event.mapping);
		data->consumer->deliver(data->consumer, &event);
	}
	perf_reader_fini(&reader);
	return result;
}

static int perf_data_start(struct source *source, struct event_consumer *consumer,
			   struct error *error)
{
	struct perf_data *data = CONTAINER_OF(source, struct perf_data, source);

	data->consumer = data->match.consumer = consumer;
	raw_settings_warn_unused(&data->raw, "a perf.data", false, consumer);
	if (data->header.is_unfinished)
		event_consumer_warn(consumer, ERROR_BAD_INPUT,
				    "perf did not finish this file, so it has no build IDs");
	return can_seek(data) ? preview_mappings(data, error) : 0;
}

static void perf_data_free(struct source *source)
{
	struct perf_data *data = CONTAINER_OF(source, struct perf_data, source);

	saved_vdsos_fini(&data->vdsos);
	aux_match_fini(&data->match);
	order_fini(&data->order);
	perf_reader_fini(&data->reader);
	perf_header_fini(&data->header);
	if (data->spool >= 0)
		close(data->spool);
	close(data->fd);
	free(data);
}

static size_t read_some(int fd, uint8_t *bytes, size_t size)
{
	size_t done = 0;

	for (ssize_t got = 1; done < size && (got > 0 || (got < 0 && errno == EINTR));) {
		got = read(fd, bytes + done, size - done);
		done += got > 0 ? (size_t)got : 0;
	}
	return done;
}

/* An ordinary perf.data has its build IDs at the end, so one in a pipe is first saved whole. */
static int save_pipe(struct perf_data *data, const uint8_t *start, struct error *error)
{
	if (file_write(data->spool, start, PIPE_HEADER_SIZE) ||
	    file_copy_rest(data->fd, data->spool))
		return fail(error, "cannot save it in a scratch file: %m");
	close(data->fd);
	data->fd = data->spool;
	data->spool = -1;
	return 0;
}

static int read_start(struct perf_data *data, struct error *error)
{
	uint8_t start[PIPE_HEADER_SIZE];
	struct stat status;
	bool is_file = !fstat(data->fd, &status) && S_ISREG(status.st_mode);
	size_t size = is_file ? file_read_at(data->fd, start, sizeof(start), 0)
			      : read_some(data->fd, start, sizeof(start));

	if (perf_header_init(&data->header, error) ||
	    perf_header_identify(&data->header, start, size, error))
		return -1;
	if (!is_file) {
		data->spool = file_open_scratch(error);
		if (data->spool < 0 ||
		    (!data->header.is_pipe_mode && save_pipe(data, start, error)))
			return -1;
	}
	if (!data->header.is_pipe_mode && perf_header_read(&data->header, data->fd, error))
		return -1;
	if (can_seek(data) && !fstat(data->fd, &status))
		data->source.bytes_total = (uint64_t)status.st_size;
	if (order_init(&data->order, take_in_order) || aux_match_init(&data->match))
		return fail(error, "out of memory");
	return perf_reader_init(&data->reader, data->fd, can_seek(data), &data->header, error);
}

static const char *if_present(char path[PATH_MAX], const char *folder, const char *name)
{
	snprintf(path, PATH_MAX, "%s/kcore_dir/%s", folder, name);
	return access(path, F_OK) ? NULL : path;
}

struct source *perf_data_open(int fd, const char *folder, const struct raw_settings *raw,
			      struct error *error)
{
	static const struct source_ops ops = { .start = perf_data_start,
					       .step = perf_data_step,
					       .drain = perf_data_drain,
					       .free = perf_data_free };
	struct perf_data *data = calloc(1, sizeof(*data));

	if (!data) {
		close(fd);
		error_set(error, "out of memory");
		return NULL;
	}
	data->source = (struct source){ .ops = &ops, .kind = "perf.data" };
	data->source.vdsos = &data->vdsos.paths;
	data->raw = *raw;
	data->fd = fd;
	data->spool = -1;
	if (folder) {
		data->source.kcore = if_present(data->kcore, folder, "kcore");
		data->source.kallsyms = if_present(data->kallsyms, folder, "kallsyms");
	}
	if (!read_start(data, error))
		return &data->source;
	perf_data_free(&data->source);
	return NULL;
}
