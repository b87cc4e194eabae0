#include "agent/host/record/recording_writer.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/protocol/message.h"
#include "agent/view/label.h"
#include "agent/view/row_json.h"
#include "decode/base/file.h"

#define ENDING ".ctap"

static void put(struct row_consumer *consumer, const struct row *row)
{
	struct recording_writer *writer = CONTAINER_OF(consumer, struct recording_writer, consumer);

	if (row->type == ROW_WARNING)
		log_message("warning: %s: %s", writer->name, row->warning.text);
	if (row->type == ROW_TOTALS)
		totals_add(&writer->totals, row->totals);
	if (row->type != ROW_WINDOW)
		return;
	writer->windows++;
	writer->instructions += row->window.instructions;
	writer->closed_window = max64(row->window.number, 1);
}

static bool has_failed(const struct recording_writer *writer)
{
	return writer->link.client.state == CLIENT_FAILED;
}

static void give_up(struct recording_writer *writer)
{
	client_hang_up(&writer->link.client, CLIENT_FAILED);
}

static void restart_frames(struct recording_writer *writer)
{
	if (!writer->settings->is_compact)
		return;
	packer_restart(writer->packer);
	writer->has_open_rows = false;
}

static void drop_open_window(struct recording_writer *writer)
{
	if (writer->file.name && !ftruncate(writer->fd, (off_t)writer->whole_size))
		lseek(writer->fd, 0, SEEK_END);
	restart_frames(writer);
}

static void write_bytes(void *context, const char *bytes, size_t size)
{
	struct recording_writer *writer = context;

	if (has_failed(writer))
		return;
	writer->size += size;
	if (!file_write(writer->fd, bytes, size))
		return;
	error_set(&writer->link.client.problem, "cannot write %s: %s", writer->part_path,
		  strerror(errno));
	drop_open_window(writer);
	give_up(writer);
}

static void write_line(struct recording_writer *writer, const char *line)
{
	char bytes[CLIENT_MAX_LINE + 2];
	size_t size = (size_t)snprintf(bytes, sizeof(bytes), "%s\n", line);

	if (writer->packer) {
		if (!writer->size)
			write_bytes(writer, COMPACT_ANNOUNCEMENT_LINE,
				    strlen(COMPACT_ANNOUNCEMENT_LINE));
		packer_flush(writer->packer);
		/* A hello stays legible, and one fault in it then costs less. */
		if (size <= STREAM_MAX_LINE && !strstr(line, STREAM_START))
			size = frame_message(bytes, size);
	}
	write_bytes(writer, bytes, size);
}

static void write_message(struct recording_writer *writer, struct json *json)
{
	message_end(json);
	json->buffer[json->used - 1] = '\0';
	write_line(writer, json->buffer);
}

/* A file that is rotated, or stopped on purpose, ends properly though the agent goes on. */
static void write_end(struct recording_writer *writer, unsigned shortfalls, bool is_continued)
{
	char line[KIB];
	struct json json = json_start(line, sizeof(line), NULL);
	struct totals totals = writer->totals;

	totals.coverage.shortfalls |= shortfalls;
	json_open_message(&json, "end");
	json_number(&json, "windows", writer->last_window);
	json_number(&json, "instructions", writer->instructions);
	completeness_json(&json, &totals);
	if (is_continued)
		json_boolean(&json, "continued", true);
	drop_open_window(writer);
	write_message(writer, &json);
}

/* Tells a reader that lacks the earlier files which windows they hold. */
static void write_continuation(struct recording_writer *writer)
{
	char line[KIB];
	struct json json = json_start(line, sizeof(line), NULL);

	json_open_message(&json, "continuation");
	json_number(&json, "first", writer->first_window);
	write_message(writer, &json);
}

static int stem_length(const char *path)
{
	const char *dot = strrchr(path, '.');

	return (int)(dot && !strcmp(dot, ENDING) ? (size_t)(dot - path) : strlen(path));
}

static const char *name_part(const struct recording_writer *writer, uint64_t part, char *path,
			     size_t size)
{
	snprintf(path, size, "%.*s-%06" PRIu64 ENDING, stem_length(writer->path), writer->path,
		 part);
	return path;
}

