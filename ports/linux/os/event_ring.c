#include "ports/linux/os/event_ring.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "ports/linux/os/cpus.h"
#include "ports/perf/stack_sample.h"

/* Above 2 is a patch of Debian's and Android's, which does not know CAP_PERFMON. */
const char *perf_privilege_needed(void)
{
	struct path path;

	return read_number(board_path(&path, "/proc/sys/kernel/perf_event_paranoid"), 0) > 2
		       ? "CAP_SYS_ADMIN"
		       : "CAP_PERFMON";
}

static int explain_refusal(const struct perf_event_attr *attr, int32_t tid, int32_t cpu,
			   struct error *error)
{
	int cause = errno;
	int needed = tid == NO_TASK ? 0 : attr->exclude_kernel ? 2 : 1;
	struct path path;
	char level[16];

	read_line(board_path(&path, "/proc/sys/kernel/perf_event_paranoid"), level, sizeof(level));
	if (cause == EACCES || cause == EPERM)
		return fail(error,
			    "no permission to trace %s; run as root or with %s, or set "
			    "kernel.perf_event_paranoid (now %s) to %d",
			    tid == NO_TASK ? "whole CPUs"
			    : needed == 1  ? "the kernel"
					   : "this process, which must be your own",
			    perf_privilege_needed(), *level ? level : "unknown", needed);
	if (cause == EBUSY)
		return fail_as(error, ERROR_BUSY,
			       "the tracer of CPU %d is busy: another perf or coretap is tracing",
			       cpu);
	return fail(error, "cannot open a perf event on CPU %d: %s%s", cpu, strerror(cause),
		    cause == ENOSYS   ? "; the kernel needs CONFIG_PERF_EVENTS"
		    : cause == EMFILE ? "; there are too many threads, so use -a"
				      : "");
}

static int map_data(struct event_ring *ring, size_t size, struct error *error)
{
	size = (size_t)max64(size, page_size());
	ring->page = kernel.map_event(ring->fds[0], page_size() + size, 0, true);
	if (!ring->page)
		return fail(error,
			    "cannot map a perf ring: %m; raise kernel.perf_event_mlock_kb or "
			    "ulimit -l");
	ring->data = perf_data_ring(ring->page, (char *)ring->page + page_size(), (uint32_t)size);
	return 0;
}

int event_ring_share(const struct event_ring *ring, int fd, struct error *error)
{
	if (kernel.control_event(fd, PERF_EVENT_IOC_SET_OUTPUT, (uintptr_t)ring->fds[0]))
		return fail(error, "threads cannot share a perf ring: %m");
	return 0;
}

static bool make_room(int **fds, size_t count)
{
	int *grown = realloc(*fds, (count + 1) * sizeof(int));

	if (grown)
		*fds = grown;
	return grown;
}

/* The ring must have been mapped. */
static int share_with(const struct event_ring *ring, size_t index, struct error *error)
{
	if (index && event_ring_share(ring, ring->fds[index], error))
		return -1;
	for (size_t i = index * SAMPLER_KINDS; i < (index + 1) * SAMPLER_KINDS; i++)
		if (ring->samplers[i] >= 0 && event_ring_share(ring, ring->samplers[i], error))
			return -1;
	return 0;
}

static int add_event(struct event_ring *ring, const struct perf_event_attr *attr,
		     const struct perf_event_attr *samplers, int32_t tid, int32_t cpu, size_t size,
		     struct error *error)
{
	if (!make_room(&ring->fds, ring->count) ||
	    !make_room(&ring->samplers, (ring->count + 1) * SAMPLER_KINDS))
		return fail(error, "out of memory");

	int fd = kernel.open_event(attr, tid, cpu);

	/* Since the walk began, the thread may have gone, or been born with an inherited event. */
	if (fd < 0 && (errno == ESRCH || (errno == EBUSY && ring->count)))
		return 0;
	if (fd < 0)
		return explain_refusal(attr, tid, cpu, error);
	for (size_t kind = 0; kind < SAMPLER_KINDS; kind++)
		ring->samplers[ring->count * SAMPLER_KINDS + kind] =
			samplers && samplers[kind].sample_period
				? kernel.open_event(&samplers[kind], tid, cpu)
				: -1;
	ring->fds[ring->count++] = fd;
	if (!ring->page && map_data(ring, size, error))
		return -1;
	return share_with(ring, ring->count - 1, error);
}

static void complete_attr(struct perf_event_attr *attr, const struct process_set *processes)
{
	attr->size = (uint32_t)max64(attr->size, PERF_ATTR_SIZE_VER5);
	attr->sample_period = max64(attr->sample_period, 1);
	attr->sample_type |= LIVE_SAMPLE_TYPE;
	attr->read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr->sample_id_all = attr->watermark = attr->exclude_hv = true;
	attr->inherit = processes->count > 0;
}

int event_ring_open(struct event_ring *ring, struct perf_event_attr *attr,
		    struct perf_event_attr *samplers, const struct process_set *processes,
		    int32_t cpu, size_t size, struct error *error)
{
	struct thread_walk walk;
	int result = 0;

	complete_attr(attr, processes);
	for (size_t kind = 0; samplers && kind < SAMPLER_KINDS; kind++) {
		if (samplers[kind].sample_period)
			complete_attr(&samplers[kind], processes);
		samplers[kind].disabled = attr->disabled;
	}
	if (!processes->count) {
		result = add_event(ring, attr, samplers, NO_TASK, cpu, size, error);
	} else {
		for (thread_walk_begin(&walk, processes); !result && thread_walk_next(&walk);)
			result = add_event(ring, attr, samplers, walk.tid, cpu, size, error);
		thread_walk_end(&walk);
	}
	if (!result && !ring->count)
		result = fail(error, "the process has ended");
	if (result)
		event_ring_close(ring);
	return result;
}

