#include "ports/linux/waiter.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

static size_t ring_count(const struct waiter *waiter)
{
	return 2 * (size_t)waiter->tracing->plan->topology->cpu_count;
}

/* musl leaves the scheduling calls unimplemented, so they are made directly. */
int waiter_init(struct waiter *waiter, struct tracing *tracing)
{
	*waiter = (struct waiter){ .tracing = tracing,
				   .may_hurry = syscall(SYS_sched_getscheduler, 0) == SCHED_OTHER };
	prctl(PR_SET_TIMERSLACK, 1);
	waiter->polls = calloc(ring_count(waiter) + 1, sizeof(*waiter->polls));
	return waiter->polls ? 0 : -1;
}

void waiter_fini(struct waiter *waiter)
{
	waiter_hurry(waiter, false);
	free(waiter->polls);
	waiter->polls = NULL;
}

void waiter_hurry(struct waiter *waiter, bool is_on)
{
	struct sched_param priority = { .sched_priority = is_on };

	if (!waiter->may_hurry || waiter->is_hurrying == is_on)
		return;
	waiter->may_hurry =
		!syscall(SYS_sched_setscheduler, 0, is_on ? SCHED_FIFO : SCHED_OTHER, &priority);
	waiter->is_hurrying = is_on;
}

/* Each CPU's sideband ring has an even index, and its trace event's ring the next. */
static struct event_ring *ring_at(struct waiter *waiter, size_t index)
{
	struct tracing *tracing = waiter->tracing;
	int32_t cpu = (int32_t)(index / 2);

	if (index % 2 == 0)
		return sideband_ring(tracing->sideband, cpu);
	return tracing->plan->mode->ring ? tracing->plan->mode->ring(tracing, cpu) : NULL;
}

bool waiter_wait(struct waiter *waiter, uint64_t timeout_ns)
{
	size_t count = ring_count(waiter);
	struct pollfd *children = &waiter->polls[count];
	struct signalfd_siginfo signal;
	bool has_records = false;

	for (size_t i = 0; i < count; i++)
		waiter->polls[i] = event_ring_poll(ring_at(waiter, i));
	*children = (struct pollfd){ waiter->tracing->target->child_signals, POLLIN, 0 };
	kernel.wait(waiter->polls, count + 1, timeout_ns);
	for (size_t i = 0; i < count; i++) {
		event_ring_polled(ring_at(waiter, i), &waiter->polls[i]);
		has_records |= waiter->polls[i].revents & POLLIN;
	}
	while (children->revents && read(children->fd, &signal, sizeof(signal)) > 0)
		continue;
	return has_records;
}
