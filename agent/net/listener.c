#include "agent/net/listener.h"

#include <errno.h>
#include <unistd.h>

#include "agent/cli/command.h"

enum { ACCEPT_COST_MS = 2, ACCEPT_BURST_MS = 2000, PAUSE_MS = 50 };

static void on_ready(uv_poll_t *watch, int status, int events);

static void resume(uv_timer_t *pause)
{
	uv_poll_start(((struct listener *)pause->data)->watch, UV_READABLE, on_ready);
}

static void on_ready(uv_poll_t *watch, int status, int events)
{
	struct listener *listener = watch->data;
	struct address from = { .size = sizeof(from.socket), .text = "agent" };
	int fd = accept4(listener->fd, (struct sockaddr *)&from.socket, &from.size,
			 SOCK_CLOEXEC | SOCK_NONBLOCK);
	bool lacks_descriptors = fd < 0 && (errno == EMFILE || errno == ENFILE);

	(void)events;
	allowance_spend(&listener->accepts, ACCEPT_COST_MS);
	if (status || lacks_descriptors ||
	    !allowance_is_left(&listener->accepts, ACCEPT_BURST_MS)) {
		uv_poll_stop(watch);
		uv_timer_start(listener->pause, resume, PAUSE_MS, 0);
	}
	if (fd >= 0)
		listener->on_accept(listener, fd, &from);
}

static void release(struct listener *listener)
{
	loop_release(listener->watch);
	loop_release(listener->pause);
	listener->watch = NULL;
	close(listener->fd);
	address_unlink(&listener->address);
}

int listener_open(struct listener *listener, struct loop *loop, struct error *error)
{
	char bound[128];

	listener->fd = address_listen(&listener->address, error);
	if (listener->fd < 0)
		return -1;
	listener->watch = loop_new_watch(loop, listener->fd, listener);
	listener->pause = loop_new_timer(loop, listener);
	if (!listener->watch || !listener->pause) {
		release(listener);
		return fail(error, "out of memory");
	}
	resume(listener->pause);
	log_message("listening at %s", address_describe(&listener->address, bound, sizeof(bound)));
	return 0;
}

void listener_close(struct listener *listener)
{
	if (listener->watch)
		release(listener);
}
