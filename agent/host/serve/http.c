#include "agent/host/serve/http.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/host/serve/metrics.h"
#include "decode/base/clock.h"
#include "ports/text/number.h"

enum { DEFAULT_SECONDS = 30, MAX_SECONDS = 3600, IDLE_SECONDS = 60 };

/* Beside those of profiles: connections that may stay, and that are being closed to make room. */
enum { SPARE_CONNECTIONS = 64, CLOSING_CONNECTIONS = 32 };

#define PLAIN_TEXT "text/plain; charset=utf-8"

struct profile_request {
	struct collection collection;
	struct MHD_Connection *connection;
	uv_poll_t *watch; /* for a hang-up, which the library does not see while it is suspended */
	bool has_hung_up; /* so the collection is ended when the connection is resumed */
	uint64_t start_time_ns, duration_ns; /* on the wall clock */
	uint64_t due;                        /* monotonic */
	struct profile_request *next;
};

/* The state of a request whose headers have come, until it has a struct profile_request. */
static char has_begun;

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *type,
			       struct MHD_Response *response)
{
	if (!response)
		return MHD_NO;
	mhd.add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		mhd.add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");

	enum MHD_Result result = mhd.queue_response(connection, status, response);

	mhd.destroy_response(response);
	return result;
}

static enum MHD_Result respond_with_text(struct MHD_Connection *connection, unsigned status,
					 const char *text)
{
	char line[sizeof(struct error)];

	snprintf(line, sizeof(line), "%s\n", text);
	return respond(connection, status, PLAIN_TEXT,
		       mhd.create_response_from_buffer(strlen(line), line, MHD_RESPMEM_MUST_COPY));
}

static enum MHD_Result respond_with_metrics(const struct http *http,
					    struct MHD_Connection *connection)
{
	char *page = NULL;
	size_t size;
	FILE *to = open_memstream(&page, &size);

	if (to)
		metrics_write(to, http->farm);

	struct MHD_Response *response =
		to && !fclose(to)
			? mhd.create_response_from_buffer(size, page, MHD_RESPMEM_MUST_FREE)
			: NULL;

	if (!response)
		free(page);
	return respond(connection, MHD_HTTP_OK, METRICS_CONTENT_TYPE, response);
}

static enum MHD_Result respond_with_profile(struct http *http, struct profile_request *request)
{
	struct export *export = &http->export;
	int fd = memfd_create("profile", MFD_CLOEXEC);
	struct error error;

	export->to = fd < 0 ? NULL : fdopen(fd, "w");
	profile_extrapolate(&request->collection.profile);
	export->profile = &request->collection.profile;
	export->start_time_ns = request->start_time_ns;
	export->duration_ns = request->duration_ns;
	if (!export->to) {
		if (fd >= 0)
			close(fd);
		return MHD_NO;
	}

	enum MHD_Result result =
		pprof_write(export, &error)
			? respond_with_text(request->connection, MHD_HTTP_INTERNAL_SERVER_ERROR,
					    error.text)
			: respond(request->connection, MHD_HTTP_OK, "application/octet-stream",
				  mhd.create_response_from_fd((size_t)lseek(fd, 0, SEEK_END),
							      dup(fd)));

	fclose(export->to);
	return result;
}

static const char *argument(struct MHD_Connection *connection, const char *name)
{
	return mhd.lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
}

static void on_hang_up(uv_poll_t *watch, int status, int events)
{
	struct profile_request *request = watch->data;

	(void)status;
	(void)events;
	uv_poll_stop(watch);
	request->has_hung_up = true;
}

static enum MHD_Result start_profile(struct http *http, struct MHD_Connection *connection,
				     void **state)
{
	const char *seconds = argument(connection, "seconds"),
		   *address = argument(connection, "agent");
	const struct farm_agent *agent = address ? farm_find(http->farm, address) : NULL;
	uint64_t duration = DEFAULT_SECONDS * NS_PER_SECOND;
	struct error error = { .text = "out of memory" };

	if (seconds &&
	    (!parse_duration(seconds, &duration) || duration > MAX_SECONDS * NS_PER_SECOND))
		return respond_with_text(connection, MHD_HTTP_BAD_REQUEST,
					 "seconds must be a number up to 3600");
	if (address && !agent)
		return respond_with_text(connection, MHD_HTTP_NOT_FOUND,
					 "no agent has that address; /metrics lists them");

	struct profile_request *request = calloc(1, sizeof(*request));

	if (!request || farm_start_collection(http->farm, &request->collection, agent, &error)) {
		free(request);
		return respond_with_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE, error.text);
	}
	request->connection = connection;
	request->start_time_ns = clock_ns(CLOCK_REALTIME);
	request->duration_ns = duration;
	request->due = monotonic_ns() + duration;
	request->next = http->waiting;
	*state = http->waiting = request;
	connections_hold(&http->connections, connection);
	mhd.suspend_connection(connection);
	request->watch = loop_new_watch(http->loop, connection_socket(connection), request);
	if (request->watch)
		uv_poll_start(request->watch, UV_DISCONNECT, on_hang_up);
	return MHD_YES;
}

