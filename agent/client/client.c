#include "agent/client/client.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "decode/base/clock.h"

/* An agent that has just been started soon listens; an agent that went away may take a while. */
enum { EAGER_REDIAL_MS = 20, EAGER_SECONDS = 2, REDIAL_MS = 200 };

static void on_timeout(uv_timer_t *timer)
{
	struct client *client = timer->data;

	/* A dial that is under way has a limit of its own, and its failure names the cause. */
	if (!client->dialer.watch)
		client_hang_up(client, CLIENT_FAILED);
}

static void start_waiting(struct client *client)
{
	if (client->down_since)
		return;
	client->down_since = monotonic_ns();
	uv_update_time(&client->loop->uv);
	if (client->patience_ns != CLIENT_FOR_EVER)
		uv_timer_start(client->timeout, on_timeout, client->patience_ns / NS_PER_MS + 1,
			       REDIAL_MS);
}

void client_confirm(struct client *client)
{
	if (client->down_since)
		uv_timer_stop(client->timeout);
	client->down_since = 0;
}

int client_init(struct client *client, struct loop *loop, const struct client_ops *ops,
		const char *name, uint64_t patience_ns, struct error *error)
{
	memset(client, 0, offsetof(struct client, buffer));
	client->ops = ops;
	client->loop = loop;
	client->name = name;
	client->patience_ns = patience_ns;
	client->timeout = loop_new_timer(loop, client);
	if (!client->timeout)
		return fail(error, "out of memory");
	error_set(&client->problem, "no answer from %s", name);
	start_waiting(client);
	return 0;
}

static void disconnect(struct client *client)
{
	if (!client->reader)
		return;
	loop_release(client->reader);
	client->reader = NULL;
	close(client->fd);
}

void client_fini(struct client *client)
{
	disconnect(client);
	dialer_fini(&client->dialer);
	loop_release(client->timeout);
	client->timeout = NULL;
}

void client_hang_up(struct client *client, enum client_state state)
{
	disconnect(client);
	dialer_stop(&client->dialer);
	start_waiting(client);

	uint64_t down_ns = monotonic_ns() - client->down_since;

	client->state =
		state == CLIENT_DOWN && down_ns > client->patience_ns ? CLIENT_FAILED : state;
	if (client_is_done(client))
		uv_timer_stop(client->timeout);
	else if (client_dials(client))
		dialer_start(&client->dialer,
			     !client->received && down_ns < EAGER_SECONDS * NS_PER_SECOND
				     ? EAGER_REDIAL_MS
				     : REDIAL_MS);
}

static void take_lines(struct client *client)
{
	char *line = client->buffer, *end = line + client->used;

	for (char *newline; client->reader && (newline = memchr(line, '\n', (size_t)(end - line)));
	     line = newline + 1) {
		char *last = newline;

		/* A serial line or adb turns each newline into CR LF. */
		while (last > line && last[-1] == '\r')
			last--;
		*last = '\0';
		if (!client->is_skipping)
			client->ops->on_line(client, line);
		client->is_skipping = false;
	}
	client->used = client->is_skipping ? 0 : (size_t)(end - line);
	memmove(client->buffer, line, client->used);
	if (client->used < sizeof(client->buffer) || !client->reader)
		return;
	client->used = 0;
	client->is_skipping = true;
	client->ops->on_line(client, NULL);
}

static void receive(struct client *client)
{
	ssize_t got = read(client->fd, client->buffer + client->used,
			   sizeof(client->buffer) - client->used);

	if (got > 0) {
		client->used += (size_t)got;
		client->received += (size_t)got;
		take_lines(client);
	} else if (got < 0 && (errno == EAGAIN || errno == EINTR)) {
		return;
	} else if (got < 0 && client->is_file && errno != EIO && errno != ECONNRESET) {
		error_set(&client->problem, "%s: %m", client->name);
		client_hang_up(client, CLIENT_FAILED);
	} else {
		client->ops->on_close(client);
	}
}

static void on_readable(uv_poll_t *watch, int status, int events)
{
	(void)events;
	/* libuv stops watching at an error, but there may be lines to read before it. */
	if (status)
		uv_poll_start(watch, UV_READABLE, on_readable);
	receive(watch->data);
}

static void on_idle(uv_idle_t *idler)
{
	receive(idler->data);
}

/* Takes over `fd`. Returns false, having failed, if memory is short. */
static bool start_reading(struct client *client, int fd)
{
	disconnect(client);

	uv_poll_t *watch = loop_new_watch(client->loop, fd, client);
	uv_idle_t *idler = watch ? NULL : loop_new_idler(client->loop, client);

	if (!watch && !idler) {
		close(fd);
		error_set(&client->problem, "out of memory");
		client_hang_up(client, CLIENT_FAILED);
		return false;
	}
	if (watch)
		uv_poll_start(watch, UV_READABLE, on_readable);
	else
		uv_idle_start(idler, on_idle);
	client->reader = watch ? (void *)watch : idler;
	client->fd = fd;
	client->used = 0;
	client->is_skipping = false;
	client->state = CLIENT_UP;
	return true;
}

void client_send(struct client *client, const char *commands)
{
	send(client->fd, commands, strlen(commands), MSG_NOSIGNAL);
}

/* A board that crashes or loses its cable closes nothing, so it is probed when it falls silent. */
static void tune_socket(int fd)
{
	enum { IDLE_SECONDS = 5, PROBE_SECONDS = 2, PROBES = 5 };

	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ IDLE_SECONDS }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){ PROBE_SECONDS }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){ PROBES }, sizeof(int));
	/*
	 * Nagle's delay would hold back the commands after the token, and the agent sends summaries
	 * to a client that is silent for 100 ms.
	 */
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
}

void client_adopt(struct client *client, int fd)
{
	char command[sizeof("auth \n") + TOKEN_MAX_BYTES];

	if (!start_reading(client, fd))
		return;
	tune_socket(fd);
	snprintf(command, sizeof(command), "auth %s\n", client->token.text);
	if (client->token.text[0])
		client_send(client, command);
	client->ops->on_connect(client);
}

static void on_dialled(struct dialer *dialer, int fd, int cause)
{
	struct client *client = CONTAINER_OF(dialer, struct client, dialer);

	if (!cause) {
		client_adopt(client, fd);
		return;
	}
	error_set(&client->problem, "cannot connect to %s: %s", dialer->address.text,
		  strerror(cause));
	client_hang_up(client, CLIENT_DOWN);
}

int client_dial(struct client *client, const struct client_settings *settings, struct error *error)
{
	if (token_read(&client->token, settings->token_file, error) ||
	    dialer_init(&client->dialer, client->loop, client->name, on_dialled, error))
		return -1;
	dialer_start(&client->dialer, 0);
	return 0;
}

int client_open_file(struct client *client, const char *path, struct error *error)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)
				   : dup(STDIN_FILENO);

	return client_read_descriptor(client, fd, error);
}

int client_read_descriptor(struct client *client, int fd, struct error *error)
{
	if (fd < 0)
		return fail(error, "%s: %m", client->name);
	client->is_file = true;
	client_confirm(client);
	return start_reading(client, fd) ? 0 : fail(error, "%s", client->problem.text);
}
