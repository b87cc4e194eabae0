/* A recording or an agent as the input of a report. */
#include <fcntl.h>
#include <stdlib.h>

#include "agent/cli/command.h"
#include "agent/host/input/link.h"
#include "agent/host/symbols/symbolizer.h"
#include "agent/report/host_tools.h"
#include "decode/base/clock.h"

/* For an agent that was started at the same moment to appear. */
#define PATIENCE_NS (2 * NS_PER_SECOND)

struct stream_input {
	struct loop loop;
	struct link link;
	struct symbolizer symbolizer;
};

static int open_stream(struct stream_input *input, const char *path, int fd,
		       const struct client_settings *settings, struct error *error)
{
	if (fd >= 0 || !address_is_one(path)) {
		input->link.reader.file_name = input->link.client.name;
		return fd >= 0 ? client_read_descriptor(&input->link.client,
							fcntl(fd, F_DUPFD_CLOEXEC, 0), error)
			       : client_open_file(&input->link.client, path, error);
	}
	/* A signal ends the listening, and the report is of what came until then. */
	loop_catch_signals(&input->loop);
	input->link.wants_plain = settings->wants_plain;
	return client_dial(&input->link.client, settings, error);
}

static int read_stream(struct stream_input *input, uint64_t duration_ns, bool is_last,
		       struct error *error)
{
	struct client *client = &input->link.client;
	struct stream_reader *reader = &input->link.reader;
	uint64_t start = monotonic_ns();
	struct error warning;

	while (!client_is_done(client) && !input->loop.stop_requests &&
	       (!duration_ns || client->state == CLIENT_DOWN ||
		monotonic_ns() - start < duration_ns)) {
		start = client->state == CLIENT_DOWN ? monotonic_ns() : start;
		loop_turn(&input->loop, LINK_TURN_MS);
	}
	if (client->state == CLIENT_FAILED || !reader->has_hello)
		return fail(error, "%s", client->problem.text);
	if (client->state != CLIENT_ENDED) {
		stream_reader_leave(reader);
		return 0;
	}

	bool is_cut = !reader->has_ended;

	(is_last ? stream_reader_finish : stream_reader_end_file)(reader);
	if (!is_cut)
		return 0;
	error_set(&warning, "%s is cut off; its complete windows are reported", client->name);
	reader->consumer->put(
		reader->consumer,
		&(struct row){ .type = ROW_WARNING, .warning = { ERROR_CUT_OFF, warning.text } });
	return 0;
}

/* `fd` is the first path, open, or -1. The other paths must be files. */
static int read_streams(int fd, const char *const *paths, size_t count,
			const struct input_settings *settings, struct row_consumer *consumer,
			struct error *error)
{
	struct stream_input *input = calloc(1, sizeof(*input));

	if (!input)
		return fail(error, "out of memory");

	bool has_failed =
		symbolizer_init(&input->symbolizer, &settings->decode, consumer, error) ||
		loop_init(&input->loop, error) ||
		link_init(&input->link, &input->loop, paths[0], LINK_ONCE, PATIENCE_NS,
			  &input->symbolizer.consumer, error) ||
		open_stream(input, paths[0], fd, &settings->client, error) ||
		read_stream(input, count == 1 ? settings->duration_ns : 0, count == 1, error);

	for (size_t i = 1; i < count && !has_failed; i++) {
		input->link.reader.file_name = paths[i];
		has_failed = link_open_next_file(&input->link, paths[i], error) ||
			     read_stream(input, 0, i + 1 == count, error);
	}
	if (!has_failed && input->symbolizer.unnamed > input->symbolizer.instructions / 2)
		log_message(
			"most of %s is in code that has no names on the board; give --sysroot DIR, "
			"with the unstripped files at their paths under DIR",
			paths[0]);
	link_fini(&input->link);
	loop_fini(&input->loop);
	symbolizer_fini(&input->symbolizer);
	free(input);
	return has_failed ? -1 : 0;
}

int host_read_stream(const char *name, int fd, const struct input_settings *settings,
		     struct row_consumer *consumer, struct error *error)
{
	return read_streams(fd, &name, 1, settings, consumer, error);
}

int host_read_recordings(char *const *paths, size_t count, const struct input_settings *settings,
			 struct row_consumer *consumer, struct error *error)
{
	return read_streams(-1, (const char *const *)paths, count, settings, consumer, error);
}
