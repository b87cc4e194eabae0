#include "tests/live/fake_kernel.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/clock.h"

struct fake_kernel fake;
static struct kernel real;

static int32_t cpu_of(const struct fake_event *event)
{
	return (int32_t)(event - (event->attr.type == FAKE_PMU_TYPE ? fake.trace : fake.sideband));
}

static struct fake_event *event_of(int fd)
{
	for (size_t cpu = 0; cpu < FAKE_CPUS; cpu++)
		if (fake.trace[cpu].fd == fd || fake.sideband[cpu].fd == fd)
			return fake.trace[cpu].fd == fd ? &fake.trace[cpu] : &fake.sideband[cpu];
	return NULL;
}

static void unmap(struct fake_event *event)
{
	if (event->page)
		munmap(event->page, page_size() + event->data_bytes);
	if (event->aux)
		munmap(event->aux, event->aux_bytes);
	event->aux = NULL;
}

static void forget(struct fake_event *event)
{
	if (!event)
		return;
	unmap(event);
	*event = (struct fake_event){ 0 };
}

/* Such a thread, as the one that TSan starts in a forked child, never runs on the fake board. */
static bool is_second_thread(int32_t tid)
{
	return tid > 0 && tgkill(tid, tid, 0);
}

static int open_counter(const struct perf_event_attr *attr, int32_t tid, int32_t cpu)
{
	errno = ENOENT;
	if (!fake.has_counters || fake.counter_count == COUNT_OF(fake.counters))
		return -1;
	if (is_second_thread(tid)) {
		errno = ESRCH;
		return -1;
	}

	int fd = memfd_create("counter", MFD_CLOEXEC);

	fake.counters[fake.counter_count++] =
		(struct fake_counter){ fd, tid, cpu, .counts_kernel = attr->exclude_user };
	return fd;
}

static int open_event(const struct perf_event_attr *attr, int32_t tid, int32_t cpu)
{
	if (attr->type == PERF_TYPE_HARDWARE)
		return open_counter(attr, tid, cpu);

	int fd = fake.open_error ? -1 : memfd_create("event", MFD_CLOEXEC);

	errno = fake.open_error;
	if (fd < 0)
		return fd;
	forget(event_of(fd));
	/* One without records only asks for permission. */
	if (!attr->sample_id_all || is_second_thread(tid) || (attr->sample_type & SAMPLE_CALLCHAIN))
		return fd;
	/*
	 * A ledger's records are for the test to write, into the sideband's ring. No alarm has any.
	 */
	if (attr->type == PERF_TYPE_SOFTWARE && !attr->task)
		return fd;

	struct fake_event *event = (attr->type == FAKE_PMU_TYPE ? fake.trace : fake.sideband) + cpu;

	forget(event);
	*event = (struct fake_event){ .fd = fd, .attr = *attr, .is_enabled = !attr->disabled };
	return fd;
}

static int open_member(const struct perf_event_attr *attr, int32_t cpu, int leader)
{
	(void)leader;
	return open_event(attr, NO_TASK, cpu);
}

static uint64_t published(uint64_t position)
{
	return fake.is_32bit ? (uint64_t)(int64_t)(int32_t)position : position;
}

static void *map_event(int fd, size_t size, size_t offset, bool is_writable)
{
	struct fake_event *event = event_of(fd);

	errno = ENOMEM;
	if ((offset && size > fake.largest_aux) || ftruncate(fd, (off_t)(offset + size)))
		return NULL;
	if (!event)
		return real.map_event(fd, size, offset, is_writable);
	if (offset) {
		if (event->page->aux_offset != offset || event->page->aux_size != size)
			gen_die("the header page does not describe the AUX ring");
		event->aux = real.map_event(fd, size, offset, is_writable);
		event->aux_bytes = size;
	} else {
		unmap(event);
		event->mappings++;
		event->page = real.map_event(fd, size, 0, is_writable);
		event->data_bytes = size - page_size();
		event->page->data_head = event->page->data_tail = fake.first_position;
		event->page->aux_head = event->page->aux_tail = event->aux_head =
			fake.first_position;
	}
	return real.map_event(fd, size, offset, is_writable);
}

static void start(struct fake_event *event)
{
	if (event->is_enabled || event->is_dead)
		return;
	event->is_enabled = true;
	event->starts++;
	event->started_ns = monotonic_ns();
	if (fake.failing_starts) {
		fake.failing_starts--;
		fake_aux(cpu_of(event), NULL, 0, AUX_TRUNCATED);
	} else if (fake.on_start) {
		fake.on_start(cpu_of(event));
	}
}

static void stop(struct fake_event *event)
{
	bool is_last = event->is_enabled && !event->is_stalled;

	if (event->is_enabled && !event->is_dead && !fake.tracers_never_age)
		event->age += monotonic_ns() - event->started_ns;
	event->is_enabled = false;
	for (size_t cpu = 0; cpu < FAKE_CPUS; cpu++)
		is_last &= !fake.trace[cpu].is_enabled ||
			   fake.trace[cpu].attr.config2 != event->attr.config2;
	if (is_last && fake.on_last_stop)
		fake.on_last_stop(cpu_of(event));
	event->is_stalled = false;
}

static int control_event(int fd, unsigned long request, uintptr_t argument)
{
	struct fake_event *event = event_of(fd);

	if (!event)
		return 0;
	pthread_mutex_lock(&fake.lock);
	if (request == PERF_EVENT_IOC_ENABLE)
		start(event);
	else if (request == PERF_EVENT_IOC_DISABLE)
		stop(event);
	else if (request == PERF_EVENT_IOC_SET_FILTER)
		snprintf(event->filter, sizeof(event->filter), "%s", (const char *)argument);
	pthread_mutex_unlock(&fake.lock);
	return 0;
}

