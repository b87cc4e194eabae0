#include "agent/session/publisher.h"

#include <errno.h>
#include <unistd.h>

#include "agent/cli/command.h"
#include "agent/protocol/message.h"
#include "agent/protocol/summary.h"
#include "agent/protocol/timing_writer.h"
#include "agent/view/row_json.h"
#include "decode/base/bytes.h"
#include "decode/base/file.h"

static void give_up_recording(struct publisher *publisher, const struct error *error)
{
	struct error ignored;

	log_failure(error);
	publisher->has_failed = true;
	output_file_close(&publisher->recording, &ignored);
}

static void record(struct publisher *publisher, const char *line, size_t size)
{
	struct output_file *file = &publisher->recording;
	char compact[STREAM_MAX_LINE];
	struct error error;

	if (publisher->compactor && file->name) {
		line = memcpy(compact, line, size);
		size = compactor_rewrite(publisher->compactor, compact, size);
	}
	publisher->recorded += size;
	if (!file->name || !file_write(file->fd, line, size))
		return;
	error_set(&error, "cannot write %s: %s; %s", file->name, strerror(errno),
		  file->draft[0] ? "nothing was recorded" : "it keeps the windows so far");
	if (ftruncate(file->fd, (off_t)publisher->recorded_whole))
		errno = 0; /* A reader skips the broken window anyway. */
	give_up_recording(publisher, &error);
}

static void commit_recording(struct publisher *publisher)
{
	struct error error;

	publisher->recorded_whole = publisher->recorded;
	if (publisher->recording.name && output_file_commit(&publisher->recording, &error))
		give_up_recording(publisher, &error);
}

static void emit_detail(struct detail_writer *writer, const char *line, size_t size)
{
	struct publisher *publisher = CONTAINER_OF(writer, struct publisher, detail);

	record(publisher, line, size);
	if (publisher->has_detail)
		feed_publish(publisher->feed, CHANNEL_DETAIL, line, size);
}

static void emit_to_all(struct publisher *publisher, const char *line, size_t size)
{
	record(publisher, line, size);
	feed_publish(publisher->feed, CHANNEL_SUMMARY, line, size);
	if (publisher->feed->wants_detail)
		feed_publish(publisher->feed, CHANNEL_DETAIL, line, size);
}

static void emit_text(struct publisher *publisher, const char *type, const char *name,
		      const char *text)
{
	char line[STREAM_MAX_LINE];
	struct json json = json_start(line, sizeof(line), NULL);

	json_open_message(&json, type);
	json_number(&json, "window", publisher->detail.window);
	json_string(&json, name, text);
	message_end(&json);
	emit_to_all(publisher, line, json.used);
}

static void announce_incident(struct publisher *publisher, const struct incident_row *incident)
{
	char line[STREAM_MAX_LINE];

	publisher->incidents++;
	emit_to_all(publisher, line,
		    summary_write_incident(line, publisher->detail.window, incident));
}

static void put(struct row_consumer *consumer, const struct row *row)
{
	struct publisher *publisher = CONTAINER_OF(consumer, struct publisher, consumer);

	if (row->type == ROW_WARNING) {
		log_warning(row->warning.text);
		emit_text(publisher, "warning", "message", row->warning.text);
		return;
	}
	if (!publisher->has_rows)
		publisher->has_detail = publisher->feed->wants_detail;
	publisher->has_rows = true;
	/* Blocks and edges are most of the rows, and no summary has them. */
	if (row->type != ROW_BLOCK && row->type != ROW_EDGE) {
		publisher->window.consumer.put(&publisher->window.consumer, row);
		publisher->total.consumer.put(&publisher->total.consumer, row);
	}
	if (publisher->has_detail || publisher->recording.name) {
		detail_put(&publisher->detail, row);
		timing_put(&publisher->detail, row);
	}
	if (row->type == ROW_INCIDENT)
		announce_incident(publisher, row->incident);
}

int publisher_init(struct publisher *publisher, struct feed *feed, size_t bytes,
		   const char *recording, struct compactor *compactor, struct error *error)
{
	char line[STREAM_MAX_LINE];

	*publisher = (struct publisher){ .consumer.put = put,
					 .feed = feed,
					 .compactor = compactor,
					 .detail = { .emit = emit_detail, .window = 1 } };
	if (profile_init(&publisher->window, bytes / 5 * 3,
			 DETAIL_PATHS | DETAIL_LATENCY | DETAIL_SKIPS_LIGHT, error) ||
	    profile_init(&publisher->total, bytes / 5 * 2,
			 DETAIL_HOT_CALLS | DETAIL_LATENCY | DETAIL_WORST_INCIDENT, error) ||
	    (recording && output_file_open(&publisher->recording, recording, error)))
		return -1;
	if (compactor)
		record(publisher, COMPACT_ANNOUNCEMENT_LINE, strlen(COMPACT_ANNOUNCEMENT_LINE));
	record(publisher, line, hello_write(&feed->hello, NULL, line));
	return 0;
}

void publisher_fini(struct publisher *publisher)
{
	struct error ignored;

	output_file_close(&publisher->recording, &ignored);
	profile_fini(&publisher->window);
	profile_fini(&publisher->total);
}

void publisher_close_window(struct publisher *publisher, struct window_row *window)
{
	char line[STREAM_MAX_LINE];

	window->number = publisher->detail.window;
	window->mark = publisher->mark;
	window->instructions = publisher->window.cost.instructions;
	window->cycles = publisher->window.cost.cycles;
	publisher->total.consumer.put(&publisher->total.consumer,
				      &(struct row){ .type = ROW_WINDOW, .window = *window });
	profile_add_hot_calls(&publisher->total, &publisher->window);
	detail_flush(&publisher->detail);
	emit_to_all(publisher, line,
		    summary_write(line, window, &publisher->window, publisher->detail.lines));
	feed_next_window(publisher->feed, window->instructions);
	if (publisher->total.cost.instructions || !publisher->recording.replaces)
		commit_recording(publisher);
	profile_clear(&publisher->window);
	publisher->detail.window++;
	publisher->detail.lines = 0;
	publisher->has_rows = false;
}

void publisher_mark(struct publisher *publisher, const char *label)
{
	snprintf(publisher->mark, sizeof(publisher->mark), "%s", label);
	emit_text(publisher, "mark", "label", label);
}

void publisher_answer_trigger(struct publisher *publisher, uint64_t incidents)
{
	char line[STREAM_MAX_LINE];
	struct json json = json_start(line, sizeof(line), NULL);

	json_open_message(&json, "triggered");
	json_boolean(&json, "kept", incidents);
	message_end(&json);
	emit_to_all(publisher, line, json.used);
}

void publisher_end(struct publisher *publisher, const char *failure)
{
	char line[STREAM_MAX_LINE];
	struct json json = json_start(line, sizeof(line), NULL);
	struct error error;

	if (failure)
		publisher->total.totals.coverage.shortfalls |= SHORTFALL_AGENT_ERROR;
	json_open_message(&json, "end");
	json_number(&json, "windows", publisher->detail.window - 1);
	json_number(&json, "instructions", publisher->total.cost.instructions);
	totals_json(&json, &publisher->total.totals, false);
	if (failure)
		json_string(&json, "error", failure);
	message_end(&json);
	publisher->feed->wants_detail = true;
	emit_to_all(publisher, line, json.used);
	if (output_file_close(&publisher->recording, &error))
		give_up_recording(publisher, &error);
}
