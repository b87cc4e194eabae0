#include "agent/session/publisher.h"

#include "agent/cli/command.h"
#include "agent/compact/tailor.h"
#include "agent/protocol/message.h"
#include "agent/protocol/summary.h"
#include "agent/protocol/timing_writer.h"
#include "agent/view/row_json.h"
#include "decode/base/bytes.h"

static void record_message(struct publisher *publisher, const char *line, size_t size)
{
	char framed[STREAM_MAX_LINE];

	if (publisher->file_packer) {
		line = memcpy(framed, line, size);
		size = frame_message(framed, size);
	}
	recording_add(&publisher->recording, line, size);
}

static void record_frame(void *context, const char *line, size_t size)
{
	recording_add(context, line, size);
}

static void publish_detail(void *context, const char *line, size_t size)
{
	feed_publish(context, CHANNEL_DETAIL, line, size);
}

static void emit_detail(struct detail_writer *writer, const char *line, size_t size)
{
	struct publisher *publisher = CONTAINER_OF(writer, struct publisher, detail);
	bool is_in_both_forms = !detail_line_has_counts(line);

	publisher->text_lines += is_in_both_forms;
	if (is_in_both_forms || !publisher->file_packer)
		record_message(publisher, line, size);
	if (publisher->feed_forms & (is_in_both_forms ? FORM_PLAIN | FORM_COMPACT : FORM_PLAIN))
		publish_detail(publisher->feed, line, size);
}

