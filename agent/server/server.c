#include "agent/server/server.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { BUSY_TICK_MS = 50, REDIAL_MS = 1000, DIAL_TIMEOUT_MS = 5000, MAX_CLIENTS = 4096 };

static void close_dial_socket(uv_handle_t *handle)
{
	struct server *server = handle->data;

	close(server->dial_fd);
	server->dial_fd = -1;
}

static void end_dial(struct server *server, const char *failure)
{
	if (failure && !server->has_warned_of_dial)
		log_message("warning: cannot connect to %s: %s; trying again", server->host.text,
			    failure);
	server->has_warned_of_dial = failure;
	server->dial_due = uv_now(&server->loop) + REDIAL_MS;
	if (server->dial_fd >= 0 && !uv_is_closing((uv_handle_t *)&server->dial))
		uv_close((uv_handle_t *)&server->dial, close_dial_socket);
}

static void on_dialled(uv_poll_t *poll, int status, int events)
{
	struct server *server = poll->data;
	int cause = 0;

	(void)events;
	getsockopt(server->dial_fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){ sizeof(cause) });

	int fd = cause || status ? -1 : fcntl(server->dial_fd, F_DUPFD_CLOEXEC, 0);

	end_dial(server, fd < 0 ? strerror(cause ? cause : ECONNREFUSED) : NULL);
	if (fd >= 0)
		peers_add(&server->peers, fd, true);
}

static void dial_if_due(struct server *server)
{
	struct error error;

	if (!server->host.text || server->peers.has_dialled ||
	    uv_now(&server->loop) < server->dial_due)
		return;
	if (server->dial_fd >= 0) {
		end_dial(server, strerror(ETIMEDOUT));
		return;
	}
	server->dial_fd = address_connect(&server->host, 0, &error);
	if (server->dial_fd < 0) {
		end_dial(server, strerror(errno));
		return;
	}
	server->dial_due = uv_now(&server->loop) + DIAL_TIMEOUT_MS;
	uv_poll_init_socket(&server->loop, &server->dial, server->dial_fd);
	server->dial.data = server;
	uv_poll_start(&server->dial, UV_WRITABLE, on_dialled);
}

static void on_connection(uv_poll_t *poll, int status, int events);
static void on_tick(uv_timer_t *tick);

static void attend(struct server *server)
{
	bool is_closed = server->peers.feed->is_closed;

	peers_serve(&server->peers);
	if (is_closed && server->force_close)
		peers_drop(&server->peers);
	if (is_closed && !server->peers.count)
		uv_stop(&server->loop);
	if (!is_closed)
		dial_if_due(server);
	for (size_t i = 0; i < server->listener_count; i++)
		uv_poll_start(&server->listeners[i].poll, is_closed ? 0 : UV_READABLE,
			      on_connection);
	/* With no one to time out and no one to dial, the loop sleeps. */
	if ((server->peers.count || server->host.text) &&
	    !uv_is_active((uv_handle_t *)&server->tick))
		uv_timer_start(&server->tick, on_tick, BUSY_TICK_MS, 0);
}

static void on_tick(uv_timer_t *tick)
{
	attend(tick->data);
}

static void on_wake(uv_async_t *wake)
{
	attend(wake->data);
}

