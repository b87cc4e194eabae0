#include "agent/net/dialer.h"

#include <errno.h>
#include <unistd.h>

enum { TIMEOUT_MS = 5000 };

int dialer_init(struct dialer *dialer, struct loop *loop, const char *address,
		void (*on_result)(struct dialer *dialer, int fd, int cause), struct error *error)
{
	*dialer = (struct dialer){ .loop = loop, .on_result = on_result };
	if (address_resolve(&dialer->address, address, error))
		return -1;
	dialer->timer = loop_new_timer(loop, dialer);
	return dialer->timer ? 0 : fail(error, "out of memory");
}

static void finish(struct dialer *dialer, int cause)
{
	uv_timer_stop(dialer->timer);
	loop_release(dialer->watch);
	dialer->watch = NULL;
	if (cause && dialer->fd >= 0)
		close(dialer->fd);
	dialer->on_result(dialer, cause ? -1 : dialer->fd, cause);
}

static void on_writable(uv_poll_t *watch, int status, int events)
{
	struct dialer *dialer = watch->data;
	int cause = 0;

	(void)events;
	getsockopt(dialer->fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){ sizeof(cause) });
	finish(dialer, !cause && status ? ECONNREFUSED : cause);
}

static void on_timeout(uv_timer_t *timer)
{
	finish(timer->data, ETIMEDOUT);
}

static void on_due(uv_timer_t *timer)
{
	struct dialer *dialer = timer->data;

	dialer->fd = address_connect(&dialer->address);
	dialer->watch = dialer->fd < 0 ? NULL : loop_new_watch(dialer->loop, dialer->fd, dialer);
	if (!dialer->watch) {
		finish(dialer, dialer->fd < 0 ? errno : ENOMEM);
		return;
	}
	uv_poll_start(dialer->watch, UV_WRITABLE, on_writable);
	uv_timer_start(timer, on_timeout, TIMEOUT_MS, 0);
}

void dialer_stop(struct dialer *dialer)
{
	if (dialer->timer)
		uv_timer_stop(dialer->timer);
	if (!dialer->watch)
		return;
	loop_release(dialer->watch);
	dialer->watch = NULL;
	close(dialer->fd);
}

void dialer_start(struct dialer *dialer, unsigned delay_ms)
{
	dialer_stop(dialer);
	uv_timer_start(dialer->timer, on_due, delay_ms, 0);
}

void dialer_fini(struct dialer *dialer)
{
	dialer_stop(dialer);
	loop_release(dialer->timer);
	dialer->timer = NULL;
}