static void emit_to_all(struct publisher *publisher, const char *line, size_t size)
{
	record_message(publisher, line, size);
	recording_flush(&publisher->recording);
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

static void begin_window(struct publisher *publisher)
{
	struct feed *feed = publisher->feed;
	unsigned forms = feed->wants_detail ? feed->detail_forms : 0;
	bool is_recorded = recording_is_open(&publisher->recording);
	size_t count = 0;

	publisher->has_rows = true;
	publisher->feed_forms = forms;
	publisher->is_plain = (forms & FORM_PLAIN) || (is_recorded && !publisher->file_packer);
	if (forms && packer_is_built)
		publish_detail(feed, (char[]){ FORMS_NOTICE, (char)('0' + forms), '\n' }, 3);
	publisher->packed[0] = publisher->packed[1] = NULL;
	if (is_recorded && publisher->file_packer)
		publisher->packed[count++] = packer_input(publisher->file_packer);
	if (forms & FORM_COMPACT)
		publisher->packed[count++] = packer_input(publisher->feed_packer);
	while (count--)
		publisher->packed[count]->begin(publisher->packed[count], publisher->detail.window);
}

/*
 * Returns the window's `detail_lines`. Frames count as one, and whoever expands them corrects that.
 */
static uint64_t end_detail(struct publisher *publisher)
{
	if (!publisher->has_rows)
		begin_window(publisher);
	deriver_flush(&publisher->deriver);
	detail_flush(&publisher->detail);
	for (size_t i = 0; i < COUNT_OF(publisher->packed) && publisher->packed[i]; i++)
		publisher->packed[i]->end(publisher->packed[i], publisher->text_lines);

	uint64_t lines = publisher->detail.lines + (publisher->packed[0] && !publisher->is_plain);

	publisher->detail.lines = publisher->text_lines = 0;
	publisher->has_rows = false;
	return lines;
}

static void close_window(struct publisher *publisher, struct window_row *window)
{
	char line[STREAM_MAX_LINE];

	window->number = publisher->detail.window;
	window->mark = publisher->mark;
	window->instructions = publisher->sums.window.cost.instructions;
	window->cycles = publisher->sums.window.cost.cycles;
	emit_to_all(publisher, line,
		    summary_write(line, window, &publisher->sums.window, end_detail(publisher)));
	feed_next_window(publisher->feed, window->instructions);
	if (publisher->sums.total.cost.instructions || !publisher->recording.file.replaces)
		recording_commit(&publisher->recording);
	summarizer_close_window(&publisher->sums, window);
	publisher->detail.window++;
}

static void put_derived(struct row_consumer *consumer, const struct row *row)
{
	detail_put(&CONTAINER_OF(consumer, struct publisher, derived)->detail, row);
}

static void put(struct row_consumer *consumer, const struct row *row)
{
	struct publisher *publisher = CONTAINER_OF(consumer, struct publisher, consumer);

	if (UNLIKELY(row->type == ROW_WARNING)) {
		log_warning(row->warning.text);
		emit_text(publisher, "warning", "message", row->warning.text);
		return;
	}
	if (UNLIKELY(row->type == ROW_WINDOW)) {
		struct window_row window = row->window;

		close_window(publisher, &window);
		return;
	}
	if (UNLIKELY(!publisher->has_rows))
		begin_window(publisher);
	for (size_t i = 0; i < COUNT_OF(publisher->packed) && publisher->packed[i]; i++)
		publisher->packed[i]->rows.put(&publisher->packed[i]->rows, row);
	if (publisher->is_plain)
		publisher->deriver.consumer.put(&publisher->deriver.consumer, row);
	summarizer_put(&publisher->sums, row);
	if (LIKELY(row->type <= ROW_TOTALS))
		return;
	if (publisher->is_plain || publisher->packed[0])
		timing_put(&publisher->detail, row);
	if (row->type == ROW_INCIDENT)
		announce_incident(publisher, row->incident);
}

static int open_recording(struct publisher *publisher, const char *name, bool is_compact,
			  struct error *error)
{
	struct recording *recording = &publisher->recording;
	char line[STREAM_MAX_LINE];

	if (is_compact &&
	    !(publisher->file_packer = packer_new(PACKS_A_STREAM, record_frame, recording)))
		return fail_as(error, ERROR_NO_MEMORY, "cannot reserve memory for --compact");
	if (output_file_open(&recording->file, name, error))
		return -1;
	if (is_compact)
		recording_add(recording, COMPACT_ANNOUNCEMENT_LINE,
			      strlen(COMPACT_ANNOUNCEMENT_LINE));
	recording_add(recording, line, hello_write(&publisher->feed->hello, NULL, line));
	recording_flush(recording);
	return 0;
}

int publisher_init(struct publisher *publisher, struct feed *feed, size_t bytes,
		   const char *recording, bool is_compact, struct error *error)
{
	publisher->consumer.put = put;
	publisher->derived.put = put_derived;
	publisher->feed = feed;
	publisher->detail.emit = emit_detail;
	publisher->detail.window = 1;
	deriver_init(&publisher->deriver, &publisher->derived, true);
	publisher->feed_packer = packer_new(PACKS_WINDOWS, publish_detail, feed);
	if (packer_is_built && !publisher->feed_packer)
		return fail_as(error, ERROR_NO_MEMORY, "cannot reserve memory for clients");
	if (summarizer_init(&publisher->sums, bytes - min_size(bytes / 3, sizeof(*publisher)),
			    error))
		return -1;
	return recording ? open_recording(publisher, recording, is_compact, error) : 0;
}

void publisher_fini(struct publisher *publisher)
{
	recording_close(&publisher->recording);
	packer_free(publisher->file_packer);
	packer_free(publisher->feed_packer);
	summarizer_fini(&publisher->sums);
}

void publisher_change_decoder(struct publisher *publisher)
{
	if (publisher->file_packer)
		packer_change_decoder(publisher->file_packer);
	if (publisher->feed_packer)
		packer_change_decoder(publisher->feed_packer);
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

	if (failure)
		publisher->sums.total.totals.coverage.shortfalls |= SHORTFALL_AGENT_ERROR;
	json_open_message(&json, "end");
	json_number(&json, "windows", publisher->detail.window - 1);
	json_number(&json, "instructions", publisher->sums.total.cost.instructions);
	totals_json(&json, &publisher->sums.total.totals, false);
	if (failure)
		json_string(&json, "error", failure);
	message_end(&json);
	publisher->feed->wants_detail = true;
	emit_to_all(publisher, line, json.used);
	recording_close(&publisher->recording);
}
