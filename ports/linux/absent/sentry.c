/* Stands in for ports/linux/watch in a build without CONFIG_TIMING, which has no sentry. */
#include "ports/linux/watch/sentry.h"
#include "ports/linux/watch/blocked_stacks.h"

struct sentry *sentry_new(struct sideband *sideband)
{
	(void)sideband;
	return NULL;
}

void sentry_free(struct sentry *sentry)
{
	(void)sentry;
}

void sentry_see_mapping(struct sentry *sentry, const struct mapping_event *mapping)
{
	(void)sentry, (void)mapping;
}

void sentry_see_command(struct sentry *sentry, char *const *argv)
{
	(void)sentry, (void)argv;
}

bool sentry_take_over(struct sentry *sentry)
{
	(void)sentry;
	return false;
}

void sentry_arm(struct sentry *sentry)
{
	(void)sentry;
}

struct event_ring *sentry_ring(struct sentry *sentry, int32_t cpu)
{
	(void)sentry, (void)cpu;
	return NULL;
}

struct sentry_news sentry_look(struct sentry *sentry, uint64_t pause_ns, bool is_last)
{
	(void)sentry, (void)pause_ns, (void)is_last;
	return (struct sentry_news){ 0 };
}

bool sentry_take_calls(struct sentry *sentry, struct probed_calls *calls)
{
	(void)sentry, (void)calls;
	return false;
}

void blocked_stacks_deliver(struct event *event, const struct process_set *processes,
			    const struct thread_stack *first, struct event_consumer *consumer)
{
	(void)event, (void)processes, (void)first, (void)consumer;
}