/*
 * The library calls this for a request's headers, for each part of its body, and at its end; for a
 * profile, once more after the connection is resumed. An answer before the end closes the
 * connection.
 */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method, const char *version,
				  const char *body, size_t *body_size, void **state)
{
	struct http *http = context;

	(void)version;
	(void)body;
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return respond_with_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
					 "only GET and HEAD are served");
	if (!*state || *body_size) {
		*state = &has_begun;
		*body_size = 0;
		return MHD_YES;
	}
	if (*state != &has_begun) {
		struct profile_request *request = *state;

		return request->has_hung_up ? MHD_NO : respond_with_profile(http, request);
	}
	connections_touch(&http->connections, connection);
	if (!strcmp(path, "/metrics"))
		return respond_with_metrics(http, connection);
	if (!strcmp(path, "/debug/pprof/profile"))
		return start_profile(http, connection, state);
	return respond_with_text(
		connection, strcmp(path, "/") ? MHD_HTTP_NOT_FOUND : MHD_HTTP_OK,
		"coretap serves /metrics and /debug/pprof/profile?seconds=N&agent=ADDRESS");
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
			 enum MHD_RequestTerminationCode reason)
{
	struct http *http = context;
	struct profile_request *request = *state == &has_begun ? NULL : *state;

	(void)reason;
	connections_touch(&http->connections, connection);
	if (request && !request->has_hung_up)
		farm_end_collection(http->farm, &request->collection);
	free(request);
	*state = NULL;
}

/* This only ends the loop's turn; http_serve() does the work. */
static void on_ready(uv_poll_t *watch, int status, int events)
{
	(void)watch;
	(void)status;
	(void)events;
}

int http_open(struct http *http, struct loop *loop, struct farm *farm, const char *address,
	      bool allows_anyone, const struct decode_settings *symbols, struct error *error)
{
	char bound[128];

	http->loop = loop;
	http->farm = farm;
	http->export.settings = &http->settings;
	if (connections_init(&http->connections, farm->max_collections + SPARE_CONNECTIONS))
		return fail(error, "out of memory");
	if (binaries_init(&http->export.binaries, symbols, error) ||
	    address_resolve(&http->address, address, error))
		return -1;
	if (!allows_anyone && !address_is_local(&http->address))
		return fail(error,
			    "anyone who can reach %s could read the profiles; listen on loopback, "
			    "or give --no-auth",
			    address);

	int fd = mhd_load(error) ? -1 : address_listen(&http->address, error);

	if (fd < 0)
		return -1;
	http->daemon = mhd.start_daemon(
		MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, http,
		MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_NOTIFY_COMPLETED, on_completed, http,
		MHD_OPTION_NOTIFY_CONNECTION, connections_notify, &http->connections,
		MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_CONNECTION_LIMIT,
		(unsigned)http->connections.capacity + CLOSING_CONNECTIONS, MHD_OPTION_END);
	if (http->daemon)
		http->watch = loop_new_watch(
			loop, mhd.get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
			http);
	if (!http->watch)
		return fail(error, "cannot serve HTTP at %s: %s", address, strerror(errno));
	uv_poll_start(http->watch, UV_READABLE, on_ready);
	log_message("listening at %s", address_describe(&http->address, bound, sizeof(bound)));
	return 0;
}

static void resume_until(struct http *http, uint64_t now)
{
	for (struct profile_request **link = &http->waiting, *request; (request = *link);) {
		if (request->due > now && !request->has_hung_up) {
			link = &request->next;
			continue;
		}
		*link = request->next;
		loop_release(request->watch);
		if (request->has_hung_up)
			farm_end_collection(http->farm, &request->collection);
		mhd.resume_connection(request->connection);
	}
}

void http_serve(struct http *http)
{
	MHD_UNSIGNED_LONG_LONG wait_ms;

	resume_until(http, monotonic_ns());
	do
		mhd.run(http->daemon);
	while (mhd.get_timeout(http->daemon, &wait_ms) == MHD_YES && !wait_ms);
}

void http_close(struct http *http)
{
	loop_release(http->watch);
	resume_until(http, UINT64_MAX);
	if (http->daemon) {
		mhd.stop_daemon(http->daemon);
		address_unlink(&http->address);
	}
	connections_fini(&http->connections);
	binaries_fini(&http->export.binaries);
}
