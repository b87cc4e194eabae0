/* Perf events that only count, and so have no ring. */
#ifndef PORTS_LINUX_OS_EVENT_LIST_H
#define PORTS_LINUX_OS_EVENT_LIST_H

#include "ports/linux/os/kernel.h"

/* All zero is empty. */
struct event_list {
	int *fds; /* NULL until one has been asked for */
	size_t count;
};

/* Opens one more event. Returns -1, with errno set, if it cannot: ESRCH if the thread has gone. */
int event_list_add(struct event_list *list, const struct perf_event_attr *attr, int32_t tid,
		   int32_t cpu);

/* Likewise, a CPU-wide one in the group that the list's first event leads. */
int event_list_add_member(struct event_list *list, const struct perf_event_attr *attr, int32_t cpu);

/* Closes the events, and leaves the list empty. */
void event_list_close(struct event_list *list);

#endif
