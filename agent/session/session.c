#include "agent/session/session.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "agent/server/pipe_writer.h"
#include "agent/server/server.h"
#include "agent/session/decode_thread.h"
#include "agent/session/footprint.h"
#include "agent/session/live_sampler.h"
#include "agent/view/diagnosis.h"
#include "agent/view/table.h"

struct session {
	struct feed feed;
	struct publisher publisher;
	struct decode_thread decoding;
	struct server server;
	struct pipe_writer pipe;
	bool uses_stdout;
};

/* Threads inherit the mask, so that only the loop's thread sees these signals. */
static void mask_signals(int how)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGHUP);
	pthread_sigmask(how, &set, NULL);
}

static unsigned features_of(const struct decode_settings *decode)
{
	return FEATURE_HOLD | FEATURE_STATUS |
	       (packer_is_built ? FEATURE_COMPACT | FEATURE_COMPACT_3 : 0) |
	       (live_sampler_is_built ? FEATURE_SAMPLES : 0) |
	       (decode->timing.triggers_on_request ? FEATURE_TRIGGERS : 0);
}

static int prepare(struct session *session, struct source *source,
		   const struct decode_settings *decode, const struct serve_settings *serve,
		   struct error *error)
{
	bool records_to_stdout = serve_records_to_stdout(serve);
	size_t percent = (size_t)(decode->memory / 100);

	session->uses_stdout = serve_uses_stdout(serve);
	if (records_to_stdout && serve->streams_summaries)
		return fail(error, "--stdout and -o - both want standard output; choose one");
	if (serve->is_compact && !packer_is_built)
		return fail(error, "--compact is not in this build; enable CONFIG_COMPACT");
	if (serve->is_compact && !serve->output)
		return fail(error, "--compact needs -o; clients ask for it by themselves");
	if (decode_thread_init(&session->decoding, source, &session->publisher, decode, serve,
			       error))
		return -1;
	if (feed_init(&session->feed, FEED_MEMORY * percent, source->is_live))
		return fail_as(error, ERROR_NO_MEMORY, "cannot reserve memory for clients");
	if (hello_init(&session->feed.hello, source->kind, source->is_live, features_of(decode),
		       serve->labels.items, error) ||
	    publisher_init(&session->publisher, &session->feed, PUBLISHER_MEMORY * percent,
			   records_to_stdout ? NULL : serve->output, serve->is_compact, error) ||
	    server_init(&session->server, &session->feed, serve, error))
		return -1;
	session->feed.requests.source = source;
	session->server.peers.rests_when_alone = session->decoding.may_rest;
	if (!serve->waits)
		requests_start(&session->feed.requests);
	if (!session->uses_stdout)
		return 0;
	return pipe_writer_start(&session->pipe, &session->feed,
				 records_to_stdout ? CHANNEL_DETAIL : CHANNEL_SUMMARY,
				 records_to_stdout && serve->is_compact, error);
}

static int serve_until_end(struct session *session, struct error *error)
{
	pthread_t thread;

	footprint_trim();

	int result = pthread_create(&thread, NULL, decode_thread_run, &session->decoding);

	if (result) {
		feed_close(&session->feed);
		return fail(error, "cannot start a thread: %s", strerror(result));
	}
	mask_signals(SIG_UNBLOCK);
	server_run(&session->server);
	pthread_join(thread, NULL);
	*error = session->decoding.error;
	return session->decoding.has_failed ? -1 : 0;
}

static int conclude(const struct session *session, const struct decode_settings *decode,
		    const struct serve_settings *serve)
{
	const struct profile *total = &session->publisher.sums.total;
	struct view_settings view = { .view = VIEW_FUNCTIONS, .top = serve->top };
	struct error error;

	if (!session->decoding.has_started)
		return STATUS_OK;
	if ((total->cost.instructions || total->timings.incident_count) &&
	    table_write(session->uses_stdout ? stderr : stdout, total, &view, &error))
		return log_failure(&error);
	diagnosis_warn_of_watches(total, &decode->timing);
	return diagnosis_check(total, &error) ? log_failure(&error) : STATUS_OK;
}

int session_run(struct source *source, const struct decode_settings *decode,
		const struct serve_settings *serve)
{
	struct session *session = calloc(1, sizeof(*session));
	struct error error = { 0 };

	if (!session) {
		error_set(&error, "out of memory");
		return log_failure(&error);
	}
	/* A vanished client is an error to report, not a reason to die. */
	signal(SIGPIPE, SIG_IGN);
	mask_signals(SIG_BLOCK);

	bool has_failed =
		prepare(session, source, decode, serve, &error) || serve_until_end(session, &error);
	int status = has_failed ? log_failure(&error) : STATUS_OK;

	if (pipe_writer_finish(&session->pipe, &error))
		status = log_failure(&error);
	if (session->publisher.recording.has_failed)
		status = STATUS_FAILED;
	if ((!has_failed || session->publisher.sums.total.cost.instructions) &&
	    conclude(session, decode, serve))
		status = STATUS_FAILED;
	server_fini(&session->server);
	decode_thread_fini(&session->decoding);
	publisher_fini(&session->publisher);
	feed_fini(&session->feed);
	free(session);
	return source->exit_status ? source->exit_status : status;
}
