/* A recording or an agent as the input of a report. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/client/connection.h"
#include "agent/host/symbols/symbolizer.h"
#include "agent/protocol/address.h"
#include "agent/protocol/stream_reader.h"
#include "agent/report/host_tools.h"
#include "decode/base/clock.h"

enum { START_MS = 2000, POLL_MS = 100 };

static volatile sig_atomic_t is_interrupted;

static void interrupt(int number)
{
	(void)number;
	is_interrupted = 1;
}

static int open_stream(struct connection *connection, const char *name,
		       const struct input_settings *settings, struct error *error)
{
	if (address_is_one(name)) {
		/* The first signal ends the listening, and the report is of what came until then.
		 */
		struct sigaction once = { .sa_handler = interrupt, .sa_flags = (int)SA_RESETHAND };

		sigaction(SIGINT, &once, NULL);
		sigaction(SIGTERM, &once, NULL);
		return connection_open(connection, name, &settings->client, "detail\nlossless\n",
				       START_MS, error);
	}
	connection_adopt(connection, strcmp(name, "-") ? open(name, O_RDONLY | O_CLOEXEC | O_NOCTTY)
						       : dup(STDIN_FILENO));
	return connection->fd < 0 ? fail(error, "%s: %s", name, strerror(errno)) : 0;
}

static int read_stream(struct connection *connection, struct stream_reader *reader,
		       const char *name, uint64_t duration_ns, struct error *error)
{
	uint64_t start = monotonic_ns();
	enum line_result result = LINE_NOT_YET;
	struct error warning;
	char *line;

	while (result != LINE_END && !is_interrupted &&
	       (!duration_ns || monotonic_ns() - start < duration_ns)) {
		result = connection_read(connection, &line, POLL_MS, error);
		if (result == LINE_FAILED ||
		    ((result == LINE_READ || result == LINE_TOO_LONG) &&
		     stream_reader_take(reader, result == LINE_READ ? line : NULL, error)))
			return -1;
	}
	if (!reader->has_hello)
		return fail(error, "it is not a coretap stream: there is no hello");
	if (result != LINE_END)
		return 0;
	stream_reader_finish(reader);
	if (!reader->has_ended) {
		error_set(&warning, "%s is cut off; its complete windows are reported", name);
		reader->consumer->put(reader->consumer,
				      &(struct row){ .type = ROW_WARNING,
						     .warning = { ERROR_CUT_OFF, warning.text } });
	}
	return 0;
}

static int stream_input_read(const char *name, const struct input_settings *settings,
			     struct row_consumer *consumer, struct error *error)
{
	struct connection *connection = malloc(sizeof(*connection));
	struct stream_reader reader;
	int result = connection ? stream_reader_init(&reader, consumer, error)
				: fail(error, "out of memory");

	if (!result) {
		result = open_stream(connection, name, settings, error);
		if (!result && read_stream(connection, &reader, name, settings->duration_ns, error))
			result = fail_within(error, "%s", name);
		connection_close(connection);
		stream_reader_fini(&reader);
	}
	free(connection);
	return result;
}

int host_read_stream(const char *name, const struct input_settings *settings,
		     struct row_consumer *consumer, struct error *error)
{
	struct symbolizer symbolizer;

	if (symbolizer_init(&symbolizer, &settings->decode, consumer, error))
		return -1;

	int result = stream_input_read(name, settings, &symbolizer.consumer, error);

	symbolizer_fini(&symbolizer);
	return result;
}
