#include "ports/linux/schedule/poller.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "decode/base/clock.h"
#include "ports/linux/os/realtime.h"

enum { POLL_CHILDREN, POLL_NUDGE, POLL_BELL, OTHER_POLLS };
enum { RING_SIDEBAND, RING_ALARM, RING_SCHEDULE, RING_TRACE, RINGS_OF_A_CPU };

static size_t ring_count(const struct poller *poller)
{
	return RINGS_OF_A_CPU * (size_t)poller->tracing->plan->topology->cpu_count;
}

int poller_init(struct poller *poller, struct tracing *tracing)
{
	*poller = (struct poller){ .tracing = tracing,
				   .may_be_realtime = policy_of(0).kind == SCHED_OTHER };
	prctl(PR_SET_TIMERSLACK, 1);
	poller->polls = calloc(ring_count(poller) + OTHER_POLLS, sizeof(*poller->polls));
	return poller->polls ? 0 : -1;
}

void poller_fini(struct poller *poller)
{
	poller_set_realtime(poller, false);
	free(poller->polls);
	poller->polls = NULL;
}

void poller_set_realtime(struct poller *poller, bool is_on)
{
	if (!poller->may_be_realtime || poller->is_realtime == is_on)
		return;
	poller->may_be_realtime =
		policy_set(0, (struct policy){ is_on ? SCHED_FIFO : SCHED_OTHER, is_on });
	poller->is_realtime = is_on;
}

/* Only one thread hears of a ring's news. With a flight recorder, that of trace is the strobe. */
static struct event_ring *ring_at(struct poller *poller, size_t index)
{
	struct tracing *tracing = poller->tracing;
	int32_t cpu = (int32_t)(index / RINGS_OF_A_CPU);

	if (index % RINGS_OF_A_CPU == RING_SIDEBAND)
		return sideband_ring(tracing->sideband, cpu);
	if (index % RINGS_OF_A_CPU == RING_ALARM)
		return &tracing->sideband->alarms[cpu];
	if (index % RINGS_OF_A_CPU == RING_SCHEDULE)
		return &tracing->sideband->tracepoints.cpus[cpu].schedule;
	return tracing->mode->ring && !tracing->recorder
		       ? tracing->mode->ring(&tracing->hardware, cpu)
		       : NULL;
}

/* An alarm for a file that has been mapped before is no news, and the wait goes on. */
static void await_news(struct poller *poller, size_t count, uint64_t timeout_ns)
{
	uint64_t now = monotonic_ns(), deadline = now + timeout_ns;

	for (int ready; (ready = kernel.wait(poller->polls, count, deadline - now)) > 0;) {
		FOR_EACH_CPU(cpu, poller->tracing->plan) {
			struct pollfd *alarm = &poller->polls[RINGS_OF_A_CPU * cpu + RING_ALARM];

			if (alarm->revents == POLLIN &&
			    !sideband_take_alarms(poller->tracing->sideband, cpu)) {
				alarm->revents = 0;
				ready--;
			}
		}
		if (ready || (now = monotonic_ns()) >= deadline)
			return;
	}
}

bool poller_wait(struct poller *poller, uint64_t timeout_ns)
{
	return poller_wait_for_bell(poller, timeout_ns, NULL);
}

bool poller_wait_for_bell(struct poller *poller, uint64_t timeout_ns, const struct bell *bell)
{
	size_t count = ring_count(poller);
	struct pollfd *others = &poller->polls[count], *children = &others[POLL_CHILDREN];
	struct signalfd_siginfo signal;
	bool has_records = false;

	for (size_t i = 0; i < count; i++)
		poller->polls[i] = event_ring_poll(ring_at(poller, i));
	*children = (struct pollfd){ poller->tracing->hardware.target->child_signals, POLLIN, 0 };
	others[POLL_NUDGE] = (struct pollfd){ poller->nudge ? poller->nudge->fd : -1, POLLIN, 0 };
	others[POLL_BELL] = (struct pollfd){ bell ? bell->fd : -1, POLLIN, 0 };
	await_news(poller, count + OTHER_POLLS, timeout_ns);
	for (size_t i = 0; i < count; i++) {
		event_ring_polled(ring_at(poller, i), &poller->polls[i]);
		has_records |= poller->polls[i].revents & POLLIN;
	}
	while (children->revents && read(children->fd, &signal, sizeof(signal)) > 0)
		poller->has_child_news = true;
	poller->is_nudged |= others[POLL_NUDGE].revents && bell_await(poller->nudge, 0);
	return has_records;
}