/* The numbers go on from those of an earlier run, whose files are then the oldest. */
static uint64_t last_part_on_disk(const char *path)
{
	char pattern[2 * PATH_MAX + 32], *at = pattern;
	int stem = stem_length(path);
	uint64_t last = 0;
	glob_t found;

	for (int i = 0; i < stem; i++)
		at += sprintf(at, "%s%c", strchr("*?[\\", path[i]) ? "\\" : "", path[i]);
	sprintf(at, "-[0-9][0-9][0-9][0-9][0-9][0-9]*" ENDING);
	if (glob(pattern, 0, NULL, &found))
		return 0;
	for (size_t i = 0; i < found.gl_pathc; i++)
		last = max64(last, strtoull(strrchr(found.gl_pathv[i], '-') + 1, NULL, 10));
	globfree(&found);
	return last;
}

static void remove_old_parts(const struct recording_writer *writer)
{
	uint64_t keep = writer->settings->keep;
	char path[sizeof(writer->part_path)];

	for (uint64_t part = writer->part; keep && part > keep; part--)
		if (unlink(name_part(writer, part - keep, path, sizeof(path))))
			break;
}

static int open_file(struct recording_writer *writer, struct error *error)
{
	if (writer->settings->rotate_bytes)
		name_part(writer, ++writer->part, writer->part_path, sizeof(writer->part_path));
	else
		snprintf(writer->part_path, sizeof(writer->part_path), "%s", writer->path);
	if (strcmp(writer->path, "-") != 0 &&
	    output_file_open(&writer->file, writer->part_path, error))
		return -1;
	writer->fd = writer->file.name ? writer->file.fd : STDOUT_FILENO;
	writer->size = writer->whole_size = 0;
	writer->has_window = false;
	restart_frames(writer);
	return 0;
}

static bool is_full(const struct recording_writer *writer)
{
	return writer->settings->rotate_bytes && writer->has_window &&
	       writer->whole_size >= writer->settings->rotate_bytes;
}

static void start_next_part(struct recording_writer *writer)
{
	struct error *problem = &writer->link.client.problem;

	write_end(writer, 0, true);
	if (has_failed(writer) || output_file_close(&writer->file, problem) ||
	    open_file(writer, problem)) {
		give_up(writer);
		return;
	}
	write_line(writer, writer->hello);
	write_continuation(writer);
	writer->whole_size = writer->size;
}

static void commit(struct recording_writer *writer)
{
	if (!has_failed(writer) && writer->file.name &&
	    output_file_commit(&writer->file, &writer->link.client.problem))
		give_up(writer);
}

static void keep_window(struct recording_writer *writer)
{
	writer->last_window = writer->closed_window;
	writer->first_window = writer->first_window ? writer->first_window : writer->last_window;
	writer->closed_window = 0;
	writer->has_window = true;
	commit(writer);
	if (!has_failed(writer))
		remove_old_parts(writer);
}

static void on_line(struct link *link, const char *line)
{
	struct recording_writer *writer = CONTAINER_OF(link, struct recording_writer, link);
	const struct stream_reader *reader = &link->reader;
	/* A console's prompt may stand before it. */
	const char *hello = reader->hellos == writer->hellos ? NULL : strstr(line, STREAM_START);

	if (link->expander.is_from_rows && writer->packer)
		return;
	writer->hellos = reader->hellos;
	if (hello) {
		snprintf(writer->hello, sizeof(writer->hello), "%s", hello);
		/* Another session has other paths under the same numbers. */
		restart_frames(writer);
	}
	if (!reader->next_window)
		writer->first_window = writer->last_window = 0;
	if (is_full(writer) && (reader->pending_lines || writer->closed_window))
		start_next_part(writer);
	write_line(writer, hello ? hello : line);
	writer->has_open_rows &= !writer->closed_window && !reader->has_ended;
	if (has_failed(writer) || reader->pending_lines || writer->has_open_rows)
		return;
	writer->whole_size = writer->size;
	if (writer->closed_window)
		keep_window(writer);
}

static void begin_rows(struct window_consumer *tap, uint64_t window)
{
	struct recording_writer *writer = CONTAINER_OF(tap, struct recording_writer, tap);
	struct window_consumer *next = packer_input(writer->packer);

	if (!writer->link.is_greeted || has_failed(writer))
		return;
	if (is_full(writer))
		start_next_part(writer);
	writer->has_open_rows = true;
	next->begin(next, window);
}

static void put_rows(struct row_consumer *consumer, const struct row *row)
{
	struct window_consumer *next =
		packer_input(CONTAINER_OF(consumer, struct recording_writer, tap.rows)->packer);

	next->rows.put(&next->rows, row);
}

