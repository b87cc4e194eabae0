#include "agent/server/pipe_writer.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/compact/frame.h"
#include "decode/base/file.h"

/* The thread can be cancelled only here, where it holds no lock. */
static bool write_out(struct pipe_writer *writer, const char *bytes, size_t size)
{
	pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
	writer->failure = file_write(STDOUT_FILENO, bytes, size) ? errno : 0;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	writer->writes++;
	return !writer->failure;
}

static void *write_stream(void *argument)
{
	struct pipe_writer *writer = argument;
	char buffer[TAILOR_BYTES];
	size_t size = hello_write(&writer->feed->hello, NULL, buffer);

	if (tailor_form(&writer->tailor) == FORM_COMPACT)
		write_out(writer, COMPACT_ANNOUNCEMENT_LINE, strlen(COMPACT_ANNOUNCEMENT_LINE));
	while (!writer->failure && write_out(writer, buffer, size) &&
	       !feed_is_done(writer->feed, &writer->subscriber, true)) {
		size = feed_read(writer->feed, &writer->subscriber, buffer);
		size = tailor_rewrite(&writer->tailor, buffer, size);
	}
	if (writer->failure)
		feed_stop(writer->feed);
	writer->is_done = true;
	return NULL;
}

int pipe_writer_start(struct pipe_writer *writer, struct feed *feed, enum channel channel,
		      bool is_compact, struct error *error)
{
	*writer = (struct pipe_writer){ 0 };
	if (is_compact && !tailor_make_compact(&writer->tailor))
		return fail_as(error, ERROR_NO_MEMORY, "cannot reserve memory for --compact");
	writer->feed = feed;
	if (channel == CHANNEL_DETAIL)
		feed->detail_forms |= tailor_form(&writer->tailor);
	feed_subscribe(feed, &writer->subscriber, channel, 0, true);

	int result = pthread_create(&writer->thread, NULL, write_stream, writer);

	if (!result)
		return 0;
	feed_unsubscribe(feed, &writer->subscriber);
	tailor_fini(&writer->tailor);
	writer->feed = NULL;
	return fail(error, "cannot start a thread: %s", strerror(result));
}

int pipe_writer_finish(struct pipe_writer *writer, struct error *error)
{
	/* A line of 8 KiB takes nine seconds at 9600 baud. */
	enum { POLL_MS = 2, PATIENCE_MS = 15000 };
	unsigned writes = 0;

	if (!writer->feed)
		return 0;
	for (int idle_ms = 0; !writer->is_done && idle_ms < PATIENCE_MS; idle_ms += POLL_MS) {
		if (writes != writer->writes)
			idle_ms = 0;
		writes = writer->writes;
		poll(NULL, 0, POLL_MS);
	}

	bool is_stuck = !writer->is_done;

	if (is_stuck)
		pthread_cancel(writer->thread);
	pthread_join(writer->thread, NULL);
	feed_unsubscribe(writer->feed, &writer->subscriber);
	tailor_fini(&writer->tailor);
	if (is_stuck || writer->failure)
		return fail(error, "the stream on standard output is cut short: %s",
			    is_stuck ? "nothing is reading it" : strerror(writer->failure));
	return 0;
}