static void on_connection(uv_poll_t *poll, int status, int events)
{
	struct server *server = poll->data;
	int fd = accept4(((struct listener *)poll)->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	(void)status;
	(void)events;
	/* Out of descriptors, it would be ready for ever; the next tick tries again. */
	if (fd < 0 && (errno == EMFILE || errno == ENFILE))
		uv_poll_stop(poll);
	if (fd >= 0)
		peers_add(&server->peers, fd, false);
	if (!uv_is_active((uv_handle_t *)&server->tick))
		uv_timer_start(&server->tick, on_tick, BUSY_TICK_MS, 0);
}

/* The first drains and ends the stream, the second gives up on slow clients, and a third kills. */
static void on_signal(uv_signal_t *handle, int number)
{
	struct server *server = handle->data;

	(void)number;
	server->force_close = server->peers.feed->is_stopping;
	if (server->force_close)
		uv_signal_stop(handle);
	feed_stop(server->peers.feed);
	attend(server);
}

static void wake_loop(void *context)
{
	uv_async_send(context);
}

static int add_listener(struct server *server, const char *text, bool allows_anyone,
			struct error *error)
{
	struct listener *listener = &server->listeners[server->listener_count];
	char bound[128];

	if (server->listener_count == SERVER_MAX_LISTENERS)
		return fail(error, "--listen may be given at most %d times", SERVER_MAX_LISTENERS);
	if (address_resolve(&listener->address, text, error))
		return -1;
	if (!address_is_local(&listener->address) && !server->peers.token.text[0] && !allows_anyone)
		return fail(error,
			    "other machines can reach %s; give --token-file FILE, or --no-auth "
			    "to serve anyone",
			    listener->address.text);
	listener->fd = address_listen(&listener->address, error);
	if (listener->fd < 0)
		return -1;
	server->listener_count++;
	uv_poll_init_socket(&server->loop, &listener->poll, listener->fd);
	listener->poll.data = server;
	log_message("listening at %s", address_describe(&listener->address, bound, sizeof(bound)));
	return 0;
}

static void start_handles(struct server *server)
{
	static const int numbers[SERVER_SIGNALS] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction hangup;

	uv_async_init(&server->loop, &server->wake, on_wake);
	uv_timer_init(&server->loop, &server->tick);
	server->wake.data = server->tick.data = server;
	server->peers.feed->wake = wake_loop;
	server->peers.feed->context = &server->wake;
	/* Under nohup a hangup is to be ignored. */
	sigaction(SIGHUP, NULL, &hangup);
	for (size_t i = 0; i < SERVER_SIGNALS; i++) {
		uv_signal_init(&server->loop, &server->signals[i]);
		server->signals[i].data = server;
		if (numbers[i] != SIGHUP || hangup.sa_handler != SIG_IGN)
			uv_signal_start(&server->signals[i], on_signal, numbers[i]);
	}
}

int server_init(struct server *server, struct feed *feed, const struct serve_settings *settings,
		struct error *error)
{
	*server = (struct server){
		.peers = { .loop = &server->loop,
			   .feed = feed,
			   .limit = (size_t)settings->max_clients },
		.dial_fd = -1,
	};
	if (!settings->max_clients || settings->max_clients > MAX_CLIENTS)
		return fail(error, "--max-clients must be from 1 to %d", MAX_CLIENTS);
	if (token_read(&server->peers.token, settings->token_file, error) ||
	    (settings->connect && address_resolve(&server->host, settings->connect, error)))
		return -1;

	int result = uv_loop_init(&server->loop);

	if (result)
		return fail(error, "cannot make an event loop: %s", uv_strerror(result));
	server->is_open = true;
	start_handles(server);
	for (size_t i = 0; i < settings->listen.count; i++)
		if (add_listener(server, settings->listen.items[i], settings->allows_anyone, error))
			return -1;
	if (settings->waits && !settings->listen.count && !settings->connect)
		return add_listener(server, "default", settings->allows_anyone, error);
	return 0;
}

void server_run(struct server *server)
{
	uv_async_send(&server->wake);
	uv_run(&server->loop, UV_RUN_DEFAULT);
}

static void close_handle(uv_handle_t *handle, void *context)
{
	(void)context;
	if (!uv_is_closing(handle))
		uv_close(handle, NULL);
}

void server_fini(struct server *server)
{
	if (!server->is_open)
		return;
	peers_drop(&server->peers);
	end_dial(server, NULL);
	uv_walk(&server->loop, close_handle, NULL);
	uv_run(&server->loop, UV_RUN_DEFAULT);
	uv_loop_close(&server->loop);
	for (size_t i = 0; i < server->listener_count; i++) {
		close(server->listeners[i].fd);
		address_unlink(&server->listeners[i].address);
	}
	server->is_open = false;
}
