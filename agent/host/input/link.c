#include "agent/host/input/link.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/protocol/protocol.h"
#include "decode/base/clock.h"

#define REDIAL_NS (200 * NS_PER_MS)
#define DIAL_NS (5 * NS_PER_SECOND)

int link_init(struct link *link, const char *name, struct row_consumer *consumer,
	      struct error *error)
{
	*link = (struct link){ .name = name, .down_since = monotonic_ns(), .connection.fd = -1 };
	error_set(&link->problem, "no answer from %s", name);
	return stream_reader_init(&link->reader, consumer, error);
}

void link_fini(struct link *link)
{
	connection_close(&link->connection);
	stream_reader_fini(&link->reader);
}

int link_open(struct link *link, const struct client_settings *settings, struct error *error)
{
	link->dials = address_is_one(link->name);
	link->is_file = !link->dials;
	if (link->dials)
		return token_read(&link->token, settings->token_file, error)
			       ? -1
			       : address_resolve(&link->address, link->name, error);
	connection_adopt(&link->connection,
			 strcmp(link->name, "-")
				 ? open(link->name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)
				 : dup(STDIN_FILENO));
	if (link->connection.fd < 0)
		return fail(error, "%s: %s", link->name, strerror(errno));
	link->state = LINK_UP;
	link->down_since = 0;
	return 0;
}

static void hang_up(struct link *link, enum link_state state)
{
	connection_close(&link->connection);
	link->state = state;
	link->due = monotonic_ns() + REDIAL_NS;
	if (!link->down_since)
		link->down_since = monotonic_ns();
}

void link_revive(struct link *link)
{
	if (link->dials && link->state == LINK_ENDED)
		link->state = LINK_DOWN;
}

/* A board that crashes or loses its cable closes nothing, so it is probed when it falls silent. */
static void watch_for_silence(int fd)
{
	enum { IDLE_SECONDS = 5, PROBE_SECONDS = 2, PROBES = 5 };

	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ IDLE_SECONDS }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){ PROBE_SECONDS }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){ PROBES }, sizeof(int));
}

static void greet(struct link *link)
{
	char opening[2 * COMMAND_MAX_LINE];
	int size = link->token.text[0]
			   ? snprintf(opening, sizeof(opening), "auth %s\n", link->token.text)
			   : 0;

	uint64_t first = link->reader.has_ended ? 0 : link->reader.next_window;

	size += snprintf(opening + size, sizeof(opening) - (size_t)size, "detail\nlossless\n");
	if (first)
		size += snprintf(opening + size, sizeof(opening) - (size_t)size,
				 "resume %" PRIu64 "\n", first);
	watch_for_silence(link->connection.fd);
	/* If this fails the agent has hung up, and its reason is there to be read. */
	send(link->connection.fd, opening, (size_t)size, MSG_NOSIGNAL);
	link->state = LINK_UP;
	link->reader.has_ended = false;
}

void link_adopt(struct link *link, int fd)
{
	connection_close(&link->connection);
	connection_adopt(&link->connection, fd);
	greet(link);
}

static void dial(struct link *link)
{
	connection_adopt(&link->connection, address_connect(&link->address, 0, &link->problem));
	link->state = LINK_DIALLING;
	link->due = monotonic_ns() + DIAL_NS;
	if (link->connection.fd < 0)
		hang_up(link, LINK_DOWN);
}

static void finish_dial(struct link *link)
{
	struct pollfd wait = link_pollfd(link);
	int cause = ETIMEDOUT;

	if (poll(&wait, 1, 0) > 0)
		getsockopt(wait.fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){ sizeof(cause) });
	else if (monotonic_ns() < link->due)
		return;
	if (!cause) {
		greet(link);
		return;
	}
	error_set(&link->problem, "cannot connect to %s: %s", link->name, strerror(cause));
	hang_up(link, LINK_DOWN);
}

struct pollfd link_pollfd(const struct link *link)
{
	return (struct pollfd){ link->connection.fd, link->state == LINK_UP ? POLLIN : POLLOUT, 0 };
}

static void take_line(struct link *link, const char *line)
{
	static const char detail[] = "{\"type\":\"detail\",";
	bool is_skipped = link->skips_detail && line && !strncmp(line, detail, strlen(detail));

	if (!is_skipped && stream_reader_take(&link->reader, line, &link->problem)) {
		error_prefix(&link->problem, "%s", link->name);
		hang_up(link, LINK_FAILED);
		return;
	}
	if (!link->reader.has_hello)
		return;
	link->down_since = 0;
	if (link->on_line && line)
		link->on_line(link, line);
	/* A pipe may bring several streams, but a serial line never ends by itself. */
	if (link->reader.has_ended && (!link->is_file || isatty(link->connection.fd)))
		hang_up(link, LINK_ENDED);
}

static void take_end(struct link *link)
{
	if (!link->reader.has_hello) {
		error_set(&link->problem, "%s: it is not a coretap stream: there is no hello",
			  link->name);
		hang_up(link, link->is_file ? LINK_FAILED : LINK_DOWN);
		return;
	}
	error_set(&link->problem, "%s was cut off", link->name);
	hang_up(link, link->is_file ? LINK_ENDED : LINK_DOWN);
}

/* Stops only when no whole line is left in the buffer, which poll() would not know of. */
static void receive(struct link *link)
{
	uint64_t deadline = monotonic_ns() + LINK_POLL_MS * NS_PER_MS;
	const struct connection *buffered = &link->connection;
	enum line_result result = LINE_READ;
	struct error ignored;
	char *line;

	while (link->state == LINK_UP && result != LINE_NOT_YET &&
	       (memchr(buffered->buffer + buffered->start, '\n', buffered->end - buffered->start) ||
		monotonic_ns() < deadline)) {
		result = connection_read(&link->connection, &line, 0, &ignored);
		if (result == LINE_READ || result == LINE_TOO_LONG)
			take_line(link, result == LINE_READ ? line : NULL);
		else if (result != LINE_NOT_YET)
			take_end(link);
	}
}

void link_advance(struct link *link)
{
	if (link->state == LINK_DOWN && link->dials && monotonic_ns() >= link->due)
		dial(link);
	if (link->state == LINK_DIALLING)
		finish_dial(link);
	receive(link);
}

static volatile sig_atomic_t is_stopping;

static void note_signal(int number)
{
	(void)number;
	is_stopping = 1;
}

const volatile int *catch_stop_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		sigaction(numbers[i], &(struct sigaction){ .sa_handler = note_signal }, NULL);
	return &is_stopping;
}
