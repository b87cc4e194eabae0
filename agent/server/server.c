#include "agent/server/server.h"

enum { BUSY_TICK_MS = 50, REDIAL_MS = 1000, MAX_CLIENTS = 4096 };

static void attend(struct server *server);

static void on_tick(uv_timer_t *tick)
{
	attend(tick->data);
}

/* With no client to time out, the loop sleeps. */
static void keep_ticking(struct server *server)
{
	if (!uv_is_active((uv_handle_t *)&server->tick))
		uv_timer_start(&server->tick, on_tick, BUSY_TICK_MS, 0);
}

static void on_dialled(struct dialer *dialer, int fd, int cause)
{
	struct server *server = CONTAINER_OF(dialer, struct server, dialer);
	enum admission admission = REFUSE;
	struct error reason;

	if (cause)
		error_set(&reason, "%s", strerror(cause));
	else
		admission = access_judge_host(&server->peers.access, &dialer->address, fd, &reason);
	if (admission == REFUSE && !server->has_warned_of_dial)
		log_message("warning: cannot connect to %s: %s; trying again", dialer->address.text,
			    reason.text);
	server->has_warned_of_dial = admission == REFUSE;
	server->is_dialling = false;
	if (admission != REFUSE)
		peers_add(&server->peers, fd, admission == ADMIT_WITH_TOKEN, true);
	else if (!cause)
		peers_refuse(&server->peers, fd, reason.text);
	keep_ticking(server);
}

static void stop_admitting(struct server *server)
{
	dialer_fini(&server->dialer);
	for (size_t i = 0; i < server->listener_count; i++)
		listener_close(&server->listeners[i]);
}

static void attend(struct server *server)
{
	bool is_closed = server->peers.feed->is_closed;

	peers_serve(&server->peers);
	if (is_closed)
		stop_admitting(server);
	if (is_closed && server->loop.stop_requests > 1)
		peers_drop(&server->peers);
	if (is_closed && !server->peers.first)
		uv_stop(&server->loop.uv);
	if (server->dialer.timer && !server->is_dialling && !server->peers.has_dialled) {
		server->is_dialling = true;
		dialer_start(&server->dialer, REDIAL_MS);
	}
	if (server->peers.first)
		keep_ticking(server);
}

static void on_wake(uv_async_t *wake)
{
	attend(wake->data);
}

static void on_accept(struct listener *listener, int fd, const struct address *from)
{
	struct server *server = listener->context;
	struct error reason;
	enum admission admission =
		access_judge_client(&server->peers.access, &listener->address, fd, &reason);

	(void)from;
	if (admission == REFUSE)
		peers_refuse(&server->peers, fd, reason.text);
	else
		peers_add(&server->peers, fd, admission == ADMIT_WITH_TOKEN, false);
	keep_ticking(server);
}

static void on_signal(struct loop *loop, int number)
{
	struct server *server = CONTAINER_OF(loop, struct server, loop);

	(void)number;
	feed_stop(server->peers.feed);
	attend(server);
}

static void wake_loop(void *context)
{
	uv_async_send(context);
}

static int add_listener(struct server *server, const char *text, struct error *error)
{
	if (server->listener_count == SERVER_MAX_LISTENERS)
		return fail(error, "--listen may be given at most %d times", SERVER_MAX_LISTENERS);

	struct listener *listener = &server->listeners[server->listener_count++];

	*listener = (struct listener){ .on_accept = on_accept, .context = server };
	if (address_resolve(&listener->address, text, error) ||
	    access_check_listener(&server->peers.access, &listener->address, error))
		return -1;
	/* The kernel refuses both at once, and coretap.conf has the narrower one first. */
	for (struct listener *earlier = server->listeners; earlier < listener; earlier++)
		if (address_includes(&listener->address, &earlier->address))
			listener_close(earlier);
	return listener_open(listener, &server->loop, error);
}

static void start_handles(struct server *server)
{
	uv_async_init(&server->loop.uv, &server->wake, on_wake);
	uv_timer_init(&server->loop.uv, &server->tick);
	server->wake.data = server->tick.data = server;
	server->peers.feed->wake = wake_loop;
	server->peers.feed->context = &server->wake;
	server->loop.on_signal = on_signal;
	loop_catch_signals(&server->loop);
	server->is_dialling = server->dialer.timer;
	if (server->is_dialling)
		dialer_start(&server->dialer, 0);
}

int server_init(struct server *server, struct feed *feed, const struct serve_settings *settings,
		struct error *error)
{
	*server = (struct server){ .peers = { .loop = &server->loop.uv,
					      .feed = feed,
					      .access.allows_anyone = settings->allows_anyone,
					      .limit = (size_t)settings->max_clients } };
	if (!settings->max_clients || settings->max_clients > MAX_CLIENTS)
		return fail(error, "--max-clients must be from 1 to %d", MAX_CLIENTS);
	if (token_read(&server->peers.access.token, settings->token_file, error) ||
	    loop_init(&server->loop, error) ||
	    (settings->connect &&
	     dialer_init(&server->dialer, &server->loop, settings->connect, on_dialled, error)))
		return -1;
	start_handles(server);
	for (size_t i = 0; i < settings->listen.count; i++)
		if (add_listener(server, settings->listen.items[i], error))
			return -1;
	if (settings->waits && !settings->listen.count && !settings->connect)
		return add_listener(server, "default", error);
	return 0;
}

void server_run(struct server *server)
{
	uv_async_send(&server->wake);
	uv_run(&server->loop.uv, UV_RUN_DEFAULT);
}

void server_fini(struct server *server)
{
	peers_drop(&server->peers);
	stop_admitting(server);
	loop_fini(&server->loop);
}