static void end_rows(struct window_consumer *tap, uint64_t text_lines)
{
	struct window_consumer *next =
		packer_input(CONTAINER_OF(tap, struct recording_writer, tap)->packer);

	next->end(next, text_lines);
}

static bool prepare_frames(struct recording_writer *writer)
{
	writer->packer = packer_new(PACKS_A_STREAM, write_bytes, writer);
	writer->tap = (struct window_consumer){ { put_rows }, begin_rows, end_rows };
	writer->link.expander.tap = &writer->tap;
	writer->link.wants_second_version = true;
	return writer->packer;
}

struct recording_writer *recording_writer_new(struct loop *loop, const char *name, const char *path,
					      const struct recording_settings *settings,
					      struct error *error)
{
	struct recording_writer *writer = calloc(1, sizeof(*writer));

	if (!writer || (settings->is_compact && !prepare_frames(writer))) {
		if (writer)
			recording_writer_discard(writer);
		error_set(error, "out of memory");
		return NULL;
	}
	snprintf(writer->name, sizeof(writer->name), "%s", name);
	snprintf(writer->path, sizeof(writer->path), "%s", path);
	writer->consumer.put = put;
	writer->settings = settings;
	writer->part = settings->rotate_bytes ? last_part_on_disk(writer->path) : 0;
	if (link_init(&writer->link, loop, writer->name, LINK_UNTIL_END, settings->patience_ns,
		      &writer->consumer, error) ||
	    open_file(writer, error)) {
		recording_writer_discard(writer);
		return NULL;
	}
	writer->link.on_line = on_line;
	writer->link.reader.skips_detail = true;
	return writer;
}

void recording_writer_discard(struct recording_writer *writer)
{
	struct error ignored;

	output_file_close(&writer->file, &ignored);
	link_fini(&writer->link);
	packer_free(writer->packer);
	free(writer);
}

void recording_writer_tell_state(struct recording_writer *writer)
{
	const struct client *client = &writer->link.client;

	if (client_is_done(client) || !writer->link.reader.has_hello ||
	    writer->is_down == (client->down_since != 0))
		return;
	writer->is_down = !writer->is_down;
	log_message(writer->is_down ? "warning: lost %s; waiting for it to return" : "%s is back",
		    writer->name);
}

static void warn_of_faults(const struct recording_writer *writer)
{
	static const enum loss_cause causes[] = { LOSS_DAMAGED_RECORDS, LOSS_MISSED_WINDOWS };
	const struct totals *totals = &writer->totals;

	for (size_t i = 0; i < COUNT_OF(causes); i++)
		if (totals->loss[causes[i]])
			log_message("warning: %s: %s: %" PRIu64, writer->name,
				    loss_descriptions[causes[i]].meaning, totals->loss[causes[i]]);
	for (size_t bit = 0; bit < SHORTFALL_KINDS; bit++)
		if ((totals->coverage.shortfalls & SHORTFALLS_OF_BREAKAGE) >> bit & 1)
			log_message("warning: %s: %s", writer->name,
				    shortfall_descriptions[bit].meaning);
}

bool recording_writer_close(struct recording_writer *writer)
{
	struct client *client = &writer->link.client;
	struct stream_reader *reader = &writer->link.reader;
	bool is_stopped = client->state == CLIENT_UP && !client->down_since;
	bool is_broken = reader->is_broken;
	char text[GROUPED_SIZE];

	warn_of_faults(writer);
	if (is_stopped && writer->windows && !reader->has_ended)
		write_end(writer, reader->is_live ? 0 : SHORTFALL_STOPPED_EARLY, false);
	else if (!writer->windows && (is_stopped || reader->has_ended))
		error_set(&client->problem, "no whole window came from %s", writer->name);
	/* A last file that has only an `end` is kept too, as the file before it promised one. */
	if (writer->windows && (is_stopped || reader->has_ended))
		commit(writer);

	bool is_whole = writer->windows && !has_failed(writer) && (is_stopped || reader->has_ended);

	if (is_whole && is_broken)
		error_set(&client->problem, "the stream from %s is not whole", writer->name);
	if (output_file_close(&writer->file, &client->problem) || !is_whole || is_broken) {
		log_failure(&client->problem);
		is_whole = false;
	}
	if (writer->windows)
		log_message("%s: %s instructions in %" PRIu64 " window%s",
			    strcmp(writer->path, "-") ? writer->path : writer->name,
			    grouped(text, writer->instructions), writer->windows,
			    writer->windows == 1 ? "" : "s");
	recording_writer_discard(writer);
	return is_whole;
}
