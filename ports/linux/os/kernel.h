/*
 * The only ways in which coretap touches CoreSight, or takes CPUs: perf events, files in /sys and
 * /dev, and scheduling policies. Tests replace members of `kernel`, so that all the code above them
 * runs as it does on a board.
 */
#ifndef PORTS_LINUX_OS_KERNEL_H
#define PORTS_LINUX_OS_KERNEL_H

#include <linux/perf_event.h>
#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "decode/base/error.h"

/* What a counter reads as, if its read_format asks for both times. */
struct event_count {
	uint64_t count, enabled_ns, running_ns;
};

/* The calls fail as the system's own do: with -1 or NULL, and errno. */
struct kernel {
	const char *root; /* goes before /sys, /dev, /run and the kernel's own files in /proc */

	int (*open_event)(const struct perf_event_attr *attr, int32_t tid, int32_t cpu);
	int (*open_member)(const struct perf_event_attr *attr, int32_t cpu,
			   int leader); /* CPU-wide */
	/* The kernel waits for the reader of a writable ring, and overwrites any other. */
	void *(*map_event)(int fd, size_t size, size_t offset, bool is_writable);
	int (*control_event)(int fd, unsigned long request, uintptr_t argument);
	/* For how long the event has run: its threads' CPU time, or until its CPU went offline. */
	uint64_t (*event_age)(int fd);
	struct event_count (*event_count)(int fd); /* all zero on failure */
	int (*wait)(struct pollfd *fds, size_t count, uint64_t timeout_ns);
	int (*write_file)(const char *path, const char *text);
	int (*set_policy)(int32_t tid, int policy, int priority);
};

extern struct kernel kernel;

#define CORESIGHT_DEVICES "/sys/bus/coresight/devices"
#define CORESIGHT_PMU "/sys/bus/event_source/devices/cs_etm"

struct path {
	char text[512];
};

/* Returns `path->text`: the formatted path, under the root. */
const char *board_path(struct path *path, const char *format, ...) PRINTF_LIKE(2);

/* The same for a CoreSight device's file, such as "mgmt/rsz". */
const char *device_path(struct path *path, const char *device, const char *attribute);

/* Reads the first line of a small file. On failure the text is empty. */
bool read_line(const char *path, char *text, size_t size);

/* Reads a file that holds one number. Returns `fallback` if it cannot. */
uint64_t read_number(const char *path, uint64_t fallback);

/* The same for a CoreSight device's file. */
uint64_t device_number(const char *device, const char *attribute, uint64_t fallback);

/* Whether a CoreSight device has such a file or folder. */
bool device_has(const char *device, const char *attribute);

/* The size of a page of memory, in bytes. */
size_t page_size(void);

#endif
