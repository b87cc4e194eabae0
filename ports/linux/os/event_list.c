#include "ports/linux/os/event_list.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Takes over `fd`, which is the result of opening an event. */
static int append(struct event_list *list, int fd)
{
	int cause = errno;
	int *fds = realloc(list->fds, (list->count + 1) * sizeof(int));

	if (!fds) {
		if (fd >= 0)
			close(fd);
		return -1;
	}
	list->fds = fds;
	errno = cause;
	if (fd < 0)
		return -1;
	fds[list->count++] = fd;
	return 0;
}

int event_list_add(struct event_list *list, const struct perf_event_attr *attr, int32_t tid,
		   int32_t cpu)
{
	return append(list, kernel.open_event(attr, tid, cpu));
}

int event_list_add_member(struct event_list *list, const struct perf_event_attr *attr, int32_t cpu)
{
	return append(list, kernel.open_member(attr, cpu, list->fds[0]));
}

void event_list_close(struct event_list *list)
{
	while (list->count)
		close(list->fds[--list->count]);
	free(list->fds);
	list->fds = NULL;
}