static uint64_t event_age(int fd)
{
	struct fake_event *event = event_of(fd);

	fake.age_readings++;
	return event ? event->age += event->is_enabled && !event->is_dead : fake.target_ns;
}

static struct event_count event_count(int fd)
{
	for (size_t i = 0; i < fake.counter_count; i++)
		if (fake.counters[i].fd == fd)
			return fake.counters[i].values;
	return (struct event_count){ 0 };
}

/* A memory file is always ready, so it cannot be polled. */
static int wait_for_events(struct pollfd *fds, size_t count, uint64_t timeout_ns)
{
	struct stat status;

	for (size_t i = 0; i < count; i++)
		if (!fstat(fds[i].fd, &status) && S_ISREG(status.st_mode))
			fds[i].fd = -1;
	return real.wait(fds, count, timeout_ns);
}

/* No thread really becomes real-time, so a test cannot hold up the machine that it runs on. */
static int set_policy(int32_t tid, int policy, int priority)
{
	(void)tid;
	(void)policy;
	errno = EPERM;
	return priority > fake.top_priority ? -1 : 0;
}

void fake_kernel_begin(const char *root)
{
	real = kernel;
	kernel = (struct kernel){ root,        open_event,      open_member,
				  map_event,   control_event,   event_age,
				  event_count, wait_for_events, real.write_file,
				  set_policy };
	fake = (struct fake_kernel){ .lock = PTHREAD_MUTEX_INITIALIZER, .largest_aux = SIZE_MAX };
}

void fake_kernel_end(void)
{
	for (size_t cpu = 0; cpu < FAKE_CPUS; cpu++) {
		forget(&fake.trace[cpu]);
		forget(&fake.sideband[cpu]);
	}
	kernel = real;
}

static void put(uint8_t *ring, size_t ring_size, uint64_t position, const void *bytes, size_t size)
{
	size_t start = (size_t)(position % ring_size), first = min_size(size, ring_size - start);

	memcpy(ring + start, bytes, first);
	memcpy(ring, (const uint8_t *)bytes + first, size - first);
}

void fake_record(struct fake_event *event, enum record_type type, unsigned misc, const void *body,
		 size_t size)
{
	enum { SAMPLE_ID_SIZE = 24, RECORD_SPACING_NS = 10000 };
	size_t total = RECORD_HEADER_SIZE + (size + 7) / 8 * 8 + SAMPLE_ID_SIZE;
	struct perf_event_header header = { type, (uint16_t)misc, (uint16_t)total };
	struct perf_event_mmap_page *page = event->page;
	uint64_t head = page->data_head + total;
	struct gen_bytes record = { 0 };

	if ((uint32_t)(head - __atomic_load_n(&page->data_tail, __ATOMIC_ACQUIRE)) >
	    event->data_bytes)
		gen_die("the data ring is full");
	gen_put(&record, &header, sizeof(header));
	gen_put(&record, body, size);
	gen_align(&record, 8);
	gen_put_number(&record, UINT64_MAX, 8);
	gen_put_number(&record, fake.time += RECORD_SPACING_NS, 8);
	gen_put_number(&record, (uint64_t)cpu_of(event), 8);
	put((uint8_t *)page + page_size(), event->data_bytes, page->data_head, record.data, total);
	__atomic_store_n(&page->data_head, fake.is_32bit ? (uint32_t)head : head, __ATOMIC_RELEASE);
	gen_bytes_fini(&record);
}

static void write_sideband(struct fake_event *event, const struct gen_record *record)
{
	const struct gen_image *image = record->mapping.image;
	struct gen_bytes body = { 0 };

	gen_put_number(&body, record->pid, 4);
	gen_put_number(&body, record->tid, 4);
	if (image) {
		gen_put_number(&body, image->address + record->mapping.bias, 8);
		gen_put_number(&body, image->code.size, 8);
		gen_put_number(&body, image->file_offset, 8);
	}
	gen_put_string(&body, image ? image->path : record->comm);
	fake_record(event, image ? RECORD_MMAP : RECORD_COMM,
		    MISC_USER | (record->type == GEN_RECORD_EXEC ? MISC_COMM_EXEC : 0), body.data,
		    body.size);
	gen_bytes_fini(&body);
}

void fake_sideband(const struct gen_machine *machine, unsigned cpus)
{
	for (size_t i = 0; i < machine->record_count; i++)
		if (machine->records[i].type <= GEN_RECORD_MAP)
			write_sideband(&fake.sideband[cpus - 1 - i % cpus], &machine->records[i]);
}

size_t fake_aux_room(int32_t cpu)
{
	const struct fake_event *event = &fake.trace[cpu];
	uint64_t used = event->aux_head - __atomic_load_n(&event->page->aux_tail, __ATOMIC_ACQUIRE);

	return event->aux_bytes - 1 - (size_t)(fake.is_32bit ? (uint32_t)used : used);
}

void fake_aux(int32_t cpu, const void *bytes, size_t size, unsigned flags)
{
	struct fake_event *event = &fake.trace[cpu];
	struct aux_record aux = { fake.is_32bit ? (uint32_t)event->aux_head : event->aux_head, size,
				  flags };

	if (size > fake_aux_room(cpu))
		gen_die("the AUX ring is full");
	if (bytes)
		put(event->aux, event->aux_bytes, event->aux_head, bytes, size);
	if (!fake.drops_aux_records)
		fake_record(event, RECORD_AUX, 0, &aux, sizeof(aux));
	event->aux_head += size;
	if (flags & AUX_TRUNCATED)
		event->is_stalled = true;
	__atomic_store_n(&event->page->aux_head, published(event->aux_head), __ATOMIC_RELEASE);
}
