#include "ports/linux/os/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"
#include "ports/text/number.h"

static int open_event(const struct perf_event_attr *attr, int32_t tid, int32_t cpu)
{
	return (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static int open_member(const struct perf_event_attr *attr, int32_t cpu, int leader)
{
	return (int)syscall(SYS_perf_event_open, attr, -1, cpu, leader, PERF_FLAG_FD_CLOEXEC);
}

static void *map_event(int fd, size_t size, size_t offset, bool is_writable)
{
	void *memory = mmap(NULL, size, PROT_READ | (is_writable ? PROT_WRITE : 0), MAP_SHARED, fd,
			    (off_t)offset);

	return memory == MAP_FAILED ? NULL : memory;
}

static int control_event(int fd, unsigned long request, uintptr_t argument)
{
	/* glibc and musl give the request different types. */
	return (int)syscall(SYS_ioctl, fd, request, argument);
}

/* The event's read_format is PERF_FORMAT_TOTAL_TIME_RUNNING. */
static uint64_t event_age(int fd)
{
	uint64_t count_and_age[2];

	return read(fd, count_and_age, sizeof(count_and_age)) == sizeof(count_and_age)
		       ? count_and_age[1]
		       : 0;
}

static struct event_count event_count(int fd)
{
	struct event_count values;

	return read(fd, &values, sizeof(values)) == sizeof(values) ? values
								   : (struct event_count){ 0 };
}

static int wait_for_events(struct pollfd *fds, size_t count, uint64_t timeout_ns)
{
	struct timespec timeout = { (time_t)(timeout_ns / NS_PER_SECOND),
				    (long)(timeout_ns % NS_PER_SECOND) };

	return ppoll(fds, count, &timeout, NULL);
}

static int write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);

	if (fd < 0)
		return -1;

	int result = file_write(fd, text, strlen(text));
	int cause = errno;

	close(fd);
	errno = cause;
	return result;
}

/* musl leaves the scheduling calls unimplemented, so they are made directly. */
static int set_policy(int32_t tid, int policy, int priority)
{
	return (int)syscall(SYS_sched_setscheduler, tid, policy,
			    &(struct sched_param){ .sched_priority = priority });
}

struct kernel kernel = { "",        open_event,  open_member,     map_event,  control_event,
			 event_age, event_count, wait_for_events, write_file, set_policy };

const char *board_path(struct path *path, const char *format, ...)
{
	size_t used = strnlen(kernel.root, sizeof(path->text) - 1);
	va_list arguments;

	memcpy(path->text, kernel.root, used);
	va_start(arguments, format);
	vsnprintf(path->text + used, sizeof(path->text) - used, format, arguments);
	va_end(arguments);
	return path->text;
}

const char *device_path(struct path *path, const char *device, const char *attribute)
{
	return board_path(path, CORESIGHT_DEVICES "/%s/%s", device, attribute);
}

bool read_line(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);

	if (fd >= 0)
		close(fd);
	text[length > 0 ? length : 0] = '\0';
	text[strcspn(text, "\n")] = '\0';
	return length > 0;
}

uint64_t read_number(const char *path, uint64_t fallback)
{
	char text[32];
	uint64_t value;

	return read_line(path, text, sizeof(text)) && parse_number(text, &value) ? value : fallback;
}

uint64_t device_number(const char *device, const char *attribute, uint64_t fallback)
{
	struct path path;

	return read_number(device_path(&path, device, attribute), fallback);
}

bool device_has(const char *device, const char *attribute)
{
	struct path path;

	return !access(device_path(&path, device, attribute), F_OK);
}

size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}