void event_ring_close(struct event_ring *ring)
{
	if (ring->page)
		munmap(ring->page, page_size() + ring->data.size);
	for (size_t i = 0; i < ring->count * SAMPLER_KINDS; i++)
		if (ring->samplers[i] >= 0)
			close(ring->samplers[i]);
	while (ring->count--)
		close(ring->fds[ring->count]);
	free(ring->samplers);
	free(ring->fds);
	*ring = (struct event_ring){ 0 };
}

int event_ring_remap(struct event_ring *ring, struct error *error)
{
	munmap(ring->page, page_size() + ring->data.size);

	int result = map_data(ring, ring->data.size, error);

	for (size_t i = 0; !result && i < ring->count; i++)
		result = share_with(ring, i, error);
	return result;
}

bool event_ring_is_dead(struct event_ring *ring)
{
	uint64_t before = ring->age_ns;

	if (!ring->count)
		return false;
	ring->age_ns = kernel.event_age(ring->fds[0]);
	return ring->age_ns == before;
}

int event_ring_control(struct event_ring *ring, unsigned long request, uintptr_t argument)
{
	int result = 0;

	for (size_t i = 0; i < ring->count; i++)
		if (kernel.control_event(ring->fds[i], request, argument))
			result = -1;
	return result;
}

static void control_sampler(const struct event_ring *ring, size_t index, unsigned long request)
{
	int fd = ring->samplers[index * SAMPLER_KINDS + ring->sampler];

	if (fd >= 0)
		kernel.control_event(fd, request, 0);
}

void event_ring_choose_sampler(struct event_ring *ring, enum sampler_kind kind)
{
	if (ring->count && ring->samplers[kind] < 0)
		kind ^= SAMPLER_OF_COPIES;
	if (kind != ring->sampler)
		event_ring_stop_samples(ring);
	ring->sampler = kind;
}

void event_ring_enable(struct event_ring *ring, bool with_samples)
{
	for (size_t i = 0; i < ring->count; i++) {
		if (with_samples)
			control_sampler(ring, i, PERF_EVENT_IOC_ENABLE);
		kernel.control_event(ring->fds[i], PERF_EVENT_IOC_ENABLE, 0);
	}
}

void event_ring_stop_samples(struct event_ring *ring)
{
	for (size_t i = 0; i < ring->count; i++)
		control_sampler(ring, i, PERF_EVENT_IOC_DISABLE);
}

void event_ring_disable(struct event_ring *ring)
{
	for (size_t i = 0; i < ring->count; i++) {
		kernel.control_event(ring->fds[i], PERF_EVENT_IOC_DISABLE, 0);
		control_sampler(ring, i, PERF_EVENT_IOC_DISABLE);
	}
}

/* Moves the next record from before `ring->head`. Returns false if it was damaged. */
static bool collect_one(struct event_ring *ring, struct order *order)
{
	enum { MOST_COUNT_BYTES = 32 };
	uint8_t bytes[LONGEST_STACK_COPY + PATH_MAX]; /* a copy comes with two chains */
	struct record record;
	int size = perf_ring_read_record(&ring->data, ring->head, bytes, sizeof(bytes));

	if (size < 0 || !record_parse(&record, bytes, (size_t)size, LIVE_SAMPLE_TYPE) ||
	    (record.type == RECORD_SAMPLE && !stack_sample_locate(&record, LIVE_SAMPLE_TYPE)))
		return false;
	if (record.type == RECORD_SAMPLE && ring->kind != RING_OF_STACKS)
		record.type = record.size <= MOST_COUNT_BYTES ? RECORD_READ : RECORD_TRACEPOINT;
	else if (ring->kind == RING_OF_SCHEDULE)
		record = (struct record){ RECORD_TRACEPOINT, .body = bytes, .time = record.time };
	ring->time = record.time;
	order_add(order, &record);
	return true;
}

struct event_ring *event_ring_choose(struct event_ring *ring, struct event_ring *others)
{
	if (!ring || !ring->page)
		return others;
	ring->head = perf_ring_head(&ring->data);
	ring->next_chosen = others;
	return ring;
}

unsigned event_rings_collect(struct event_ring *chosen, struct order *order)
{
	for (unsigned damaged = 0;;) {
		struct event_ring *hindmost = NULL;

		for (struct event_ring *ring = chosen; ring; ring = ring->next_chosen)
			if (perf_ring_distance(&ring->data, ring->head) &&
			    (!hindmost || ring->time <= hindmost->time))
				hindmost = ring;
		if (!hindmost)
			return damaged;
		damaged += !collect_one(hindmost, order);
	}
}

struct pollfd event_ring_poll(const struct event_ring *ring)
{
	bool is_open = ring && ring->polled < ring->count;

	return (struct pollfd){ is_open ? ring->fds[ring->polled] : -1, POLLIN, 0 };
}

/* Once its thread has gone, an event always polls as ready. The next event shares the ring. */
void event_ring_polled(struct event_ring *ring, const struct pollfd *result)
{
	if (ring && (result->revents & POLLHUP))
		ring->polled++;
}

bool perf_permits(bool cpu_wide, bool kernel_too)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = PERF_ATTR_SIZE_VER5,
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = true,
					.exclude_kernel = !kernel_too };
	int fd = kernel.open_event(&attr, cpu_wide ? NO_TASK : 0,
				   cpu_wide ? sched_getcpu() : NO_CPU);

	return fd >= 0 && !close(fd);
}
